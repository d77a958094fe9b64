#include "sql/executor.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "audit/log.h"
#include "base/limits.h"
#include "lang/tsql/errors.h"
#include "sql/audited.h"
#include "sql/definitions.h"
#include "sql/messages.h"
#include "sql/scoped.h"
#include "sql/session_environment.h"

namespace parallax::sql {
namespace {

using lang::tsql::QueryError;
using CommandKind = batch::Command::Kind;
using Transacting = batch::Transaction::Kind;

constexpr std::chrono::minutes kLongestLoop(limits::kSqlLoopMinutes);

// Text that does not convert, bad JSON, too much nesting and a missing database end a whole batch.
constexpr auto kBatchEnding = std::to_array<int>(
    {217, 235, 241, 245, 295, 530, 911, 8114, 8169, 13607, 13608, 13609, 13623, 13624, 13625});
// These end only their statement, even if they are found before it runs.
constexpr auto kStatementEnding = std::to_array<int>({220, 232, 262, 8115, 8134});

bool IsFlowOrQuery(const batch::Statement& statement) {
  return std::visit(
      []<typename What>(const What&) {
        using namespace batch;  // NOLINT(google-build-using-namespace)
        return std::is_same_v<What, Select> || std::is_same_v<What, If> ||
               std::is_same_v<What, While> || std::is_same_v<What, Try> ||
               std::is_same_v<What, Use> || std::is_same_v<What, SetOption> ||
               std::is_same_v<What, Execute> || std::is_same_v<What, CreateTemporaryTable>;
      },
      statement.what);
}

}  // namespace

Status Executor::Run(const Result<batch::Batch>& parsed, std::int64_t repeats) {
  for (; repeats > 0 && outcome_; --repeats) {
    RETURN_IF_ERROR(InOutermostFrame([&]() -> Result<Flow> {
      Status status = parsed ? CountStep() : std::unexpected(parsed.error());
      if (status) return RunFrame(*parsed);
      repeats = 0;
      return std::unexpected(std::move(status).error());
    }));
  }
  return outcome_;
}

Result<CallOutcome> Executor::Call(std::string_view procedure, std::span<Parameter> given) {
  is_call_ = true;
  CallOutcome outcome;
  RETURN_IF_ERROR(InOutermostFrame([&] {
    Result<Flow> flow = RunProcedure(procedure, given);
    outcome = {flow != Flow::kNext, status_};
    return flow;
  }));
  return outcome;
}

Status Executor::Transact(TransactionEvent event) {
  constexpr std::array kKinds = {Transacting::kBegin, Transacting::kCommit, Transacting::kRollback};
  return InOutermostFrame([&]() -> Result<Flow> {
    RETURN_IF_ERROR(ChangeTransaction({kKinds[std::to_underlying(event)]}));
    return Flow::kNext;
  });
}

Status Executor::InOutermostFrame(const std::function<Result<Flow>()>& body) {
  RETURN_IF_ERROR(state_.Refresh());
  Frame frame;
  const Scoped in_frame(state_.frame, &frame);
  if (Result<Flow> flow = body(); !flow) Fail(std::move(flow).error());
  return outcome_;
}

Result<Executor::Flow> Executor::RunFrame(const batch::Batch& body) {
  Frame& frame = *state_.frame;
  for (const batch::Declaration& declared : body.variables) {
    std::string name = FoldCase(declared.name);
    if (frame.variables.contains(name)) {
      return At(declared.position, QueryError(134, "{} has been declared already", declared.name));
    }
    if (declared.table) {
      frame.tables[name] = std::make_shared<LocalTable>(
          declared.table, SessionEnvironment::CollationOf(state_.database), state_.allowance);
    } else {
      frame.variables.emplace(name, Variable{declared.type, {}, Charge(state_.allowance)});
    }
  }
  for (const lang::tsql::ast::Name& used : body.parameters) {
    if (frame.variables.contains(FoldCase(used.parts[0]))) continue;
    return At(used.position, QueryError(137, "the scalar variable {} has not been declared",
                                        Abbreviate(used.parts[0])));
  }
  const Scoped quotes(double_quote_, body.double_quote);
  return RunBlock(body.statements);
}

Status Executor::CheckQuotes() const {
  if (work_.options.quotes_identifiers || !double_quote_) return {};
  return At(*double_quote_,
            lang::tsql::NotSupported("a string in double quotes, as QUOTED_IDENTIFIER OFF has,"));
}

Executor::Flow Executor::RunBlock(const batch::Block& block) {
  const Scoped deeper(depth_, depth_ + 1);
  if (depth_ > 2 * limits::kQueryDepth) {
    return Fail(QueryError(217, "blocks nest more than {} deep", depth_ - 1).error());
  }
  for (const batch::Statement& statement : block) {
    if (const Flow flow = RunStatement(statement); flow != Flow::kNext) return flow;
  }
  return Flow::kNext;
}

Executor::Flow Executor::RunStatement(const batch::Statement& statement) {
  line_ = statement.position.line;
  if (outcome_) outcome_ = state_.Refresh();
  if (!outcome_ || evaluator_.stop.stop_requested()) return Fail({});
  if (gives_only_columns() && !IsFlowOrQuery(statement)) return Flow::kNext;
  Result<Flow> flow = std::visit([&](const auto& what) { return Execute(what); }, statement.what);
  line_ = statement.position.line;
  return flow ? *flow : Fail(std::move(flow).error());
}

Status Executor::CountStep() {
  if (++steps_ <= limits::kSqlSteps) return {};
  return parallax::Fail(ErrorCode::kExhausted,
                        "the request is past the limit of {} loop turns, calls and batches",
                        limits::kSqlSteps);
}

Result<bool> Executor::Test(const batch::Values& condition) {
  ASSIGN_OR_RETURN(const std::vector<Constant> values, Evaluate(condition));
  work_.row_count = work_.error_number = 0;
  return values[0].value == plan::OwnedValue(std::int64_t{1});
}

// With FMTONLY, SQL Server too takes both branches, and goes once through a loop.
Result<Executor::Flow> Executor::Execute(const batch::If& branch) {
  if (gives_only_columns()) {
    RETURN_IF_ERROR(Compile(branch.condition));
    const Flow flow = RunBlock(branch.then);
    return flow == Flow::kNext ? RunBlock(branch.otherwise) : flow;
  }
  ASSIGN_OR_RETURN(const bool holds, Test(branch.condition));
  return RunBlock(holds ? branch.then : branch.otherwise);
}

Result<Executor::Flow> Executor::Execute(const batch::While& loop) {
  using std::chrono::steady_clock;
  if (gives_only_columns()) return RunBlock(loop.body);
  const Scoped deadline(loop_deadline_,
                        loop_deadline_.value_or(steady_clock::now() + kLongestLoop));
  while (true) {
    RETURN_IF_ERROR(Tell(state_.Refresh()));
    ASSIGN_OR_RETURN(const bool holds, Test(loop.condition));
    if (!holds) return Flow::kNext;
    RETURN_IF_ERROR(CountStep());
    if (evaluator_.stop.stop_requested() || steady_clock::now() > loop_deadline_) {
      return parallax::Fail(ErrorCode::kExhausted, "the loop ran past the limit of {} minutes",
                            kLongestLoop.count());
    }
    const Flow flow = RunBlock(loop.body);
    if (flow == Flow::kBreak) return Flow::kNext;
    if (flow != Flow::kNext && flow != Flow::kContinue) return flow;
  }
}

Result<Executor::Flow> Executor::Execute(const batch::Try& attempt) {
  {
    const Scoped all(tries_, tries_ + 1);
    const Scoped own(state_.frame->tries, state_.frame->tries + 1);
    const Flow flow = RunBlock(attempt.body);
    if (flow != Flow::kThrow || uncatching_level_ == state_.frame->level) return flow;
  }
  state_.handled.push_back(std::move(thrown_));
  const Flow flow = RunBlock(attempt.handler);
  state_.handled.pop_back();
  return flow;
}

Result<Executor::Flow> Executor::Execute(const batch::Command& command) {
  std::vector<Constant> values;
  if (command.values) {
    ASSIGN_OR_RETURN(values, Evaluate(*command.values));
  }
  switch (command.kind) {
    case CommandKind::kBreak: return Flow::kBreak;
    case CommandKind::kContinue: return Flow::kContinue;
    case CommandKind::kReturn: {
      if (values.empty()) return Flow::kReturn;
      ASSIGN_OR_RETURN(const plan::OwnedValue status, evaluator_.Coerce(values[0], plan::kInt32));
      state_.frame->status = status.index() == 0 ? 0 : std::get<std::int64_t>(status);
      return Flow::kReturn;
    }
    case CommandKind::kWait: RETURN_IF_ERROR(Wait(values[0])); return Complete();
    case CommandKind::kKill: RETURN_IF_ERROR(Kill(values[0])); return Complete();
    default: return RaiseByRequest(command.kind, values);
  }
}

Status Executor::Kill(const Constant& session) {
  ASSIGN_OR_RETURN(const std::int64_t id, evaluator_.AsInteger(session));
  Status killed = RequireOwner(state_, "KILL").and_then([&]() -> Status {
    if (id == state_.seat->id()) return QueryError(6104, "a session cannot KILL itself");
    return state_.server.registry.Kill(id);
  });
  state_.server.audit.Record({state_.seat->client().Actor(), "KILL", std::to_string(id)}, killed);
  return killed;
}

Result<Executor::Flow> Executor::RaiseByRequest(CommandKind kind,
                                                std::span<const Constant> values) {
  if (values.empty()) return Raise(state_.handled.back(), Flow::kEndBatch);
  ASSIGN_OR_RETURN(Message message, ComposeMessage(kind, values, evaluator_));
  message.line = line_;
  message.procedure = state_.frame->procedure;
  if (kind == CommandKind::kThrow) return Raise(std::move(message), Flow::kEndBatch);
  if (message.is_error()) return Raise(std::move(message), Flow::kNext, false);
  RETURN_IF_ERROR(Tell(listener_->OnMessage(message)));
  return Complete();
}

Status Executor::Wait(const Constant& delay) const {
  ASSIGN_OR_RETURN(const plan::OwnedValue ticks, evaluator_.Coerce(delay, plan::kTimeOfDay));
  const std::chrono::microseconds span(ticks.index() == 0 ? 0 : std::get<std::int64_t>(ticks) / 10);
  if (span > kLongestLoop) {
    return parallax::Fail(ErrorCode::kTooLarge, "WAITFOR is limited to {} minutes",
                          kLongestLoop.count());
  }
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, evaluator_.stop, span, [] { return false; });
  if (!evaluator_.stop.stop_requested()) return {};
  return parallax::Fail(ErrorCode::kCancelled, "the wait was cancelled");
}

