#include "lang/tsql/grouping.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "lang/tsql/arithmetic.h"
#include "lang/tsql/comparison.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::AggregateFunction;
using plan::ExpressionPtr;
using plan::Function;
using plan::kMaxPrecision;
using plan::Type;
using plan::TypeKind;

struct KnownAggregate {
  std::string_view name;
  AggregateFunction function;
  bool is_root = false;  // Of a variance.
};

constexpr auto kAggregates = std::to_array<KnownAggregate>({
    {"AVG", AggregateFunction::kAverage},
    {"COUNT", AggregateFunction::kCount},
    {"COUNT_BIG", AggregateFunction::kCount},
    {"MAX", AggregateFunction::kMax},
    {"MIN", AggregateFunction::kMin},
    {"STDEV", AggregateFunction::kSampleVariance, true},
    {"STDEVP", AggregateFunction::kPopulationVariance, true},
    {"SUM", AggregateFunction::kSum},
    {"VAR", AggregateFunction::kSampleVariance},
    {"VARP", AggregateFunction::kPopulationVariance},
});

const KnownAggregate* FindAggregate(std::string_view name) {
  return std::ranges::find_if(kAggregates, [&](const KnownAggregate& known) {
    return EqualsIgnoreAsciiCase(known.name, name);
  });
}

}  // namespace

bool IsAggregateFunction(std::string_view name) { return FindAggregate(name) != kAggregates.end(); }

ExpressionPtr Grouping::AddKey(const ExpressionPtr& value) {
  if (ExpressionPtr known = FindKey(*value)) return known;
  const bool is_column = value->kind == plan::Expression::Kind::kColumn;
  const plan::ColumnId column = is_column ? value->column : columns_.NewId();
  keys_.push_back({value, column});
  if (ExpressionPtr key = EqualityKey(value); key == value) {
    aggregate_.keys.push_back({column, value});
  } else {
    // The group shows one of its spellings.
    aggregate_.keys.push_back({columns_.NewId(), std::move(key)});
    aggregate_.measures.push_back({column, value->type, AggregateFunction::kAny, {value}});
  }
  return plan::Reference(value->type, column);
}

ExpressionPtr Grouping::FindKey(const plan::Expression& value) const {
  for (const Key& key : keys_) {
    if (plan::AreEquivalent(*key.value, value)) return plan::Reference(value.type, key.column);
  }
  return nullptr;
}

Result<ExpressionPtr> Grouping::AddAggregate(std::string_view name, bool is_distinct,
                                             const ExpressionPtr& argument) {
  const KnownAggregate& known = *FindAggregate(name);
  const AggregateFunction function = known.function;
  if (function == AggregateFunction::kCount) {
    const ExpressionPtr count =
        argument ? AddMeasure(plan::kInt64, function,
                              {is_distinct ? EqualityKey(argument) : argument}, is_distinct)
                 : AddMeasure(plan::kInt64, AggregateFunction::kCountRows, {});
    return Narrow(count, known.name == "COUNT" ? plan::kInt32 : plan::kInt64);
  }
  if (!argument) return QueryError(102, "{} cannot take *", known.name);
  if (argument->type.is(TypeKind::kNull) && argument->kind != plan::Expression::Kind::kLiteral) {
    return plan::Null(plan::kInt32);  // Of a property that has only been null.
  }
  const Type& type = argument->type;
  const bool is_min = function == AggregateFunction::kMin;
  if ((is_min || function == AggregateFunction::kMax) &&
      (type.is_number() || type.is_temporal() || type.is(TypeKind::kText))) {
    const ExpressionPtr key = OrderKey(argument);
    if (key == argument) return AddMeasure(type, function, {argument});
    return AddMeasure(type, is_min ? AggregateFunction::kMinBy : AggregateFunction::kMaxBy,
                      {argument, key});
  }
  if (!type.is_number()) {
    return QueryError(8117, "{} cannot take {}", known.name,
                      type.is(TypeKind::kNull) ? "NULL" : TypeName(type));
  }
  if (function == AggregateFunction::kSum) return AddSum(argument, is_distinct);
  if (function == AggregateFunction::kAverage) return AddAverage(argument, is_distinct);
  ASSIGN_OR_RETURN(ExpressionPtr number, Convert(argument, plan::kDouble));
  const ExpressionPtr variance = AddMeasure(plan::kDouble, function, {number}, is_distinct);
  return known.is_root ? plan::Call(plan::kDouble, Function::kSqrt, {variance}) : variance;
}

Result<ExpressionPtr> Grouping::AddSum(const ExpressionPtr& value, bool is_distinct) {
  const Type& type = value->type;
  ExpressionPtr sum = AddMeasure(type, AggregateFunction::kSum, {value}, is_distinct);
  if (type.is_integer()) return Narrow(sum, {std::max(type.kind, TypeKind::kInt32)});
  if (type.is(TypeKind::kDouble)) return sum;
  return RoundDecimal(sum, plan::Integer(type.scale), plan::Option(plan::Rounding::kTowardZero),
                      plan::Decimal(kMaxPrecision, type.scale));
}

Result<ExpressionPtr> Grouping::AddAverage(const ExpressionPtr& value, bool is_distinct) {
  if (value->type.is(TypeKind::kDouble)) {
    return AddMeasure(plan::kDouble, AggregateFunction::kAverage, {value}, is_distinct);
  }
  ASSIGN_OR_RETURN(const ExpressionPtr sum, AddSum(value, is_distinct));
  const ExpressionPtr count =
      AddMeasure(plan::kInt64, AggregateFunction::kCount, {value}, is_distinct);
  if (sum->type.is_integer()) return plan::Call(sum->type, Function::kDivide, {sum, count});
  ASSIGN_OR_RETURN(const ExpressionPtr divisor, Convert(count, AsDecimal(*count)));
  return CombineDecimals(plan::Decimal(kMaxPrecision, std::max(sum->type.scale, 6)),
                         Function::kDivideDecimals, sum, divisor);
}

ExpressionPtr Grouping::AddMeasure(const Type& type, AggregateFunction function,
                                   plan::Expressions arguments, bool is_distinct) {
  std::vector<plan::Measure>& measures = aggregate_.measures;
  auto found = std::ranges::find_if(measures, [&](const plan::Measure& measure) {
    return measure.function == function && measure.is_distinct == is_distinct &&
           (arguments.empty() || plan::AreEquivalent(*measure.arguments[0], *arguments[0]));
  });
  if (found == measures.end()) {
    found = measures.insert(found,
                            {columns_.NewId(), type, function, std::move(arguments), is_distinct});
  }
  return plan::Reference(type, found->column);
}

plan::RelationPtr Grouping::Finish(plan::RelationPtr input) && {
  aggregate_.input = std::move(input);
  return plan::MakeRelation(std::move(aggregate_));
}

}  // namespace parallax::lang::tsql
