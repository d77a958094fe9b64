#pragma once

#include "base/result.h"

namespace duckdb {
class ErrorData;
}

namespace parallax::engine {

// Fails the running query from inside DuckDB, such that TranslateError gives `error` back.
[[noreturn]] void ThrowThroughDuckDb(const Error& error);

// Says what went wrong in the user's terms, and never shows generated SQL.
Error TranslateError(const duckdb::ErrorData& error);

}  // namespace parallax::engine
