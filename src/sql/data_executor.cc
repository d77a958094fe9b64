#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "lang/tsql/compiler.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "sql/definitions.h"
#include "sql/executor.h"
#include "sql/session_environment.h"

namespace parallax::sql {
namespace {

namespace ast = lang::tsql::ast;
using lang::tsql::NotSupported;
using lang::tsql::QueryError;
using Done = Completion::Kind;

std::vector<Constant> ConstantsOf(std::span<const plan::Value> row,
                                  std::span<const Column> columns) {
  std::vector<Constant> constants;
  constants.reserve(row.size());
  for (std::size_t i = 0; i < row.size(); ++i)
    constants.push_back({columns[i].type, plan::Own(row[i])});
  return constants;
}

// TEXTSIZE limits only the types that have no length of their own.
void CutText(std::span<plan::Value> row, std::span<const Column> columns, std::size_t bytes) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    auto* text = std::get_if<std::string_view>(&row[i]);
    const plan::Type& type = columns[i].type;
    if (text == nullptr || type.length != 0) continue;
    if (type.is(plan::TypeKind::kBytes)) *text = text->substr(0, bytes);
    if (!type.is(plan::TypeKind::kText)) continue;
    std::size_t end = 0;
    for (std::size_t units = bytes / 2; type.is_national && end < text->size(); ++end) {
      if (!IsUtf8Continuation((*text)[end]) && units-- == 0) break;
    }
    *text = Utf8Prefix(*text, type.is_national ? end : bytes);
  }
}

// The engine may test the caller's conditions on rows that a view then leaves out, and its errors
// quote values and name files.
Error Withhold(Error error) {
  if (error.number == 8134 || error.number == 512 || error.code == ErrorCode::kCancelled ||
      error.code == ErrorCode::kExhausted) {
    return error;
  }
  error.message =
      "the query failed on a value or a file; the cause is shown only to those who "
      "may read what is under its views";
  return error;
}

// Whether the value of some assignment uses a variable that it, or only an earlier one, sets.
bool ReadsAssigned(std::span<const ast::Assignment> assignments, bool only_earlier) {
  StringMap<std::size_t> first_set;
  for (std::size_t i = 0; i < assignments.size(); ++i) {
    first_set.emplace(FoldCase(assignments[i].variable.parts[0]), i);
  }
  for (std::size_t i = 0; i < assignments.size(); ++i) {
    for (const std::string& read : assignments[i].reads) {
      const auto set = first_set.find(FoldCase(read));
      if (set != first_set.end() && (!only_earlier || set->second < i)) return true;
    }
  }
  return false;
}

std::unexpected<Error> WrongWidth(std::size_t values, std::size_t columns) {
  return QueryError(213, "there are {} values for {} columns", values, columns);
}

}  // namespace

Result<Executor::Plan> Executor::Compile(const ast::Statement& query, SessionEnvironment* given) {
  std::optional<SessionEnvironment> own;
  SessionEnvironment& environment = given != nullptr ? *given : own.emplace(state_);
  is_compiling_ = true;
  RETURN_IF_ERROR(CheckQuotes());
  // A plan names files, and says how many rows those under a view have.
  if (query.is_explained && !environment.reads_everything()) {
    RETURN_IF_ERROR(RequireOwner(state_, "EXPLAIN"));
  }
  ASSIGN_OR_RETURN(plan::Query plan, lang::tsql::Compile(query, environment, state_.server.lake));
  is_compiling_ = false;
  if (!plan.tables.empty()) RETURN_IF_ERROR(BeginImplicitly());
  if (plan.is_explained) {
    ASSIGN_OR_RETURN(plan, state_.server.engine.Explain(plan, evaluator_.stop));
  }
  return Plan{std::move(plan), environment.has_borrowed_rights()};
}

Result<std::int64_t> Executor::Stream(const Plan& plan, const engine::RowSink& sink) {
  std::int64_t rows = 0;
  Status taken;
  const auto take = [&](std::span<const plan::Value> row) -> Status {
    taken = sink(row);
    if (taken && ++rows != work_.options.most_rows) return {};
    return std::unexpected(Error());
  };
  Status status = evaluator_.Run(plan.query, take);
  RETURN_IF_ERROR(taken);
  if (status || (rows > 0 && rows == work_.options.most_rows)) return rows;
  return std::unexpected(plan.has_borrowed_rights ? Withhold(status.error()) : status.error());
}

Result<std::vector<Constant>> Executor::Evaluate(const batch::Values& values) {
  ASSIGN_OR_RETURN(const Plan plan, Compile(values));
  std::vector<Constant> constants;
  RETURN_IF_ERROR(Stream(plan, [&](std::span<const plan::Value> row) {
    constants = ConstantsOf(row, ColumnsOf(plan.query));
    return Status();
  }));
  if (constants.empty()) return QueryError(147, "an aggregate or window needs a query around it");
  return constants;
}

