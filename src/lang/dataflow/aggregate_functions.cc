// Functions of many rows: of a group, or of a window. Each has a twin such as sumIf, whose first
// argument picks the rows.

#include <algorithm>
#include <array>

#include "lang/dataflow/functions.h"

namespace parallax::lang::dataflow {
namespace {

using Measured = plan::AggregateFunction;

// Adds a measure to the step, and gives its column. It is then the last of `measures`.
Value AddMeasure(Call& call, const Type& type, Measured function, Expressions arguments,
                 bool is_distinct = false) {
  Value column = call.binder.planner().NewColumn(type);
  if (call.condition && !arguments.empty()) arguments[0] = plan::When(call.condition, arguments[0]);
  plan::Window::Column& added = call.aggregation->measures.emplace_back(call.aggregation->shape);
  added.measure = {column.expression->column, PlanType(type), function, std::move(arguments),
                   is_distinct};
  return column;
}

// Makes the last measure take its rows in the stream's order, where nothing else decides.
plan::Window::Column& TakeInOrder(Call& call) {
  plan::Window::Column& last = call.aggregation->measures.back();
  (call.aggregation->is_window ? last.order : last.measure.order)
      .append_range(call.binder.planner().OrderOf(call.binder.stream()));
  return last;
}

Value CountWhere(Call& call, ExpressionPtr value, bool is_distinct = false) {
  return AddMeasure(call, {Kind::kLong}, Measured::kCount, {std::move(value)}, is_distinct);
}

Bound CountAllRows(Call& call) {
  return call.condition ? CountWhere(call, plan::Boolean(true))
                        : AddMeasure(call, {Kind::kLong}, Measured::kCountRows, {});
}

// Rows in which any argument is null count only if `kTakesNulls`.
template <bool kIsDistinct, bool kTakesNulls = false>
Bound CountValues(Call& call) {
  if (call.size() == 0) return CountAllRows(call);
  if (call.size() == 1 && !kTakesNulls) return CountWhere(call, KeyOf(call.values[0]), kIsDistinct);
  Expressions tests;
  Expressions keys;
  for (const Value& each : call.values) {
    tests.push_back(plan::IsNotNull(each.expression));
    keys.push_back(ToJsonOrNull({KeyOf(each), each.type}));
  }
  const ExpressionPtr all = CallRoutine({Kind::kAny}, "$flow_array", std::move(keys)).expression;
  return CountWhere(call, kTakesNulls ? all : plan::When(plan::Test(Function::kAnd, tests), all),
                    kIsDistinct);
}

Bound CountRoughly(Call& call) { return CountWhere(call, KeyOf(call.values[0]), true); }

Bound AreDistinct(Call& call) {
  ASSIGN_OR_RETURN(const Value all, CountValues<false>(call));
  ASSIGN_OR_RETURN(const Value distinct, CountValues<true>(call));
  return Make({Kind::kBoolean}, Function::kEqual, {all.expression, distinct.expression});
}

template <bool kIsDistinct>
Bound SumValues(Call& call) {
  Type type{call.type(0).is_integer() ? Kind::kLong : Kind::kDouble};
  if (call.type(0).is(Kind::kDecimal)) {
    type = {Kind::kDecimal, std::min(call.type(0).precision + 10, plan::kMaxPrecision),
            call.type(0).scale};
  }
  return AddMeasure(call, type, Measured::kSum, {call[0]}, kIsDistinct);
}

Bound AverageValues(Call& call) {
  const Type& from = call.type(0);
  if (!from.is(Kind::kDecimal)) {
    const Type real{Kind::kDouble};
    return AddMeasure(call, real, Measured::kAverage, {Convert(call.values[0], real).expression});
  }
  const int more = std::min(4, plan::kMaxPrecision - from.precision);
  ASSIGN_OR_RETURN(const Value sum, SumValues<false>(call));
  return Convert(Calculate(Function::kDivide, sum, CountWhere(call, call[0])),
                 {Kind::kDecimal, from.precision + more, from.scale + more});
}

template <Measured kFunction>
Bound FindExtreme(Call& call) {
  RETURN_IF_ERROR(CheckOrdered(call.type(0)));
  return AddMeasure(call, call.type(0), kFunction, {call[0]});
}

template <Measured kFunction>
Bound Statistic(Call& call) {
  return AddMeasure(call, {Kind::kDouble}, kFunction, call.From(0));
}

template <Measured kVariance>
Bound Deviation(Call& call) {
  ASSIGN_OR_RETURN(const Value variance, Statistic<kVariance>(call));
  return CallRoutine(variance.type, "sqrt", {variance.expression});
}

// The population's is the sample's times (n - 2) / sqrt(n (n - 1)), and is 0 for two values.
Bound Skewness(Call& call) {
  ASSIGN_OR_RETURN(const Value sample, Statistic<Measured::kSampleSkewness>(call));
  const Value n = Convert(CountWhere(call, call[0]), sample.type);
  const auto less = [&](double by) {
    return Calculate(Function::kSubtract, n, Constant(n.type, by));
  };
  const Value root =
      CallRoutine(n.type, "sqrt", {Calculate(Function::kMultiply, n, less(1)).expression});
  const Value known =
      Make(n.type, Function::kCase,
           {plan::Test(Function::kEqual, {n.expression, plan::Literal(plan::kDouble, 2.0)}),
            plan::Literal(plan::kDouble, 0.0), sample.expression});
  return Calculate(Function::kDivide, Calculate(Function::kMultiply, known, less(2)), root);
}

template <bool kIsLast>
Bound TakeEnd(Call& call) {
  ASSIGN_OR_RETURN(const bool skips_nulls, call.Known<bool>(1));
  if (call.aggregation->is_window) {
    Value value = AddMeasure(call, call.type(0),
                             kIsLast ? Measured::kLastValue : Measured::kFirstValue, {call[0]});
    TakeInOrder(call).skips_nulls = skips_nulls || call.condition;
    return value;
  }
  Value value =
      AddMeasure(call, call.type(0), skips_nulls ? Measured::kAny : Measured::kFirst, {call[0]});
  std::vector<plan::SortKey>& order = TakeInOrder(call).measure.order;
  if (kIsLast) Reverse(order);
  if (call.condition) order.insert(order.begin(), {IsTrue(call.condition), true});
  return value;
}

Value CollectInOrder(Call& call) {
  const Value list = AddMeasure(call, {Kind::kString}, Measured::kJoinText,
                                {ToJsonOrNull(call.values[0]), plan::Text(",")});
  TakeInOrder(call);
  return Bracketed(list.expression, call.type(0));
}

Bound CollectUnique(Call& call) {
  const Value all = CollectInOrder(call);
  return CallRoutine(all.type, "$flow_union", {all.expression});
}

// (value, its count, how many)
Bound CollectTop(Call& call) {
  if (call.aggregation->is_window) return Unsupported("topN() in a window");
  ASSIGN_OR_RETURN(const std::int64_t count, call.Known<std::int64_t>(2));
  const Value all = CollectInOrder(call);
  std::vector<plan::SortKey>& order = call.aggregation->measures.back().measure.order;
  order.insert(order.begin(), {call[1], true});
  return CallRoutine(all.type, "$flow_slice",
                     {all.expression, plan::Integer(1), plan::Integer(count)});
}

Status CheckInWindow(const Call& call) {
  if (call.aggregation->is_window && !call.condition) return {};
  return Invalid("{}() belongs in a window, and takes no condition", call.builtin.name);
}

template <Measured kFunction>
Bound PlaceInWindow(Call& call) {
  RETURN_IF_ERROR(CheckInWindow(call));
  Expressions arguments;
  if (kFunction == Measured::kTile) {
    ASSIGN_OR_RETURN(const std::int64_t tiles, call.Known<std::int64_t>(0, 1));
    if (tiles < 1) return Invalid("nTile() needs at least one bucket");
    arguments = {plan::Integer(tiles)};
  }
  const Kind kind = kFunction == Measured::kCumulativeShare ? Kind::kDouble : Kind::kInteger;
  Value place = AddMeasure(call, {kind}, kFunction, std::move(arguments));
  if (kFunction == Measured::kRowNumber || kFunction == Measured::kTile) TakeInOrder(call);
  return place;
}

// (value, rows, value if there is no such row)
template <Measured kFunction>
Bound ReadNeighbour(Call& call) {
  RETURN_IF_ERROR(CheckInWindow(call));
  ASSIGN_OR_RETURN(const std::int64_t rows, call.Known<std::int64_t>(1, 1));
  std::array values{call.values[0], call.size() > 2 ? call.values[2] : Constant({}, {})};
  ASSIGN_OR_RETURN(const Type type, ConvertToCommon(values));
  Value value = AddMeasure(call, type, kFunction,
                           {values[0].expression, plan::Integer(rows), values[1].expression});
  TakeInOrder(call);
  return value;
}

constexpr auto kAggregateFunctions = std::to_array<Builtin>({
    {"approxDistinctCount", "x|d", CountRoughly},
    {"avg", "n", AverageValues},
    {"collect", "x", [](Call& call) -> Bound { return CollectInOrder(call); }},
    {"collectUnique", "x", CollectUnique},
    {"count", "|x*", CountValues<false>},
    {"countAll", "|x", CountAllRows},
    {"countAllDistinct", "x*", CountValues<true, true>},
    {"countDistinct", "x*", CountValues<true>},
    {"covariancePopulation", "dd", Statistic<Measured::kPopulationCovariance>},
    {"covarianceSample", "dd", Statistic<Measured::kSampleCovariance>},
    {"cumeDist", "", PlaceInWindow<Measured::kCumulativeShare>},
    {"denseRank", "", PlaceInWindow<Measured::kDenseRank>},
    {"first", "x|b", TakeEnd<false>},
    {"isDistinct", "x*", AreDistinct},
    {"kurtosis", "d", Statistic<Measured::kPopulationKurtosis>},
    {"lag", "x|ix", ReadNeighbour<Measured::kLag>},
    {"last", "x|b", TakeEnd<true>},
    {"lead", "x|ix", ReadNeighbour<Measured::kLead>},
    {"max", "x", FindExtreme<Measured::kMax>},
    {"mean", "n", AverageValues},
    {"min", "x", FindExtreme<Measured::kMin>},
    {"nTile", "|i", PlaceInWindow<Measured::kTile>},
    {"rank", "", PlaceInWindow<Measured::kRank>},
    {"rowNumber", "", PlaceInWindow<Measured::kRowNumber>},
    {"skewness", "d", Skewness},
    {"stddev", "d", Deviation<Measured::kSampleVariance>},
    {"stddevPopulation", "d", Deviation<Measured::kPopulationVariance>},
    {"stddevSample", "d", Deviation<Measured::kSampleVariance>},
    {"sum", "n", SumValues<false>},
    {"sumDistinct", "n", SumValues<true>},
    {"topN", "xni", CollectTop},
    {"variance", "d", Statistic<Measured::kSampleVariance>},
    {"variancePopulation", "d", Statistic<Measured::kPopulationVariance>},
    {"varianceSample", "d", Statistic<Measured::kSampleVariance>},
});

}  // namespace

std::span<const Builtin> AggregateFunctions() { return kAggregateFunctions; }

}  // namespace parallax::lang::dataflow
