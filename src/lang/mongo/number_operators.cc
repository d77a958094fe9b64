#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "base/format.h"
#include "lang/mongo/operator.h"
#include "lang/mongo/sum.h"

namespace parallax::lang::mongo {
namespace {

using Rounding = Decimal::Rounding;

bool HasDecimal(const Call& call) {
  return call[0].is(Type::kDecimal) || call[1].is(Type::kDecimal);
}

// `date` is moved by `amount`, which is rounded to whole milliseconds.
Result<Value> ShiftedDate(Value date, Value amount, int sign) {
  const std::optional<std::int64_t> whole =
      amount.is(Type::kDecimal) ? Decimal::Of(amount).ToInteger(Rounding::kHalfEven)
      : amount.is_integer()     ? amount.integer()
                                : Truncated(Value::Double(std::round(amount.number())));
  std::int64_t moved = 0;
  if (!whole || __builtin_mul_overflow(*whole, sign, &moved) ||
      __builtin_add_overflow(date.milliseconds(), moved, &moved)) {
    return Refuse(Code::kOverflow, "The date is out of range");
  }
  return Value::Date(moved);
}

Result<Value> AddOperator(const Call& call) {
  Value total = Value::Int32(0);
  for (const Value term : call.values) {
    if (term.is_nullish()) return Value::Null();
    if (term.is(Type::kDate)) {
      if (total.is(Type::kDate)) return Refuse(Code{16612}, "$add takes only one date");
      ASSIGN_OR_RETURN(total, ShiftedDate(term, total, 1));
    } else if (!term.is_number()) {
      return call.Needs(14, "numbers or a date", term);
    } else {
      ASSIGN_OR_RETURN(total, total.is(Type::kDate) ? ShiftedDate(total, term, 1)
                                                    : AddNumbers(total, term, call.context));
    }
  }
  return total;
}

Result<Value> SubtractOperator(const Call& call) {
  const Value a = call[0];
  const Value b = call[1];
  if (a.is_number() && b.is_number()) return SubtractNumbers(a, b, call.context);
  if (call.has_null()) return Value::Null();
  if (a.is(Type::kDate) && b.is_number()) return ShiftedDate(a, b, -1);
  if (a.is(Type::kDate) && b.is(Type::kDate)) {
    return SubtractNumbers(Value::Int64(a.milliseconds()), Value::Int64(b.milliseconds()),
                           call.context);
  }
  return Refuse(Code::kTypeMismatch, "Cannot $subtract {} from {}", TypeOf(b), TypeOf(a));
}

Result<Value> MultiplyOperator(const Call& call) {
  Value product = Value::Int32(1);
  for (const Value factor : call.values) {
    if (factor.is_nullish()) return Value::Null();
    if (!factor.is_number()) return call.Needs(14, "numbers", factor);
    ASSIGN_OR_RETURN(product, MultiplyNumbers(product, factor, call.context));
  }
  return product;
}

// Null gives null, and `kFunction` is given only numbers.
template <Result<Value> (*kFunction)(const Call&), int kIfFirstIsNot = 28765,
          int kIfSecondIsNot = kIfFirstIsNot>
Result<Value> OfNumbers(const Call& call) {
  if (call.has_null()) return Value::Null();
  if (!call[0].is_number()) return call.Needs(kIfFirstIsNot, "a number", call[0]);
  if (call.has(1) && !call[1].is_number()) return call.Needs(kIfSecondIsNot, "a number", call[1]);
  return kFunction(call);
}

Result<Value> Quotient(const Call& call) {
  if (!call[1].truthy()) return Refuse(Code::kBadValue, "Cannot $divide by zero");
  if (HasDecimal(call)) return call.context.Keep(DecimalOf(call[0]) / DecimalOf(call[1]));
  return Value::Double(call[0].number() / call[1].number());
}

Result<Value> Remainder(const Call& call) {
  const Type type = WiderType(call[0].type(), call[1].type());
  if (!call[1].truthy()) {
    return Refuse(Code{type == Type::kDecimal ? 5733415 : 16610}, "Cannot $mod by zero");
  }
  if (type == Type::kDecimal) return call.context.Keep(DecimalOf(call[0]) % DecimalOf(call[1]));
  if (type == Type::kDouble) return Value::Double(std::fmod(call[0].number(), call[1].number()));
  const std::int64_t rest = call[1].integer() == -1 ? 0 : call[0].integer() % call[1].integer();
  return type == Type::kInt32 ? Value::Integer(rest) : Value::Int64(rest);
}

Result<Value> Magnitude(const Call& call) {
  const Value x = call[0];
  if (x.is(Type::kDecimal)) return call.context.Keep(Decimal::Of(x).Abs());
  if (x.is(Type::kDouble)) return Value::Double(std::abs(x.number()));
  if (x.integer() == std::numeric_limits<std::int64_t>::min()) {
    return Refuse(Code{28680}, "The least long has no $abs");
  }
  const std::int64_t magnitude = std::abs(x.integer());
  return x.is(Type::kInt32) ? Value::Integer(magnitude) : Value::Int64(magnitude);
}

template <Rounding kRounding>
Result<Value> WholePart(const Call& call) {
  const Value x = call[0];
  if (x.is_integer()) return x;
  if (x.is(Type::kDecimal)) {
    const Decimal whole = Decimal::Of(x).Round(0, kRounding);
    return whole.is_finite() ? call.context.Keep(whole) : x;  // Or it has over 34 digits.
  }
  return Value::Double(kRounding == Rounding::kFloor ? std::floor(x.number())
                                                     : std::ceil(x.number()));
}

template <Rounding kRounding>
Result<Value> RoundToPlaces(const Call& call) {
  const Value x = call[0];
  if (x.is_nullish()) return Value::Null();
  if (!x.is_number()) return call.Needs(51081, "a number", x);
  if (call.has_null()) return Value::Null();
  const Value given = call.has(1) ? call[1] : Value::Int32(0);
  if (!given.is_number()) return call.Needs(16004, "a number of places", given);
  if (!Truncated(given)) return call.Needs(31109, "a number of places that fits a long", given);
  const std::optional<std::int32_t> places = WholeInt32(given);
  if (!places) return call.Needs(51082, "a whole number of places", given);
  if (*places < -20 || *places > 100) return call.Needs(51083, "from -20 to 100 places", given);

  if (x.is_integer() && *places >= 0) return x;
  if (x.is(Type::kDouble) && *places == 0) {
    return Value::Double(kRounding == Rounding::kHalfEven ? std::nearbyint(x.number())
                                                          : std::trunc(x.number()));
  }
  const Decimal rounded = Decimal::Of(x).Round(*places, kRounding);
  if (!rounded.is_finite()) return x;
  if (x.is(Type::kDecimal)) return call.context.Keep(rounded);
  if (x.is(Type::kDouble)) return Value::Double(rounded.ToDouble());
  const std::optional<std::int64_t> whole = rounded.ToInteger(kRounding);
  if (!whole) return Refuse(Code{51080}, "The result of {} does not fit a long", call.name());
  return x.is(Type::kInt32) ? Value::Integer(*whole) : Value::Int64(*whole);
}

template <double (*kOfDouble)(double), Decimal (Decimal::*kOfDecimal)() const>
Result<Value> RealFunction(const Call& call) {
  if (HasDecimal(call)) return call.context.Keep((Decimal::Of(call[0]).*kOfDecimal)());
  return Value::Double(kOfDouble(call[0].number()));
}

bool IsBelowZero(Value x) { return Less(x, Value::Int32(0)) && !IsNan(x); }

Result<Value> SquareRoot(const Call& call) {
  if (IsBelowZero(call[0])) return call.Needs(28714, "a number that is not negative", call[0]);
  return RealFunction<std::sqrt, &Decimal::SquareRoot>(call);
}

template <int kIfNotPositive, double (*kOfDouble)(double), Decimal (Decimal::*kOfDecimal)() const>
Result<Value> FixedLogarithm(const Call& call) {
  if (IsBelowZero(call[0]) || !call[0].truthy()) {
    return call.Needs(kIfNotPositive, "a positive number", call[0]);
  }
  if (IsNan(call[0])) return Value::Double(call[0].number());
  return RealFunction<kOfDouble, kOfDecimal>(call);
}

Result<Value> Logarithm(const Call& call) {
  const Value x = call[0];
  const Value base = call[1];
  if (IsBelowZero(x) || !x.truthy()) return call.Needs(28758, "a positive number", x);
  if (IsBelowZero(base) || !base.truthy() || bson::Equal(base, Value::Int32(1))) {
    return call.Needs(28759, "a positive base other than 1", base);
  }
  if (HasDecimal(call) && !IsNan(x) && !IsNan(base)) {
    return call.context.Keep(DecimalOf(x).Ln() / DecimalOf(base).Ln());
  }
  return Value::Double(std::log(x.number()) / std::log(base.number()));
}

// Empty if the power is a fraction, or does not fit.
std::optional<std::int64_t> WholePower(std::int64_t base, std::int64_t exponent) {
  if (exponent == 0) return 1;
  if (base >= -1 && base <= 1) return exponent % 2 == 0 ? base * base : base;
  if (exponent < 0) return std::nullopt;
  std::int64_t power = 1;
  for (; exponent > 0; --exponent) {
    if (__builtin_mul_overflow(power, base, &power)) return std::nullopt;
  }
  return power;
}

Result<Value> PowerOperator(const Call& call) {
  if (!call[0].truthy() && IsBelowZero(call[1])) {
    return Refuse(Code{28764}, "$pow cannot raise 0 to a negative power");
  }
  const Type type = WiderType(call[0].type(), call[1].type());
  if (type == Type::kDecimal)
    return call.context.Keep(DecimalOf(call[0]).Power(DecimalOf(call[1])));
  if (type != Type::kDouble) {
    if (const auto power = WholePower(call[0].integer(), call[1].integer())) {
      return type == Type::kInt32 ? Value::Integer(*power) : Value::Int64(*power);
    }
  }
  return Value::Double(std::pow(call[0].number(), call[1].number()));
}

// Outside its domain a function gives NaN, which is an error unless it was given one.
template <double (*kFunction)(double)>
Result<Value> AngleFunction(const Call& call) {
  if (HasDecimal(call)) return Unsupported(Formatted("{} of a decimal", call.name()));
  const double result = kFunction(call[0].number());
  if (std::isnan(result) && !IsNan(call[0])) {
    return call.Needs(50989, "a number in its domain", call[0]);
  }
  return Value::Double(result);
}

template <double (*kFunction)(double)>
constexpr auto kAngleOperator = OfNumbers<AngleFunction<kFunction>>;

double ToRadians(double degrees) { return degrees * (std::numbers::pi / 180); }
double ToDegrees(double radians) { return radians * (180 / std::numbers::pi); }

Result<Value> AngleOfPoint(const Call& call) {
  if (HasDecimal(call)) return Unsupported("$atan2 of a decimal");
  return Value::Double(std::atan2(call[0].number(), call[1].number()));
}

template <typename Operation, int kIdentity>
Result<Value> Bitwise(const Call& call) {
  std::int64_t bits = kIdentity;
  bool is_long = false;
  for (const Value value : call.values) {
    if (value.is_nullish()) return Value::Null();
    if (!value.is_integer()) return call.Needs(14, "ints or longs", value);
    bits = Operation()(bits, value.integer());
    is_long |= value.is(Type::kInt64);
  }
  return is_long ? Value::Int64(bits) : Value::Integer(bits);
}

}  // namespace

Operators NumberOperators() {
  constexpr auto kUntilNull = Operator::Mode::kUntilNull;
  constexpr std::size_t kAny = Operator::kAny;
  return {
      {"$add", AddOperator, 0, kAny, kUntilNull},
      {"$subtract", SubtractOperator, 2},
      {"$multiply", MultiplyOperator, 0, kAny, kUntilNull},
      {"$divide", OfNumbers<Quotient, 14>, 2},
      {"$mod", OfNumbers<Remainder, 16611>, 2},
      {"$abs", OfNumbers<Magnitude>, 1},
      {"$ceil", OfNumbers<WholePart<Rounding::kCeiling>>, 1},
      {"$floor", OfNumbers<WholePart<Rounding::kFloor>>, 1},
      {"$round", RoundToPlaces<Rounding::kHalfEven>, 1, 2, kUntilNull},
      {"$trunc", RoundToPlaces<Rounding::kTowardZero>, 1, 2, kUntilNull},
      {"$sqrt", OfNumbers<SquareRoot>, 1},
      {"$exp", OfNumbers<RealFunction<std::exp, &Decimal::Exp>>, 1},
      {"$ln", OfNumbers<FixedLogarithm<28766, std::log, &Decimal::Ln>>, 1},
      {"$log10", OfNumbers<FixedLogarithm<28761, std::log10, &Decimal::Log10>>, 1},
      {"$log", OfNumbers<Logarithm, 28756, 28757>, 2},
      {"$pow", OfNumbers<PowerOperator, 28762, 28763>, 2},
      {"$sin", kAngleOperator<std::sin>, 1},
      {"$cos", kAngleOperator<std::cos>, 1},
      {"$tan", kAngleOperator<std::tan>, 1},
      {"$asin", kAngleOperator<std::asin>, 1},
      {"$acos", kAngleOperator<std::acos>, 1},
      {"$atan", kAngleOperator<std::atan>, 1},
      {"$sinh", kAngleOperator<std::sinh>, 1},
      {"$cosh", kAngleOperator<std::cosh>, 1},
      {"$tanh", kAngleOperator<std::tanh>, 1},
      {"$asinh", kAngleOperator<std::asinh>, 1},
      {"$acosh", kAngleOperator<std::acosh>, 1},
      {"$atanh", kAngleOperator<std::atanh>, 1},
      {"$degreesToRadians", kAngleOperator<ToRadians>, 1},
      {"$radiansToDegrees", kAngleOperator<ToDegrees>, 1},
      {"$atan2", OfNumbers<AngleOfPoint, 51044, 51045>, 2, 2, kUntilNull},
      {"$bitAnd", Bitwise<std::bit_and<>, -1>, 0, kAny, kUntilNull},
      {"$bitOr", Bitwise<std::bit_or<>, 0>, 0, kAny, kUntilNull},
      {"$bitXor", Bitwise<std::bit_xor<>, 0>, 0, kAny, kUntilNull},
      {"$bitNot", OfNumbers<Bitwise<std::bit_xor<>, -1>>, 1},
  };
}

}  // namespace parallax::lang::mongo
