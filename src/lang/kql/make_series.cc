#include "base/format.h"
#include "lang/kql/binder.h"
#include "lang/kql/errors.h"
#include "lang/kql/functions/aggregates.h"
#include "lang/kql/functions/functions.h"
#include "lang/kql/functions/operators.h"

namespace parallax::lang::kql {
namespace {

using plan::AggregateFunction;
using plan::ExpressionPtr;
using plan::Function;

constexpr std::int64_t kMostBins = 1 << 20;

// How many steps lie between two places on an axis, as a real.
Result<ExpressionPtr> StepsBetween(const ExpressionPtr& from, const ExpressionPtr& to,
                                   const ExpressionPtr& step) {
  ASSIGN_OR_RETURN(const ExpressionPtr distance, BindOperator("-", {to, from}));
  return BindOperator("/", {Convert(distance, Type::kReal), Convert(step, Type::kReal)});
}

Result<ExpressionPtr> Whole(std::string_view rounding, const ExpressionPtr& real) {
  ASSIGN_OR_RETURN(const ExpressionPtr rounded, CallFunction(rounding, {real}));
  return Convert(rounded, Type::kLong);
}

ExpressionPtr Plus(ExpressionPtr count, std::int64_t more) {
  return plan::Call(plan::kInt64, Function::kAdd, {std::move(count), plan::Integer(more)});
}

Result<ExpressionPtr> ListOf(const ExpressionPtr& value, Grouping& grouping) {
  const std::vector<Term> arguments{{value}};
  ASSIGN_OR_RETURN(const std::vector<Term> lists,
                   BindAggregate("make_list_with_nulls", arguments, grouping.aggregation));
  return lists[0].value;
}

}  // namespace

struct Binder::Axis {
  Value bin;           // Of each row.
  ExpressionPtr from;  // Null if each series starts with its own first bin.
  ExpressionPtr to;    // Past the last bin. Null if each series ends with its own last.
  ExpressionPtr step;

  // How many bins a series has, from its first and the index of its last.
  Result<ExpressionPtr> Length(const ExpressionPtr& first, const ExpressionPtr& last) const {
    ExpressionPtr length = Plus(last, 1);
    if (to != nullptr) {
      ASSIGN_OR_RETURN(length, StepsBetween(first, to, step));
      ASSIGN_OR_RETURN(length, Whole("ceiling", length));
    }
    length = plan::Call(plan::kInt64, Function::kGreatest, {length, plan::Integer(0)});
    return plan::InRange(length, {}, kMostBins, 0,
                         Formatted("a series may have at most {} values", kMostBins));
  }

