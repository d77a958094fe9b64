#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "base/result.h"
#include "plan/expression.h"

namespace parallax::lang::tsql {

// For functions about the catalog, whose answers are all known but whose arguments may be columns.
//
// Gives `value_at(i)`, which must be of the type `type`, for the first i at which `keys` has the
// value of `key`, or else null. Keys are all integers, or all names, which match without case. For
// a literal key, only that one value is asked for.
[[nodiscard]] Result<plan::ExpressionPtr> Lookup(
    const plan::ExpressionPtr& key, std::span<const plan::OwnedValue> keys, const plan::Type& type,
    const std::function<Result<plan::ExpressionPtr>(std::size_t)>& value_at);

}  // namespace parallax::lang::tsql
