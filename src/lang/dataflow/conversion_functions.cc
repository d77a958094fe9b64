// toInteger() and its kin, and the isInteger() that says whether each would succeed.

#include <array>

#include "lang/dataflow/functions.h"

namespace parallax::lang::dataflow {
namespace {

// (value, format, locale)
template <Kind kKind>
Bound ToKind(Call& call) {
  return CastEach(call.values[0], {kKind}, call.From(1));
}

// (value, precision, scale, format, locale)
Bound ToDecimal(Call& call) {
  ASSIGN_OR_RETURN(const std::int64_t precision, call.Known<std::int64_t>(1, 10));
  ASSIGN_OR_RETURN(const std::int64_t scale, call.Known<std::int64_t>(2, 2));
  ASSIGN_OR_RETURN(const Type type, DecimalOf(precision, scale));
  return CastEach(call.values[0], type, call.From(3));
}

// (value, format, zone, locale)
Bound ToTimestamp(Call& call) {
  if (call.size() < 3) return ToKind<Kind::kTimestamp>(call);
  return CastEach(call.values[0], {Kind::kTimestamp},
                  {call[1], call.Or(3, plan::Text("en-US")), call[2]});
}

Bound ToBinary(Call& call) {
  const Value& value = call.values[0];
  if (value.type.is(Kind::kBinary)) return value;
  if (!value.type.is(Kind::kString)) return Unsupported("toBinary() of anything but a string");
  return Make({Kind::kBinary}, Function::kTextToBytes, {value.expression, plan::Boolean(false)});
}

template <Bound (*kConvert)(Call&)>
Bound WouldConvert(Call& call) {
  ASSIGN_OR_RETURN(const Value converted, kConvert(call));
  return Value{plan::IsNotNull(converted.expression), {Kind::kBoolean}};
}

constexpr auto kConversionFunctions = std::to_array<Builtin>({
    {"isBoolean", "x", WouldConvert<ToKind<Kind::kBoolean>>},
    {"isByte", "x|ss", WouldConvert<ToKind<Kind::kByte>>},
    {"isDate", "x|ss", WouldConvert<ToKind<Kind::kDate>>},
    {"isDecimal", "x|iiss", WouldConvert<ToDecimal>},
    {"isDouble", "x|ss", WouldConvert<ToKind<Kind::kDouble>>},
    {"isFloat", "x|ss", WouldConvert<ToKind<Kind::kFloat>>},
    {"isInteger", "x|ss", WouldConvert<ToKind<Kind::kInteger>>},
    {"isLong", "x|ss", WouldConvert<ToKind<Kind::kLong>>},
    {"isShort", "x|ss", WouldConvert<ToKind<Kind::kShort>>},
    {"isTimestamp", "x|sss", WouldConvert<ToTimestamp>},
    {"toBinary", "x", ToBinary},
    {"toBoolean", "x", ToKind<Kind::kBoolean>},
    {"toByte", "x|ss", ToKind<Kind::kByte>},
    {"toDate", "x|ss", ToKind<Kind::kDate>},
    {"toDecimal", "x|iiss", ToDecimal},
    {"toDouble", "x|ss", ToKind<Kind::kDouble>},
    {"toFloat", "x|ss", ToKind<Kind::kFloat>},
    {"toInteger", "x|ss", ToKind<Kind::kInteger>},
    {"toLong", "x|ss", ToKind<Kind::kLong>},
    {"toShort", "x|ss", ToKind<Kind::kShort>},
    {"toString", "x|ss", ToKind<Kind::kString>},
    {"toTimestamp", "x|sss", ToTimestamp},
});

}  // namespace

std::span<const Builtin> ConversionFunctions() { return kConversionFunctions; }

}  // namespace parallax::lang::dataflow
