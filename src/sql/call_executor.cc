#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "lang/tsql/errors.h"
#include "sql/executor.h"
#include "sql/scoped.h"

namespace parallax::sql {
namespace {

namespace ast = lang::tsql::ast;
using lang::tsql::QueryError;

Constant ConstantOf(const Parameter& parameter) { return {parameter.type, parameter.value}; }

// What was given for each declared parameter, or null.
Result<std::vector<Parameter*>> PairUp(std::string_view procedure,
                                       std::span<const batch::Declaration> declared,
                                       std::span<Parameter> given) {
  StringMap<std::size_t> places;
  for (const batch::Declaration& each : declared)
    places.emplace(FoldCase(each.name), places.size());
  std::vector<Parameter*> pairs(declared.size());
  for (std::size_t position = 0; Parameter& parameter : given) {
    std::size_t place = position++;
    if (!parameter.name.empty()) {
      const auto found = places.find(FoldCase(parameter.name));
      if (found == places.end()) {
        return QueryError(8145, "{} is not a parameter of {}", Abbreviate(parameter.name),
                          procedure);
      }
      place = found->second;
    }
    if (place >= pairs.size()) return QueryError(8144, "{} has too many arguments", procedure);
    const std::string& name = declared[place].name;
    if (pairs[place] != nullptr) return QueryError(8143, "{} is given twice", name);
    if (parameter.is_output && !declared[place].is_output) {
      return QueryError(8162, "{} was not declared as OUTPUT", name);
    }
    pairs[place] = &parameter;
  }
  return pairs;
}

}  // namespace

Result<Executor::Flow> Executor::Execute(const batch::Execute& call) {
  ASSIGN_OR_RETURN(const Flow flow, RunCall(call));
  if (flow != Flow::kNext && flow != Flow::kEndFrame) return flow;
  if (state_.frame->level == 0) RETURN_IF_ERROR(Tell(listener_->OnReturn(status_)));
  return Flow::kNext;
}

Result<Executor::Flow> Executor::RunCall(const batch::Execute& call) {
  std::vector<Constant> values;
  if (call.values) {
    ASSIGN_OR_RETURN(values, Evaluate(*call.values));
  }
  if (call.is_text) {
    std::string text;
    for (std::size_t i = 0; i < values.size() && text.size() <= limits::kQueryBytes; ++i) {
      ASSIGN_OR_RETURN(const std::string piece, evaluator_.AsText(values[i]));
      text += piece;
    }
    ASSIGN_OR_RETURN(const Routine routine, ParseRoutine("", text));
    return Invoke(routine, {});
  }
  std::vector<Parameter> given;
  for (std::size_t i = 0; const auto& [name, output, is_default] : call.arguments) {
    given.push_back(
        {name, values[i].type, std::move(values[i].value), !output.empty(), is_default});
    ++i;
  }
  Result<Flow> flow;
  if (const std::string& first = call.procedure.parts[0]; first.starts_with('@')) {
    ASSIGN_OR_RETURN(const Variable* variable, FindVariable(first));
    ASSIGN_OR_RETURN(const std::string name, evaluator_.AsText({variable->type, variable->value}));
    flow = RunProcedure(name, given);
  } else {
    flow = RunProcedure(call.procedure, given);
  }
  if (flow != Flow::kNext) return flow;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i].is_output) continue;
    ASSIGN_OR_RETURN(Variable * variable, FindVariable(call.arguments[i].output));
    RETURN_IF_ERROR(Store(*variable, ConstantOf(given[i])));
  }
  if (!call.status_variable.empty()) {
    ASSIGN_OR_RETURN(Variable * variable, FindVariable(call.status_variable));
    RETURN_IF_ERROR(Store(*variable, {plan::kInt32, std::int64_t{status_}}));
  }
  return flow;
}

Result<Executor::Flow> Executor::RunProcedure(std::string_view name, std::span<Parameter> given) {
  return RunProcedure(batch::ParseObjectName(name).value_or(ast::Name{.parts = {""}}), given);
}

