#pragma once

#include <string_view>

#include "base/result.h"
#include "lang/tsql/functions.h"

// The entries of the function table that work on dates. Arguments are in T-SQL's order.
namespace parallax::lang::tsql {

// Gives the plan::TimePart that a name or an abbreviation stands for, as a literal.
[[nodiscard]] Result<plan::ExpressionPtr> FindDatePart(std::string_view name);

[[nodiscard]] Result<plan::ExpressionPtr> DatePart(const FunctionCall& call);
[[nodiscard]] Result<plan::ExpressionPtr> DateAdd(const FunctionCall& call);
[[nodiscard]] Result<plan::ExpressionPtr> DateDiffBig(const FunctionCall& call);
[[nodiscard]] Result<plan::ExpressionPtr> DateTrunc(const FunctionCall& call);
[[nodiscard]] Result<plan::ExpressionPtr> EndOfMonth(const FunctionCall& call);

}  // namespace parallax::lang::tsql
