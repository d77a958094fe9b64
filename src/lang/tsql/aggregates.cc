#include "lang/tsql/aggregates.h"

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

using plan::ExpressionPtr;
using plan::Function;
using plan::kMaxPrecision;
using plan::Type;
using plan::TypeKind;
using enum plan::AggregateFunction;

ExpressionPtr AddAggregate(const AggregateCall& call, const Type& type,
                           plan::AggregateFunction function, plan::Expressions arguments) {
  return call.add({0, type, function, std::move(arguments), call.is_distinct});
}

// The first argument, which must be `allowed`. A property that has only been null passes as an int.
Result<ExpressionPtr> Operand(const AggregateCall& call, bool (*allowed)(const Type&)) {
  const ExpressionPtr& value = call.arguments[0];
  const bool is_null = value->type.is(TypeKind::kNull);
  if (is_null && !value->is_null()) return plan::Null(plan::kInt32);
  if (!is_null && allowed(value->type)) return value;
  return QueryError(8117, "{} cannot take {}", call.known.name,
                    is_null ? "NULL" : TypeName(value->type));
}

Result<ExpressionPtr> Number(const AggregateCall& call) {
  return Operand(call, [](const Type& type) { return type.is_number(); });
}

// --- Aggregates.

Result<ExpressionPtr> CountBig(const AggregateCall& call) {
  if (call.arguments.empty()) return AddAggregate(call, plan::kInt64, kCountRows, {});
  const ExpressionPtr& value = call.arguments[0];
  return AddAggregate(call, plan::kInt64, kCount, {call.is_distinct ? EqualityKey(value) : value});
}

Result<ExpressionPtr> Count(const AggregateCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr count, CountBig(call));
  return Narrow(count, plan::kInt32);
}

// DuckDB's own estimate can be off by far more than the 2% that SQL Server promises.
Result<ExpressionPtr> CountDistinct(const AggregateCall& call) {
  AggregateCall distinct = call;
  distinct.is_distinct = true;
  return CountBig(distinct);
}

ExpressionPtr AddExtreme(const AggregateCall& call, const ExpressionPtr& value, bool is_least) {
  const ExpressionPtr key = OrderKey(value);
  if (key == value) return call.add({0, value->type, is_least ? kMin : kMax, {value}});
  return call.add({0, value->type, is_least ? kMinBy : kMaxBy, {value, key}});
}

Result<ExpressionPtr> ExtremeValue(const AggregateCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr value,
                   Operand(call, [](const Type& type) { return !type.is(TypeKind::kBoolean); }));
  return AddExtreme(call, value, call.known.function == kMin);
}

Result<ExpressionPtr> Sum(const AggregateCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr value, Number(call));
  const Type& type = value->type;
  ExpressionPtr sum = AddAggregate(call, type.is_floating() ? plan::kDouble : type, kSum, {value});
  if (type.is_integer()) return Narrow(sum, {std::max(type.kind, TypeKind::kInt32)});
  if (type.is_floating()) return sum;
  Type widest = plan::Decimal(kMaxPrecision, type.scale);
  widest.is_numeric = type.is_numeric;
  if (type.is_money()) return Convert(plan::Retype(widest, sum), plan::kMoney);
  return RoundDecimal(sum, plan::Integer(type.scale), plan::Option(plan::Rounding::kTowardZero),
                      widest);
}

Result<ExpressionPtr> Average(const AggregateCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr value, Number(call));
  if (value->type.is_floating()) return AddAggregate(call, plan::kDouble, kAverage, {value});
  ASSIGN_OR_RETURN(const ExpressionPtr sum, Sum(call));
  const ExpressionPtr count = AddAggregate(call, plan::kInt64, kCount, {value});
  if (sum->type.is_integer()) return plan::Call(sum->type, Function::kDivide, {sum, count});
  Type mean = sum->type;
  if (!mean.is_money()) mean.scale = std::max(mean.scale, 6);
  ASSIGN_OR_RETURN(const ExpressionPtr divisor, Convert(count, AsDecimal(*count)));
  return CombineDecimals(mean, Function::kDivideDecimals, sum, divisor);
}

Result<ExpressionPtr> Variance(const AggregateCall& call) {
  ASSIGN_OR_RETURN(ExpressionPtr value, Number(call));
  ASSIGN_OR_RETURN(value, Convert(value, plan::kDouble));
  return AddAggregate(call, plan::kDouble, call.known.function, {value});
}

