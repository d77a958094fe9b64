#include "lang/tsql/comparison.h"

#include <algorithm>

#include "base/text.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::Collation;
using plan::ExpressionPtr;
using plan::Function;
using plan::Type;
using plan::TypeKind;

ExpressionPtr TextKey(const ExpressionPtr& value, Function fold) {
  const Type& type = value->type;
  if (!type.is(TypeKind::kText) || type.collation == Collation::kBinary) return value;
  return plan::Call(type, fold, {plan::Call(type, Function::kTrimEnd, {value, plan::Text(" ")})});
}

Function Mirror(Function comparison) {
  switch (comparison) {
    case Function::kLess: return Function::kGreater;
    case Function::kLessOrEqual: return Function::kGreaterOrEqual;
    case Function::kGreater: return Function::kLess;
    case Function::kGreaterOrEqual: return Function::kLessOrEqual;
    default: return comparison;
  }
}

bool IsEquality(Function comparison) {
  return comparison == Function::kEqual || comparison == Function::kNotEqual;
}

// A right operand of `left`'s own type, if `right` is a literal and that changes no answer.
ExpressionPtr MatchLiteral(const Type& left, Function comparison, const ExpressionPtr& right) {
  const auto* integer = std::get_if<std::int64_t>(&right->literal);
  if (left.is(TypeKind::kBoolean) && right->type.is_integer() && integer != nullptr &&
      (*integer == 0 || *integer == 1)) {
    return plan::Boolean(*integer == 1);
  }
  const auto* decimal = std::get_if<plan::Wide>(&right->literal);
  if (!left.is_integer() || decimal == nullptr) return right;
  const plan::Wide unit = plan::PowerOfTen(right->type.scale);
  const plan::Wide fraction = *decimal % unit;
  if (fraction != 0 && IsEquality(comparison)) return right;
  const bool rounds_up = comparison == Function::kLess || comparison == Function::kGreaterOrEqual;
  const plan::Wide whole =
      *decimal / unit + (rounds_up && fraction > 0 ? 1 : 0) - (!rounds_up && fraction < 0 ? 1 : 0);
  if (whole != static_cast<std::int64_t>(whole)) return right;
  return plan::Integer(static_cast<std::int64_t>(whole));
}

Result<plan::Expressions> Keys(Function comparison, plan::Expressions values) {
  for (ExpressionPtr& value : std::span(values).subspan(1)) {
    value = MatchLiteral(values[0]->type, comparison, value);
  }
  Type type = CommonType(values);
  if (type.is(TypeKind::kText)) type = TextFrom(values);
  // Comparison never rounds an operand, where CASE or UNION might.
  if (type.is(TypeKind::kDecimal)) {
    for (const ExpressionPtr& value : values) type.scale = std::max(type.scale, value->type.scale);
    type.precision = plan::kMaxPrecision;
  }
  ASSIGN_OR_RETURN(values, ConvertAll(std::move(values), type));
  for (ExpressionPtr& value : values) {
    value = IsEquality(comparison) ? EqualityKey(value) : OrderKey(value);
  }
  return values;
}

}  // namespace

ExpressionPtr EqualityKey(const ExpressionPtr& value) { return TextKey(value, Function::kLower); }

ExpressionPtr OrderKey(const ExpressionPtr& value) {
  return TextKey(value, Function::kDictionaryKey);
}

Result<plan::Expressions> EqualityKeys(plan::Expressions values) {
  return Keys(Function::kEqual, std::move(values));
}

Result<ExpressionPtr> Compare(Function function, ExpressionPtr left, ExpressionPtr right) {
  if (left->kind == plan::Expression::Kind::kLiteral) {
    std::swap(left, right);
    function = Mirror(function);
  }
  ASSIGN_OR_RETURN(plan::Expressions keys, Keys(function, {std::move(left), std::move(right)}));
  return plan::Call(plan::kBoolean, function, std::move(keys));
}

Result<ExpressionPtr> Like(plan::Expressions operands) {
  const Type type = TextFrom(operands);
  ASSIGN_OR_RETURN(operands, ConvertAll(std::move(operands), type));
  const bool is_binary = type.collation == Collation::kBinary;
  if (operands.size() == 2) {
    const auto* pattern = std::get_if<std::string>(&operands[1]->literal);
    using namespace std::string_view_literals;
    if (is_binary && pattern != nullptr && pattern->find_first_of("_[\0"sv) == std::string::npos) {
      return plan::Call(plan::kBoolean, Function::kSimpleLike, std::move(operands));
    }
    operands.push_back(plan::Text(""));
  } else if (const auto* escape = std::get_if<std::string>(&operands[2]->literal)) {
    if (CountCharacters(*escape) != 1) return QueryError(506, "ESCAPE needs exactly one character");
  } else {
    return NotSupported("ESCAPE with anything but a string literal");
  }
  operands[1] = plan::Call(type, Function::kCheckPattern, {operands[1]});
  operands.push_back(plan::Option(type.collation));
  operands.push_back(plan::Boolean(!is_binary && !type.is_national));
  return plan::Call(plan::kBoolean, Function::kLike, std::move(operands));
}

}  // namespace parallax::lang::tsql
