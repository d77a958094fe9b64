#include "lang/kql/planner.h"

#include <algorithm>
#include <limits>

#include "base/limits.h"
#include "lang/kql/functions/builder.h"

namespace parallax::lang::kql {
namespace {

using plan::AggregateFunction;

std::size_t TermsOf(const Expressions& values) {
  std::size_t terms = 0;
  for (const ExpressionPtr& value : values) terms += value->terms;
  return terms;
}

Expressions ValuesOf(const Values& columns) {
  Expressions values;
  for (const Value& column : columns) values.push_back(column.value);
  return values;
}

// Puts a node, which has this many terms of its own, on top of a plan.
template <typename Node>
void Stack(Subplan& plan, Node node, std::size_t terms) {
  plan = {plan::MakeRelation(std::move(node)), plan.terms + terms + 1, plan.height + 1};
}

// True for a column, even as a dynamic or with its null strings made empty. Such values stay as
// they are, so that functions see through them, and conditions on them reach the scan.
bool IsColumn(const ExpressionPtr& value) {
  return MaybeNull(Unwrap(value))->kind == plan::Expression::Kind::kColumn;
}

ExpressionPtr AreSame(const ExpressionPtr& a, const ExpressionPtr& b) {
  if (TypeOf(a) == Type::kString) return plan::Test(Function::kEqual, {a, b});
  return plan::Test(Function::kNot, {plan::Test(Function::kIsDistinct, {a, b})});
}

Subplan Aggregated(Subplan input, plan::Aggregate aggregate) {
  std::size_t terms = 0;
  for (const plan::Definition& key : aggregate.keys) terms += key.value->terms;
  for (const plan::Measure& each : aggregate.measures) terms += TermsOf(each.arguments) + 1;
  aggregate.input = input.relation;
  Stack(input, std::move(aggregate), terms);
  return input;
}

// Calls `visit` for each expression that is carried from one step to the next.
template <typename Visit>
void VisitCarried(Table& table, Visit visit) {
  for (Value& column : table.columns) visit(column.value);
  for (plan::SortKey& key : table.order) visit(key.value);
  if (table.subtables.key) visit(table.subtables.key);
}

}  // namespace

Table Planner::OneRow() {
  return {.plan = {plan::MakeRelation(plan::Values{.rows = {{}}})}, .is_serialized = true};
}

Table Planner::Constants(std::span<const Column> columns, const Expressions& cells) {
  Table table{.order = {{NewColumn(plan::kInt64)}}, .is_serialized = true, .is_numbered = true};
  plan::Values values{.columns = {table.order[0].value->column}};
  Expressions nulls{plan::Integer(0)};
  for (const Column& column : columns) {
    table.columns.push_back({NewColumn(column.type), column.name});
    values.columns.push_back(table.columns.back().value->column);
    nulls.push_back(plan::Null(column.type));
  }
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i % columns.size() == 0) values.rows.push_back({plan::Integer(std::ssize(values.rows))});
    values.rows.back().push_back(cells[i]);
  }
  if (cells.empty()) values.rows.push_back(std::move(nulls));  // The plan needs a row.
  Stack(table.plan, std::move(values), TermsOf(cells));
  if (cells.empty()) Where(table, plan::Boolean(false));
  return table;
}

Table Planner::Numbers(std::int64_t count) {
  Table table = OneRow();
  table.order = {{NewColumn(plan::kInt64)}};
  table.is_numbered = true;
  const Expressions bounds{plan::Integer(0), plan::Integer(count - 1), plan::Integer(1)};
  Stack(table.plan,
        plan::Expand{
            table.plan.relation, plan::Expansion::kSeries, bounds, {table.order[0].value->column}},
        bounds.size());
  return table;
}

ExpressionPtr Planner::Define(Table& table, const ExpressionPtr& value) {
  Values values{{value}};
  DefineAll(table, values);
  return values[0].value;
}

void Planner::DefineAll(Table& table, Values& values) {
  plan::Project project{table.plan.relation};
  std::size_t terms = 0;
  for (Value& each : values) {
    if (each.origin || IsColumn(each.value)) continue;
    const ExpressionPtr column = NewColumn(each.value->type);
    terms += each.value->terms;
    project.columns.push_back({column->column, std::exchange(each.value, column)});
  }
  if (!project.columns.empty()) Stack(table.plan, std::move(project), terms);
}

