#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/kql/functions/values.h"
#include "plan/calendar.h"

namespace parallax::lang::kql {

// Calls a scalar function. Gives one term, or several for such as series_stats. An argument such as
// typeof(long) is passed as Absent(that type). pack_all() and pack_array(*) take all the columns as
// arguments, after any of their own. A function that is unknown or not supported is refused by
// name.
[[nodiscard]] Result<std::vector<Term>> BindFunction(std::string_view name,
                                                     std::span<const Term> arguments,
                                                     plan::Ticks now);

// The same for the first or only result of a function that needs neither names nor the time. This
// also reaches the routines that are not for users.
[[nodiscard]] Result<plan::ExpressionPtr> CallFunction(std::string_view name,
                                                       const plan::Expressions& arguments);

}  // namespace parallax::lang::kql
