#include "lang/kql/binder.h"
#include "lang/kql/errors.h"

// The result grows by a level at a time. Each of its rows is a node of a tree, and the input's rows
// carry the number of the node that they fall under.
namespace parallax::lang::kql {
namespace {

using plan::ExpressionPtr;
using plan::Function;
using plan::JoinKind;

// The columns of one level's nodes.
enum : std::uint8_t { kParent, kKey, kTotal, kIsOthers, kNode };

ExpressionPtr At(const Table& table, std::size_t column) { return table.columns[column].value; }

}  // namespace

struct Binder::Level {
  const ast::Item* key = nullptr;
  const ast::Item* total = nullptr;
  Scope* scope = nullptr;
  ExpressionPtr parent;  // The node of each of the input's rows, at the level above.
  Value value;           // The key of each.
};

// Gives `keys`, and then the level's aggregate.
Result<Table> Binder::SumUpLevel(const Level& level, Table rows, const plan::Expressions& keys) {
  Grouping grouping = planner_.StartGrouping(rows);
  Values columns;
  for (const ExpressionPtr& key : keys) columns.push_back({planner_.AddKey(grouping, key)});
  ASSIGN_OR_RETURN(columns.emplace_back(),
                   BindValue(*level.total->value, {level.scope, &rows, &grouping}));
  RETURN_IF_ERROR(KeyOf(columns.back(), "rank by"));
  Table totals = planner_.Group(rows, std::move(grouping), std::move(columns));
  planner_.DefineAll(totals, totals.columns);
  return totals;
}

// A node under each parent for the rows that are not among its top, even if there are none.
Result<Table> Binder::BindOthers(const Level& level, Table rest, const SharedTable& parents) {
  ASSIGN_OR_RETURN(ExpressionPtr label, BindConstant(*level.key->fallback, level.scope));
  ASSIGN_OR_RETURN(label, ConvertImplicitly(label, level.value.type()));
  ASSIGN_OR_RETURN(const ExpressionPtr nothing,
                   AggregateOfNothing(*level.total->value, level.scope, rest));
  ASSIGN_OR_RETURN(const Table totals, SumUpLevel(level, std::move(rest), {level.parent}));
  Table others = planner_.Read(parents);
  const ExpressionPtr parent = At(others, 0);
  others = Planner::Join(JoinKind::kLeft, others, totals, {parent}, {At(totals, 0)});
  const ExpressionPtr total = plan::Call(nothing->type, Function::kCase,
                                         {plan::IsNotNull(At(totals, 0)), At(totals, 1), nothing});
  others.columns = {{parent}, {label}, {total}, {plan::Boolean(true)}};
  return others;
}

// The first column of `result` is the number of each node.
Status Binder::AddLevel(Level& level, Table& rows, SharedTable& result) {
  ASSIGN_OR_RETURN(Table top, SumUpLevel(level, rows, {level.parent, level.value.value}));
  const bool is_descending = level.total->is_descending.value_or(true);
  const bool nulls_first = level.total->nulls_first.value_or(!is_descending);
  if (level.key->count) {
    ASSIGN_OR_RETURN(const std::int64_t count, BindCount(*level.key->count, level.scope));
    std::vector<plan::SortKey> order{{At(top, kTotal), is_descending, nulls_first},
                                     {At(top, kKey)}};
    order = planner_.DefineOrder(top, order);
    planner_.TakeOfEach(top, {At(top, kParent)}, std::move(order), count);
  }
  top.columns.push_back({plan::Boolean(false)});
  const auto join_top = [&](JoinKind kind, const Table& nodes) {
    Table chosen = nodes;
    Planner::Where(chosen, plan::Test(Function::kNot, {At(nodes, kIsOthers)}));
    Table joined = rows;
    joined.plan = Planner::Join(kind, rows, chosen, {level.parent, level.value.value},
                                {At(nodes, kParent), At(nodes, kKey)})
                      .plan;
    return joined;
  };
  if (level.key->fallback) {
    const SharedTable shared = planner_.Share(top);
    const Table matched = planner_.Read(shared);
    Table rest = join_top(JoinKind::kLeft, matched);
    Planner::Where(rest, plan::Test(Function::kIsNull, {At(matched, kParent)}));
    ASSIGN_OR_RETURN(Table others, BindOthers(level, std::move(rest), result));
    std::vector<Column> columns;
    for (const Value& column : top.columns) columns.push_back({"", column.value->type});
    std::vector<Table> branches{planner_.Read(shared), std::move(others)};
    top = planner_.Union(branches, columns);
  }
  planner_.DefineAll(top, top.columns);
  top.is_serialized = false;
  planner_.Sort(top, {{At(top, kParent)},
                      {At(top, kIsOthers)},
                      {At(top, kTotal), is_descending, nulls_first},
                      {At(top, kKey)}});
  top.columns.push_back({planner_.Number(top)});
  const SharedTable nodes = planner_.Share(std::move(top));

  const Table matched = planner_.Read(nodes);
  rows = join_top(level.key->fallback ? JoinKind::kLeft : JoinKind::kInner, matched);
  ExpressionPtr node = At(matched, kNode);
  if (level.key->fallback) {
    Table others = planner_.Read(nodes);
    Planner::Where(others, At(others, kIsOthers));
    rows.plan =
        Planner::Join(JoinKind::kInner, rows, others, {level.parent}, {At(others, kParent)}).plan;
    node = plan::Call(node->type, Function::kCoalesce, {node, At(others, kNode)});
  }
  level.parent = node;

  Table grown = planner_.Read(result);
  const Table children = planner_.Read(nodes);
  Values columns = grown.columns;
  grown = Planner::Join(JoinKind::kLeft, grown, children, {At(grown, 0)}, {At(children, kParent)});
  Names names(columns);
  const std::string name = names.Take(level.value.name);
  const std::vector<std::string>& given = level.total->names;
  columns[0] = {At(children, kNode)};
  columns.push_back({OrEmpty(At(children, kKey)), name});
  columns.push_back(
      {OrEmpty(At(children, kTotal)), names.Take(given.empty() ? "aggregated_" + name : given[0])});
  grown.columns = std::move(columns);
  result = planner_.Share(std::move(grown));
  return planner_.CheckSize(rows);
}

Status Binder::TopNested(const Operation& operation, Scope* scope, Table& table) {
  Table rows = table;
  rows.order.clear();
  rows.is_serialized = rows.is_numbered = false;
  Table root = Planner::OneRow();
  root.columns = {{plan::Integer(0)}};
  SharedTable result = planner_.Share(std::move(root));
  Level level{.scope = scope, .parent = plan::Integer(0)};
  for (std::size_t i = 0; i < operation.keys.size(); ++i) {
    RETURN_IF_ERROR(CountJoin());
    level.key = &operation.keys[i];
    level.total = &operation.items[i];
    ASSIGN_OR_RETURN(const Values values, BindItem(*level.key, {scope, &rows}));
    level.value = values[0];
    if (!level.value.origin) RETURN_IF_ERROR(KeyOf(level.value, "group by"));
    RETURN_IF_ERROR(AddLevel(level, rows, result));
    if (i == 0) {  // With no rows, the root has no children and is not shown.
      Table first = planner_.Read(result);
      Planner::Where(first, plan::IsNotNull(At(first, 0)));
      result = planner_.Share(std::move(first));
    }
  }
  table = planner_.Read(result);
  table.columns.erase(table.columns.begin());
  return {};
}

}  // namespace parallax::lang::kql
