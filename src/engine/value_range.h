#pragma once

#include <functional>

#include "plan/expression.h"
#include "plan/value.h"

// What an expression can come to, over rows of which only the least and greatest values are known.
namespace parallax::engine {

// By default, nothing is known.
struct ValueRange {
  bool has_nulls = true;
  bool has_values = true;
  plan::OwnedValue low;  // Unknown if null. Otherwise no value is beyond it.
  plan::OwnedValue high;
  bool is_dated = false;  // Each value is text that starts with the date that it converts to.
};

using RangeOfColumn = std::function<ValueRange(plan::ColumnId)>;

ValueRange RangeOf(const plan::Expression& value, const RangeOfColumn& columns);

// False only if the condition is false, null or an error for every row.
bool MayBeTrue(const plan::Expression& condition, const RangeOfColumn& columns);

// True only if the condition compares for order, and holds wherever neither side is null.
bool HoldsUnlessNull(const plan::Expression& condition, const RangeOfColumn& columns);

}  // namespace parallax::engine
