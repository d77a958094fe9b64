#include <algorithm>
#include <array>
#include <utility>

#include "lang/tsql/errors.h"
#include "sql/definitions.h"
#include "sql/descriptions.h"
#include "sql/executor.h"
#include "sql/scoped.h"

namespace parallax::sql {
namespace {

using lang::tsql::QueryError;

// The prepare family starts with a handle, the parameters' declarations and the text.
constexpr std::size_t kHandle = 0;
constexpr std::size_t kDeclarations = 1;
constexpr std::size_t kText = 2;
constexpr std::size_t kAfterText = 3;

std::span<Parameter> From(std::span<Parameter> given, std::size_t first) {
  return given.subspan(std::min(first, given.size()));
}

std::unexpected<Error> NoSuchHandle(std::int64_t handle) {
  return lang::tsql::NotFound(8179, "there is no prepared statement with the handle {}", handle);
}

}  // namespace

Executor::Builtin Executor::FindBuiltin(std::string_view name) {
  static constexpr auto kBuiltins = std::to_array<std::pair<std::string_view, Builtin>>({
      {"sp_addrolemember", &Executor::ChangeRoleMember<true>},
      {"sp_describe_first_result_set", &Executor::DescribeFirstResult},
      {"sp_describe_undeclared_parameters", &Executor::DescribeParameters},
      {"sp_droprolemember", &Executor::ChangeRoleMember<false>},
      {"sp_execute", &Executor::ExecutePrepared},
      {"sp_executesql", &Executor::ExecuteSql},
      {"sp_prepare", &Executor::Prepare},
      {"sp_prepexec", &Executor::PrepareAndExecute},
      {"sp_set_session_context", &Executor::SetSessionContext},
      {"sp_unprepare", &Executor::Unprepare},
  });
  const auto* found = std::ranges::find(kBuiltins, name, [](auto& each) { return each.first; });
  return found != kBuiltins.end() ? found->second : nullptr;
}

Result<std::string> Executor::TextAt(std::span<const Parameter> given, std::size_t index) const {
  if (index >= given.size()) return QueryError(201, "the procedure needs {} arguments", index + 1);
  return evaluator_.AsText({given[index].type, given[index].value});
}

Result<std::int64_t> Executor::IntegerAt(std::span<const Parameter> given,
                                         std::size_t index) const {
  if (index >= given.size()) return 0;
  return evaluator_.AsInteger({given[index].type, given[index].value});
}

Result<std::vector<Constant>> Executor::Match(std::string_view name, std::string_view parameters,
                                              std::span<Parameter> given) {
  ASSIGN_OR_RETURN(Routine routine, ParseRoutine(parameters, ""));
  routine.name = name;
  Frame frame;
  RETURN_IF_ERROR(Bind(routine, given, frame));
  std::vector<Constant> values;
  values.reserve(routine.parameters.size());
  for (const batch::Declaration& declared : routine.parameters) {
    values.push_back({declared.type, std::move(frame.variables.at(declared.name).value)});
  }
  return values;
}

Result<Executor::Flow> Executor::ExecuteSql(std::span<Parameter> given) {
  ASSIGN_OR_RETURN(const std::string text, TextAt(given, 0));
  ASSIGN_OR_RETURN(const std::string parameters, given.size() > 1 ? TextAt(given, 1) : "");
  ASSIGN_OR_RETURN(const Routine routine, ParseRoutine(parameters, text));
  return Invoke(routine, From(given, 2));
}

// Only text is kept, so each run is bound to the catalog and the permissions of its own time.
Result<Executor::Routine> Executor::Remember(std::span<Parameter> given) {
  Workspace::Prepared prepared{.charge = Charge(state_.allowance)};
  ASSIGN_OR_RETURN(prepared.text, TextAt(given, kText));
  ASSIGN_OR_RETURN(prepared.parameters, TextAt(given, kDeclarations));
  ASSIGN_OR_RETURN(Routine routine, ParseRoutine(prepared.parameters, prepared.text));
  RETURN_IF_ERROR(prepared.charge.Resize(2 * sizeof prepared + prepared.text.size() +
                                         prepared.parameters.size()));
  do {
    work_.last_handle = work_.last_handle % INT32_MAX + 1;
  } while (work_.prepared.contains(work_.last_handle));
  given[kHandle].type = plan::kInt32;
  given[kHandle].value = std::int64_t{work_.last_handle};
  work_.prepared.emplace(work_.last_handle, std::move(prepared));
  return routine;
}

Result<Executor::Flow> Executor::Prepare(std::span<Parameter> given) {
  ASSIGN_OR_RETURN(const std::int64_t options, IntegerAt(given, kAfterText));
  ASSIGN_OR_RETURN(const Routine routine, Remember(given));
  if (options % 2 == 0) return Flow::kNext;
  // The lowest bit asks for the columns. If they cannot be had, running it will say why.
  Description description = Describe(routine);
  if (!description.columns) return Flow::kNext;
  return SendRows({*std::move(description.columns)});
}

Result<Executor::Flow> Executor::PrepareAndExecute(std::span<Parameter> given) {
  ASSIGN_OR_RETURN(const std::int64_t replaced, IntegerAt(given, kHandle));
  work_.prepared.erase(replaced);
  ASSIGN_OR_RETURN(const Routine routine, Remember(given));
  const std::int32_t handle = work_.last_handle;
  Result<Flow> flow = Invoke(routine, From(given, kAfterText));
  if (flow != Flow::kNext) work_.prepared.erase(handle);  // The client will not learn of it.
  return flow;
}

Result<Executor::Flow> Executor::ExecutePrepared(std::span<Parameter> given) {
  ASSIGN_OR_RETURN(const std::int64_t handle, IntegerAt(given, kHandle));
  const auto found = work_.prepared.find(handle);
  if (found == work_.prepared.end()) return NoSuchHandle(handle);
  ASSIGN_OR_RETURN(const Routine routine,
                   ParseRoutine(found->second.parameters, found->second.text));
  if (is_call_ && state_.frame->level == 0) state_.seat->Show(found->second.text);
  return Invoke(routine, From(given, 1));
}

Result<Executor::Flow> Executor::Unprepare(std::span<Parameter> given) {
  ASSIGN_OR_RETURN(const std::int64_t handle, IntegerAt(given, kHandle));
  if (!is_describing_ && work_.prepared.erase(handle) == 0) return NoSuchHandle(handle);
  return Flow::kNext;
}

// It is run with FMTONLY, so it is checked as it would be, and changes nothing. Integers are 1 and
// not null, since they may be counts of rows.
Executor::Description Executor::Describe(const Routine& routine) {
  Description description;
  Interceptor interceptor(*listener_);
  interceptor.on_columns = [&](std::span<const Column> columns) {
    if (!description.columns) description.columns.emplace(columns.begin(), columns.end());
    return Status();
  };
  interceptor.on_message = [](const Message& message) -> Status {
    return std::unexpected(Error{message.code, message.text, message.number});
  };
  std::vector<Parameter> given;
  for (const batch::Declaration& declared : routine.parameters) {
    given.push_back({"", declared.type});
    if (declared.type.is_integer()) given.back().value = std::int64_t{1};
  }
  const Scoped describing(is_describing_, true);
  const Scoped uncaught(tries_, 0);
  Result<Flow> flow = Intercept(interceptor, [&] { return Invoke(routine, given); });
  if (!flow) description.status = std::unexpected(std::move(flow).error());
  return description;
}

Result<Executor::Routine> Executor::RoutineToDescribe(std::string_view name,
                                                      std::span<Parameter> given) {
  ASSIGN_OR_RETURN(const std::vector<Constant> values,
                   Match(name,
                         "@tsql nvarchar(max), @params nvarchar(max) = NULL, "
                         "@browse_information_mode tinyint = 0",
                         given));
  ASSIGN_OR_RETURN(const std::string text, evaluator_.AsText(values[0]));
  ASSIGN_OR_RETURN(const std::string parameters, evaluator_.AsText(values[1]));
  return ParseRoutine(parameters, text);
}

Result<Executor::Flow> Executor::DescribeFirstResult(std::span<Parameter> given) {
  ASSIGN_OR_RETURN(const Routine routine, RoutineToDescribe("sp_describe_first_result_set", given));
  const Description description = Describe(routine);
  if (!description.columns) RETURN_IF_ERROR(description.status);
  return SendRows(DescribeColumns(description.columns.value_or({}), state_.database.collation));
}

// Each is bound with no type, and the binder says what it meets.
Result<Executor::Flow> Executor::DescribeParameters(std::span<Parameter> given) {
  ASSIGN_OR_RETURN(Routine routine, RoutineToDescribe("sp_describe_undeclared_parameters", given));
  StringMap<bool> is_declared;
  for (const batch::Declaration& each : routine.parameters) is_declared[FoldCase(each.name)] = true;
  const std::size_t first = routine.parameters.size();
  for (const lang::tsql::ast::Name& used : routine.body.parameters) {
    if (is_declared.contains(FoldCase(used.parts[0]))) continue;
    routine.parameters.push_back({used.position, used.parts[0]});
  }
  const auto undeclared = std::span(routine.parameters).subspan(first);
  const Scoped guessing(state_.suggested_types, {});
  // A null is no count of rows, so each one that TOP or OFFSET refuses is made an integer.
  for (Status status; !(status = Describe(routine).status);) {
    std::string_view message = status.error().message;
    const std::optional<batch::Position> place = lang::syntax::TakePosition(message);
    const auto count = std::ranges::find_if(undeclared, [&](const batch::Declaration& each) {
      return place && each.position.line == place->line && each.position.column == place->column;
    });
    if (count == undeclared.end() || count->type.is_integer())
      return std::unexpected(status.error());
    count->type = state_.suggested_types[FoldCase(count->name)] = plan::kInt64;
  }
  std::vector<Column> parameters;
  for (const batch::Declaration& each : undeclared) {
    const auto found =
        state_.suggested_types.try_emplace(FoldCase(each.name), plan::NationalText(4000));
    parameters.push_back({each.name, found.first->second});
  }
  return SendRows(sql::DescribeParameters(parameters));
}

Result<Executor::Flow> Executor::SetSessionContext(std::span<Parameter> given) {
  ASSIGN_OR_RETURN(const std::vector<Constant> values,
                   Match("sp_set_session_context",
                         "@key sysname, @value sql_variant, @read_only bit = 0", given));
  if (values[0].is_null()) return QueryError(15666, "the key cannot be NULL");
  if (gives_only_columns()) return Flow::kNext;
  const std::string key = FoldCase(std::get<std::string>(values[0].value));
  const auto current = work_.context.find(key);
  if (current != work_.context.end() && current->second.is_read_only) {
    return QueryError(15664, "the key '{}' has been set as read-only", key);
  }
  Workspace::ContextValue entry{values[1].value, values[2].value == plan::OwnedValue(true),
                                Charge(state_.allowance)};
  RETURN_IF_ERROR(entry.charge.Resize(sizeof entry + key.size() + BytesOf(entry.variant)));
  work_.context.insert_or_assign(key, std::move(entry));
  return Flow::kNext;
}

template <bool kIsAdded>
Result<Executor::Flow> Executor::ChangeRoleMember(std::span<Parameter> given) {
  ASSIGN_OR_RETURN(const std::vector<Constant> values,
                   Match(kIsAdded ? "sp_addrolemember" : "sp_droprolemember",
                         "@rolename sysname, @membername sysname", given));
  batch::Membership membership{.is_added = kIsAdded};
  ASSIGN_OR_RETURN(membership.role, evaluator_.AsText(values[0]));
  ASSIGN_OR_RETURN(membership.member, evaluator_.AsText(values[1]));
  const Scoped inside(is_call_, true);
  return gives_only_columns() ? Flow::kNext : Execute(membership);
}

Result<Executor::Flow> Executor::SendRows(const lang::tsql::Rows& rows) {
  const Scoped inside(is_call_, true);
  return SendRows(rows.columns, [&](const engine::RowSink& sink) -> Result<std::int64_t> {
    for (const Row& row : rows.values) {
      std::vector<plan::Value> values(row.size());
      std::ranges::transform(row, values.begin(), plan::View);
      RETURN_IF_ERROR(sink(values));
    }
    return std::ssize(rows.values);
  });
}

}  // namespace parallax::sql
