// From one type to another, and to and from JSON.

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "lang/dataflow/ast.h"
#include "lang/dataflow/values.h"
#include "plan/calendar.h"
#include "plan/json_path.h"

namespace parallax::lang::dataflow {
namespace {

constexpr plan::Ticks kMillisecondTicks = plan::kTicksPerSecond / 1000;

Value Relabeled(const ExpressionPtr& expression, const Type& type) {
  return {plan::Retype(PlanType(type), expression), type};
}

// What the routines that read JSON are asked for, to give a value of this type.
ExpressionPtr WantedKind(const Type& type) {
  using plan::JsonKind;
  if (!type.is_json()) return plan::Option(JsonKind::kString);
  if (type.is(Kind::kAny)) return plan::Option(JsonKind::kNull);
  return plan::Option(type.is(Kind::kArray) ? JsonKind::kArray : JsonKind::kObject);
}

Value NarrowInteger(const Value& value, const Type& type) {
  if (type.kind >= value.type.kind) return Relabeled(value.expression, type);
  const int bits = 8 << (std::to_underlying(type.kind) - std::to_underlying(Kind::kByte));
  const std::int64_t limit = std::int64_t{1} << (bits - 1);
  return Make(type, Function::kCheckRange,
              {value.expression, plan::Integer(-limit), plan::Integer(limit - 1),
               plan::Text(KindName(type.kind)), plan::Integer(0)},
              true);
}

Value ScaleDecimal(const Value& value, const Type& type, plan::Rounding rounding) {
  return Make(type, Function::kRoundDecimal,
              {value.expression, plan::Integer(value.type.scale), plan::Integer(type.scale),
               plan::Option(rounding), plan::Integer(type.precision), plan::Integer(type.scale)},
              true);
}

Value ValueToString(const Value& value) {
  const Type text{Kind::kString};
  const ExpressionPtr& from = value.expression;
  switch (value.type.kind) {
    case Kind::kBoolean:
      return Make(text, Function::kCase,
                  {from, plan::Text("true"), plan::Test(Function::kNot, {from}),
                   plan::Text("false"), plan::Null(plan::kText)});
    case Kind::kDecimal:
      return Make(text, Function::kDecimalToText, {from, plan::Integer(value.type.scale)});
    case Kind::kFloat:
    case Kind::kDouble:
      return CallRoutine(text, "$flow_real_text",
                         {from, plan::Boolean(value.type.is(Kind::kFloat))});
    case Kind::kBinary:
      return CallRoutine(text, "$flow_hex_to_base64",
                         {plan::Call(plan::kText, Function::kBytesToHex, {from})});
    case Kind::kDate:
      return Make(text, Function::kTimeToText, {from, plan::Text("Y-m-d"), plan::Integer(0)});
    case Kind::kTimestamp: return CallRoutine(text, "$flow_time_text", {from});
    default:
      return value.type.is_integer() ? Make(text, Function::kIntegerToText, {from})
                                     : Relabeled(from, text);
  }
}

Value ValueFromString(const ExpressionPtr& text, const Type& type) {
  const Type string{Kind::kString};
  if (type.is_integer())
    return NarrowInteger(CallRoutine({Kind::kLong}, "$flow_long", {text}), type);
  if (type.is_floating()) return Convert(CallRoutine({Kind::kDouble}, "$flow_real", {text}), type);
  if (type.is_time()) {
    return CallRoutine(type, "$flow_time", {text, plan::Boolean(type.is(Kind::kDate))});
  }
  switch (type.kind) {
    case Kind::kBoolean: return CallRoutine(type, "$flow_boolean", {text});
    case Kind::kDecimal:
      return Make(type, Function::kTextToDecimal,
                  {CallRoutine(string, "$flow_numeral", {text}).expression,
                   plan::Integer(type.precision), plan::Integer(type.scale)},
                  true);
    case Kind::kBinary:
      return Make(
          type, Function::kHexToBytes,
          {CallRoutine(string, "$flow_base64_to_hex", {text}).expression, plan::Boolean(false)});
    case Kind::kString: return Relabeled(text, type);
    case Kind::kNull: return Constant(type, {});
    default: return FromJson(CallRoutine(string, "$flow_json", {text}).expression, type);
  }
}

// For what a routine gave when it was asked for WantedKind(type).
Value FinishReading(const Value& read, const Type& type) {
  return type.is_json() ? Relabeled(read.expression, type) : ValueFromString(read.expression, type);
}

Value ConvertNumber(const Value& value, const Type& type) {
  const Type& from = value.type;
  const Expressions number{value.expression};
  if (type.is(Kind::kFloat)) {
    return CallRoutine(type, "$flow_float", {Convert(value, {Kind::kDouble}).expression});
  }
  if (from.is_integer()) {
    if (type.is_integer()) return NarrowInteger(value, type);
    if (type.is_floating()) return Make(type, Function::kCast, number);
    return Convert(Make(AsDecimal(from), Function::kCast, number), type);
  }
  if (from.is_floating()) {
    if (type.is_floating()) return Relabeled(value.expression, type);
    // A decimal takes the digits that the value is written with.
    if (!type.is_integer()) return ValueFromString(ValueToString(value).expression, type);
    return NarrowInteger(Make({Kind::kLong}, Function::kDoubleToInteger, number, true), type);
  }
  if (type.is_floating()) {
    return Make(type, Function::kDecimalToDouble, {value.expression, plan::Integer(from.scale)});
  }
  if (!type.is_integer()) return ScaleDecimal(value, type, plan::Rounding::kHalfAwayFromZero);
  const Value whole =
      ScaleDecimal(value, {Kind::kDecimal, plan::kMaxPrecision}, plan::Rounding::kTowardZero);
  return NarrowInteger(Make({Kind::kLong}, Function::kCast, {whole.expression}, true), type);
}

// A number stands for the milliseconds since 1970.
Value ConvertTime(const Value& value, const Type& type) {
  const Type timestamp{Kind::kTimestamp};
  if (value.type.is_number()) {
    const ExpressionPtr count = Convert(value, {Kind::kLong}).expression;
    return Convert(Make(timestamp, Function::kUnixTime, {count, plan::Integer(kMillisecondTicks)}),
                   type);
  }
  if (type.is(Kind::kTimestamp)) return Relabeled(value.expression, type);
  if (type.is(Kind::kDate)) {
    return Make(type, Function::kRoundDown, {value.expression, plan::Integer(plan::kTicksPerDay)});
  }
  const plan::Ticks epoch = plan::ToTicks(Timestamp());
  return Convert(
      Make({Kind::kLong}, Function::kCountTime,
           {plan::Option(plan::TimePart::kMillisecond), plan::Integer(epoch), value.expression}),
      type);
}

Result<Type> ConvertAll(std::span<Value> values, const Type& common, bool may_mix) {
  const auto is_any = [](const Value& each) { return each.type.is(Kind::kAny); };
  if (common.is(Kind::kAny) && !may_mix && std::ranges::none_of(values, is_any)) {
    Type first;
    for (const Value& each : values) {
      if (Unify(first, each.type).is(Kind::kAny)) {
        return Invalid("{} and {} do not go together; convert one, as with toString()",
                       Abbreviate(TypeName(first)), Abbreviate(TypeName(each.type)));
      }
      first = Unify(first, each.type);
    }
  }
  for (Value& each : values) each = Convert(each, common);
  return common;
}

}  // namespace

bool IsConvertible(const Type& from, const Type& to) {
  const auto either = [&](Kind kind) { return from.is(kind) || to.is(kind); };
  const auto is_object = [](const Type& type) {
    return type.is(Kind::kStruct) || type.is(Kind::kMap);
  };
  if (from.kind == to.kind || from.is(Kind::kNull) || either(Kind::kAny) || either(Kind::kString)) {
    return true;
  }
  if (either(Kind::kBoolean)) return from.is_number() || to.is_number();
  if (is_object(from)) return is_object(to);
  return (from.is_number() || from.is_time()) && (to.is_number() || to.is_time());
}

Value Convert(const Value& value, const Type& type) {
  const Type& from = value.type;
  if (from == type) return value;
  if (from.is(Kind::kNull) || value.expression->is_null() || !IsConvertible(from, type)) {
    return Constant(type, {});
  }
  if (type.is(Kind::kAny)) return Relabeled(ToJson(value), type);
  if (from.is(Kind::kAny)) return FromJson(value.expression, type);
  if (type.is(Kind::kString)) return ValueToString(value);
  if (from.is(Kind::kString)) return ValueFromString(value.expression, type);
  if (from.is_json()) return Relabeled(value.expression, type);
  if (from.is_time() || type.is_time()) return ConvertTime(value, type);
  if (type.is(Kind::kBoolean)) return Make(type, Function::kCast, {value.expression});
  if (from.is(Kind::kBoolean)) {
    return Convert(Make({Kind::kByte}, Function::kCast, {value.expression}), type);
  }
  return ConvertNumber(value, type);
}

Bound Cast(const Value& value, const Type& type, const Expressions& format) {
  if (!IsConvertible(value.type, type)) {
    return Invalid("{} cannot be converted to {}", Abbreviate(TypeName(value.type)),
                   Abbreviate(TypeName(type)));
  }
  if (format.empty()) return Convert(value, type);
  const Type text{Kind::kString};
  const auto formatted = [&](const Type& result, std::string_view routine, const Value& input) {
    Expressions arguments = format;
    arguments.insert(arguments.begin(), input.expression);
    return Convert(CallRoutine(result, routine, std::move(arguments)), type);
  };
  if (value.type.is(Kind::kString) || value.type.is(Kind::kAny)) {
    if (type.is_number()) return formatted(text, "$flow_read_number", Convert(value, text));
    if (type.is_time())
      return formatted({Kind::kTimestamp}, "$flow_read_time", Convert(value, text));
  }
  if (type.is(Kind::kString) && value.type.is_time())
    return formatted(text, "$flow_format_time", value);
  if (type.is(Kind::kString) && (value.type.is_number() || value.type.is(Kind::kAny))) {
    return formatted(text, "$flow_format_number", Convert(value, text));
  }
  return Convert(value, type);
}

Result<Type> ConvertToCommon(std::span<Value> values, bool may_mix) {
  Type common;
  for (const Value& each : values) common = Unify(std::move(common), each.type);
  return ConvertAll(values, common, may_mix);
}

Result<Type> ConvertToCompare(std::span<Value> values) {
  Type known;
  for (const Value& each : values) {
    if (!each.type.is(Kind::kAny)) known = Unify(std::move(known), each.type);
  }
  if (known.is_number()) known = {Kind::kDouble};  // The drifted value may have a fraction.
  for (Value& each : values) {
    if (each.type.is(Kind::kAny) && !known.is(Kind::kNull)) each = Convert(each, known);
  }
  return ConvertToCommon(values);
}

ExpressionPtr KeyOf(const Value& value) {
  if (!value.type.is_json()) return value.expression;
  return CallRoutine({Kind::kString}, "$flow_key", {value.expression}).expression;
}

Status CheckOrdered(const Type& type) {
  if (type.is(Kind::kAny)) {
    return Invalid("values of several types have no order; convert them, as with toDouble()");
  }
  if (type.is_json()) return Invalid("values of the type {} have no order", KindName(type.kind));
  return {};
}

ExpressionPtr ToJson(const Value& value) {
  const Type json{Kind::kAny};
  const Type& type = value.type;
  if (type.is_json() || type.is(Kind::kNull)) return value.expression;
  if (type.is_floating()) {
    return CallRoutine(json, "$flow_real_json",
                       {value.expression, plan::Boolean(type.is(Kind::kFloat))})
        .expression;
  }
  if (type.is(Kind::kTimestamp))
    return CallRoutine(json, "$flow_time_json", {value.expression}).expression;
  ExpressionPtr text = Convert(value, {Kind::kString}).expression;
  if (type.is_number() || type.is(Kind::kBoolean)) return text;
  return CallRoutine(json, "$flow_quote", {text}).expression;
}

ExpressionPtr ToJsonOrNull(const Value& value) {
  return plan::Call(plan::kText, Function::kCoalesce, {ToJson(value), plan::Text("null")});
}

Value FromJson(ExpressionPtr json, const Type& type) {
  return FinishReading(
      CallRoutine({Kind::kString}, "$flow_read", {std::move(json), WantedKind(type)}), type);
}

Value ElementAt(const Value& array, ExpressionPtr position, const Type& type) {
  return FinishReading(CallRoutine({Kind::kString}, "$flow_element",
                                   {array.expression, WantedKind(type), std::move(position)}),
                       type);
}

Value ValueAtKey(const Value& object, ExpressionPtr key, const Type& type) {
  return FinishReading(CallRoutine({Kind::kString}, "$flow_member",
                                   {object.expression, WantedKind(type), std::move(key)}),
                       type);
}

}  // namespace parallax::lang::dataflow