Result<Executor::Flow> Executor::SendRows(
    std::span<const Column> columns,
    const std::function<Result<std::int64_t>(const engine::RowSink&)>& rows) {
  RETURN_IF_ERROR(Tell(listener_->OnColumns(columns)));
  is_in_result_ = true;
  if (gives_only_columns()) return Complete(Done::kSelect);
  std::vector<plan::Value> cut;
  ASSIGN_OR_RETURN(const std::int64_t count, rows([&](std::span<const plan::Value> row) {
                     if (work_.options.text_bytes != Options::kAllText) {
                       cut.assign_range(row);
                       CutText(cut, columns, work_.options.text_bytes);
                       row = cut;
                     }
                     state_.seat->CountRow();
                     return Tell(listener_->OnRow(row));
                   }));
  return Complete(Done::kSelect, count);
}

Result<Executor::Flow> Executor::Execute(const batch::Select& select) {
  if (!select.query.assignments.empty()) return Assign(select);
  ASSIGN_OR_RETURN(const Plan plan, Compile(select.query));
  return SendRows(ColumnsOf(plan.query),
                  [&](const engine::RowSink& sink) { return Stream(plan, sink); });
}

Result<Executor::Flow> Executor::Assign(const batch::Select& select) {
  const std::size_t count = select.query.assignments.size();
  const bool is_in_turn = count > 1 && ReadsAssigned(select.query.assignments, true);
  if (is_in_turn && select.has_tables) {
    return NotSupported("a SELECT with FROM or WHERE that reads a variable after setting it");
  }
  std::int64_t rows = 0;
  for (std::size_t first = 0; first < count; first += is_in_turn ? 1 : count) {
    ASSIGN_OR_RETURN(rows, AssignSome(select, first, is_in_turn ? first + 1 : count));
  }
  return Complete(Done::kAssignment, rows);
}

Result<std::int64_t> Executor::AssignSome(const batch::Select& select, std::size_t first,
                                          std::size_t end) {
  const std::vector<ast::Assignment>& assignments = select.query.assignments;
  ASSIGN_OR_RETURN(Plan plan, Compile(select.query));
  std::vector<Variable*> variables;
  std::vector<plan::Output> outputs;
  for (std::size_t i = first; i < end; ++i) {
    ASSIGN_OR_RETURN(variables.emplace_back(), FindVariable(assignments[i].variable.parts[0]));
    ASSIGN_OR_RETURN(
        outputs.emplace_back().value,
        lang::tsql::ConvertImplicitly(plan.query.outputs[i].value, variables.back()->type));
  }
  if (gives_only_columns() && !plan.query.tables.empty()) return 0;
  plan.query.outputs = std::move(outputs);
  const bool accumulates = select.has_tables && ReadsAssigned(assignments, false);
  Row last;
  ASSIGN_OR_RETURN(const std::int64_t rows,
                   Stream(plan, [&](std::span<const plan::Value> row) -> Status {
                     if (accumulates && !last.empty()) {
                       return NotSupported(
                           "building a variable up over several rows, as STRING_AGG and SUM do,");
                     }
                     last.resize(row.size());
                     std::ranges::transform(row, last.begin(), plan::Own);
                     return {};
                   }));
  for (std::size_t i = 0; i < last.size(); ++i) {
    RETURN_IF_ERROR(Store(*variables[i], {variables[i]->type, std::move(last[i])}));
  }
  return rows;
}

Result<Variable*> Executor::FindVariable(std::string_view name) const {
  const auto found = state_.frame->variables.find(FoldCase(name));
  if (found != state_.frame->variables.end()) return &found->second;
  return QueryError(137, "{} is not a scalar variable that can be set", Abbreviate(name));
}

Status Executor::Store(Variable& variable, const Constant& constant) const {
  ASSIGN_OR_RETURN(plan::OwnedValue value, evaluator_.Coerce(constant, variable.type));
  RETURN_IF_ERROR(variable.charge.Resize(BytesOf(value)));
  variable.value = std::move(value);
  return {};
}

Result<Row> Executor::NewRow(LocalTable& table, std::span<const std::size_t> targets) {
  Row row(table.shape().columns.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    const batch::Column& column = table.shape().columns[i];
    if (column.identity) {
      ASSIGN_OR_RETURN(row[i], table.NextIdentity(i, evaluator_));
      work_.last_identity = std::get<std::int64_t>(row[i]);
    } else if (column.default_value && !std::ranges::contains(targets, i)) {
      ASSIGN_OR_RETURN(const std::vector<Constant> values, Evaluate(*column.default_value));
      ASSIGN_OR_RETURN(row[i], table.Fit(values[0], i, evaluator_));
    }
  }
  return row;
}