Result<Executor::Flow> Executor::Execute(const batch::Use& use) {
  ASSIGN_OR_RETURN(const Database database, state_.directory->FindDatabase(use.database));
  const std::string before = state_.database.name;
  state_.Enter(database.name);
  if (state_.frame->level == 0) RETURN_IF_ERROR(Tell(listener_->OnDatabase(before, database.name)));
  return Complete();
}

Result<Executor::Flow> Executor::Execute(const batch::SetOption& option) {
  if (option.value) {
    ASSIGN_OR_RETURN(const std::vector<Constant> values, Evaluate(*option.value));
    ASSIGN_OR_RETURN(const std::string value, evaluator_.AsText(values[0]));
    RETURN_IF_ERROR(work_.options.SetValue(option.name, value));
  } else {
    RETURN_IF_ERROR(work_.options.SetWord(option.name, option.word));
  }
  return Complete();
}

Result<Executor::Flow> Executor::Execute(const batch::Transaction& transaction) {
  if (transaction.kind == Transacting::kBegin) RETURN_IF_ERROR(BeginImplicitly());
  RETURN_IF_ERROR(ChangeTransaction(transaction));
  return Complete();
}

Status Executor::BeginImplicitly() {
  if (!work_.options.begins_transactions || state_.transaction.depth() > 0 ||
      gives_only_columns()) {
    return {};
  }
  return ChangeTransaction({Transacting::kBegin});
}

