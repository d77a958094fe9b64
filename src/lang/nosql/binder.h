#pragma once

#include <cstddef>
#include <string_view>

#include "base/result.h"
#include "lang/nosql/ast.h"
#include "lang/nosql/settings.h"

namespace parallax::lang::nosql {

// Resolves names to slots, writes out computed properties, works out what is constant, and checks
// the grouping and the ordering. Gives the number of slots. The tree then points into `settings`.
[[nodiscard]] Result<std::size_t> Bind(Select& select, const Settings& settings);

[[nodiscard]] Status CheckComputedProperty(std::string_view query);

// Whether a candidate's body may lack a property of this name that clients see.
bool MayBeSystemProperty(std::string_view name);

}  // namespace parallax::lang::nosql
