#pragma once

#include <string_view>

#include "base/result.h"
#include "lang/kql/functions/values.h"
#include "plan/expression.h"

namespace parallax::lang::kql {

// Applies the operator that is spelled so:
//   + -  with one or two operands      * / % == != <> < <= > >= =~ !~  with two
//   and or  with two or more           between !between  with three
//   in !in in~ !in~ has_any has_all    with the value and then the list, in which a dynamic array
//                                      stands for its elements
//   "matches regex", and those of IsStringOperator, with two
[[nodiscard]] Result<plan::ExpressionPtr> BindOperator(std::string_view spelling,
                                                       plan::Expressions operands);

// True for has, !contains_cs, startswith and the like.
bool IsStringOperator(std::string_view spelling);

// `value.key` or `value[key]`, where the key is a string or an index.
[[nodiscard]] Result<Term> BindAccess(const Term& value, const plan::ExpressionPtr& key);

// For a filter, where null is as good as false: a simpler form, which a scan can use to skip rows.
// Fails unless it is a bool, or converts to one.
[[nodiscard]] Result<plan::ExpressionPtr> AsCondition(const plan::ExpressionPtr& predicate);

// The dynamic array of what mv-expand makes rows of: an array's elements; a bag's properties, each
// as a bag or else as [key, value]; or any other value, null included, alone.
plan::ExpressionPtr ExpandedElements(plan::ExpressionPtr value, bool properties_as_arrays);

}  // namespace parallax::lang::kql
