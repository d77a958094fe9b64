#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "plan/calendar.h"
#include "plan/expression.h"
#include "routines/types.h"

// KQL's values as expressions of the plan. Everything in this module works out at once what depends
// only on literals, so a constant is an expression of the kind kLiteral.
namespace parallax::lang::kql {

using routines::FindType;
using routines::PlanType;
using routines::Type;
using routines::TypeName;

inline Type TypeOf(const plan::ExpressionPtr& value) { return routines::TypeOf(value->type); }

// An expression, and the name that its column has unless it is given one. The name may be empty.
struct Term {
  plan::ExpressionPtr value;
  std::string name;
};

// plan::Boolean, plan::Integer and plan::Text make a bool, a long and a string.
plan::ExpressionPtr Constant(Type type, plan::OwnedValue value);
// A null, or the empty string.
plan::ExpressionPtr Absent(Type type);

// Reads what stands between the parentheses of long(...), datetime(...) and so on, without any
// quotes, or a bare number or timespan such as 0x1F, 1.5e3 or 90min. It may be "null".
// A dynamic must be JSON: make other literals with pack_array and bag_pack.
[[nodiscard]] Result<plan::ExpressionPtr> ParseLiteral(Type type, std::string_view text);

// The value of a constant of the type int, long, datetime or timespan; and of a constant string.
std::optional<std::int64_t> ConstantInteger(const plan::ExpressionPtr& value);
std::optional<std::string> ConstantString(const plan::ExpressionPtr& value);
// Those of a constant dynamic array, each of its own type. Any other value stands for itself.
plan::Expressions ConstantElements(const plan::ExpressionPtr& value);

// Makes a null string empty, and leaves other types alone. It is needed after a scan, an outer join
// or whatever else brings in nulls. Keep the result as an expression, and not as a new column, so
// that AsCondition can see through it.
plan::ExpressionPtr OrEmpty(plan::ExpressionPtr value);

// As tolong() and its kin do, except that a string becomes a dynamic string, and is not parsed.
// Converting to dynamic and then comparing, or converting back, costs nothing.
plan::ExpressionPtr Convert(plan::ExpressionPtr value, Type type);

// For a parameter or a cell of a datatable: converts only between numbers, and to or from dynamic.
[[nodiscard]] Result<plan::ExpressionPtr> ConvertImplicitly(plan::ExpressionPtr value, Type type);

// The type in which they can be compared, or chosen between. Requires at least one.
[[nodiscard]] Result<Type> CommonType(std::span<const plan::ExpressionPtr> values);

}  // namespace parallax::lang::kql