Result<Executor::Flow> Executor::RunProcedure(const ast::Name& name, std::span<Parameter> given) {
  const std::vector<std::string>& parts = name.parts;
  const std::string last = AsciiLower(parts.back());
  const std::string schema = parts.size() > 1 ? AsciiLower(parts[parts.size() - 2]) : "";
  const SystemCatalog* system = state_.server.system;
  const Builtin builtin = FindBuiltin(last);
  const std::optional<SystemCatalog::Procedure> procedure =
      builtin == nullptr && system != nullptr ? system->FindProcedure(last) : std::nullopt;
  if (parts.size() > 3 || !(schema.empty() || schema == "sys" || schema == "dbo") ||
      (builtin == nullptr && !procedure)) {
    return lang::tsql::NotFound(2812, "there is no stored procedure '{}'", name.ToString());
  }
  const std::string callers_database = work_.database;
  if (parts.size() == 3 && !parts[0].empty()) {
    ASSIGN_OR_RETURN(const Database database, state_.directory->FindDatabase(parts[0]));
    state_.Enter(database.name);
  }
  status_ = 0;
  Result<Flow> flow =
      builtin != nullptr
          ? (this->*builtin)(given)
          : ParseRoutine(procedure->parameters, procedure->body).and_then([&](Routine routine) {
              routine.name = last;
              return Invoke(routine, given);
            });
  if (work_.database != callers_database) state_.Enter(callers_database);
  return flow;
}

Result<Executor::Routine> Executor::ParseRoutine(std::string_view parameters,
                                                 std::string_view text) {
  Routine routine{.text_bytes = parameters.size() + text.size()};
  ASSIGN_OR_RETURN(routine.parameters, batch::ParseParameters(parameters));
  ASSIGN_OR_RETURN(routine.body, batch::ParseBatch(text));
  return routine;
}

Result<std::vector<Parameter*>> Executor::Bind(const Routine& routine, std::span<Parameter> given,
                                               Frame& frame) {
  const std::string_view name = routine.name.empty() ? "the query" : std::string_view(routine.name);
  ASSIGN_OR_RETURN(std::vector<Parameter*> pairs, PairUp(name, routine.parameters, given));
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const batch::Declaration& declared = routine.parameters[i];
    Variable variable{declared.type, {}, Charge(state_.allowance)};
    if (pairs[i] != nullptr && !pairs[i]->is_default) {
      RETURN_IF_ERROR(Store(variable, ConstantOf(*pairs[i])));
    } else if (declared.default_value) {
      ASSIGN_OR_RETURN(const std::vector<Constant> values, Evaluate(*declared.default_value));
      RETURN_IF_ERROR(Store(variable, values[0]));
    } else if (pairs[i] == nullptr || !declared.is_output) {
      return QueryError(routine.name.empty() ? 8178 : 201, "{} needs the parameter {}", name,
                        declared.name);
    }
    frame.variables.emplace(FoldCase(declared.name), std::move(variable));
  }
  return pairs;
}

Result<Executor::Flow> Executor::Invoke(const Routine& routine, std::span<Parameter> given) {
  RETURN_IF_ERROR(CountStep());
  Frame frame{routine.name, state_.frame->level + 1};
  if (std::cmp_greater(frame.level, limits::kSqlCallDepth)) {
    return QueryError(217, "calls nest more than {} deep", limits::kSqlCallDepth);
  }
  const Scoped called(called_bytes_, called_bytes_ + routine.text_bytes);
  if (called_bytes_ > 2 * limits::kQueryBytes) {
    return parallax::Fail(ErrorCode::kTooLarge,
                          "calls within calls have more than {} bytes of text",
                          2 * limits::kQueryBytes);
  }
  ASSIGN_OR_RETURN(const std::vector<Parameter*> pairs, Bind(routine, given, frame));
  const std::string callers_database = work_.database;
  Result<Flow> flow;
  {
    const Scoped in_frame(state_.frame, &frame);
    const Scoped options(work_.options, work_.options);
    flow = RunFrame(routine.body);
  }
  if (work_.database != callers_database) state_.Enter(callers_database);
  std::erase_if(work_.temporary_tables,
                [&](auto& each) { return each.second.level == frame.level; });
  status_ = frame.status;
  if (flow != Flow::kNext && flow != Flow::kReturn) return flow;

  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (pairs[i] == nullptr || !pairs[i]->is_output) continue;
    const Variable& variable = frame.variables.at(FoldCase(routine.parameters[i].name));
    if (pairs[i]->type.is(plan::TypeKind::kNull)) pairs[i]->type = variable.type;
    ASSIGN_OR_RETURN(pairs[i]->value,
                     evaluator_.Coerce({variable.type, variable.value}, pairs[i]->type));
  }
  return Flow::kNext;
}

Result<Executor::Flow> Executor::Intercept(Interceptor& interceptor,
                                           const std::function<Result<Flow>()>& body) {
  const Scoped listening(listener_, &interceptor);
  Result<Flow> flow = body();
  if (outcome_ || interceptor.has_outer_failed) return flow;
  // If the session was stopped instead, that is seen again when this error is raised.
  is_in_result_ = false;
  return std::unexpected(std::exchange(outcome_, {}).error());
}

}  // namespace parallax::sql