  Result<ExpressionPtr> Places(const ExpressionPtr& first, const ExpressionPtr& length) const {
    // A step more than is needed keeps rounding from losing the last.
    ASSIGN_OR_RETURN(ExpressionPtr last, BindOperator("*", {step, length}));
    ASSIGN_OR_RETURN(last, BindOperator("+", {first, last}));
    ASSIGN_OR_RETURN(const ExpressionPtr places, CallFunction("range", {first, last, step}));
    ASSIGN_OR_RETURN(const ExpressionPtr kept,
                     CallFunction("array_slice", {places, plan::Integer(0), Plus(length, -1)}));
    return plan::Call(kept->type, Function::kCase,
                      {plan::Test(Function::kGreater, {length, plan::Integer(0)}), kept,
                       Constant(Type::kDynamic, std::string("[]"))});
  }
};

// Also drops the rows that lie off the axis.
Result<Binder::Axis> Binder::BindAxis(const Operation& operation, Scope* scope, Table& table) {
  ASSIGN_OR_RETURN(const Value along, BindValue(*operation.subject, {scope, &table}));
  ASSIGN_OR_RETURN(const ExpressionPtr place, KeyOf(along, "make a series on"));
  plan::Expressions given;
  for (const ast::NodePtr& each : operation.operands) {
    ASSIGN_OR_RETURN(given.emplace_back(), each ? BindConstant(*each, scope) : nullptr);
    if (each && given.back()->is_null()) return Invalid("from, to and step cannot be null");
  }
  Axis axis{{nullptr, along.name}, given[0], given[1], given[2]};
  const ExpressionPtr width = Convert(axis.step, Type::kReal);
  if (width->is_null() || !(std::get<double>(width->literal) > 0)) {
    return Invalid("the step must be a number or a timespan above 0");
  }
  if (operation.options.contains("range")) {
    ASSIGN_OR_RETURN(axis.from, CallFunction("bin", {axis.from, axis.step}));
    ASSIGN_OR_RETURN(axis.to, CallFunction("bin", {axis.to, axis.step}));
    ASSIGN_OR_RETURN(axis.to, BindOperator("+", {axis.to, axis.step}));
  }
  ASSIGN_OR_RETURN(axis.bin.value, axis.from ? CallFunction("bin_at", {place, axis.step, axis.from})
                                             : CallFunction("bin", {place, axis.step}));
  plan::Expressions tests{plan::IsNotNull(place)};
  for (const auto& [spelling, bound] : {std::pair(">=", axis.from), std::pair("<", axis.to)}) {
    if (bound == nullptr) continue;
    ASSIGN_OR_RETURN(const ExpressionPtr test, BindOperator(spelling, {place, bound}));
    ASSIGN_OR_RETURN(tests.emplace_back(), AsCondition(test));
  }
  Planner::Where(table, plan::Test(Function::kAnd, std::move(tests)));
  return axis;
}

// Gives a row for each bin of each series that has any data: its keys, its aggregates, and the bin.
Result<Table> Binder::SumUpBins(const Operation& operation, const Axis& axis, Scope* scope,
                                Table table) {
  Grouping grouping = planner_.StartGrouping(table);
  ASSIGN_OR_RETURN(Values columns, BindKeys(operation.keys, scope, table, grouping));
  if (columns.size() != operation.keys.size()) return Invalid("each key must be one column");
  for (const ast::Item& item : operation.items) {
    ASSIGN_OR_RETURN(const Values values, BindItem(item, {scope, &table, &grouping}));
    if (values.size() != 1) return Invalid("each aggregate of a series must give one column");
    columns.push_back(values[0]);
  }
  columns.push_back({planner_.AddKey(grouping, axis.bin.value), axis.bin.name});
  table = planner_.Group(table, std::move(grouping), std::move(columns));
  planner_.DefineAll(table, table.columns);
  return table;
}

Status Binder::MakeSeries(const Operation& operation, Scope* scope, Table& table) {
  ASSIGN_OR_RETURN(const std::string_view kind, ChooseOption(operation, "kind", {"", "nonempty"}));
  ASSIGN_OR_RETURN(const Axis axis, BindAxis(operation, scope, table));
  ASSIGN_OR_RETURN(Table bins, SumUpBins(operation, axis, scope, std::move(table)));
  const ExpressionPtr bin = bins.columns.back().value;
  const std::size_t key_count = operation.keys.size();
  plan::Window::Column least{{0, bin->type, AggregateFunction::kMin, {bin}}};
  for (std::size_t i = 0; i < key_count; ++i) least.partition.push_back(bins.columns[i].value);
  ASSIGN_OR_RETURN(
      ExpressionPtr index,
      StepsBetween(axis.from ? axis.from : planner_.AddWindow(bins, least), bin, axis.step));
  ASSIGN_OR_RETURN(index, Whole("round", index));
  index = planner_.Define(bins, index);

  Grouping grouping = planner_.StartGrouping(bins);
  grouping.aggregation.order = {{index}};
  const ExpressionPtr first =
      axis.from ? axis.from
                : planner_.AddMeasure(grouping, bin->type, AggregateFunction::kMin, {bin});
  const ExpressionPtr last =
      planner_.AddMeasure(grouping, plan::kInt64, AggregateFunction::kMax, {index});
  ASSIGN_OR_RETURN(const ExpressionPtr length, axis.Length(first, last));
  ASSIGN_OR_RETURN(const ExpressionPtr indexes, ListOf(index, grouping));
  Values columns;
  Names names;
  for (const Value& column : bins.columns) {
    ExpressionPtr& value = columns.emplace_back(nullptr, names.Take(column.name)).value;
    if (columns.size() <= key_count) {
      value = planner_.AddKey(grouping, column.value);
    } else if (columns.size() == bins.columns.size()) {
      ASSIGN_OR_RETURN(value, axis.Places(first, length));
    } else {
      const ast::NodePtr& fallback = operation.items[columns.size() - key_count - 1].fallback;
      ASSIGN_OR_RETURN(ExpressionPtr filler,
                       fallback ? BindConstant(*fallback, scope) : plan::Integer(0));
      if (column.type() == Type::kReal) filler = Convert(filler, Type::kReal);
      ASSIGN_OR_RETURN(value, ListOf(column.value, grouping));
      ASSIGN_OR_RETURN(value, CallFunction("$fill_series", {indexes, value, length,
                                                            Convert(filler, Type::kDynamic)}));
    }
  }
  table = planner_.Group(bins, std::move(grouping), std::move(columns));
  if (kind.empty()) Planner::Where(table, plan::IsNotNull(last));
  return {};
}

}  // namespace parallax::lang::kql
