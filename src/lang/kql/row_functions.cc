#include <algorithm>
#include <array>

#include "base/format.h"
#include "lang/kql/binder.h"
#include "lang/kql/errors.h"
#include "lang/kql/functions/operators.h"

namespace parallax::lang::kql {
namespace {

using plan::AggregateFunction;
using plan::ExpressionPtr;
using plan::Expressions;
using plan::Function;

constexpr std::string_view kSession = "row_window_session";

// Window functions over the rows of a serialized table, in runs that each start afresh.
class Runs {
 public:
  Runs(Planner& planner, Table& table)
      : planner_(planner), table_(table), number_(planner.Number(table)) {}

  // Starts another run wherever `condition` is true.
  void RestartAt(const ExpressionPtr& condition) {
    runs_.push_back(Running(AggregateFunction::kSum, Flag(condition)));
  }

  ExpressionPtr Over(AggregateFunction function, const plan::Type& type, Expressions arguments) {
    return planner_.AddWindow(
        table_, {{0, type, function, std::move(arguments)}, runs_, {{number_}}, {.last = 0}});
  }

  ExpressionPtr Running(AggregateFunction function, const ExpressionPtr& value) {
    return Over(function, value->type, {value});
  }

  ExpressionPtr Place() { return Over(AggregateFunction::kRowNumber, plan::kInt64, {}); }

  // Whether the value differs from that in the row before, or is the first.
  ExpressionPtr Changes(const ExpressionPtr& value) {
    const ExpressionPtr before = Running(AggregateFunction::kLag, value);
    return plan::Test(Function::kOr, {plan::Test(Function::kEqual, {Place(), plan::Integer(1)}),
                                      plan::Test(Function::kIsDistinct, {value, before})});
  }

  Result<ExpressionPtr> Sessions(const ExpressionPtr& time, const ExpressionPtr& longest);

  static ExpressionPtr Flag(const ExpressionPtr& condition) {
    return plan::Call(plan::kInt64, Function::kCase,
                      {condition, plan::Integer(1), plan::Integer(0)});
  }

