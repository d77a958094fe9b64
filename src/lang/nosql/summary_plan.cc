#include "lang/nosql/summary_plan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <span>
#include <utility>

#include "lang/nosql/conditions.h"

namespace parallax::lang::nosql {
namespace {

// A larger query would cost its source more to plan than to run.
constexpr std::size_t kMostComparisons = 1000;
constexpr std::size_t kMostSummaryPaths = 64;
constexpr std::size_t kMostSoughtBytes = 256;  // A source's search for text may not be linear.

using Choices = std::vector<Comparison>;

std::optional<Path> PropertyPathOf(const Expression& expression) {
  if (expression.op != Expression::Op::kProperty) return std::nullopt;
  const Expression& parent = expression.operands[0];
  std::optional<Path> path = parent.is_document() ? Path() : PropertyPathOf(parent);
  if (path) path->push_back({expression.name});
  return path;
}

bool AddComparison(const Expression& property, Comparison::Op op, const Value& constant,
                   Choices& choices) {
  std::optional<Path> path = PropertyPathOf(property);
  if (!path || !constant.is_primitive() || constant.is(Kind::kNull) ||
      !std::isfinite(constant.number()) || choices.size() == kMostComparisons) {
    return false;
  }
  choices.emplace_back(*std::move(path), op, constant);
  return true;
}

bool AddComparison(const Expression& left, Comparison::Op op, const Expression& right,
                   Choices& choices) {
  return right.op == Expression::Op::kConstant && AddComparison(left, op, right.constant, choices);
}

// The pattern for Comparison::Op::kLike that a call comes to, if any.
std::optional<std::string> PatternOf(const Expression& call) {
  using namespace std::string_view_literals;
  struct Search {
    std::string_view function;
    std::string_view before;
    std::string_view after;
    std::string_view barred;
  };
  constexpr auto kSearches = std::to_array<Search>({{"LIKE", "", "", "_[\0"sv},
                                                    {"CONTAINS", "%", "%", "_%\0"sv},
                                                    {"STARTSWITH", "", "%", "_%\0"sv},
                                                    {"ENDSWITH", "%", "", "_%\0"sv}});
  for (const auto& [function, before, after, barred] : kSearches) {
    if (!call.calls(function) || call.operands.size() != 2) continue;
    const Expression& operand = call.operands[1];
    if (operand.op != Expression::Op::kConstant || !operand.constant.is(Kind::kString)) break;
    const std::string_view sought = operand.constant.string();
    if (sought.size() <= kMostSoughtBytes && sought.find_first_of(barred) == std::string_view::npos)
      return std::string(before).append(sought).append(after);
  }
  return std::nullopt;
}

// False unless `predicate` is true just when one of the comparisons that it adds is.
bool AddChoices(const Expression& predicate, Choices& choices) {
  using enum Comparison::Op;
  struct Operator {
    std::string_view name;
    Comparison::Op op;
    Comparison::Op mirrored;
  };
  constexpr auto kComparisons = std::to_array<Operator>({{"=", kEqual, kEqual},
                                                         {"<", kLess, kGreater},
                                                         {"<=", kLessOrEqual, kGreaterOrEqual},
                                                         {">", kGreater, kLess},
                                                         {">=", kGreaterOrEqual, kLessOrEqual}});
  const std::vector<Expression>& operands = predicate.operands;
  for (const auto& [name, op, mirrored] : kComparisons) {
    if (!predicate.calls(name)) continue;
    return AddComparison(operands[0], op, operands[1], choices) ||
           AddComparison(operands[1], mirrored, operands[0], choices);
  }
  if (std::optional<std::string> pattern = PatternOf(predicate))
    return AddComparison(operands[0], kLike, Value::String(*std::move(pattern)), choices);
  if (predicate.op == Expression::Op::kOr) {
    return std::ranges::all_of(operands,
                               [&](const Expression& each) { return AddChoices(each, choices); });
  }
  if (predicate.op == Expression::Op::kAmong) {
    return predicate.constant.ForEach([&](std::string_view, const Value& choice) {
      return AddComparison(operands[0], kEqual, choice, choices);
    });
  }
  const bool is_negated = predicate.calls("NOT");
  return AddComparison(is_negated ? operands[0] : predicate, kEqual, Value::Boolean(!is_negated),
                       choices);
}

std::optional<SummaryRequest::Measure::Kind> MeasureKindOf(Aggregate aggregate) {
  using enum SummaryRequest::Measure::Kind;
  switch (aggregate) {
    case Aggregate::kCount: return kCount;
    case Aggregate::kSum:
    case Aggregate::kAverage: return kSum;
    case Aggregate::kMin: return kMin;
    case Aggregate::kMax: return kMax;
    default: return std::nullopt;
  }
}

bool ListsItsRows(const Select& select) {
  return std::ranges::any_of(select.aggregates, [](const Expression& call) {
    return call.aggregate == Aggregate::kMakeList || call.aggregate == Aggregate::kMakeSet;
  });
}

// Each function gives false if summaries will not do.
class SummaryPlanner {
 public:
  bool TakeScan(const Select& select) {
    const Source& source = select.sources[0];
    if (select.sources.size() > 1 || source.iterates || source.slot != kDocumentSlot ||
        !select.order_by.empty() || (select.where && !TakeCondition(*select.where))) {
      return false;
    }
    if (!select.is_grouped()) return select.is_distinct && TakeKeys(select.projection);
    return std::ranges::all_of(select.group_by, [&](const auto& key) { return TakeKeys(key); }) &&
           std::ranges::all_of(select.aggregates,
                               [&](const auto& call) { return TakeAggregate(call); });
  }

