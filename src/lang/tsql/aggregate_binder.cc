// GROUP BY, and calls of aggregates and window functions.

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "lang/tsql/binder.h"
#include "lang/tsql/comparison.h"
#include "lang/tsql/errors.h"

namespace parallax::lang::tsql {
namespace {

using plan::AggregateFunction;
using plan::ExpressionPtr;
using plan::Function;
using Kind = ast::Expression::Kind;
using Over = KnownAggregate::Over;
using WithinGroup = KnownAggregate::WithinGroup;

constexpr std::size_t kMostKeysInSets = 32;

const ast::CallClauses& ClausesOf(const ast::Expression& node) {
  static const ast::CallClauses none;
  return node.clauses ? *node.clauses : none;
}

bool HasAggregate(const ast::Expression& node);

bool HasAggregateInOrder(std::span<const ast::OrderItem> items) {
  return std::ranges::any_of(items, HasAggregate, &ast::OrderItem::value);
}

bool HasAggregateInWindow(const ast::Window& window) {
  return std::ranges::any_of(window.partition, HasAggregate) || HasAggregateInOrder(window.order);
}

// An aggregate inside a subquery belongs to the subquery.
bool HasAggregate(const ast::Expression& node) {
  const ast::CallClauses& clauses = ClausesOf(node);
  if (clauses.over ? HasAggregateInWindow(*clauses.over)
                   : node.kind == Kind::kCall && FindAggregate(node.text) != nullptr) {
    return true;
  }
  return std::ranges::any_of(node.operands, HasAggregate) ||
         HasAggregateInOrder(clauses.within_group);
}

// Whether `node` has a column, or a subquery, of which `test` holds.
bool HasLeaf(const ast::Expression& node, const auto& test) {
  if (node.kind == Kind::kColumn || node.query) return test(node);
  return std::ranges::any_of(node.operands, [&](const auto& each) { return HasLeaf(each, test); });
}

// An aggregate that takes only columns of the queries around `scope` belongs to one of those.
bool IsOfOuterQuery(const ast::Expression& call, Scope& scope) {
  return scope.outer() != nullptr && HasLeaf(call, [](const auto& /*leaf*/) { return true; }) &&
         !HasLeaf(call, [&](const auto& leaf) { return leaf.query || scope.Has(leaf.name); });
}

bool TakesStar(const ast::Expression& call) {
  return call.operands.size() == 1 && call.operands[0].kind == Kind::kStar &&
         call.operands[0].name.parts.empty();
}

Status CheckForm(const KnownAggregate& known, const ast::Expression& call) {
  const ast::CallClauses& clauses = ClausesOf(call);
  const std::string_view name = known.name;
  const std::size_t count = call.operands.size();
  if (count < known.least_arguments || count > known.most_arguments) {
    return QueryError(known.over >= Over::kOrder ? 4114 : 174, "{} cannot take {} arguments", name,
                      count);
  }
  if (TakesStar(call) && known.function != AggregateFunction::kCountRows) {
    return QueryError(102, "{} cannot take *", name);
  }
  if (clauses.over && known.over == Over::kNever) {
    return QueryError(4113, "{} cannot be used with OVER", name);
  }
  if (!clauses.over && known.over > Over::kOptional) {
    return QueryError(10753, "{} needs an OVER clause", name);
  }
  if (call.is_distinct && (clauses.over || known.over != Over::kOptional)) {
    return QueryError(clauses.over ? 10759 : 102, "DISTINCT cannot be used with {}",
                      clauses.over ? "OVER" : name);
  }
  if (known.within_group == WithinGroup::kNever && !clauses.within_group.empty()) {
    return QueryError(10757, "{} cannot be used with WITHIN GROUP", name);
  }
  if (known.within_group == WithinGroup::kOneValue && clauses.within_group.size() != 1) {
    return QueryError(clauses.within_group.empty() ? 10754 : 10751,
                      "{} needs WITHIN GROUP (ORDER BY ...) with one expression", name);
  }
  if (clauses.ignores_nulls && known.function < AggregateFunction::kLag) {
    return QueryError(16208, "{} cannot be used with IGNORE NULLS or RESPECT NULLS", name);
  }
  return {};
}

// A window with all that it takes from named ones.
struct WholeWindow {
  std::span<const ast::Expression> partition;
  std::span<const ast::OrderItem> order;
  std::optional<plan::Frame> frame;
};

Result<WholeWindow> Inherit(const ast::Window& own, const ast::Select& select) {
  WholeWindow whole;
  const ast::Window* window = &own;
  for (std::size_t steps = 0; steps <= std::min(select.windows.size(), limits::kQueryDepth);
       ++steps) {
    if ((!whole.partition.empty() && !window->partition.empty()) ||
        (!whole.order.empty() && !window->order.empty()) || (whole.frame && window->frame)) {
      return QueryError(4123, "a window cannot repeat a clause of the window that it names");
    }
    if (whole.partition.empty()) whole.partition = window->partition;
    if (whole.order.empty()) whole.order = window->order;
    if (!whole.frame) whole.frame = window->frame;
    if (window->base.empty()) return whole;
    const auto base = select.windows.find(FoldCase(window->base));
    if (base == select.windows.end()) {
      return QueryError(5362, "no window is named '{}'", Abbreviate(window->base));
    }
    window = &base->second;
  }
  return QueryError(5365, "windows name each other in a circle, or too long a chain");
}

Status CheckWindow(const KnownAggregate& known, const WholeWindow& window) {
  if (known.over >= Over::kOrder && window.order.empty()) {
    return QueryError(4112, "{} needs ORDER BY in its OVER clause", known.name);
  }
  if (known.over == Over::kPartition && !window.order.empty()) {
    return QueryError(10758, "{} cannot have ORDER BY in its OVER clause", known.name);
  }
  if (window.frame && known.over == Over::kOrder) {
    return QueryError(10752, "{} cannot have ROWS or RANGE", known.name);
  }
  if (window.frame && window.order.empty())
    return QueryError(10756, "ROWS and RANGE need ORDER BY");
  return {};
}

// ORDER BY (SELECT NULL), which is how T-SQL asks for no order.
bool IsSelectOfConstant(const ast::Expression& node) {
  if (node.kind != Kind::kSubquery || node.query->terms.size() != 1) return false;
  const ast::Select* select = node.query->terms[0].select.get();
  return select != nullptr && select->IsOneRow() && select->items.size() == 1 &&
         (select->items[0].value.kind == Kind::kNull ||
          select->items[0].value.kind == Kind::kNumber);
}

// GROUPING and GROUPING_ID.
Result<ExpressionPtr> LeftOutKeys(const AggregateCall& call, Grouping& grouping) {
  ExpressionPtr bits;
  for (const ExpressionPtr& argument : call.arguments) {
    const ExpressionPtr bit = grouping.IsLeftOut(*argument);
    if (!bit) return QueryError(8161, "{} can take only what is in GROUP BY", call.known.name);
    if (bits) bits = plan::Call(plan::kInt32, Function::kMultiply, {bits, plan::Integer(2)});
    bits = bits ? plan::Call(plan::kInt32, Function::kAdd, {bits, bit}) : bit;
  }
  return call.known.most_arguments == 1 ? bits : plan::Retype(plan::kInt32, bits);
}

// Has the measures of a call taken over `window`.
std::function<ExpressionPtr(plan::Measure)> AdderFor(plan::Window::Column window,
                                                     Windowing& windowing) {
  return [window = std::move(window), &windowing, is_late = false](plan::Measure measure) mutable {
    plan::Window::Column column = window;
    // PERCENTILE_DISC first ranks the values that are not null, and then picks among them.
    const bool is_ranking = !measure.order.empty();
    if (is_ranking) {
      column.order = std::exchange(measure.order, {});
      column.partition.push_back(plan::Test(Function::kIsNull, {column.order[0].value}));
    }
    column.measure = std::move(measure);
    return windowing.Add(std::move(column), std::exchange(is_late, is_ranking));
  };
}

}  // namespace

bool Binder::IsGrouped(const ast::Select& select, std::span<const ast::OrderItem> order_by) {
  return !select.grouping_sets.empty() || select.having || HasAggregateInOrder(order_by) ||
         std::ranges::any_of(select.items, HasAggregate, &ast::SelectItem::value) ||
         std::ranges::any_of(select.windows,
                             [](const auto& named) { return HasAggregateInWindow(named.second); });
}

Status Binder::BindGroupBy(const ast::Select& select, Scope& scope, Grouping& grouping) {
  const ast::GroupingSets& sets = select.grouping_sets;
  for (const ast::Expression& item : select.group_by) {
    if (HasAggregate(item)) {
      return At(item.position, QueryError(144, "GROUP BY cannot take an aggregate"));
    }
    const std::size_t mentions = scope.own_mentions();
    ASSIGN_OR_RETURN(const ExpressionPtr key, BindValue(item, scope));
    if (scope.own_mentions() == mentions) {
      return At(item.position, QueryError(164, "each GROUP BY expression needs a column"));
    }
    if (grouping.size() >= limits::kResultColumns) return TooManyColumns(item.position);
    grouping.AddKey(key);
    if (sets.size() > 1 && grouping.key_count() > kMostKeysInSets) {
      return At(item.position, QueryError(10706, "grouping sets can have at most {} expressions",
                                          kMostKeysInSets));
    }
  }
  if (sets.size() > 1 || (sets.size() == 1 && sets[0].empty())) grouping.GroupBySets(sets);
  scope.set_grouping(&grouping);
  return CountTerms(terms_ + sets.size(), select.items[0].value.position);
}

Result<ExpressionPtr> Binder::BindAggregate(const ast::Expression& call, Scope& scope) {
  const KnownAggregate* known = FindAggregate(call.text);
  if (known == nullptr) {
    return At(call.position,
              QueryError(4113, "{} is no aggregate or window function", Abbreviate(call.text)));
  }
  RETURN_IF_ERROR(Locate(call.position, CheckForm(*known, call)));
  if (ClausesOf(call).over) return BindWindowCall(*known, call, scope);
  Grouping* grouping = scope.grouping();
  if (grouping == nullptr) {
    if (!scope.is_in_call() && IsOfOuterQuery(call, scope))
      return BindAggregate(call, *scope.outer());
    return At(call.position,
              scope.is_in_call()
                  ? QueryError(130, "an aggregate cannot stand inside another")
                  : QueryError(147,
                               "an aggregate can stand only in a select list, HAVING or "
                               "ORDER BY"));
  }
  if (grouping->size() >= limits::kResultColumns) return TooManyColumns(call.position);
  const std::size_t own_mentions = scope.own_mentions();
  const std::size_t outer_mentions = scope.outer_mentions();
  AggregateCall bound{*known};
  scope.set_grouping(nullptr);
  RETURN_IF_ERROR(BindArguments(call, scope, bound));
  scope.set_grouping(grouping);
  if (scope.outer_mentions() != outer_mentions) {
    return At(call.position,
              scope.own_mentions() == own_mentions
                  ? NotSupported("outside WHERE and ON, an aggregate of a column of an outer query")
                  : QueryError(
                        8124, "an aggregate cannot mix its query's columns with an outer query's"));
  }
  if (known->lower == nullptr) return Locate(call.position, LeftOutKeys(bound, *grouping));
  bound.add = [&](plan::Measure measure) { return grouping->AddMeasure(std::move(measure)); };
  return Locate(call.position, known->lower(bound));
}

Result<ExpressionPtr> Binder::BindWindowCall(const KnownAggregate& known,
                                             const ast::Expression& call, Scope& scope) {
  const Scope::Windows* windows = scope.windows();
  if (scope.is_in_call()) {
    return At(call.position,
              QueryError(4109, "a window function cannot stand inside another, or an aggregate"));
  }
  if (windows == nullptr) {
    return At(call.position,
              QueryError(4108, "a window function can stand only in a select list or ORDER BY"));
  }
  if (windows->windowing.size() >= limits::kResultColumns) return TooManyColumns(call.position);
  const ast::Window& over = *call.clauses->over;
  ASSIGN_OR_RETURN(const WholeWindow whole, Locate(over.position, Inherit(over, windows->select)));
  RETURN_IF_ERROR(Locate(call.position, CheckWindow(known, whole)));

  plan::Window::Column window{.partition = windows->partition,
                              .skips_nulls = call.clauses->ignores_nulls.value_or(false)};
  if (!whole.order.empty()) window.frame = whole.frame.value_or(plan::Frame{{}, 0, true});
  for (const ast::Expression& node : whole.partition) {
    ASSIGN_OR_RETURN(const ExpressionPtr value, BindArgument(node, scope));
    window.partition.push_back(EqualityKey(value));
  }
  ASSIGN_OR_RETURN(window.order, BindInnerOrder(whole.order, scope));
  window.order = SortKeys(std::move(window.order));

  AggregateCall bound{known};
  RETURN_IF_ERROR(BindArguments(call, scope, bound));
  bound.add = AdderFor(std::move(window), windows->windowing);
  const std::size_t sorts = windows->windowing.sorts();
  ASSIGN_OR_RETURN(ExpressionPtr value, Locate(call.position, known.lower(bound)));
  if (windows->windowing.sorts() > sorts) RETURN_IF_ERROR(CountTable(call.position));
  return value;
}

Status Binder::BindArguments(const ast::Expression& call, Scope& scope, AggregateCall& bound) {
  bound.is_distinct = call.is_distinct;
  ASSIGN_OR_RETURN(bound.within_group, BindInnerOrder(ClausesOf(call).within_group, scope));
  if (TakesStar(call)) return {};
  for (const ast::Expression& operand : call.operands) {
    ASSIGN_OR_RETURN(bound.arguments.emplace_back(), BindArgument(operand, scope));
  }
  return {};
}

Result<ExpressionPtr> Binder::BindArgument(const ast::Expression& node, Scope& scope) {
  const bool was_in_call = scope.is_in_call();
  scope.set_in_call(true);
  ASSIGN_OR_RETURN(const ExpressionPtr value, BindValue(node, scope));
  scope.set_in_call(was_in_call);
  return scope.OverGroups(value);
}

Result<std::vector<plan::SortKey>> Binder::BindInnerOrder(std::span<const ast::OrderItem> items,
                                                          Scope& scope) {
  std::vector<plan::SortKey> order;
  if (items.size() > limits::kResultColumns) return TooManyColumns(items[0].value.position);
  for (const auto& [node, is_descending] : items) {
    if (node.kind == Kind::kNumber || node.kind == Kind::kString || node.kind == Kind::kNull) {
      return At(node.position,
                QueryError(node.kind == Kind::kNumber ? 5308 : 5309,
                           "this ORDER BY cannot take a constant or a column's number; for any "
                           "order, write (SELECT NULL)"));
    }
    ExpressionPtr value = plan::Null(plan::kInt32);
    if (!IsSelectOfConstant(node)) {
      ASSIGN_OR_RETURN(value, BindArgument(node, scope));
    }
    order.push_back({std::move(value), is_descending});
  }
  return order;
}

}  // namespace parallax::lang::tsql
