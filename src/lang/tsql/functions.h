#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "base/result.h"
#include "plan/calendar.h"
#include "plan/expression.h"

namespace parallax::lang::tsql {

struct FunctionCall {
  std::string_view name;
  plan::Expressions arguments;
  plan::Ticks now = 0;        // The same for the whole query, in UTC.
  int first_day_of_week = 7;  // Monday is 1.

  // Error 8116, for the argument at `index`.
  std::unexpected<Error> WrongType(std::size_t index) const;
};

using Lowered = Result<plan::ExpressionPtr>;

struct ScalarFunction {
  // One that only ODBC's escape has is named as it is written: {fn DAYNAME}.
  std::string_view name;
  // A letter per parameter, for what its argument is converted to: t text, s text unless it is
  // bytes, i bigint, c a count of characters, f float, n some number type, a anything. For w the
  // argument is a bare word, which comes as a text literal. A last '*' repeats the one before.
  std::string_view parameters;
  std::size_t required = 0;
  Lowered (*lower)(const FunctionCall&) = nullptr;

  bool TakesWord(std::size_t index) const {
    return index < parameters.size() && parameters[index] == 'w';
  }
};

// Null if it is not offered. Ignores case.
const ScalarFunction* FindScalarFunction(std::string_view name);

[[nodiscard]] Lowered CallScalar(const ScalarFunction& function, FunctionCall call);

// CASE, from its conditions and results in turn and then the result for no match.
[[nodiscard]] Lowered Choose(plan::Expressions branches);

// The families that FindScalarFunction searches, beside its own. Each has a file.
std::span<const ScalarFunction> DateFunctions();
std::span<const ScalarFunction> JsonFunctions();
std::span<const ScalarFunction> NumberFunctions();
std::span<const ScalarFunction> TextFunctions();

// --- For those families.

// Those pieces of text that are not null, with `separator` between them.
plan::ExpressionPtr JoinText(const plan::Type& type, const plan::ExpressionPtr& separator,
                             std::span<const plan::ExpressionPtr> pieces);

// A function that takes the arguments as they are.
template <const plan::Type& kType, plan::Function kFunction>
Lowered Direct(const FunctionCall& call) {
  return plan::Call(kType, kFunction, call.arguments);
}

}  // namespace parallax::lang::tsql