Result<Executor::Flow> Executor::ReadSource(const batch::Insert& insert, std::size_t width,
                                            const RowTaker& take) {
  std::vector<Column> columns;
  const auto take_row = [&](std::span<const plan::Value> row) {
    return take(ConstantsOf(row, columns));
  };
  if (const auto* rows = std::get_if<std::vector<batch::Values>>(&insert.source)) {
    for (const batch::Values& row : *rows) {
      ASSIGN_OR_RETURN(const std::vector<Constant> values, Evaluate(row));
      if (values.size() != width) return WrongWidth(values.size(), width);
      RETURN_IF_ERROR(take(values));
    }
    return Flow::kNext;
  }
  if (const auto* select = std::get_if<batch::Select>(&insert.source)) {
    ASSIGN_OR_RETURN(const Plan plan, Compile(select->query));
    columns = ColumnsOf(plan.query);
    if (columns.size() != width) return WrongWidth(columns.size(), width);
    RETURN_IF_ERROR(Stream(plan, take_row));
    return Flow::kNext;
  }
  Interceptor interceptor(*listener_);
  interceptor.on_columns = [&](std::span<const Column> given) -> Status {
    columns.assign_range(given);
    return given.size() == width ? Status() : WrongWidth(given.size(), width);
  };
  interceptor.on_row = take_row;
  return Intercept(interceptor, [&] { return RunCall(std::get<batch::Execute>(insert.source)); });
}

Result<Executor::Flow> Executor::Execute(const batch::Insert& insert) {
  ASSIGN_OR_RETURN(const auto table, state_.FindLocalTable(insert.table.parts[0]));
  ASSIGN_OR_RETURN(const std::vector<std::size_t> targets, table->FindTargets(insert.columns));
  LocalTable::Draft draft = table->NewDraft();
  const auto take = [&](std::span<const Constant> values) -> Status {
    ASSIGN_OR_RETURN(Row row, NewRow(*table, targets));
    return table->Stage(draft, std::move(row), targets, values, evaluator_);
  };
  ASSIGN_OR_RETURN(const Flow flow, ReadSource(insert, targets.size(), take));
  if (flow != Flow::kNext) return flow == Flow::kEndFrame ? Flow::kNext : flow;
  const std::int64_t rows = std::ssize(draft.rows);
  RETURN_IF_ERROR(table->Append(std::move(draft), evaluator_));
  if (insert.table.parts[0][0] == '#') state_.transaction.NoteChange();
  return Complete(Done::kInsert, rows);
}

Result<Executor::Flow> Executor::Execute(const batch::Change& change) {
  ASSIGN_OR_RETURN(const auto table, state_.FindLocalTable(change.table.parts[0]));
  ASSIGN_OR_RETURN(const std::vector<std::size_t> targets, table->FindTargets(change.columns));
  SessionEnvironment environment(state_);
  environment.Substitute(change.query.tables[0].name, {change.table.parts, table->NumberedRows()});
  ASSIGN_OR_RETURN(const Plan plan, Compile(change.query, &environment));
  const std::vector<Column> columns = ColumnsOf(plan.query);
  const bool is_update = !change.columns.empty();
  std::vector<std::size_t> places;
  LocalTable::Draft draft = table->NewDraft();
  RETURN_IF_ERROR(Stream(plan, [&](std::span<const plan::Value> row) -> Status {
    const auto* place = std::get_if<std::int64_t>(row.data());
    places.push_back(*place);
    if (!is_update) return {};
    return table->Stage(draft, table->rows()->values[*place], targets,
                        ConstantsOf(row.subspan(1), std::span(columns).subspan(1)), evaluator_);
  }));
  RETURN_IF_ERROR(table->Replace(places, std::move(draft), evaluator_));
  if (change.table.parts[0][0] == '#') state_.transaction.NoteChange();
  return Complete(is_update ? Done::kUpdate : Done::kDelete, std::ssize(places));
}

Result<Executor::Flow> Executor::Execute(const batch::CreateTemporaryTable& create) {
  auto& tables = work_.temporary_tables;
  if (tables.size() == limits::kQueryTables) {
    return parallax::Fail(ErrorCode::kTooLarge, "a session has at most {} temporary tables",
                          tables.size());
  }
  const auto table = std::make_shared<LocalTable>(
      create.shape, SessionEnvironment::CollationOf(state_.database), state_.allowance);
  constexpr std::size_t kTreeBytesPerTextByte = 128;
  Charge charge(state_.allowance);
  RETURN_IF_ERROR(charge.Resize(create.text_bytes * kTreeBytesPerTextByte));
  if (!tables.try_emplace(FoldCase(create.name), state_.frame->level, table, std::move(charge))
           .second) {
    return QueryError(2714, "there is already a table {}", Abbreviate(create.name));
  }
  return Complete();
}

Result<Executor::Flow> Executor::Execute(const batch::DropTemporaryTable& drop) {
  if (work_.temporary_tables.erase(FoldCase(drop.name)) > 0 || drop.may_be_missing)
    return Complete();
  return lang::tsql::NotFound(3701, "there is no table {}", Abbreviate(drop.name));
}

}  // namespace parallax::sql
