#pragma once

#include <string_view>

namespace duckdb {
class DatabaseInstance;
}

namespace parallax::engine {

// `px_expand(expansion, keeps_empty, text, separator)` gives the rows of a plan::Expansion of text,
// as a list of structs with the fields c0, c1... To keep an empty one, it gives one row of nulls.
inline constexpr std::string_view kExpandFunction = "px_expand";

void RegisterExpansions(duckdb::DatabaseInstance& database);

}  // namespace parallax::engine