Result<ExpressionPtr> Deviation(const AggregateCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr variance, Variance(call));
  return plan::Call(plan::kDouble, Function::kSqrt, {variance});
}

Result<ExpressionPtr> ChecksumOfAll(const AggregateCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr value,
                   Operand(call, [](const Type& type) { return type.is_integer(); }));
  return AddAggregate(call, plan::kInt32, kExclusiveOr, {Narrow(value, plan::kInt32)});
}

Result<ExpressionPtr> StringAggregate(const AggregateCall& call) {
  const ExpressionPtr& separator = call.arguments[1];
  if (!plan::IsConstant(*separator)) {
    return QueryError(8733, "STRING_AGG's separator must be a constant or a variable");
  }
  if (!separator->type.is(TypeKind::kText) && !separator->is_null()) {
    return QueryError(8116, "STRING_AGG's separator cannot be {}", TypeName(separator->type));
  }
  Type type = TextFrom(call.arguments);
  type.is_national |= !call.arguments[0]->type.is(TypeKind::kText);
  ASSIGN_OR_RETURN(plan::Expressions texts, ConvertAll(call.arguments, type));
  texts[1] = plan::Call(type, Function::kCoalesce, {texts[1], plan::Text("")});
  return call.add({0, type, kJoinText, std::move(texts), false, SortKeys(call.within_group)});
}

// --- Percentiles.

Result<ExpressionPtr> Fraction(const AggregateCall& call) {
  if (!plan::IsConstant(*call.arguments[0])) {
    return QueryError(8726, "{} needs a constant or a variable", call.known.name);
  }
  ASSIGN_OR_RETURN(const ExpressionPtr fraction, Convert(call.arguments[0], plan::kDouble));
  return plan::InRange(fraction, 0.0, 1.0, 8727, "a percentile must be from 0 to 1");
}

Result<ExpressionPtr> Quantile(const AggregateCall& call) {
  auto [value, is_descending, nulls_first] = call.within_group[0];
  if (!value->type.is_number()) {
    return QueryError(402, "{} cannot take {}", call.known.name, TypeName(value->type));
  }
  ASSIGN_OR_RETURN(const ExpressionPtr fraction, Fraction(call));
  ASSIGN_OR_RETURN(value,
                   Convert(value, call.known.function == kQuantile ? plan::kDouble : value->type));
  // Subtracting from zero reverses the order, and never gives -0.
  const auto flip = [&](const ExpressionPtr& number) {
    if (!is_descending) return number;
    if (!number->type.is_floating()) return plan::Call(number->type, Function::kNegate, {number});
    return plan::Call(number->type, Function::kSubtract,
                      {plan::Literal(number->type, 0.0), number});
  };
  return flip(AddAggregate(call, value->type, call.known.function, {flip(value), fraction}));
}

// Of any type: the first value whose share of the values up to it reaches the fraction.
Result<ExpressionPtr> DiscretePercentile(const AggregateCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr fraction, Fraction(call));
  const auto& [value, is_descending, nulls_first] = call.within_group[0];
  const ExpressionPtr share =
      call.add({0, plan::kDouble, kCumulativeShare, {}, false, SortKeys(call.within_group)});
  const ExpressionPtr reaches = plan::Test(Function::kGreaterOrEqual, {share, fraction});
  return AddExtreme(call, plan::When(reaches, value), !is_descending);
}

// --- Those that go by a row's place.

Result<ExpressionPtr> Place(const AggregateCall& call) {
  const bool is_share =
      call.known.function == kPercentRank || call.known.function == kCumulativeShare;
  return AddAggregate(call, is_share ? plan::kDouble : plan::kInt64, call.known.function, {});
}

Result<ExpressionPtr> Tile(const AggregateCall& call) {
  constexpr std::string_view kRule = "NTILE needs a positive int or bigint";
  if (!call.arguments[0]->type.is_integer()) return QueryError(4116, "{}", kRule);
  return AddAggregate(call, plan::kInt64, kTile,
                      {plan::InRange(call.arguments[0], std::int64_t{1}, {}, 4116, kRule)});
}

