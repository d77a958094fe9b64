#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "lang/mongo/date_text.h"
#include "lang/mongo/operator.h"

namespace parallax::lang::mongo {
namespace {

std::unexpected<Error> CannotConvert(Value value, Type target) {
  return Refuse(Code::kConversionFailure, "Cannot convert {} of type {} to {}", Describe(value),
                TypeOf(value), bson::TypeName(target));
}

template <typename Number>
std::optional<Number> NumberInText(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return ParseNumber<Number>(text);
}

// A boolean or a date is converted as the number that it is stored as.
Value AsNumber(Value value) {
  if (value.is(Type::kBoolean)) return Value::Int32(value.boolean() ? 1 : 0);
  return value.is(Type::kDate) ? Value::Int64(value.milliseconds()) : value;
}

// Each gives a missing value if it cannot convert.

Value ToInteger(Value value, Type target) {
  const std::optional<std::int64_t> whole =
      value.is_string() ? NumberInText<std::int64_t>(value.string()) : Truncated(AsNumber(value));
  if (!whole) return {};
  if (target == Type::kInt64) return Value::Int64(*whole);
  return std::in_range<std::int32_t>(*whole) && !value.is(Type::kDate) ? Value::Integer(*whole)
                                                                       : Value();
}

Value ToDouble(Value value) {
  if (value.is_string())
    return NumberInText<double>(value.string()).transform(Value::Double).value_or({});
  const double number = AsNumber(value).number();
  const bool is_out_of_range = value.is(Type::kDecimal) && Decimal::Of(value).is_finite() &&
                               value.truthy() && !std::isnormal(number);
  return AsNumber(value).is_number() && !is_out_of_range ? Value::Double(number) : Value();
}

Result<Value> ToDecimal(Value value, Context& context) {
  if (AsNumber(value).is_number()) return context.Keep(DecimalOf(AsNumber(value)));
  const auto parsed = value.is_string() ? Decimal::Parse(value.string()) : std::nullopt;
  return parsed ? context.Keep(*parsed) : Value();
}

Result<Value> ToDate(Value value) {
  if (value.is_string()) return ReadDate(value.string(), {}, Zone()).transform(Value::Date);
  if (value.is(Type::kInt32)) return Value();
  return (value.is_number() ? Truncated(value) : TimeIn(value)).transform(Value::Date).value_or({});
}

Result<Value> ToObjectId(Value value, Context& context) {
  const std::optional<std::string> bytes = DecodeHex(value.is_string() ? value.string() : "");
  return bytes && bytes->size() == 12 ? context.Keep(Value::Of(Type::kObjectId, *bytes)) : Value();
}

std::string TextOfDouble(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  const double magnitude = std::abs(number);
  const bool is_plain = magnitude == 0 || (magnitude >= 1e-4 && magnitude < 1e16);
  std::array<char, 32> text{};
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {text.data(), std::to_chars(text.begin(), text.end(), number, format).ptr};
}

Result<Value> ToText(Value value, Context& context) {
  constexpr std::uint8_t kUuidSubtype = 4;
  switch (value.type()) {
    case Type::kDouble: return context.Text(TextOfDouble(value.number()));
    case Type::kObjectId: return context.Text(AsciiLower(EncodeHex(value.bytes())));
    case Type::kDate: {
      const Result<std::string> text = FormatDate(value.milliseconds(), kIsoFormat, Zone());
      return text ? context.Text(*text) : Value();
    }
    case Type::kBinary: {
      if (value.subtype() != kUuidSubtype || value.binary().size() != 16) {
        return context.Text(EncodeBase64(value.binary()));
      }
      std::string& text = context.Buffer();
      AppendUuid(text, value.binary());
      return Value::String(text);
    }
    case Type::kInt32:
    case Type::kInt64:
    case Type::kDecimal:
    case Type::kTimestamp:
    case Type::kMinKey:
    case Type::kMaxKey:
    case Type::kBoolean: return context.Text(Describe(value));
    case Type::kSymbol:
    case Type::kCode: return Value::String(value.string());
    case Type::kRegex: return context.Text(Formatted("/{}/{}", value.pattern(), value.flags()));
    default: return Unsupported(Formatted("Converting {} to string", TypeOf(value)));
  }
}

Result<Value> TryToConvert(Value value, Type target, Context& context) {
  if (value.is(target)) return value;
  switch (target) {
    case Type::kBoolean: return Value::Boolean(value.truthy());
    case Type::kInt32:
    case Type::kInt64: return ToInteger(value, target);
    case Type::kDouble: return ToDouble(value);
    case Type::kDecimal: return ToDecimal(value, context);
    case Type::kDate: return ToDate(value);
    case Type::kObjectId: return ToObjectId(value, context);
    case Type::kString: return ToText(value, context);
    case Type::kBinary:
    case Type::kObject:
    case Type::kArray: return Unsupported(Formatted("Converting to {}", bson::TypeName(target)));
    default: return Value();
  }
}

Result<Value> Converted(Value value, Type target, Context& context) {
  if (value.is(Type::kBinary) &&
      (target == Type::kDouble || target == Type::kInt32 || target == Type::kInt64)) {
    return Unsupported("Converting binData to a number");
  }
  ASSIGN_OR_RETURN(const Value converted, TryToConvert(value, target, context));
  return converted.exists() ? Result<Value>(converted) : CannotConvert(value, target);
}

template <Type kTarget>
Result<Value> ConvertTo(const Call& call) {
  return call[0].is_nullish() ? Value::Null() : Converted(call[0], kTarget, call.context);
}

Status CheckOneArgument(Expression& call) {
  if (call.arguments.size() == 1) return {};
  return Refuse(Code{50723}, "{} takes one argument, but was given {}", call.op->name,
                call.arguments.size());
}

template <Type kTarget>
Operator Shorthand(std::string_view name) {
  return {.name = name,
          .function = ConvertTo<kTarget>,
          .most = Operator::kAny,
          .prepare = CheckOneArgument};
}

Result<Type> TargetType(const Call& call, Value to) {
  if (to.is_string()) {
    if (const std::optional<Type> type = TypeNamed(to.string())) return *type;
    return call.Needs(2, "the name of a type", to);
  }
  if (const std::optional<Type> type = WholeNumber(to).and_then(TypeNumbered)) return *type;
  return call.Needs(9, "the name or the number of a type", to);
}

// input, to, onError, onNull.
Result<Value> ConvertOperator(const Call& call) {
  ASSIGN_OR_RETURN(Value to, call.Evaluate(1));
  if (to.is_object()) {
    to = to["type"];
    if (!to.exists()) return call.Needs(9, "a type in 'to'", to);
  }
  ASSIGN_OR_RETURN(const Value input, call.Evaluate(0));
  ASSIGN_OR_RETURN(const Type target, to.is_nullish() ? Type::kNull : TargetType(call, to));
  if (input.is_nullish()) return call.has(3) ? call.Evaluate(3) : Value::Null();
  if (to.is_nullish()) return Value::Null();
  if (input.is(Type::kBinary) && target == Type::kString) return Unsupported("$convert of binData");
  const Result<Value> converted = Converted(input, target, call.context);
  const bool has_failed = !converted && CodeOf(converted.error()) == Code::kConversionFailure;
  return has_failed && call.has(2) ? call.Evaluate(2) : converted;
}

Status CheckConvert(Expression& call) {
  for (std::size_t i = 4; i < call.arguments.size(); ++i) {
    if (call.arguments[i].is_absent()) continue;
    return Unsupported(Formatted("The argument '{}' of $convert", call.op->named.list[i].name));
  }
  return {};
}

}  // namespace

Operators ConversionOperators() {
  return {
      {"$type", [](const Call& call) -> Result<Value> { return Value::String(TypeOf(call[0])); },
       1},
      {"$isNumber",
       [](const Call& call) -> Result<Value> { return Value::Boolean(call[0].is_number()); }, 1},
      Shorthand<Type::kBoolean>("$toBool"),
      Shorthand<Type::kInt32>("$toInt"),
      Shorthand<Type::kInt64>("$toLong"),
      Shorthand<Type::kDouble>("$toDouble"),
      Shorthand<Type::kDecimal>("$toDecimal"),
      Shorthand<Type::kDate>("$toDate"),
      Shorthand<Type::kObjectId>("$toObjectId"),
      Shorthand<Type::kString>("$toString"),
      {.name = "$convert",
       .function = ConvertOperator,
       .mode = Operator::Mode::kLazy,
       .named = {9,
                 9,
                 {{"input", 9},
                  {"to", 9},
                  {"onError"},
                  {"onNull"},
                  {"format"},
                  {"byteOrder"},
                  {"base"}}},
       .prepare = CheckConvert},
  };
}

}  // namespace parallax::lang::mongo
