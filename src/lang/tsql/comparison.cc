#include "lang/tsql/comparison.h"

#include <algorithm>

#include "lang/tsql/collation.h"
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

// Stored text is compared as it is, so that a scan can test its bytes.
bool IgnoresTrailingSpaces(const Type& text) {
  return text.collation != Collation::kBinary || text.is_padded ||
         text.collation_source == plan::CollationSource::kExplicit;
}

ExpressionPtr KeyFor(const ExpressionPtr& value, bool is_for_order) {
  const Type& type = value->type;
  switch (type.kind) {
    case TypeKind::kBytes: return plan::Call(plan::kBytes, Function::kTrimZeros, {value});
    case TypeKind::kZonedTime: return plan::Call(plan::kTime, Function::kZonedUtc, {value});
    case TypeKind::kVariant: return plan::Call(plan::kBytes, Function::kVariantKey, {value});
    case TypeKind::kUuid:
      return is_for_order ? plan::Call(plan::kText, Function::kUuidKey, {value}) : value;
    default: break;
  }
  if (!type.is(TypeKind::kText) || !IgnoresTrailingSpaces(type)) return value;
  const ExpressionPtr trimmed = plan::Call(type, Function::kTrimEnd, {value, plan::Text(" ")});
  if (!is_for_order || type.collation == Collation::kBinary) return Fold(trimmed, type.collation);
  return plan::Call(type, Function::kDictionaryKey, {trimmed, plan::Option(type.collation)});
}

// The last arguments of kLike and kFindPattern. Unicode text keeps its trailing spaces.
void AddMatchingRules(plan::Expressions& arguments, const Type& type) {
  arguments[1] = plan::Call(type, Function::kCheckPattern, {arguments[1]});
  arguments.push_back(plan::Option(type.collation));
  arguments.push_back(plan::Boolean(IgnoresTrailingSpaces(type) && !type.is_national));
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
  return comparison == Function::kEqual || comparison == Function::kNotEqual ||
         comparison == Function::kIsDistinct;
}

// A right operand of `left`'s own type, if `right` is a literal and that changes no answer.
ExpressionPtr MatchLiteral(const Type& left, Function comparison, const ExpressionPtr& right) {
  const auto* integer = std::get_if<std::int64_t>(&right->literal);
  if (left.is(TypeKind::kBoolean) && right->type.is_integer() && integer != nullptr &&
      (*integer == 0 || *integer == 1)) {
    return plan::Boolean(*integer == 1);
  }
  const auto* decimal = std::get_if<plan::Wide>(&right->literal);
  if (!left.is_integer() || decimal == nullptr || !right->type.is_fixed_point()) return right;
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
  if (type.is(TypeKind::kBytes)) type = plan::kBytes;
  if (type.is(TypeKind::kText)) type = TextFrom(values);
  RETURN_IF_ERROR(CheckCollation(type));
  const bool has_padding =
      type.is(TypeKind::kText) &&
      std::ranges::any_of(values, [](const auto& value) { return value->type.is_padded; });
  // Comparison never rounds an operand, where CASE or UNION might.
  if (type.is(TypeKind::kDecimal)) {
    for (const ExpressionPtr& value : values) type.scale = std::max(type.scale, value->type.scale);
    type.precision = plan::kMaxPrecision;
  }
  ASSIGN_OR_RETURN(values, ConvertAll(std::move(values), type));
  type.is_padded = has_padding;
  for (ExpressionPtr& value : values)
    value = KeyFor(plan::Retype(type, value), !IsEquality(comparison));
  return values;
}

}  // namespace

ExpressionPtr EqualityKey(const ExpressionPtr& value) { return KeyFor(value, false); }
ExpressionPtr OrderKey(const ExpressionPtr& value) { return KeyFor(value, true); }

Result<plan::Expressions> EqualityKeys(plan::Expressions values) {
  return Keys(Function::kEqual, std::move(values));
}

Result<plan::Expressions> ComparisonKeys(Function comparison, plan::Expressions values) {
  return Keys(comparison, std::move(values));
}

Result<ExpressionPtr> Compare(Function function, ExpressionPtr left, ExpressionPtr right) {
  if (left->kind == plan::Expression::Kind::kLiteral) {
    std::swap(left, right);
    function = Mirror(function);
  }
  ASSIGN_OR_RETURN(plan::Expressions keys, Keys(function, {std::move(left), std::move(right)}));
  return plan::Test(function, std::move(keys));
}

Result<ExpressionPtr> Like(plan::Expressions operands) {
  Type type = TextFrom(operands);
  RETURN_IF_ERROR(CheckCollation(type));
  const bool is_padded = operands[0]->type.is_padded;
  ASSIGN_OR_RETURN(operands, ConvertAll(std::move(operands), type));
  type.is_padded = is_padded;
  if (operands.size() == 2) {
    const auto* pattern = std::get_if<std::string>(&operands[1]->literal);
    using namespace std::string_view_literals;
    if (!IgnoresTrailingSpaces(type) && pattern != nullptr &&
        pattern->find_first_of("_[\0"sv) == std::string::npos) {
      return plan::Test(Function::kSimpleLike, std::move(operands));
    }
    operands.push_back(plan::Text(""));
  } else {
    operands[2] = plan::Call(type, Function::kCheckEscape, {operands[2]});
  }
  AddMatchingRules(operands, type);
  return plan::Test(Function::kLike, std::move(operands));
}

Result<ExpressionPtr> FindPattern(const ExpressionPtr& text, const ExpressionPtr& pattern) {
  plan::Expressions arguments = {text, pattern};
  const Type type = TextFrom(arguments);
  RETURN_IF_ERROR(CheckCollation(type));
  AddMatchingRules(arguments, type);
  return plan::Call(plan::kInt32, Function::kFindPattern, std::move(arguments));
}

}  // namespace parallax::lang::tsql