  std::optional<SummaryPlan> Finish() && {
    SummaryRequest& request = plan_.request;
    if (request.filter.size() + request.measures.size() > kMostSummaryPaths) return std::nullopt;
    std::ranges::sort(request.keys);
    return std::move(plan_);
  }

 private:
  bool TakeCondition(const Expression& condition) {
    const std::vector<Expression>& operands = condition.operands;
    if (condition.op == Expression::Op::kAnd)
      return std::ranges::all_of(operands, [&](const auto& each) { return TakeCondition(each); });
    std::vector<Choices> lists(condition.calls("BETWEEN") ? 2 : 1);
    const bool is_simple =
        lists.size() == 1
            ? AddChoices(condition, lists[0])
            : AddComparison(operands[0], Comparison::Op::kGreaterOrEqual, operands[1], lists[0]) &&
                  AddComparison(operands[0], Comparison::Op::kLessOrEqual, operands[2], lists[1]);
    if (is_simple) {
      plan_.request.filter.append_range(lists);
      return true;
    }
    // There could be a summary for every document, where an index would find a few.
    if (MayNarrow(condition)) return false;
    plan_.conditions.push_back(&condition);
    return TakeKeys(condition);
  }

  bool TakeAggregate(const Expression& call) {
    const Expression& argument = call.operands[0];
    std::optional<Path> path = PropertyPathOf(argument);
    std::optional<std::size_t>& measure = plan_.measures.emplace_back();
    if (const auto kind = MeasureKindOf(call.aggregate); path && kind) {
      measure = plan_.request.measures.size();
      plan_.request.measures.emplace_back(*kind, *std::move(path));
      return true;
    }
    return (call.aggregate == Aggregate::kCount && argument.is_document()) || TakeKeys(argument);
  }

  // Makes a key of each property that the expression reads.
  bool TakeKeys(const Expression& expression) {
    if (std::optional<Path> path = PropertyPathOf(expression)) {
      std::vector<Path>& keys = plan_.request.keys;
      if (!std::ranges::contains(keys, *path)) keys.push_back(*std::move(path));
      return keys.size() <= kMostSummaryPaths;
    }
    bool is_fit = !expression.is_document() && expression.op != Expression::Op::kUserCall &&
                  !expression.calls("RAND");
    ForEachChild(expression, [&](const Expression& child) { is_fit = is_fit && TakeKeys(child); });
    return is_fit;
  }

  SummaryPlan plan_;
};

// `paths` are sorted, and agree in their first `depth` steps.
Value ObjectOf(std::span<const Path> paths, std::span<const Value> values, std::size_t depth) {
  Value::Builder object(Kind::kObject);
  for (std::size_t first = 0, end = 0; first < paths.size(); first = end) {
    const Step& step = paths[first][depth];
    while (end < paths.size() && paths[end][depth] == step) ++end;
    object.Add(step.property,
               paths[first].size() == depth + 1
                   ? values[first]
                   : ObjectOf(paths.subspan(first, end - first), values.subspan(first), depth + 1));
  }
  return object.Finish();
}

}  // namespace

std::optional<SummaryPlan> SummaryPlan::Of(const Select& select) {
  const Select* scan = &select;
  // Only the outermost query puts its rows in order before it limits them.
  while (!ListsItsRows(*scan) && (scan == &select || (!scan->limit && scan->offset == 0))) {
    if (scan->sources.empty()) break;
    if (scan->scans) {
      SummaryPlanner planner;
      std::optional<SummaryPlan> plan =
          planner.TakeScan(*scan) ? std::move(planner).Finish() : std::nullopt;
      if (plan) plan->request.spells_keys = !scan->is_grouped() && !select.is_grouped();
      return plan;
    }
    scan = scan->sources[0].collection.subquery.get();
  }
  return std::nullopt;
}

Value SummaryPlan::DocumentFor(const Summary& summary) const {
  return ObjectOf(request.keys, summary.keys, 0);
}

}  // namespace parallax::lang::nosql