void Planner::Where(Table& table, ExpressionPtr condition) {
  const std::size_t terms = condition->terms;
  Stack(table.plan, plan::Filter{table.plan.relation, std::move(condition)}, terms);
  table.subtables.may_be_empty = true;
}

ExpressionPtr Planner::AddWindow(Table& table, plan::Window::Column window) {
  ExpressionPtr column = NewColumn(window.measure.type);
  window.measure.column = column->column;
  window.partition.append_range(table.SubtableKeys());
  const std::size_t terms =
      TermsOf(window.measure.arguments) + TermsOf(window.partition) + window.order.size();
  Stack(table.plan, plan::Window{table.plan.relation, {std::move(window)}}, terms);
  return column;
}

ExpressionPtr Planner::Number(Table& table) {
  if (!table.is_numbered) {
    const plan::Measure number{.type = plan::kInt64, .function = AggregateFunction::kRowNumber};
    table.order = {{AddWindow(table, {.measure = number, .order = table.order})}};
  }
  table.is_serialized = table.is_numbered = true;
  return table.order[0].value;
}

bool Planner::IsScanned(const ExpressionPtr& column) const {
  return std::ranges::any_of(tables_, [&](const plan::Table& each) {
    return std::ranges::contains(each.columns, column->column, &plan::Table::Column::id);
  });
}

// The engine takes NaN for the greatest number. The lake's columns have none.
std::vector<plan::SortKey> Planner::DefineOrder(Table& table, std::span<const plan::SortKey> keys) {
  Values given;
  for (const plan::SortKey& key : keys) given.push_back({key.value});
  DefineAll(table, given);
  const ExpressionPtr infinity = Constant(Type::kReal, std::numeric_limits<double>::infinity());
  std::vector<plan::SortKey> order;
  Values values;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const ExpressionPtr& key = given[i].value;
    if (TypeOf(key) == Type::kReal && keys[i].is_descending != keys[i].nulls_first &&
        !IsScanned(key)) {
      order.push_back(keys[i]);
      values.push_back({plan::When(plan::Test(Function::kLessOrEqual, {key, infinity}), key)});
    }
    order.push_back(keys[i]);
    values.push_back({key});
  }
  DefineAll(table, values);
  for (std::size_t i = 0; i < order.size(); ++i) order[i].value = values[i].value;
  return order;
}

// Rows that tie keep their order.
void Planner::Sort(Table& table, std::vector<plan::SortKey> keys) {
  keys = DefineOrder(table, keys);
  if (table.is_serialized) keys.append_range(table.order);
  table.order = std::move(keys);
  table.is_serialized = true;
  table.is_numbered = false;
}

void Planner::Take(Table& table, std::int64_t count) {
  if (table.subtables.key) return TakeOfEach(table, {}, table.order, count);
  if (table.is_serialized && !table.order.empty()) {
    table.plan.relation = plan::MakeRelation(plan::Sort{table.plan.relation, table.order});
  }
  Stack(table.plan, plan::Limit{.input = table.plan.relation, .count = plan::Integer(count)},
        table.order.size());
}

void Planner::TakeOfEach(Table& table, Expressions keys, std::vector<plan::SortKey> order,
                         std::int64_t count) {
  const plan::Measure number{.type = plan::kInt64, .function = AggregateFunction::kRowNumber};
  const ExpressionPtr place = AddWindow(table, {number, std::move(keys), std::move(order)});
  const bool may_be_empty = table.subtables.may_be_empty || count == 0;
  Where(table, plan::Test(Function::kLessOrEqual, {place, plan::Integer(count)}));
  table.subtables.may_be_empty = may_be_empty;
}

std::pair<ExpressionPtr, ExpressionPtr> Planner::Expand(Table& table, plan::Expansion kind,
                                                        ExpressionPtr array) {
  const ExpressionPtr element = NewColumn(PlanType(Type::kDynamic));
  const ExpressionPtr index = NewColumn(plan::kInt64);
  if (table.order.empty()) {
    const bool was_serialized = table.is_serialized;
    Number(table);
    table.is_serialized = was_serialized;
  }
  const std::size_t terms = array->terms;
  Stack(
      table.plan,
      plan::Expand{table.plan.relation, kind, {std::move(array)}, {element->column, index->column}},
      terms);
  table.order.push_back({index});
  table.is_numbered = false;
  table.subtables.may_be_empty = true;
  return {element, index};
}

