#pragma once

#include <string_view>

namespace duckdb {
class DatabaseInstance;
}

namespace parallax::engine {

inline constexpr std::string_view kTextOfCodeFunction = "px_text_of_code";
inline constexpr std::string_view kCountCodesFunction = "px_count_codes";

// Adds those for plan::Function::kTextOfCode and plan::AggregateFunction::kCountCodes.
void RegisterCodeFunctions(duckdb::DatabaseInstance& database);

}  // namespace parallax::engine
