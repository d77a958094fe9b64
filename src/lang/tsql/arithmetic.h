#pragma once

#include "base/result.h"
#include "plan/expression.h"

namespace parallax::lang::tsql {

// + - * / % & | ^, with SQL Server's result types. `function` is kAdd to kBitXor.
[[nodiscard]] Result<plan::ExpressionPtr> Arithmetic(plan::Function function,
                                                     const plan::ExpressionPtr& left,
                                                     const plan::ExpressionPtr& right);

[[nodiscard]] Result<plan::ExpressionPtr> Negate(const plan::ExpressionPtr& value);
[[nodiscard]] Result<plan::ExpressionPtr> Complement(const plan::ExpressionPtr& value);

// Applies a function on decimals, such as kAddDecimals, to two decimals.
plan::ExpressionPtr CombineDecimals(const plan::Type& result, plan::Function function,
                                    const plan::ExpressionPtr& left,
                                    const plan::ExpressionPtr& right);

}  // namespace parallax::lang::tsql