Expressions Planner::ExpandMembers(Table& table, ExpressionPtr object) {
  const plan::Type text = PlanType(Type::kString);
  Expressions parts{NewColumn(text), NewColumn(plan::kInt64), NewColumn(text)};
  const std::size_t terms = object->terms;
  Stack(table.plan,
        plan::Expand{table.plan.relation,
                     plan::Expansion::kJsonMembers,
                     {std::move(object)},
                     {parts[0]->column, parts[1]->column, parts[2]->column}},
        terms);
  return parts;
}

Grouping Planner::StartGrouping(Table& input) {
  if (input.is_serialized && !input.order.empty()) Number(input);
  return {.aggregation = {[this] { return next_column_++; }, input.order}};
}

ExpressionPtr Planner::AddKey(Grouping& grouping, ExpressionPtr value) {
  ExpressionPtr column = NewColumn(value->type);
  grouping.keys.push_back({column->column, std::move(value)});
  return column;
}

ExpressionPtr Planner::AddMeasure(Grouping& grouping, const plan::Type& type,
                                  AggregateFunction function, Expressions arguments) {
  ExpressionPtr column = NewColumn(type);
  grouping.aggregation.measures.push_back({column->column, type, function, std::move(arguments)});
  return column;
}

Table Planner::Group(const Table& input, Grouping grouping, Values columns) {
  const bool is_one_row = grouping.keys.empty();
  Table table{
      .columns = std::move(columns), .is_serialized = is_one_row, .subtables = input.subtables};
  if (!is_one_row && input.is_numbered) {
    table.order = {
        {AddMeasure(grouping, plan::kInt64, AggregateFunction::kMin, {input.order[0].value})}};
    table.is_serialized = table.is_numbered = true;
  }
  if (input.subtables.key) table.subtables.key = AddKey(grouping, input.subtables.key);
  plan::Aggregate aggregate{.keys = std::move(grouping.keys),
                            .measures = std::move(grouping.aggregation.measures)};
  if (input.subtables.key && is_one_row && input.subtables.may_be_empty) {
    table.plan = GroupEverySubtable(input, std::move(aggregate));
    table.subtables.may_be_empty = false;
  } else {
    table.plan = Aggregated(input.plan, std::move(aggregate));
  }
  return table;
}

// A subtable that has lost its rows takes the measures of no rows at all.
Subplan Planner::GroupEverySubtable(const Table& input, plan::Aggregate aggregate) {
  plan::Aggregate of_nothing{.measures = aggregate.measures};
  const ExpressionPtr key = NewColumn(input.subtables.key->type);
  const ExpressionPtr count = NewColumn(plan::kInt64);
  plan::Project chosen{
      .columns = {{std::exchange(aggregate.keys[0].column, key->column), input.subtables.each}}};
  for (std::size_t i = 0; i < aggregate.measures.size(); ++i) {
    const plan::Type type = aggregate.measures[i].type;
    const Expressions choice{plan::IsNotNull(count), NewColumn(type), NewColumn(type)};
    chosen.columns.push_back({std::exchange(aggregate.measures[i].column, choice[1]->column),
                              plan::Call(type, Function::kCase, choice)});
    of_nothing.measures[i].column = choice[2]->column;
  }
  aggregate.measures.push_back({count->column, plan::kInt64});
  Table nothing{input.plan};
  Where(nothing, plan::Boolean(false));
  Table table = Join(plan::JoinKind::kLeft, {input.subtables.all},
                     {Aggregated(input.plan, std::move(aggregate))}, {input.subtables.each}, {key});
  table = Join(plan::JoinKind::kInner, std::move(table),
               {Aggregated(nothing.plan, std::move(of_nothing))}, {}, {});
  chosen.input = table.plan.relation;
  const std::size_t terms = chosen.columns.size();
  Stack(table.plan, std::move(chosen), terms);
  return table.plan;
}

