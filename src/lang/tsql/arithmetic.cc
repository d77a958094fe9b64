#include "lang/tsql/arithmetic.h"

#include <algorithm>

#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"
#include "plan/calendar.h"
#include "plan/type_facts.h"

namespace parallax::lang::tsql {
namespace {

using plan::ExpressionPtr;
using plan::Function;
using plan::kMaxPrecision;
using plan::Type;
using plan::TypeKind;

constexpr int kLeastQuotientScale = 6;

std::unexpected<Error> InvalidOperand(Function function, const Type& type) {
  constexpr std::string_view kSigns = "+-*/%&|^";
  return QueryError(8117, "the {} operator cannot take {}",
                    kSigns[std::to_underlying(function) - std::to_underlying(Function::kAdd)],
                    TypeName(type));
}

// A product or a quotient that is too long gives up its fraction, but not the first six digits.
Type CapProduct(int whole_digits, int scale) {
  scale = std::min(scale, std::max(kMaxPrecision - whole_digits, kLeastQuotientScale));
  return plan::Decimal(std::min(whole_digits + scale, kMaxPrecision), scale);
}

Result<ExpressionPtr> DecimalArithmetic(Function function, plan::Expressions operands,
                                        const Type& common) {
  for (ExpressionPtr& operand : operands) {
    const bool is_number = operand->type.kind >= TypeKind::kBoolean;
    ASSIGN_OR_RETURN(operand, ConvertImplicitly(operand, is_number ? AsDecimal(*operand) : common));
  }
  const Type a = operands[0]->type;
  const Type b = operands[1]->type;
  const int a_whole = a.precision - a.scale;
  const int b_whole = b.precision - b.scale;
  const auto combine = [&](Type result, Function kernel) {
    result.is_numeric = common.is_numeric;
    return CombineDecimals(result, kernel, operands[0], operands[1]);
  };
  if (function == Function::kMultiply) {
    return combine(CapProduct(a_whole + b_whole + 1, a.scale + b.scale),
                   Function::kMultiplyDecimals);
  }
  if (function == Function::kDivide) {
    const int scale = std::max(kLeastQuotientScale, a.scale + b.precision + 1);
    return combine(CapProduct(a_whole + b.scale, scale), Function::kDivideDecimals);
  }
  if (function == Function::kRemainder) {
    const int scale = std::max(a.scale, b.scale);
    return combine(plan::Decimal(std::min(a_whole, b_whole) + scale, scale),
                   Function::kDecimalRemainder);
  }
  if (function == Function::kSubtract) {
    ASSIGN_OR_RETURN(operands[1], Negate(operands[1]));
  }
  return combine(plan::Decimal(std::min(common.precision + 1, kMaxPrecision), common.scale),
                 Function::kAddDecimals);
}

Result<ExpressionPtr> MoneyArithmetic(Function function, plan::Expressions operands,
                                      const Type& type) {
  ASSIGN_OR_RETURN(operands, ConvertAll(std::move(operands), type));
  const Type wide = plan::Decimal(kMaxPrecision, type.scale);
  const auto combine = [&](Function kernel) {
    return CombineDecimals(wide, kernel, operands[0], operands[1]);
  };
  const ExpressionPtr result =
      function == Function::kMultiply    ? combine(Function::kMultiplyDecimals)
      : function == Function::kDivide    ? combine(Function::kDivideDecimals)
      : function == Function::kRemainder ? combine(Function::kDecimalRemainder)
                                         : plan::Call(wide, function, operands);
  return plan::Call(type, Function::kFitMoney, {result, plan::Option(type.kind)});
}

// datetime and smalldatetime, alone of the date types, are added as numbers of days since 1900.
Result<ExpressionPtr> DayArithmetic(Function function, ExpressionPtr left, ExpressionPtr right,
                                    const Type& type) {
  if (function != Function::kAdd && function != Function::kSubtract)
    return InvalidOperand(function, type);
  for (const Type& each : {left->type, right->type}) {
    if (each.is(TypeKind::kDate) || each.is(TypeKind::kTimeOfDay)) {
      return QueryError(402, "{} and {} cannot be added or subtracted", TypeName(type),
                        TypeName(each));
    }
  }
  if (function == Function::kAdd && left->type.is_number()) std::swap(left, right);
  ASSIGN_OR_RETURN(left, Convert(left, plan::kCoarseTime));
  ExpressionPtr amount = right;
  if (!right->type.is_integer()) {
    ASSIGN_OR_RETURN(right, ConvertImplicitly(right, plan::kCoarseTime));
    amount = plan::Call(
        plan::kInt64, Function::kCountTime,
        {plan::Option(plan::TimePart::kMicrosecond), plan::Integer(plan::kYear1900), right});
  }
  if (function == Function::kSubtract)
    amount = plan::Call(plan::kInt64, Function::kNegate, {amount});
  const auto unit = right->type.is_integer() ? plan::TimePart::kDay : plan::TimePart::kMicrosecond;
  return FitTime(plan::Call(plan::kTime, Function::kAddTime, {plan::Option(unit), amount, left}),
                 type);
}

Result<ExpressionPtr> Bitwise(Function function, plan::Expressions operands, const Type& type) {
  if (!type.is_integer() && !type.is(TypeKind::kBoolean)) return InvalidOperand(function, type);
  ASSIGN_OR_RETURN(operands, ConvertAll(std::move(operands), type));
  if (type.is_integer()) return plan::Call(type, function, std::move(operands));
  ASSIGN_OR_RETURN(operands, ConvertAll(std::move(operands), plan::kInt64));
  return Convert(plan::Call(plan::kInt64, function, std::move(operands)), type);
}

Result<ExpressionPtr> Concatenate(const plan::Expressions& operands, const Type& common) {
  const bool is_text = common.is(TypeKind::kText);
  const Type type = is_text ? TextFrom(operands) : plan::kBytes;
  ASSIGN_OR_RETURN(plan::Expressions pieces, ConvertAll(operands, type));
  ExpressionPtr joined =
      plan::Call(type, is_text ? Function::kConcat : Function::kConcatBytes, std::move(pieces));
  if (common.length == 0) return joined;
  return Bounded(joined, operands[0]->type.length + operands[1]->type.length, operands);
}

}  // namespace

Result<ExpressionPtr> Arithmetic(Function function, const ExpressionPtr& left,
                                 const ExpressionPtr& right) {
  plan::Expressions operands = {left, right};
  const Type type = CommonType(operands);
  if (type.is(TypeKind::kNull)) return plan::Null(plan::kInt32);
  if (function >= Function::kBitAnd) return Bitwise(function, std::move(operands), type);
  if (type.is(TypeKind::kDecimal)) return DecimalArithmetic(function, std::move(operands), type);
  if (type.is_money()) return MoneyArithmetic(function, std::move(operands), type);
  if (CountsDays(type)) return DayArithmetic(function, left, right, type);
  if (type.kind <= TypeKind::kText && function == Function::kAdd)
    return Concatenate(operands, type);
  if (!type.is_number() || (type.is_floating() && function == Function::kRemainder)) {
    return InvalidOperand(function, type);
  }
  ASSIGN_OR_RETURN(operands, ConvertAll(std::move(operands), type));
  if (type.is_integer()) return Narrow(plan::Call(type, function, std::move(operands)), type);
  return Convert(plan::Call(plan::kDouble, function, std::move(operands)), type);
}

Result<ExpressionPtr> Complement(const ExpressionPtr& value) {
  const Type& type = value->type;
  if (type.is(TypeKind::kNull)) return plan::Null(plan::kInt32);
  if (type.is(TypeKind::kBoolean)) return plan::Call(type, Function::kNot, {value});
  if (!type.is_integer()) return QueryError(8117, "the ~ operator cannot take {}", TypeName(type));
  return plan::Call({type.kind}, Function::kBitXor,
                    {value, plan::Integer(type.is(TypeKind::kUint8) ? 0xFF : -1)});
}

Result<ExpressionPtr> Negate(const ExpressionPtr& value) {
  if (value->type.is(TypeKind::kNull)) return plan::Null(plan::kInt32);
  if (!value->type.is_number()) return InvalidOperand(Function::kSubtract, value->type);
  // A negative literal stays a literal, which matters to its type and to comparisons.
  if (const auto* integer = std::get_if<std::int64_t>(&value->literal);
      integer != nullptr && value->type.precision > 0) {
    return plan::Literal(value->type, -*integer);
  }
  if (value->type.is_money()) {
    return plan::Call(
        value->type, Function::kFitMoney,
        {plan::Call(value->type, Function::kNegate, {value}), plan::Option(value->type.kind)});
  }
  if (const auto* decimal = std::get_if<plan::Wide>(&value->literal)) {
    return plan::Literal(value->type, -*decimal);
  }
  ExpressionPtr result = plan::Call(value->type, Function::kNegate, {value});
  if (!value->type.is_integer()) return result;
  return Narrow(result, {std::max(value->type.kind, TypeKind::kInt16)});
}

ExpressionPtr CombineDecimals(const Type& result, Function function, const ExpressionPtr& left,
                              const ExpressionPtr& right) {
  return plan::Call(result, function,
                    {left, plan::Integer(left->type.scale), right, plan::Integer(right->type.scale),
                     plan::Integer(result.precision), plan::Integer(result.scale)});
}

}  // namespace parallax::lang::tsql