Status Executor::ChangeTransaction(const batch::Transaction& change) {
  ASSIGN_OR_RETURN(const Transaction::Step step,
                   state_.transaction.Apply(change, state_.allowance));
  state_.seat->Update(state_.database.name, state_.transaction.depth());
  if (step.event)
    RETURN_IF_ERROR(Tell(listener_->OnTransaction(*step.event, state_.transaction.id())));
  if (!step.leaves_changes) return {};
  return parallax::Fail(
      ErrorCode::kUnsupported,
      "ROLLBACK of a definition, a permission or a change to a temporary table is "
      "not supported: each took effect at once, and stays");
}

Result<Executor::Flow> Executor::Redefine(const audit::Event& event,
                                          const std::function<Status()>& change) {
  RETURN_IF_ERROR(CheckQuotes());
  Status changed = change();
  state_.server.audit.Record(event, changed);
  RETURN_IF_ERROR(changed);
  RETURN_IF_ERROR(BeginImplicitly());
  state_.transaction.NoteChange();
  return Complete();
}

Result<Executor::Flow> Executor::Execute(const batch::Define& define) {
  return Redefine(EventOf(state_, define),
                  [&] { return ApplyDefinition(state_, define, evaluator_.stop); });
}

Result<Executor::Flow> Executor::Execute(const batch::Grant& grant) {
  return Redefine(EventOf(state_, grant), [&] { return ApplyGrant(state_, grant); });
}

