#include <algorithm>
#include <array>
#include <numbers>
#include <random>
#include <utility>

#include "base/format.h"
#include "lang/tsql/arithmetic.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/functions.h"
#include "lang/tsql/types.h"
#include "plan/type_facts.h"

namespace parallax::lang::tsql {
namespace {

using plan::Call;
using plan::ExpressionPtr;
using plan::Function;
using plan::Integer;
using plan::kDouble;
using plan::Option;
using plan::Rounding;
using plan::Type;
using plan::TypeKind;

constexpr double kDegreesInRadian = 180 / std::numbers::pi;
constexpr double kRadiansInDegree = std::numbers::pi / 180;

Lowered Abs(const FunctionCall& call) {
  const Type& type = call.arguments[0]->type;
  const ExpressionPtr result = Call(type, Function::kAbs, call.arguments);
  if (type.is_money()) return Call(type, Function::kFitMoney, {result, Option(type.kind)});
  return type.is_integer() ? Narrow(result, type) : result;
}

Lowered Sign(const FunctionCall& call) {
  Type type = call.arguments[0]->type;
  if (type.is(TypeKind::kDecimal))
    type.precision = std::max(type.precision, std::min(type.scale + 1, plan::kMaxPrecision));
  return Convert(Call(plan::kInt32, Function::kSign, call.arguments), type);
}

template <Function kFunction, Rounding kRounding>
Lowered Whole(const FunctionCall& call) {
  const ExpressionPtr& value = call.arguments[0];
  Type type = value->type;
  if (type.is_integer()) return value;
  if (type.is_floating()) return Call(type, kFunction, {value});
  if (type.is(TypeKind::kDecimal)) type.scale = 0;
  return RoundDecimal(value, Integer(0), Option(kRounding), type);
}

Lowered Round(const FunctionCall& call) {
  const ExpressionPtr& value = call.arguments[0];
  ExpressionPtr rounding = Option(Rounding::kHalfAwayFromZero);
  if (call.arguments.size() > 2) {
    const ExpressionPtr truncates =
        plan::Test(Function::kNotEqual, {call.arguments[2], Integer(0)});
    rounding =
        Call(plan::kInt64, Function::kCase, {truncates, Option(Rounding::kTowardZero), rounding});
  }
  if (value->type.is_floating())
    return Call(kDouble, Function::kRoundDouble, {value, call.arguments[1], rounding});
  const Type type = value->type.is_integer() ? plan::Decimal(plan::kMaxPrecision, 0) : value->type;
  ASSIGN_OR_RETURN(const ExpressionPtr decimal, Convert(value, type));
  return Convert(RoundDecimal(decimal, call.arguments[1], rounding, type), value->type);
}

Lowered Truncate(const FunctionCall& call) {
  return Round({call.name, {call.arguments[0], call.arguments[1], Integer(1)}});
}

Lowered Modulo(const FunctionCall& call) {
  return Arithmetic(Function::kRemainder, call.arguments[0], call.arguments[1]);
}

// Computed as a float, and converted back to the type of the base.
Lowered Power(const FunctionCall& call) {
  Type type = call.arguments[0]->type;
  if (type.is(TypeKind::kDecimal)) type.precision = plan::kMaxPrecision;
  ASSIGN_OR_RETURN(plan::Expressions arguments, ConvertAll(call.arguments, kDouble));
  return Convert(Call(kDouble, Function::kPower, std::move(arguments)), type);
}

// Likewise.
template <const double& kFactor>
Lowered ScaleAngle(const FunctionCall& call) {
  Type type = call.arguments[0]->type;
  if (type.is(TypeKind::kDecimal)) type = plan::Decimal(plan::kMaxPrecision, 18);
  ASSIGN_OR_RETURN(const ExpressionPtr angle, Convert(call.arguments[0], kDouble));
  return Convert(Call(kDouble, Function::kMultiply, {angle, plan::Literal(kDouble, kFactor)}),
                 type);
}

Lowered Square(const FunctionCall& call) {
  return Call(kDouble, Function::kPower, {call.arguments[0], plan::Literal(kDouble, 2.0)});
}

Lowered Log(const FunctionCall& call) {
  const auto log = [&](std::size_t i) {
    return Call(kDouble, Function::kLog, {call.arguments[i]});
  };
  return call.arguments.size() == 1 ? log(0) : Arithmetic(Function::kDivide, log(0), log(1));
}

Lowered Pi(const FunctionCall& /*call*/) { return plan::Literal(kDouble, std::numbers::pi); }

// With no seed, each mention has one value for all rows.
Lowered Random(const FunctionCall& call) {
  if (!call.arguments.empty()) return Call(kDouble, Function::kSeededRandom, call.arguments);
  thread_local std::mt19937_64 generator(std::random_device{}());
  return plan::Literal(kDouble, std::generate_canonical<double, 53>(generator));
}

Lowered IsNumeric(const FunctionCall& call) {
  const ExpressionPtr& value = call.arguments[0];
  ExpressionPtr is_numeric = plan::Boolean(false);
  if (value->type.is(TypeKind::kText)) {
    is_numeric = plan::Test(Function::kIsNumeral, {value});
  } else if (value->type.is_number() || value->type.is(TypeKind::kBoolean)) {
    is_numeric = plan::IsNotNull(value);
  }
  return Call(plan::kInt32, Function::kCase, {is_numeric, Integer(1), Integer(0)});
}

// --- Bits.

Lowered Not(const FunctionCall& call) { return Complement(call.arguments[0]); }

// The integer type whose bits the first argument is.
Result<Type> BitsType(const FunctionCall& call) {
  const Type& type = call.arguments[0]->type;
  if (type.is(TypeKind::kBytes)) return NotSupported(Formatted("{} of varbinary", call.name));
  if (type.is(TypeKind::kNull)) return plan::kInt32;
  if (!type.is_integer()) return call.WrongType(0);
  return Type{type.kind};
}

ExpressionPtr Shifted(const Type& type, const ExpressionPtr& value, const ExpressionPtr& places) {
  return Call(type, Function::kShiftLeft, {value, places, Option(type.kind)});
}

template <bool kIsLeft>
Lowered Shift(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const Type type, BitsType(call));
  const ExpressionPtr& places = call.arguments[1];
  return Shifted(type, call.arguments[0],
                 kIsLeft ? places : Call(plan::kInt64, Function::kNegate, {places}));
}

Lowered BitCount(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const Type type, BitsType(call));
  return Call(plan::kInt64, Function::kCountBits, {call.arguments[0], Option(type.kind)});
}

