#pragma once

#include <string_view>

namespace duckdb {
class DatabaseInstance;
}

namespace parallax::engine {

inline constexpr std::string_view kExactSumFunction = "px_exact_sum";

// Adds the aggregate for plan::AggregateFunction::kExactSum.
void RegisterExactSum(duckdb::DatabaseInstance& database);

}  // namespace parallax::engine
