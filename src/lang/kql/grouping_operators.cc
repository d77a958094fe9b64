#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "lang/kql/binder.h"
#include "lang/kql/errors.h"
#include "lang/kql/functions/aggregates.h"

namespace parallax::lang::kql {
namespace {

using plan::AggregateFunction;
using plan::ExpressionPtr;
using plan::Function;
using Kind = ast::Node::Kind;

bool Mentions(const ast::Node& node, std::string_view name) {
  return (node.is(Kind::kName) && node.text == name) ||
         std::ranges::any_of(node.operands,
                             [&](const ast::NodePtr& each) { return Mentions(*each, name); });
}

void MakeNamesUnique(Values& columns) {
  Names names;
  for (Value& column : columns) column.name = names.Take(column.name);
}

ast::NodePtr CallOf(std::string function, syntax::Position position, const ast::NodePtr& argument) {
  ast::Node call{Kind::kCall, position, std::move(function)};
  if (argument != nullptr) call.operands = {argument};
  return ast::Make(std::move(call));
}

}  // namespace

// Unlike Kusto, this takes a dynamic key if it is stored, since a path has no other type to have.
Result<Value> Binder::AddKey(Grouping& grouping, Value key) {
  const Result<ExpressionPtr> plain = KeyOf(key, "group by");
  if (!plain && !key.origin) return std::unexpected(plain.error());
  const ExpressionPtr column = planner_.AddKey(grouping, plain.value_or(key.value));
  return Value{Convert(column, key.type()), std::move(key.name)};
}

Result<Values> Binder::BindKeys(std::span<const ast::Item> items, Scope* scope, Table& table,
                                Grouping& grouping) {
  Values keys;
  for (const ast::Item& item : items) {
    ASSIGN_OR_RETURN(Values values,
                     item.value->is_star() ? table.columns : BindItem(item, {scope, &table}));
    if (item.names.empty() && item.value->is(Kind::kName)) {
      grouping.key_columns.push_back(item.value->text);
    }
    for (Value& value : values) {
      ASSIGN_OR_RETURN(keys.emplace_back(), Within(item.value->position, [&] {
                         return AddKey(grouping, std::move(value));
                       }));
    }
  }
  return keys;
}

Result<ExpressionPtr> Binder::AggregateOfNothing(const Node& aggregate, Scope* scope, Table table) {
  Planner::Where(table, plan::Boolean(false));
  Grouping grouping = planner_.StartGrouping(table);
  ASSIGN_OR_RETURN(Value value, BindValue(aggregate, {scope, &table, &grouping}));
  return FetchScalar(planner_.Group(table, std::move(grouping), {std::move(value)}));
}

Status Binder::Count(const Operation& operation, Scope* /*scope*/, Table& table) {
  Grouping grouping;
  Values columns{{planner_.AddMeasure(grouping, plan::kInt64, AggregateFunction::kCountRows, {}),
                  operation.options.empty() ? "Count" : operation.options.at("name")}};
  table = planner_.Group(table, std::move(grouping), std::move(columns));
  return {};
}

// summarize, distinct and sample-distinct.
Status Binder::Summarize(const Operation& operation, Scope* scope, Table& table) {
  const bool is_distinct = operation.name == "distinct";
  Grouping grouping = planner_.StartGrouping(table);
  ASSIGN_OR_RETURN(Values columns, BindKeys(is_distinct ? operation.items : operation.keys, scope,
                                            table, grouping));
  for (const ast::Item& item :
       std::span(operation.items).first(is_distinct ? 0 : operation.items.size())) {
    ASSIGN_OR_RETURN(const Values values, BindItem(item, {scope, &table, &grouping}));
    columns.append_range(values);
  }
  MakeNamesUnique(columns);
  table = planner_.Group(table, std::move(grouping), std::move(columns));
  return operation.count ? Take(operation, scope, table) : Status();
}

// The answer is exact, though its name says otherwise.
Status Binder::TopHitters(const Operation& operation, Scope* scope, Table& table) {
  const std::string function = operation.subject ? "sum" : "count";
  Grouping grouping = planner_.StartGrouping(table);
  ASSIGN_OR_RETURN(Values columns, BindKeys(operation.keys, scope, table, grouping));
  ASSIGN_OR_RETURN(Value total, BindValue(*CallOf(function, operation.position, operation.subject),
                                          {scope, &table, &grouping}));
  total.name = "approximate_" + (operation.subject ? total.name : "count_" + columns[0].name);
  columns.push_back(std::move(total));
  MakeNamesUnique(columns);
  table = planner_.Group(table, std::move(grouping), std::move(columns));
  planner_.DefineAll(table, table.columns);
  planner_.Sort(table, {{table.columns.back().value, true}});
  return Take(operation, scope, table);
}

// The names that the pivot's column has among these rows, in order.
Result<std::vector<Column>> Binder::FindPivots(const Node& pivot, Scope* scope, Table table) {
  ASSIGN_OR_RETURN(const Value value, BindValue(pivot, {scope, &table}));
  Grouping distinct;
  ASSIGN_OR_RETURN(const Value key, AddKey(distinct, value));
  table.is_numbered = false;
  table = planner_.Group(table, std::move(distinct), {{Convert(key.value, Type::kString)}});
  planner_.Sort(table, {{key.value}});
  ASSIGN_OR_RETURN(const std::vector<plan::Expressions> rows,
                   Fetch(table, limits::kResultColumns, "values to pivot on"));
  std::vector<Column> columns;
  for (const plan::Expressions& row : rows) {
    std::string name = ConstantString(row[0]).value_or("");
    if (!std::ranges::contains(columns, name, &Column::name)) columns.push_back({std::move(name)});
  }
  return columns;
}

// Gives a row for each cell of the result: its keys, the name of its column and its value.
Result<Table> Binder::SumUpCells(const Node& pivot, const Node& aggregate,
                                 std::span<const ast::NodePtr> keys, Scope* scope, Table table) {
  std::vector<ast::Item> items;
  for (const ast::NodePtr& key : keys) items.push_back({.value = key});
  for (const Value& column : table.columns) {
    if (keys.empty() && !Mentions(pivot, column.name) && !Mentions(aggregate, column.name)) {
      items.push_back({.value = ast::Make({Kind::kName, pivot.position, column.name})});
    }
  }
  Grouping grouping = planner_.StartGrouping(table);
  ASSIGN_OR_RETURN(Values columns, BindKeys(items, scope, table, grouping));
  ASSIGN_OR_RETURN(const Value name, BindValue(pivot, {scope, &table}));
  columns.push_back({planner_.AddKey(grouping, Convert(name.value, Type::kString))});
  ASSIGN_OR_RETURN(columns.emplace_back(), BindValue(aggregate, {scope, &table, &grouping}));
  table = planner_.Group(table, std::move(grouping), std::move(columns));
  planner_.DefineAll(table, table.columns);
  return table;
}

Status Binder::Pivot(const Operation& operation, Scope* scope, Table& table) {
  std::span<const ast::NodePtr> arguments = operation.subject->operands;
  if (arguments.empty()) return Invalid("pivot needs a column");
  const Node& pivot = *arguments[0];
  const bool has_aggregate = arguments.size() > 1 && arguments[1]->is(Kind::kCall);
  const ast::NodePtr aggregate = has_aggregate ? arguments[1] : CallOf("count", pivot.position, {});
  ASSIGN_OR_RETURN(Table cells, SumUpCells(pivot, *aggregate,
                                           arguments.subspan(has_aggregate ? 2 : 1), scope, table));
  ASSIGN_OR_RETURN(const ExpressionPtr nothing, AggregateOfNothing(*aggregate, scope, table));
  const bool has_schema = !operation.schema.empty();
  ASSIGN_OR_RETURN(const std::vector<Column> wanted,
                   has_schema ? operation.schema : FindPivots(pivot, scope, table));
  const ExpressionPtr name = cells.columns[cells.columns.size() - 2].value;
  const ExpressionPtr cell = cells.columns.back().value;
  Grouping grouping = planner_.StartGrouping(cells);
  Table keys;
  for (const Value& key : std::span(cells.columns).first(cells.columns.size() - 2)) {
    keys.columns.push_back({planner_.AddKey(grouping, key.value), key.name});
  }
  Values columns = has_schema && !operation.options.contains("*") ? Values() : keys.columns;
  for (const Column& column : wanted) {
    const Value* key = has_schema ? keys.Find(column.name) : nullptr;
    ExpressionPtr value = key != nullptr ? key->value : nullptr;
    if (key == nullptr) {
      const ExpressionPtr is_here = plan::Test(Function::kEqual, {name, plan::Text(column.name)});
      value = planner_.AddMeasure(grouping, cell->type, AggregateFunction::kAny,
                                  {plan::When(is_here, cell)});
      value = plan::Call(cell->type, Function::kCoalesce, {value, nothing});
    }
    if (has_schema) {
      ASSIGN_OR_RETURN(value, ConvertImplicitly(value, routines::TypeOf(column.type)));
    }
    columns.push_back({value, column.name});
  }
  MakeNamesUnique(columns);
  table = planner_.Group(cells, std::move(grouping), std::move(columns));
  return {};
}

}  // namespace parallax::lang::kql
