#include "lang/kql/functions/aggregates.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "lang/kql/functions/builder.h"
#include "lang/kql/functions/operators.h"
#include "routines/routine.h"

namespace parallax::lang::kql {
namespace {

using plan::AggregateFunction;

using Terms = Result<std::vector<Term>>;

struct Call {
  const ExpressionPtr& operator[](std::size_t index) const { return terms[index].value; }

  // Null for the rows that are left out.
  ExpressionPtr Chosen(ExpressionPtr value) const {
    return condition != nullptr ? plan::When(condition, std::move(value)) : value;
  }

  ExpressionPtr Add(plan::Measure measure) const {
    measure.column = aggregation.new_column();
    const plan::Measure& added = aggregation.measures.emplace_back(std::move(measure));
    return plan::Reference(added.type, added.column);
  }

  // Over the chosen rows.
  ExpressionPtr Add(Type type, AggregateFunction function, Expressions arguments) const {
    arguments[0] = Chosen(arguments[0]);
    return Add({.type = PlanType(type), .function = function, .arguments = std::move(arguments)});
  }

  // Of a number, or else of one of `other` types.
  Bound Number(std::size_t index, std::initializer_list<Type> others = {}) const {
    ExpressionPtr held = Unwrap((*this)[index]);
    if (std::ranges::contains(others, TypeOf(held))) return held;
    ExpressionPtr value = AsNumber((*this)[index]);
    return IsNumber(TypeOf(value)) ? Bound(value) : WrongType(Formatted("{}()", name), value);
  }

