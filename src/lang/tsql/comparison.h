#pragma once

#include "base/result.h"
#include "plan/expression.h"

// Comparison under SQL Server's conversions and collations. Where the answer allows, a constant
// takes the column's type and not the reverse, so that the scan can test it and skip blocks.
namespace parallax::lang::tsql {

// Values are equal, or in order, exactly when their keys are.
plan::ExpressionPtr EqualityKey(const plan::ExpressionPtr& value);
plan::ExpressionPtr OrderKey(const plan::ExpressionPtr& value);

// The keys by which the first value is tested for equality with each of the others.
[[nodiscard]] Result<plan::Expressions> EqualityKeys(plan::Expressions values);

// The keys that `comparison` takes for two values, as they stand.
[[nodiscard]] Result<plan::Expressions> ComparisonKeys(plan::Function comparison,
                                                       plan::Expressions values);

// `function` is kEqual to kIsDistinct.
[[nodiscard]] Result<plan::ExpressionPtr> Compare(plan::Function function, plan::ExpressionPtr left,
                                                  plan::ExpressionPtr right);

// Takes the text, the pattern and any escape character.
[[nodiscard]] Result<plan::ExpressionPtr> Like(plan::Expressions operands);

// PATINDEX. Requires text.
[[nodiscard]] Result<plan::ExpressionPtr> FindPattern(const plan::ExpressionPtr& text,
                                                      const plan::ExpressionPtr& pattern);

}  // namespace parallax::lang::tsql
