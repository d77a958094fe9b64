// Arithmetic, whose result types are Spark's, and the other functions of numbers.

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.h"
#include "lang/dataflow/functions.h"

namespace parallax::lang::dataflow {
namespace {

// Past 38 digits, decimals give way to the whole part, down to six.
Type BoundedDecimal(int precision, int scale) {
  constexpr int kLeastScale = 6;
  if (precision <= plan::kMaxPrecision) return {Kind::kDecimal, precision, scale};
  return {Kind::kDecimal, plan::kMaxPrecision,
          std::max(plan::kMaxPrecision - (precision - scale), std::min(scale, kLeastScale))};
}

Type DecimalResult(Function function, const Type& a, const Type& b) {
  const int scale = std::max(a.scale, b.scale);
  const auto [less, more] = std::minmax({a.precision - a.scale, b.precision - b.scale});
  switch (function) {
    case Function::kMultiply:
      return BoundedDecimal(a.precision + b.precision + 1, a.scale + b.scale);
    case Function::kRemainder: return BoundedDecimal(less + scale, scale);
    case Function::kDivide: {
      const int digits = std::max(6, a.scale + b.precision + 1);
      return BoundedDecimal(a.precision - a.scale + b.scale + digits, digits);
    }
    default: return BoundedDecimal(more + scale + 1, scale);
  }
}

Value CalculateDecimals(Function function, Value a, Value b) {
  a = Convert(a, AsDecimal(a.type));
  b = Convert(b, AsDecimal(b.type));
  const Type type = DecimalResult(function, a.type, b.type);
  if (function == Function::kSubtract) b = Make(b.type, Function::kNegate, {b.expression});
  Type exact = type;
  Function kernel = Function::kAddDecimals;
  if (function == Function::kMultiply) kernel = Function::kMultiplyDecimals;
  if (function == Function::kRemainder) kernel = Function::kDecimalRemainder;
  if (function == Function::kDivide) {
    kernel = Function::kDivideDecimals;  // It truncates, so it is asked for one more digit.
    exact = {Kind::kDecimal, std::min(type.precision + 1, plan::kMaxPrecision),
             std::min(type.scale + 1, plan::kMaxPrecision)};
  }
  return Convert(
      Make(exact, kernel,
           {a.expression, plan::Integer(a.type.scale), b.expression, plan::Integer(b.type.scale),
            plan::Integer(exact.precision), plan::Integer(exact.scale)}),
      type);
}

// The plan calculates in 64 bits.
Value FitInteger(const Value& value) {
  if (!value.type.is(Kind::kInteger)) return value;
  using Limits = std::numeric_limits<std::int32_t>;
  return Make(value.type, Function::kCheckRange,
              {value.expression, plan::Integer(Limits::min()), plan::Integer(Limits::max()),
               plan::Text("integer; use toLong() first"), plan::Integer(0)});
}

Value NullIfZero(const Value& number) {
  const ExpressionPtr zero =
      Convert(Constant({Kind::kByte}, std::int64_t{0}), number.type).expression;
  return When(plan::Test(Function::kNotEqual, {number.expression, zero}), number);
}

Bound CalculateChecked(Function function, Call& call) {
  for (Value& each : call.values) {
    if (each.type.is(Kind::kAny)) each = Convert(each, {Kind::kDouble});
  }
  const Type common = Unify(call.type(0), call.type(1));
  if (common.is(Kind::kNull)) return call.values[0];
  if (!common.is_number()) {
    return Invalid("{}() cannot take {} and {}", call.builtin.name,
                   Abbreviate(TypeName(call.type(0))), Abbreviate(TypeName(call.type(1))));
  }
  for (Value& each : call.values) {
    if (each.type.is(Kind::kNull)) each = Convert(each, common);
  }
  return Calculate(function, call.values[0], call.values[1]);
}

template <Function kFunction>
Bound Arithmetic(Call& call) {
  const auto either = [&](auto test) { return test(call.type(0)) || test(call.type(1)); };
  const bool adds = kFunction == Function::kAdd;
  if ((adds || kFunction == Function::kSubtract) &&
      either([](const Type& t) { return t.is_time(); })) {
    return AddToTime(call.values[0], call.values[1], !adds);
  }
  if (adds && either([](const Type& t) { return t.is(Kind::kString) || t.is(Kind::kArray); })) {
    ASSIGN_OR_RETURN(const Type type, ConvertToCompare(call.values));
    if (type.is(Kind::kString)) return Make(type, Function::kConcat, call.From(0));
    const Value both = CallRoutine(type, "$flow_array", call.From(0));
    return CallRoutine(type, "$flow_flatten", {both.expression, plan::Integer(1)});
  }
  if (adds && call.type(0).is(Kind::kAny) && call.type(1).is(Kind::kAny)) {
    return Invalid("these may be numbers or strings; convert one, as with toDouble()");
  }
  return CalculateChecked(kFunction, call);
}

Bound PositiveRemainder(Call& call) {
  const Value& divisor = call.values[1];
  const Value remainder = Calculate(Function::kRemainder, call.values[0], divisor);
  const Type wide = Unify(remainder.type, {Kind::kLong});
  const Value sum = Calculate(Function::kAdd, Convert(remainder, wide), divisor);
  return Convert(Calculate(Function::kRemainder, sum, divisor),
                 Unify(remainder.type, divisor.type));
}

template <Function kFunction>
Bound ChangeSign(Call& call) {
  const Type type =
      call.type(0).is_integer() ? Unify(call.type(0), {Kind::kInteger}) : call.type(0);
  return FitInteger(Make(type, kFunction, call.From(0)));
}

template <Function kFunction>
Bound CombineBits(Call& call) {
  ASSIGN_OR_RETURN(const Type type, ConvertToCommon(call.values));
  if (kFunction == Function::kBitXor && type.is(Kind::kBoolean)) {
    return Make(type, Function::kNotEqual, call.From(0));
  }
  if (!type.is_integer()) return Invalid("{}() takes integers", call.builtin.name);
  return Make(type, kFunction, call.From(0));
}

Value RoundDecimalTo(const Value& value, std::int64_t digits, plan::Rounding rounding) {
  const Type& from = value.type;
  const int scale = static_cast<int>(std::clamp<std::int64_t>(digits, 0, from.scale));
  const Type type{Kind::kDecimal,
                  std::min(from.precision - from.scale + scale + 1, plan::kMaxPrecision), scale};
  return Make(type, Function::kRoundDecimal,
              {value.expression, plan::Integer(from.scale), plan::Integer(digits),
               plan::Option(rounding), plan::Integer(type.precision), plan::Integer(scale)});
}

template <bool kIsUp>
Bound RoundToWhole(Call& call) {
  const Value& value = call.values[0];
  if (value.type.is_integer()) return value;
  if (value.type.is(Kind::kDecimal)) {
    return RoundDecimalTo(value, 0, kIsUp ? plan::Rounding::kUp : plan::Rounding::kDown);
  }
  return Convert(Make({Kind::kDouble}, kIsUp ? Function::kCeiling : Function::kFloor, call.From(0)),
                 {Kind::kLong});
}

Bound RoundNumber(Call& call) {
  if (!call.type(0).is(Kind::kDecimal)) {
    call.values[0] = Convert(call.values[0], {Kind::kDouble});
    return CallRoutine({Kind::kDouble}, "$flow_round", call.From(0));
  }
  ASSIGN_OR_RETURN(const std::int64_t digits, call.Known<std::int64_t>(1));
  ASSIGN_OR_RETURN(const std::int64_t mode, call.Known<std::int64_t>(2, 5));
  if (mode < 2 || mode > 5)
    return Unsupported("rounding a decimal with an option but 2, 3, 4 or 5");
  using enum plan::Rounding;
  return RoundDecimalTo(call.values[0], digits,
                        std::array{kTowardZero, kUp, kDown, kHalfAwayFromZero}[mode - 2]);
}

Bound Logarithm(Call& call) {
  const auto natural = [&](std::size_t i) {
    return CallRoutine({Kind::kDouble}, "log", {NullIfZero(call.values[i]).expression});
  };
  return call.size() == 1 ? natural(0) : Calculate(Function::kDivide, natural(0), natural(1));
}

Bound RandomShare(Call& /*call*/) { return Make({Kind::kDouble}, Function::kRandom, {}); }

constexpr auto kOfReals = ByRoutine<Kind::kDouble>;

constexpr auto kNumberFunctions = std::to_array<Builtin>({
    {"abs", "n", ChangeSign<Function::kAbs>},
    {"acos", "d", kOfReals, "acos"},
    {"add", "xx", Arithmetic<Function::kAdd>},
    {"asin", "d", kOfReals, "asin"},
    {"atan", "d", kOfReals, "atan"},
    {"atan2", "dd", kOfReals, "atan2"},
    {"bitwiseAnd", "xx", CombineBits<Function::kBitAnd>},
    {"bitwiseOr", "xx", CombineBits<Function::kBitOr>},
    {"bitwiseXor", "xx", CombineBits<Function::kBitXor>},
    {"cbrt", "d", kOfReals, "$flow_cbrt"},
    {"ceil", "n", RoundToWhole<true>},
    {"cos", "d", kOfReals, "cos"},
    {"cosh", "d", kOfReals, "$flow_cosh"},
    {"degrees", "d", kOfReals, "degrees"},
    {"divide", "xx", Arithmetic<Function::kDivide>},
    {"factorial", "i", ByRoutine<Kind::kLong>, "$flow_factorial"},
    {"floor", "n", RoundToWhole<false>},
    {"log", "d|d", Logarithm},
    {"log10", "d", kOfReals, "log10"},
    {"minus", "xx", Arithmetic<Function::kSubtract>},
    {"mod", "xx", Arithmetic<Function::kRemainder>},
    {"multiply", "xx", Arithmetic<Function::kMultiply>},
    {"negate", "n", ChangeSign<Function::kNegate>},
    {"pMod", "nn", PositiveRemainder},
    {"power", "dd", kOfReals, "pow"},
    {"radians", "d", kOfReals, "radians"},
    {"random", "|i", RandomShare},
    {"round", "n|ii", RoundNumber},
    {"sin", "d", kOfReals, "sin"},
    {"sinh", "d", kOfReals, "$flow_sinh"},
    {"sqrt", "d", kOfReals, "sqrt"},
    {"tan", "d", kOfReals, "tan"},
    {"tanh", "d", kOfReals, "$flow_tanh"},
});

}  // namespace

Value Calculate(Function function, const Value& a, const Value& b) {
  const bool divides = function == Function::kDivide || function == Function::kRemainder;
  const Value second = divides ? NullIfZero(b) : b;
  Type type = Unify(a.type, b.type);
  if (type.is(Kind::kDecimal)) return CalculateDecimals(function, a, second);
  const bool is_real = type.is_floating() || function == Function::kDivide;
  const Type wide = is_real ? Type{Kind::kDouble} : Unify(type, {Kind::kInteger});
  const Value result = Make(wide, function == Function::kDivide ? Function::kIeeeDivide : function,
                            {Convert(a, wide).expression, Convert(second, wide).expression});
  return type.is(Kind::kFloat) && !divides ? Convert(result, type) : FitInteger(result);
}

std::span<const Builtin> NumberFunctions() { return kNumberFunctions; }

}  // namespace parallax::lang::dataflow