ExpressionPtr UpTo(std::int64_t greatest, const ExpressionPtr& value, std::string_view what) {
  return Call(plan::kInt64, Function::kCheckRange,
              {value, Integer(0), Integer(greatest), plan::Text(what), Integer(9838)});
}

ExpressionPtr BitOffset(const FunctionCall& call, const Type& type) {
  return UpTo(8 * plan::StorageBytes(type) - 1, call.arguments[1],
              Formatted("the bit offsets of {}", TypeName(type)));
}

Lowered GetBit(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const Type type, BitsType(call));
  const ExpressionPtr mask = Shifted(type, Integer(1), BitOffset(call, type));
  return Convert(Call(type, Function::kBitAnd, {call.arguments[0], mask}), plan::kBoolean);
}

Lowered SetBit(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const Type type, BitsType(call));
  const ExpressionPtr offset = BitOffset(call, type);
  const ExpressionPtr bit =
      call.arguments.size() > 2 ? UpTo(1, call.arguments[2], "a bit") : Integer(1);
  ASSIGN_OR_RETURN(const ExpressionPtr others, Complement(Shifted(type, Integer(1), offset)));
  return Call(
      type, Function::kBitOr,
      {Call(type, Function::kBitAnd, {call.arguments[0], others}), Shifted(type, bit, offset)});
}

constexpr auto kNumberFunctions = std::to_array<ScalarFunction>({
    {"ABS", "n", 1, Abs},
    {"ACOS", "f", 1, Direct<kDouble, Function::kAcos>},
    {"ASIN", "f", 1, Direct<kDouble, Function::kAsin>},
    {"ATAN", "f", 1, Direct<kDouble, Function::kAtan>},
    {"ATN2", "ff", 2, Direct<kDouble, Function::kAtan2>},
    {"BIT_COUNT", "a", 1, BitCount},
    {"CEILING", "n", 1, Whole<Function::kCeiling, Rounding::kUp>},
    {"COS", "f", 1, Direct<kDouble, Function::kCos>},
    {"COT", "f", 1, Direct<kDouble, Function::kCot>},
    {"DEGREES", "n", 1, ScaleAngle<kDegreesInRadian>},
    {"EXP", "f", 1, Direct<kDouble, Function::kExp>},
    {"FLOOR", "n", 1, Whole<Function::kFloor, Rounding::kDown>},
    {"GET_BIT", "ai", 2, GetBit},
    {"ISNUMERIC", "a", 1, IsNumeric},
    {"LEFT_SHIFT", "ai", 2, Shift<true>},
    {"LOG", "ff", 1, Log},
    {"LOG10", "f", 1, Direct<kDouble, Function::kLog10>},
    {"PI", "", 0, Pi},
    {"POWER", "nf", 2, Power},
    {"RADIANS", "n", 1, ScaleAngle<kRadiansInDegree>},
    {"RAND", "i", 0, Random},
    {"RIGHT_SHIFT", "ai", 2, Shift<false>},
    {"ROUND", "nii", 2, Round},
    {"SET_BIT", "aii", 2, SetBit},
    {"SIGN", "n", 1, Sign},
    {"SIN", "f", 1, Direct<kDouble, Function::kSin>},
    {"SQRT", "f", 1, Direct<kDouble, Function::kSqrt>},
    {"SQUARE", "f", 1, Square},
    {"TAN", "f", 1, Direct<kDouble, Function::kTan>},
    {"<<", "ai", 2, Shift<true>},
    {">>", "ai", 2, Shift<false>},
    {"~", "a", 1, Not},
    {"{fn ATAN2}", "ff", 2, Direct<kDouble, Function::kAtan2>},
    {"{fn MOD}", "aa", 2, Modulo},
    {"{fn TRUNCATE}", "ni", 2, Truncate},
});

}  // namespace

std::span<const ScalarFunction> NumberFunctions() { return kNumberFunctions; }

}  // namespace parallax::lang::tsql
