#include "lang/tsql/arithmetic.h"

#include <algorithm>

#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"
#include "plan/calendar.h"

namespace parallax::lang::tsql {
namespace {

using plan::ExpressionPtr;
using plan::Function;
using plan::kMaxPrecision;
using plan::Type;
using plan::TypeKind;

constexpr int kLeastQuotientScale = 6;

std::unexpected<Error> InvalidOperand(Function function, const Type& type) {
  constexpr std::string_view kSigns = "+-*/%";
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
    const bool is_numeric = operand->type.kind >= TypeKind::kBoolean;
    ASSIGN_OR_RETURN(operand, Convert(operand, is_numeric ? AsDecimal(*operand) : common));
  }
  const Type a = operands[0]->type;
  const Type b = operands[1]->type;
  const int a_whole = a.precision - a.scale;
  const int b_whole = b.precision - b.scale;
  const auto combine = [&](const Type& result, Function kernel) {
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

// datetime, alone of the date types, can have days added to it.
Result<ExpressionPtr> AddDays(Function function, ExpressionPtr time, ExpressionPtr days) {
  if (function == Function::kAdd && time->type.is_integer()) std::swap(time, days);
  if (!days->type.is_integer() || (function != Function::kAdd && function != Function::kSubtract)) {
    return NotSupported("arithmetic on datetime, other than adding or subtracting whole days,");
  }
  if (function == Function::kSubtract) {
    ASSIGN_OR_RETURN(days, Negate(days));
  }
  return FitTime(
      plan::Call(plan::kTime, Function::kAddTime, {plan::Option(plan::TimePart::kDay), days, time}),
      plan::kCoarseTime);
}

}  // namespace

Result<ExpressionPtr> Arithmetic(Function function, const ExpressionPtr& left,
                                 const ExpressionPtr& right) {
  plan::Expressions operands = {left, right};
  Type type = CommonType(operands);
  if (type.is(TypeKind::kNull)) return plan::Null(plan::kInt32);
  if (type.is(TypeKind::kDecimal)) return DecimalArithmetic(function, std::move(operands), type);
  if (type.is(TypeKind::kCoarseTime)) return AddDays(function, left, right);
  if (type.is(TypeKind::kText) && function == Function::kAdd) {
    type = TextFrom(operands);
    function = Function::kConcat;
  } else if (!type.is_number() ||
             (type.is(TypeKind::kDouble) && function == Function::kRemainder)) {
    return InvalidOperand(function, type);
  }
  ASSIGN_OR_RETURN(operands, ConvertAll(std::move(operands), type));
  const ExpressionPtr result = plan::Call(type, function, std::move(operands));
  return type.is_integer() ? Narrow(result, type) : result;
}

Result<ExpressionPtr> Negate(const ExpressionPtr& value) {
  if (value->type.is(TypeKind::kNull)) return plan::Null(plan::kInt32);
  if (!value->type.is_number()) return InvalidOperand(Function::kSubtract, value->type);
  // A negative literal stays a literal, which matters to its type and to comparisons.
  if (const auto* integer = std::get_if<std::int64_t>(&value->literal);
      integer != nullptr && value->type.precision > 0) {
    return plan::Literal(value->type, -*integer);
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