Result<Executor::Flow> Executor::Execute(const batch::Membership& membership) {
  return Redefine(EventOf(state_, membership), [&] { return ApplyMembership(state_, membership); });
}

Executor::Flow Executor::Fail(Error error) {
  const bool was_compiling = std::exchange(is_compiling_, false);
  if (outcome_) outcome_ = state_.seat->CheckIsWanted();
  if (outcome_ && evaluator_.stop.stop_requested()) {
    outcome_ = parallax::Fail(ErrorCode::kCancelled, "the query was cancelled");
  }
  if (!outcome_) return Flow::kEndBatch;

  Flow reach = Flow::kNext;
  if (was_compiling && !std::ranges::contains(kStatementEnding, error.number)) {
    reach = Flow::kEndFrame;
  }
  if (std::ranges::contains(kBatchEnding, error.number) ||
      (error.number == 0 && reach == Flow::kNext)) {
    reach = Flow::kEndBatch;
  }
  Message message = MessageOf(std::move(error), line_);
  message.procedure = state_.frame->procedure;
  return Raise(std::move(message), reach);
}

// As in SQL Server, a statement that does not compile is caught only by a TRY in a calling frame.
Executor::Flow Executor::Raise(Message message, Flow reach, bool heeds_abort) {
  work_.error_number = message.shown_number();
  work_.row_count = 0;
  Completion completion{.is_in_procedure = is_call_ || state_.frame->level > 0};
  if (std::exchange(is_in_result_, false)) completion.kind = Completion::Kind::kSelect;
  if (tries_ > (reach == Flow::kEndFrame ? state_.frame->tries : 0)) {
    thrown_ = std::move(message);
    uncatching_level_ = reach == Flow::kEndFrame ? state_.frame->level : -1;
    const bool is_heard =
        completion.kind == Completion::Kind::kOther || Tell(listener_->OnCompletion(completion));
    return is_heard ? Flow::kThrow : Flow::kEndBatch;
  }
  if (!Tell(listener_->OnMessage(message))) return Flow::kEndBatch;
  if (heeds_abort && work_.options.aborts_transactions) {
    reach = Flow::kEndBatch;
    Status undone =
        state_.transaction.depth() > 0 ? ChangeTransaction({Transacting::kRollback}) : Status();
    if (!undone && outcome_)
      std::ignore = Tell(listener_->OnMessage(MessageOf(undone.error(), line_)));
  }
  completion.has_failed = true;
  return outcome_ && Tell(listener_->OnCompletion(completion)) ? reach : Flow::kEndBatch;
}

Result<Executor::Flow> Executor::Complete(Completion::Kind kind, std::int64_t rows) {
  work_.error_number = 0;
  work_.row_count = rows;
  is_in_result_ = false;
  Completion completion{.kind = kind, .is_in_procedure = is_call_ || state_.frame->level > 0};
  if (kind < Completion::Kind::kAssignment && !work_.options.hides_counts)
    completion.row_count = rows;
  RETURN_IF_ERROR(Tell(listener_->OnCompletion(completion)));
  return Flow::kNext;
}

Status Executor::Tell(Status status) {
  if (!status) outcome_ = status;
  return status;
}

}  // namespace parallax::sql
