#pragma once

#include <cstddef>
#include <string_view>

#include "base/result.h"
#include "plan/calendar.h"
#include "plan/expression.h"

namespace parallax::lang::tsql {

struct FunctionCall {
  std::string_view name;
  plan::Expressions arguments;
  plan::Ticks now = 0;  // The same for the whole query, in UTC.
};

struct ScalarFunction {
  std::string_view name;
  // A letter per parameter, for what its argument is converted to: t text, i bigint, c a count of
  // characters, f float, n some number type, a anything, p the name of a date part. A last '*'
  // repeats the one before.
  std::string_view parameters;
  std::size_t required = 0;
  Result<plan::ExpressionPtr> (*lower)(const FunctionCall&) = nullptr;
};

// Null if it is not offered. Ignores case.
const ScalarFunction* FindScalarFunction(std::string_view name);

// A date part's argument is its name, as a text literal.
[[nodiscard]] Result<plan::ExpressionPtr> CallScalar(const ScalarFunction& function,
                                                     plan::Expressions arguments, plan::Ticks now);

// CASE, from its conditions and results in turn and then the result for no match.
[[nodiscard]] Result<plan::ExpressionPtr> Choose(plan::Expressions branches);

}  // namespace parallax::lang::tsql
