#include "lang/kql/functions/values.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "lang/kql/functions/builder.h"
#include "plan/json_path.h"
#include "routines/dynamic.h"

namespace parallax::lang::kql {
namespace {

ExpressionPtr ConstantOf(const plan::JsonItem& item) {
  if (!item.is_scalar()) return Constant(Type::kDynamic, std::string(item.json));
  const routines::Dynamic value = routines::Dynamic::OfScalar(item);
  if (const auto* text = value.get<std::string>()) return plan::Text(*text);
  if (const auto* integer = value.get<std::int64_t>()) return plan::Integer(*integer);
  if (const auto* real = value.get<double>()) return Constant(Type::kReal, *real);
  return value.is_null() ? Absent(Type::kDynamic) : plan::Boolean(*value.get<bool>());
}

// Both hold the same integer.
bool IsSameInteger(Type from, Type to) {
  return (IsInteger(from) || IsTime(from)) && (to == Type::kLong || to == Type::kTimeSpan);
}

}  // namespace

ExpressionPtr Constant(Type type, plan::OwnedValue value) {
  return plan::Literal(PlanType(type), std::move(value));
}

ExpressionPtr Absent(Type type) {
  return type == Type::kString ? plan::Text("") : Constant(type, {});
}

Result<ExpressionPtr> ParseLiteral(Type type, std::string_view text) {
  if (type == Type::kString) return plan::Text(text);
  text = TrimWhitespace(text);
  if (text == "null" || (text.empty() && IsTime(type))) return Absent(type);
  if (type == Type::kDynamic && plan::ParseJson(text)) {
    return CallRoutine("$parse_json", {plan::Text(text)});
  }
  plan::OwnedValue value = routines::ConvertValue(text, Type::kString, type);
  if (const auto ticks = ParseNumber<std::int64_t>(text);
      value.index() == 0 && ticks && IsTime(type)) {
    value = routines::ConvertValue(*ticks, Type::kLong, type);
  }
  if (value.index() != 0 && type != Type::kDynamic) return Constant(type, std::move(value));
  return Fail(ErrorCode::kInvalidArgument, "'{}' is not a value of the type {}", Abbreviate(text),
              TypeName(type));
}

std::optional<std::int64_t> ConstantInteger(const ExpressionPtr& value) {
  const auto* integer = std::get_if<std::int64_t>(&value->literal);
  return integer != nullptr ? std::optional(*integer) : std::nullopt;
}

std::optional<std::string> ConstantString(const ExpressionPtr& value) {
  if (!IsLiteral(value) || value->is_null() || TypeOf(value) != Type::kString) return std::nullopt;
  return std::get<std::string>(value->literal);
}

Expressions ConstantElements(const ExpressionPtr& value) {
  if (!IsLiteral(value) || value->is_null() || TypeOf(value) != Type::kDynamic) return {value};
  const plan::JsonItem whole =
      plan::ParseJson(std::get<std::string>(value->literal)).value_or(plan::JsonItem());
  if (whole.kind != plan::JsonKind::kArray) return {ConstantOf(whole)};
  Expressions elements;
  for (const plan::JsonMember& member : plan::ListJson(whole)) {
    elements.push_back(ConstantOf(member.value));
  }
  return elements;
}

ExpressionPtr OrEmpty(ExpressionPtr value) {
  if (TypeOf(value) != Type::kString || MaybeNull(value) != value) return value;
  return Make(Type::kString, Function::kCoalesce, {std::move(value), plan::Text("")});
}

ExpressionPtr Convert(ExpressionPtr value, Type type) {
  if (value->is_null() || value->type.is(plan::TypeKind::kNull)) return Absent(type);
  const Type from = TypeOf(value);
  if (from == type) return value;
  if (IsLiteral(value)) return CallConversion(std::move(value), type);
  // A dynamic spells a bool in lower case.
  if (const ExpressionPtr held = Unwrap(value);
      held != value && (TypeOf(held) != Type::kBool || type != Type::kString)) {
    return Convert(OrEmpty(held), type);
  }
  if (IsSameInteger(from, type)) return plan::Retype(PlanType(type), value);
  if (type == Type::kReal && (IsInteger(from) || IsTime(from))) {
    return plan::Call(plan::kDouble, Function::kCast, {std::move(value)});
  }
  if (from == Type::kReal && IsInteger(type)) {
    ExpressionPtr whole = Make(Type::kLong, Function::kDoubleToInteger, {std::move(value)});
    if (type == Type::kLong) return whole;
    return Make(type, Function::kCheckRange,
                {std::move(whole), plan::Integer(INT32_MIN), plan::Integer(INT32_MAX),
                 plan::Text("int"), plan::Integer(0)});
  }
  if (type == Type::kString && IsInteger(from)) {
    return OrEmpty(Make(type, Function::kIntegerToText, {std::move(value)}));
  }
  if (type == Type::kDateTime && from == Type::kString) {
    return Make(type, Function::kParseTime, {MaybeNull(value)});
  }
  return CallConversion(std::move(value), type);
}

Result<ExpressionPtr> ConvertImplicitly(ExpressionPtr value, Type type) {
  const Type from = TypeOf(value);
  if (from == Type::kString && IsLiteral(value) && (IsTime(type) || type == Type::kGuid)) {
    return ParseLiteral(type, ConstantString(value).value_or(""));
  }
  if (from == type || from == Type::kDynamic || type == Type::kDynamic ||
      (IsNumber(from) && IsNumber(type)) || (IsInteger(from) && type == Type::kBool)) {
    return Convert(std::move(value), type);
  }
  return Fail(ErrorCode::kInvalidArgument,
              "a value of the type {} is needed, and not of the type {}", TypeName(type),
              TypeName(from));
}

Result<Type> CommonType(std::span<const ExpressionPtr> values) {
  std::optional<Type> common;
  bool has_real = false;
  for (const ExpressionPtr& value : values) {
    // A dynamic takes the others' type, except that a number that is known to be real stays so.
    const Type type = TypeOf(value);
    if (type == Type::kDynamic) {
      has_real |= HoldsReals(value);
    } else if (!common || common == type || (IsNumber(*common) && IsNumber(type))) {
      common = std::max(common.value_or(type), type);
    } else {
      return Fail(ErrorCode::kInvalidArgument,
                  "the types {} and {} do not go together; convert one of the values",
                  TypeName(*common), TypeName(type));
    }
  }
  return common && IsNumber(*common) && has_real ? Type::kReal : common.value_or(Type::kDynamic);
}

}  // namespace parallax::lang::kql