Result<ExpressionPtr> Neighbour(const AggregateCall& call) {
  plan::Expressions arguments = call.arguments;
  if (arguments[0]->type.is(TypeKind::kNull)) arguments[0] = plan::Null(plan::kInt32);
  const Type type = arguments[0]->type;
  if (arguments.size() > 1) {
    ASSIGN_OR_RETURN(const ExpressionPtr rows, Convert(arguments[1], plan::kInt64));
    const ExpressionPtr known =
        plan::Call(plan::kInt64, Function::kCoalesce, {rows, plan::Integer(0)});
    const auto* count = std::get_if<std::int64_t>(&rows->literal);
    arguments[1] =
        count != nullptr && *count >= 0
            ? rows
            : plan::Checked(rows, plan::Test(Function::kGreaterOrEqual, {known, plan::Integer(0)}),
                            8730, "the offset of LAG or LEAD cannot be negative");
  }
  if (arguments.size() > 2) {
    ASSIGN_OR_RETURN(arguments[2], ConvertImplicitly(arguments[2], type));
  }
  return AddAggregate(call, type, call.known.function, std::move(arguments));
}

using Over = KnownAggregate::Over;
using WithinGroup = KnownAggregate::WithinGroup;

constexpr auto kAggregates = std::to_array<KnownAggregate>({
    {"APPROX_COUNT_DISTINCT", kCount, CountDistinct, Over::kNever},
    {"APPROX_PERCENTILE_CONT", kQuantile, Quantile, Over::kNever, 1, 1, WithinGroup::kOneValue},
    {"APPROX_PERCENTILE_DISC", kDiscreteQuantile, Quantile, Over::kNever, 1, 1,
     WithinGroup::kOneValue},
    {"AVG", kAverage, Average},
    {"CHECKSUM_AGG", kExclusiveOr, ChecksumOfAll},
    {"COUNT", kCountRows, Count},
    {"COUNT_BIG", kCountRows, CountBig},
    {"CUME_DIST", kCumulativeShare, Place, Over::kOrder, 0, 0},
    {"DENSE_RANK", kDenseRank, Place, Over::kOrder, 0, 0},
    {"FIRST_VALUE", kFirstValue, Neighbour, Over::kFrame},
    {"GROUPING", kIsLeftOut, nullptr, Over::kNever},
    {"GROUPING_ID", kIsLeftOut, nullptr, Over::kNever, 1, 31},
    {"LAG", kLag, Neighbour, Over::kOrder, 1, 3},
    {"LAST_VALUE", kLastValue, Neighbour, Over::kFrame},
    {"LEAD", kLead, Neighbour, Over::kOrder, 1, 3},
    {"MAX", kMax, ExtremeValue},
    {"MIN", kMin, ExtremeValue},
    {"NTILE", kTile, Tile, Over::kOrder},
    {"PERCENTILE_CONT", kQuantile, Quantile, Over::kPartition, 1, 1, WithinGroup::kOneValue},
    {"PERCENTILE_DISC", kDiscreteQuantile, DiscretePercentile, Over::kPartition, 1, 1,
     WithinGroup::kOneValue},
    {"PERCENT_RANK", kPercentRank, Place, Over::kOrder, 0, 0},
    {"RANK", kRank, Place, Over::kOrder, 0, 0},
    {"ROW_NUMBER", kRowNumber, Place, Over::kOrder, 0, 0},
    {"STDEV", kSampleVariance, Deviation},
    {"STDEVP", kPopulationVariance, Deviation},
    {"STRING_AGG", kJoinText, StringAggregate, Over::kNever, 2, 2, WithinGroup::kOptional},
    {"SUM", kSum, Sum},
    {"VAR", kSampleVariance, Variance},
    {"VARP", kPopulationVariance, Variance},
});

}  // namespace

const KnownAggregate* FindAggregate(std::string_view name) {
  const auto* found = std::ranges::find_if(kAggregates, [&](const KnownAggregate& known) {
    return EqualsIgnoreAsciiCase(known.name, name);
  });
  return found == kAggregates.end() ? nullptr : found;
}

std::vector<plan::SortKey> SortKeys(std::vector<plan::SortKey> values) {
  for (plan::SortKey& key : values) {
    key.value = OrderKey(key.value);
    key.nulls_first = !key.is_descending;
  }
  return values;
}

}  // namespace parallax::lang::tsql