Table Planner::Join(plan::JoinKind kind, Table left, Table right, const Expressions& left_keys,
                    const Expressions& right_keys) {
  using enum plan::JoinKind;
  Expressions tests;
  for (std::size_t i = 0; i < left_keys.size(); ++i) {
    tests.push_back(AreSame(left_keys[i], right_keys[i]));
  }
  const ExpressionPtr condition =
      tests.empty() ? plan::Boolean(true) : plan::Test(Function::kAnd, std::move(tests));
  for (Table* side : {&left, &right}) {
    if (kind == kInner || kind == (side == &left ? kLeft : kRight)) continue;
    for (Value& column : side->columns) column.value = OrEmpty(column.value);
  }
  left.plan.height = std::max(left.plan.height, right.plan.height);
  Stack(left.plan, plan::Join{kind, left.plan.relation, right.plan.relation, condition},
        right.plan.terms + condition->terms);
  left.columns.append_range(right.columns);
  left.is_serialized &= right.is_serialized;
  if (left.is_serialized) left.order.append_range(right.order);
  left.is_numbered = false;
  left.subtables.may_be_empty = true;
  return left;
}

Table Planner::Union(std::span<Table> branches, std::span<const Column> columns) {
  Table table{.is_serialized = std::ranges::all_of(branches, &Table::is_serialized)};
  plan::Union all;
  for (const Column& column : columns) {
    table.columns.push_back({NewColumn(column.type), column.name});
  }
  if (table.is_serialized) table.order = {{NewColumn(plan::kInt64)}, {NewColumn(plan::kInt64)}};
  VisitCarried(table, [&](const ExpressionPtr& each) { all.columns.push_back(each->column); });
  for (Table& branch : branches) {
    Expressions values = ValuesOf(branch.columns);
    if (table.is_serialized) {
      values.push_back(plan::Integer(std::ssize(all.branches)));
      values.push_back(branch.order.empty() ? plan::Integer(0) : Number(branch));
    }
    table.plan.terms += branch.plan.terms + values.size();
    table.plan.height = std::max(table.plan.height, branch.plan.height);
    all.branches.push_back({branch.plan.relation, std::move(values)});
  }
  Stack(table.plan, std::move(all), 0);
  return table;
}

SharedTable Planner::Share(Table table) {
  plan::Shared shared{next_column_++, {table.plan.relation}};
  VisitCarried(table, [&](const ExpressionPtr& each) { shared.start.values.push_back(each); });
  shared_terms_ += table.plan.terms + shared.start.values.size();
  shared_.push_back(std::move(shared));
  return {shared_.back().id, std::move(table)};
}

void Planner::AddShared(plan::ColumnId id, const Table& start, const Table& step) {
  shared_.push_back({id,
                     {start.plan.relation, ValuesOf(start.columns)},
                     plan::Union::Branch{step.plan.relation, ValuesOf(step.columns)}});
  shared_terms_ += start.plan.terms + step.plan.terms;
}

Table Planner::Read(const SharedTable& shared) {
  Table table = shared.table;
  plan::SharedScan scan{shared.id};
  for (Value& column : table.columns) column.origin = nullptr;
  VisitCarried(table, [&](ExpressionPtr& each) {
    each = NewColumn(each->type);
    scan.columns.push_back(each->column);
  });
  // The engine plans it where it is read, so it adds to the height.
  table.plan.terms = scan.columns.size();
  Stack(table.plan, std::move(scan), 0);
  return table;
}

Status Planner::CheckSize(const Table& table) const {
  if (table.plan.terms + shared_terms_ > limits::kQueryTerms) {
    return Fail(ErrorCode::kTooLarge, "written out in full, the query has more than {} terms",
                limits::kQueryTerms);
  }
  if (table.plan.height > limits::kQueryDepth) {
    return Fail(ErrorCode::kTooLarge, "the query chains more than {} steps", limits::kQueryDepth);
  }
  if (table.columns.size() > limits::kResultColumns) {
    return Fail(ErrorCode::kTooLarge, "a table has more than {} columns", limits::kResultColumns);
  }
  return {};
}

plan::Query Planner::MakeQuery(const Table& table) const {
  plan::Query query{.tables = tables_, .root = table.plan.relation, .shared = shared_};
  if (table.is_serialized && !table.order.empty()) {
    query.root = plan::MakeRelation(plan::Sort{query.root, table.order});
  }
  for (const Value& column : table.columns) query.outputs.push_back({column.name, column.value});
  return query;
}

}  // namespace parallax::lang::kql
