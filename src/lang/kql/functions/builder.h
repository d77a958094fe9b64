#pragma once

#include <cstddef>
#include <limits>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "lang/kql/functions/values.h"
#include "plan/expression.h"

// What this module's files share, to make calls that are worked out at once if they can be.
namespace parallax::lang::kql {

using plan::ExpressionPtr;
using plan::Expressions;
using plan::Function;
using Bound = Result<ExpressionPtr>;

inline constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

// As plan::Call. Where the function would fail, it gives null.
ExpressionPtr Make(Type type, Function function, Expressions arguments);
inline ExpressionPtr Not(ExpressionPtr condition) {
  return Make(Type::kBool, Function::kNot, {std::move(condition)});
}

// Checks the arguments against the routine's signature, and converts them. Requires that it exists.
[[nodiscard]] Result<ExpressionPtr> CallRoutine(std::string_view name, Expressions arguments);

// ConvertValue, for each row.
ExpressionPtr CallConversion(ExpressionPtr value, Type type);

// The typed value that was converted to this dynamic, or else the argument itself. A string may
// then be null.
ExpressionPtr Unwrap(const ExpressionPtr& value);

// Whether a dynamic is known to be a real, at least in some rows, as a stored property of several
// types may be.
bool HoldsReals(const ExpressionPtr& value);

// Undoes OrEmpty.
ExpressionPtr MaybeNull(const ExpressionPtr& value);

// What a dynamic is taken for where a number is needed. Other types are left alone.
ExpressionPtr AsNumber(const ExpressionPtr& value);

// False for null, and for an empty string.
ExpressionPtr IsNotEmpty(const ExpressionPtr& value);

inline bool IsLiteral(const ExpressionPtr& value) {
  return value->kind == plan::Expression::Kind::kLiteral;
}
inline bool IsCall(const ExpressionPtr& value, Function function) {
  return value->kind == plan::Expression::Kind::kCall && value->function == function;
}
inline bool IsTime(Type type) { return type == Type::kDateTime || type == Type::kTimeSpan; }

// + - * / or %, which has the meaning of KQL's operator.
[[nodiscard]] Result<ExpressionPtr> Calculate(char operation, ExpressionPtr a, ExpressionPtr b);

[[nodiscard]] std::unexpected<Error> WrongType(std::string_view what, const ExpressionPtr& value);
[[nodiscard]] Status CheckCount(std::string_view name, std::size_t count, std::size_t least,
                                std::size_t most);

}  // namespace parallax::lang::kql