  std::string_view name;
  std::string_view prefix;  // Of its results' names.
  std::span<const Term> terms;
  ExpressionPtr condition;
  Aggregation& aggregation;
};
using Use = const Call&;

ExpressionPtr OrElse(ExpressionPtr value, plan::OwnedValue fallback) {
  const Type type = TypeOf(value);
  return Make(type, Function::kCoalesce, {std::move(value), Constant(type, std::move(fallback))});
}

// The texts of the chosen rows, with commas between.
ExpressionPtr Joined(Use a, const ExpressionPtr& text, bool is_set, bool is_ordered) {
  const std::vector<plan::SortKey> none;
  const std::vector<plan::SortKey>& order = is_ordered ? a.aggregation.order : none;
  return OrEmpty(a.Add({.type = plan::kText,
                        .function = AggregateFunction::kJoinText,
                        .arguments = {a.Chosen(text), plan::Text(",")},
                        .is_distinct = is_set && order.empty(),
                        .order = order}));
}

// --- Numbers.

Bound Count(Use a) {
  if (a.condition != nullptr)
    return a.Add(Type::kLong, AggregateFunction::kCount, {plan::Boolean(true)});
  return a.Add({.type = plan::kInt64});
}

Bound CountDistinct(Use a) {
  return a.Add({.type = plan::kInt64,
                .function = AggregateFunction::kCount,
                .arguments = {a.Chosen(Unwrap(a[0]))},
                .is_distinct = true});
}

Bound Sum(Use a) {
  ASSIGN_OR_RETURN(const ExpressionPtr value, a.Number(0, {Type::kTimeSpan}));
  const Type type = std::max(TypeOf(value), Type::kLong);
  if (type == Type::kDecimal) {
    return CallRoutine("$sum_decimals", {Joined(a, Convert(value, Type::kString), false, false)});
  }
  return OrElse(a.Add(type, AggregateFunction::kSum, {value}),
                routines::ConvertValue(std::int64_t{0}, Type::kLong, type));
}

Bound Average(Use a) {
  ASSIGN_OR_RETURN(ExpressionPtr value, a.Number(0, {Type::kTimeSpan, Type::kDateTime}));
  const Type type = TypeOf(value);
  if (type == Type::kDecimal) {
    ASSIGN_OR_RETURN(ExpressionPtr sum, Sum(a));
    return Calculate('/', std::move(sum), a.Add(Type::kLong, AggregateFunction::kCount, {value}));
  }
  // A double holds every tick within 28 years of this.
  const ExpressionPtr origin = Constant(Type::kDateTime, *plan::StartOf({2020, 1, 1}));
  if (type == Type::kDateTime) {
    ASSIGN_OR_RETURN(value, Calculate('-', value, origin));
  }
  const ExpressionPtr mean =
      a.Add(Type::kReal, AggregateFunction::kAverage, {Convert(value, Type::kReal)});
  if (!IsTime(type)) return OrElse(mean, std::numeric_limits<double>::quiet_NaN());
  const ExpressionPtr span = Convert(mean, Type::kTimeSpan);
  return type == Type::kDateTime ? Calculate('+', origin, span) : span;
}

// A value that can be put in order.
Bound Ordered(Use a) {
  ExpressionPtr value = Unwrap(a[0]);
  if (TypeOf(value) != Type::kDynamic) return value;
  return WrongType(Formatted("{}()", a.name), value);
}

template <AggregateFunction kFunction>
Bound ExtremeValue(Use a) {
  ASSIGN_OR_RETURN(const ExpressionPtr value, Ordered(a));
  return OrEmpty(a.Add(TypeOf(value), kFunction, {value}));
}

template <AggregateFunction kFunction, bool kTakesRoot = false>
Bound Dispersion(Use a) {
  Expressions values;
  for (std::size_t i = 0; i < a.terms.size(); ++i) {
    ASSIGN_OR_RETURN(ExpressionPtr value, a.Number(i));
    values.push_back(Convert(std::move(value), Type::kReal));
  }
  const ExpressionPtr spread = OrElse(a.Add(Type::kReal, kFunction, std::move(values)), 0.0);
  return kTakesRoot ? CallRoutine("sqrt", {spread}) : spread;
}

template <AggregateFunction kFunction>
Bound Bits(Use a) {
  const ExpressionPtr value = Unwrap(a[0]);
  if (!IsInteger(TypeOf(value))) return WrongType(Formatted("{}()", a.name), value);
  return a.Add(TypeOf(value), kFunction, {value});
}

Result<std::vector<double>> Percentages(Use a, std::size_t first) {
  std::vector<double> percentages;
  for (const Term& term : a.terms.subspan(first)) {
    for (const ExpressionPtr& each : ConstantElements(term.value)) {
      const ExpressionPtr real = IsNumber(TypeOf(each)) ? Convert(each, Type::kReal) : each;
      const auto* value = std::get_if<double>(&real->literal);
      if (value == nullptr || !(*value >= 0 && *value <= 100)) {
        return Fail(ErrorCode::kInvalidArgument, "{}() needs constant percentiles from 0 to 100",
                    a.name);
      }
      percentages.push_back(*value);
    }
  }
  return percentages;
}

// A name with a w takes each row's weight after its value. All are exact, by the nearest rank.
Terms Percentiles(Use a) {
  const bool has_weights = a.name.contains('w');
  ASSIGN_OR_RETURN(const std::vector<double> percentages, Percentages(a, has_weights ? 2 : 1));
  ASSIGN_OR_RETURN(const ExpressionPtr value, a.Number(0, {Type::kTimeSpan, Type::kDateTime}));
  const Type type = TypeOf(value);
  ExpressionPtr pairs;
  if (has_weights) {
    ASSIGN_OR_RETURN(const ExpressionPtr weight, a.Number(1));
    const Type held = IsInteger(type) || IsTime(type) ? Type::kLong : Type::kReal;
    ASSIGN_OR_RETURN(pairs, CallRoutine("pack_array", {Convert(value, held), weight}));
    ASSIGN_OR_RETURN(pairs, CallRoutine("strcat", {plan::Text("["), Joined(a, pairs, false, false),
                                                   plan::Text("]")}));
    pairs = plan::Retype(PlanType(Type::kDynamic), pairs);
  }
  std::vector<Term> results;
  Expressions values;
  for (const double percentage : percentages) {
    // A share that a double rounds up must not take the next rank.
    const ExpressionPtr share = Constant(Type::kReal, percentage / 100 * (1 - 1e-14));
    ASSIGN_OR_RETURN(
        const ExpressionPtr found,
        has_weights
            ? CallRoutine("$weighted_percentile", {pairs, Constant(Type::kReal, percentage)})
            : a.Add(type, AggregateFunction::kDiscreteQuantile, {value, share}));
    std::string suffix = Formatted("{}", percentage);
    std::ranges::replace(suffix, '.', '_');
    values.push_back(Convert(found, type));
    results.push_back({values.back(), Formatted("percentile_{}_{}", a.terms[0].name, suffix)});
  }
  if (!a.name.ends_with("_array") && !results.empty()) return results;
  ASSIGN_OR_RETURN(ExpressionPtr array, CallRoutine("pack_array", std::move(values)));
  return std::vector<Term>{{std::move(array), "percentiles_" + a.terms[0].name}};
}

// --- Lists.

// The older names, which have no underscore, keep fewer.
ExpressionPtr MostElements(Use a) {
  if (a.terms.size() > 1) return a[1];
  return plan::Integer(a.name.contains('_') ? routines::kMostElements : 128);
}

template <bool kIsSet, bool kKeepsNulls = false>
Bound List(Use a) {
  ExpressionPtr json = Convert(a[0], Type::kDynamic);
  if (kKeepsNulls) json = OrElse(std::move(json), "null");
  return CallRoutine("$collect", {Joined(a, json, kIsSet, true), MostElements(a),
                                  plan::Boolean(kIsSet), plan::Boolean(!kKeepsNulls)});
}

Bound MergeBags(Use a) {
  return CallRoutine("$collect_bags",
                     {Joined(a, Convert(a[0], Type::kDynamic), true, true), MostElements(a)});
}

Bound Schema(Use a) {
  const ExpressionPtr values = Joined(a, Convert(a[0], Type::kDynamic), true, false);
  ASSIGN_OR_RETURN(ExpressionPtr array,
                   CallRoutine("strcat", {plan::Text("["), values, plan::Text("]")}));
  return CallRoutine("$schema", {plan::Retype(PlanType(Type::kDynamic), array)});
}

// --- Values from one row.

// The engine meets the rows in one order for all its measures, so ties go the same way in each.
std::vector<Term> AtKey(Use a, std::span<const Term> terms, AggregateFunction function,
                        const ExpressionPtr& key) {
  std::vector<Term> results;
  for (const auto& [value, name] : terms) {
    const ExpressionPtr held = MaybeNull(Unwrap(value));
    const ExpressionPtr found = a.Add(TypeOf(held), function, {held, key});
    results.push_back(
        {TypeOf(value) == Type::kString ? OrEmpty(found) : Convert(found, TypeOf(value)), name});
  }
  return results;
}

template <bool kIsMax>
Terms AtExtreme(Use a) {
  using enum plan::AggregateFunction;
  ASSIGN_OR_RETURN(const ExpressionPtr key, Ordered(a));
  const std::string& name = a.terms[0].name;
  std::vector<Term> results = {{OrEmpty(a.Add(TypeOf(key), kIsMax ? kMax : kMin, {key})),
                                name.empty() ? std::string(a.prefix) : name}};
  results.append_range(AtKey(a, a.terms.subspan(1), kIsMax ? kAtGreatestKey : kAtLeastKey, key));
  return results;
}

// Prefers the row that has the most of them.
Terms Any(Use a) {
  ExpressionPtr present = plan::Integer(0);
  for (const Term& term : a.terms.first(std::min<std::size_t>(a.terms.size(), 16))) {
    const ExpressionPtr one = Make(Type::kLong, Function::kCase,
                                   {IsNotEmpty(term.value), plan::Integer(1), plan::Integer(0)});
    present = Make(Type::kLong, Function::kWrappingAdd, {present, one});
  }
  std::vector<Term> results =
      AtKey(a, a.terms, AggregateFunction::kAtGreatestKey, a.Chosen(present));
  for (Term& result : results) result.name.insert(0, a.prefix);
  return results;
}

template <Bound (*kBind)(Use), std::size_t kNamedArguments = 1>
Terms One(Use a) {
  ASSIGN_OR_RETURN(ExpressionPtr value, kBind(a));
  std::string name(a.prefix);
  for (std::size_t i = 0; i < std::min(kNamedArguments, a.terms.size()); ++i) {
    name.append(i == 0 ? "" : "_").append(a.terms[i].name);
  }
  return std::vector<Term>{{std::move(value), std::move(name)}};
}

struct Aggregate {
  std::string_view name;
  std::string_view conditional_name;  // Of the form with a condition after the least arguments.
  std::size_t least_arguments;
  std::size_t most_arguments;
  Terms (*bind)(Use);
  std::optional<std::string_view> prefix;  // If not its name and an underscore.
};

using enum plan::AggregateFunction;

constexpr auto kAggregates = std::to_array<Aggregate>({
    {"count", "countif", 0, 1, One<Count>},
    {"dcount", "dcountif", 1, 2, One<CountDistinct>},
    {"count_distinct", "count_distinctif", 1, 1, One<CountDistinct>},
    {"sum", "sumif", 1, 1, One<Sum>},
    {"avg", "avgif", 1, 1, One<Average>},
    {"min", "minif", 1, 1, One<ExtremeValue<kMin>>},
    {"max", "maxif", 1, 1, One<ExtremeValue<kMax>>},
    {"variance", "varianceif", 1, 1, One<Dispersion<kSampleVariance>>},
    {"variancep", "variancepif", 1, 1, One<Dispersion<kPopulationVariance>>},
    {"stdev", "stdevif", 1, 1, One<Dispersion<kSampleVariance, true>>},
    {"stdevp", "", 1, 1, One<Dispersion<kPopulationVariance, true>>},
    {"covariance", "covarianceif", 2, 2, One<Dispersion<kSampleCovariance>, 2>},
    {"covariancep", "covariancepif", 2, 2, One<Dispersion<kPopulationCovariance>, 2>},
    {"binary_all_and", "", 1, 1, One<Bits<kBitAnd>>, ""},
    {"binary_all_or", "", 1, 1, One<Bits<kBitOr>>, ""},
    {"binary_all_xor", "", 1, 1, One<Bits<kExclusiveOr>>, ""},
    {"percentile", "", 2, 2, Percentiles},
    {"percentiles", "", 2, kUnlimited, Percentiles},
    {"percentiles_array", "", 2, kUnlimited, Percentiles},
    {"percentilew", "", 3, 3, Percentiles},
    {"percentilesw", "", 3, kUnlimited, Percentiles},
    {"percentilesw_array", "", 3, kUnlimited, Percentiles},
    {"make_list", "make_list_if", 1, 2, One<List<false>>, "list_"},
    {"makelist", "", 1, 2, One<List<false>>, "list_"},
    {"make_list_with_nulls", "", 1, 1, One<List<false, true>>, "list_"},
    {"make_set", "make_set_if", 1, 2, One<List<true>>, "set_"},
    {"makeset", "", 1, 2, One<List<true>>, "set_"},
    {"make_bag", "make_bag_if", 1, 2, One<MergeBags>, "bag_"},
    {"make_dictionary", "", 1, 2, One<MergeBags>, "bag_"},
    {"buildschema", "", 1, 1, One<Schema>, "schema_"},
    {"arg_min", "", 1, kUnlimited, AtExtreme<false>, "min_"},
    {"arg_max", "", 1, kUnlimited, AtExtreme<true>, "max_"},
    {"take_any", "take_anyif", 1, kUnlimited, Any, ""},
    {"any", "anyif", 1, kUnlimited, Any},
});

const Aggregate* Find(std::string_view name) {
  const auto* found = std::ranges::find_if(kAggregates, [&](const Aggregate& each) {
    return name == each.name || name == each.conditional_name;
  });
  return found == kAggregates.end() || name.empty() ? nullptr : found;
}

}  // namespace

bool IsAggregate(std::string_view name) {
  constexpr auto kRefused = std::to_array<std::string_view>(
      {"hll", "hll_if", "hll_merge", "hll_merge_if", "tdigest", "tdigest_merge"});
  return Find(name) != nullptr || std::ranges::contains(kRefused, name);
}

Terms BindAggregate(std::string_view name, std::span<const Term> arguments,
                    Aggregation& aggregation) {
  const Aggregate* aggregate = Find(name);
  if (aggregate == nullptr) {
    return Fail(ErrorCode::kUnsupported, "the aggregate '{}' is unknown or not supported",
                Abbreviate(name));
  }
  const std::size_t conditions = name == aggregate->name ? 0 : 1;
  RETURN_IF_ERROR(
      CheckCount(name, arguments.size(), aggregate->least_arguments + conditions,
                 std::max(aggregate->most_arguments, aggregate->most_arguments + conditions)));
  std::vector<Term> terms(arguments.begin(), arguments.end());
  ExpressionPtr condition;
  if (conditions > 0) {
    ASSIGN_OR_RETURN(condition, AsCondition(terms[aggregate->least_arguments].value));
    terms.erase(terms.begin() + aggregate->least_arguments);
  }
  const std::string prefix(aggregate->prefix.value_or(Formatted("{}_", name)));
  return aggregate->bind({name, prefix, terms, condition, aggregation});
}

}  // namespace parallax::lang::kql