 private:
  Planner& planner_;
  Table& table_;
  ExpressionPtr number_;
  Expressions runs_;
};

// Where a session ends depends on where it began, so each round finds the next start of every run.
Result<ExpressionPtr> Runs::Sessions(const ExpressionPtr& time, const ExpressionPtr& longest) {
  Expressions keys = runs_;
  keys.append_range(table_.SubtableKeys());
  const auto first_of_each_run = [&](Table rows) {
    rows.subtables = {};
    rows.is_numbered = false;
    Grouping grouping;
    Values columns{
        {planner_.AddMeasure(grouping, plan::kInt64, AggregateFunction::kMin, {number_})},
        {planner_.AddMeasure(grouping, time->type, AggregateFunction::kMinBy, {time, number_})}};
    for (const ExpressionPtr& key : keys) columns.push_back({planner_.AddKey(grouping, key)});
    return planner_.Group(rows, std::move(grouping), std::move(columns));
  };
  const auto keys_of = [](const Table& starts) {
    Expressions values;
    for (const Value& key : std::span(starts.columns).subspan(2)) values.push_back(key.value);
    return values;
  };
  const Table starts = planner_.Repeat(first_of_each_run(table_), [&](const Table& last) {
    Table later = Planner::Join(plan::JoinKind::kInner, table_, last, keys, keys_of(last));
    const ExpressionPtr age =
        plan::Call(longest->type, Function::kSubtract, {time, last.columns[1].value});
    Planner::Where(later,
                   plan::Test(Function::kAnd,
                              {plan::Test(Function::kGreater, {number_, last.columns[0].value}),
                               plan::Test(Function::kGreater, {age, longest})}));
    return first_of_each_run(std::move(later));
  });
  Expressions start_keys = keys_of(starts);
  keys.push_back(number_);
  start_keys.push_back(starts.columns[0].value);
  table_.plan = Planner::Join(plan::JoinKind::kLeft, table_, starts, keys, start_keys).plan;
  return Running(AggregateFunction::kMax, starts.columns[1].value);
}

Result<ExpressionPtr> Neighbour(Runs& runs, AggregateFunction function, const Expressions& given) {
  const Type type = TypeOf(given[0]);
  const std::int64_t rows = given.size() < 2 ? 1 : ConstantInteger(given[1]).value_or(-1);
  if (rows < 0) return Invalid("the offset must be a constant whole number from 0 up");
  ASSIGN_OR_RETURN(const ExpressionPtr fallback,
                   given.size() < 3 ? Absent(type) : ConvertImplicitly(given[2], type));
  constexpr std::int64_t kFarthest = std::int64_t{1} << 61;
  return runs.Over(function, given[0]->type,
                   {given[0], plan::Integer(std::min(rows, kFarthest)), fallback});
}

Result<ExpressionPtr> Previous(Runs& runs, const Expressions& given) {
  return Neighbour(runs, AggregateFunction::kLag, given);
}

Result<ExpressionPtr> Next(Runs& runs, const Expressions& given) {
  return Neighbour(runs, AggregateFunction::kLead, given);
}

Result<ExpressionPtr> RowNumber(Runs& runs, const Expressions& given) {
  if (given.empty()) return runs.Place();
  ASSIGN_OR_RETURN(const ExpressionPtr first, ConvertImplicitly(given[0], Type::kLong));
  ASSIGN_OR_RETURN(const ExpressionPtr before, BindOperator("-", {first, plan::Integer(1)}));
  return BindOperator("+", {runs.Place(), before});
}

Result<ExpressionPtr> CumulativeSum(Runs& runs, const Expressions& given) {
  const Type type = TypeOf(given[0]) == Type::kInt ? Type::kLong : TypeOf(given[0]);
  if (type != Type::kLong && type != Type::kReal && type != Type::kTimeSpan) {
    return NotSupported(Formatted("row_cumsum() of a {}", TypeName(type)));
  }
  const ExpressionPtr term = plan::Retype(PlanType(type), given[0]);
  return plan::Call(term->type, Function::kCoalesce,
                    {runs.Running(AggregateFunction::kSum, term), Convert(plan::Integer(0), type)});
}

Result<ExpressionPtr> DenseRank(Runs& runs, const Expressions& given) {
  return runs.Running(AggregateFunction::kSum, Runs::Flag(runs.Changes(given[0])));
}

Result<ExpressionPtr> LeastRank(Runs& runs, const Expressions& given) {
  const ExpressionPtr changes = runs.Changes(given[0]);
  return runs.Running(AggregateFunction::kMax, plan::When(changes, runs.Place()));
}

Result<ExpressionPtr> Session(Runs& runs, const Expressions& given) {
  if (TypeOf(given[0]) != Type::kDateTime || TypeOf(given[1]) != Type::kTimeSpan ||
      TypeOf(given[2]) != Type::kTimeSpan) {
    return Invalid("{}() takes a datetime and two timespans", kSession);
  }
  const ExpressionPtr gap = plan::Call(given[2]->type, Function::kSubtract,
                                       {given[0], runs.Running(AggregateFunction::kLag, given[0])});
  runs.RestartAt(plan::Test(Function::kGreater, {gap, given[2]}));
  return runs.Sessions(given[0], given[1]);
}

struct RowFunction {
  std::string_view name;
  std::size_t least = 0;
  std::size_t most = 0;
  bool restarts = false;  // Whether the last argument that it may have is a condition for that.
  Result<ExpressionPtr> (*bind)(Runs&, const Expressions&) = nullptr;
};

constexpr auto kRowFunctions = std::to_array<RowFunction>({
    {"next", 1, 3, false, Next},
    {"prev", 1, 3, false, Previous},
    {"row_cumsum", 1, 2, true, CumulativeSum},
    {"row_number", 0, 2, true, RowNumber},
    {"row_rank", 1, 2, true, DenseRank},
    {"row_rank_dense", 1, 2, true, DenseRank},
    {"row_rank_min", 1, 2, true, LeastRank},
    {kSession, 3, 4, true, Session},
});

bool HasSession(const ast::NodePtr& node) {
  return node != nullptr && ((node->is(ast::Node::Kind::kCall) && node->text == kSession) ||
                             std::ranges::any_of(node->operands, HasSession));
}

}  // namespace

bool Binder::IsRowFunction(std::string_view name) {
  return std::ranges::contains(kRowFunctions, name, &RowFunction::name);
}

// Sessions read their rows several times, and must find them in the same order.
void Binder::PrepareForRowFunctions(const Operation& operation, Table& table) {
  if (operation.name == "serialize") planner_.Number(table);
  if (table.is_serialized && (HasSession(operation.subject) ||
                              std::ranges::any_of(operation.items, HasSession, &ast::Item::value) ||
                              std::ranges::any_of(operation.keys, HasSession, &ast::Item::value))) {
    planner_.Number(table);
    table = planner_.Read(planner_.Share(table));
  }
}

Result<ExpressionPtr> Binder::BindRowFunction(std::string_view name,
                                              std::span<const Term> arguments, Table& table) {
  const RowFunction& function = *std::ranges::find(kRowFunctions, name, &RowFunction::name);
  if (arguments.size() < function.least || arguments.size() > function.most) {
    return Invalid("{}() takes from {} to {} arguments", name, function.least, function.most);
  }
  Expressions given;
  for (const Term& each : arguments) given.push_back(each.value);
  Runs runs(planner_, table);
  if (function.restarts && given.size() == function.most) {
    ASSIGN_OR_RETURN(const ExpressionPtr condition, AsCondition(given.back()));
    runs.RestartAt(condition);
  }
  ASSIGN_OR_RETURN(ExpressionPtr value, function.bind(runs, given));
  RETURN_IF_ERROR(planner_.CheckSize(table));
  return value;
}

}  // namespace parallax::lang::kql
