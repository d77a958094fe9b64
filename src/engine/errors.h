#pragma once

#include <string_view>

#include "base/result.h"

namespace duckdb {
class ErrorData;
}

namespace parallax::engine {

inline constexpr int kManyRowsNumber = 512;
inline constexpr std::string_view kManyRows =
    "a subquery that is used as a value gave more than one row";

// Fails the running query from inside DuckDB, such that TranslateError gives `error` back.
[[noreturn]] void ThrowThroughDuckDb(const Error& error);

// Says what went wrong in the user's terms, and never shows generated SQL.
Error TranslateError(const duckdb::ErrorData& error);

}  // namespace parallax::engine
