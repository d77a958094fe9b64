#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "lang/tsql/batch/batch.h"
#include "sql/evaluator.h"
#include "sql/interceptor.h"
#include "sql/listener.h"
#include "sql/session.h"
#include "sql/session_environment.h"
#include "sql/state.h"

namespace parallax::sql {

namespace batch = lang::tsql::batch;

// Runs one request of a session. The public members fail as Session's do. Control of flow, errors
// and transactions are in executor.cc, queries and tables in data_executor.cc, EXEC in
// call_executor.cc, and the procedures that are not written in T-SQL in procedures.cc.
class Executor {
 public:
  Executor(SessionState& state, Listener& listener, std::stop_token stop)
      : state_(state),
        work_(state.work),
        listener_(&listener),
        evaluator_{state.server.engine, std::move(stop)} {}

  [[nodiscard]] Status Run(const Result<batch::Batch>& parsed, std::int64_t repeats = 1);
  [[nodiscard]] Result<CallOutcome> Call(std::string_view procedure, std::span<Parameter> given);
  [[nodiscard]] Status Transact(TransactionEvent event);

 private:
  // Where control goes after a statement. An error has been reported or caught by now.
  enum class Flow : std::uint8_t {
    kNext,
    kBreak,
    kContinue,
    kReturn,
    kThrow,     // To a CATCH block.
    kEndFrame,  // To the statement after the EXEC, or the end of the batch.
    kEndBatch,
  };

  struct Plan {
    plan::Query query;
    bool has_borrowed_rights = false;
  };

  // A procedure, or a batch that is run like one.
  struct Routine {
    std::string name;
    std::vector<batch::Declaration> parameters;
    batch::Batch body;
    std::size_t text_bytes = 0;
  };

  struct Description {
    std::optional<std::vector<Column>> columns;  // Of the first result set.
    Status status;
  };

  Status InOutermostFrame(const std::function<Result<Flow>()>& body);
  Result<Flow> RunFrame(const batch::Batch& body);
  Flow RunBlock(const batch::Block& block);
  Flow RunStatement(const batch::Statement& statement);

  // Each either completes its statement, or gives an error for Fail.
  Result<Flow> Execute(const batch::Select& select);
  Result<Flow> Execute(const batch::If& branch);
  Result<Flow> Execute(const batch::While& loop);
  Result<Flow> Execute(const batch::Try& attempt);
  Result<Flow> Execute(const batch::Command& command);
  Result<Flow> Execute(const batch::Use& use);
  Result<Flow> Execute(const batch::SetOption& option);
  Result<Flow> Execute(const batch::Transaction& transaction);
  Result<Flow> Execute(const batch::Execute& call);
  Result<Flow> Execute(const batch::Insert& insert);
  Result<Flow> Execute(const batch::Change& change);
  Result<Flow> Execute(const batch::CreateTemporaryTable& create);
  Result<Flow> Execute(const batch::DropTemporaryTable& drop);
  Result<Flow> Execute(const batch::Define& define);
  Result<Flow> Execute(const batch::Grant& grant);
  Result<Flow> Execute(const batch::Membership& membership);

  Result<bool> Test(const batch::Values& condition);
  Result<Flow> RaiseByRequest(batch::Command::Kind kind, std::span<const Constant> values);
  Status Wait(const Constant& delay) const;
  Status ChangeTransaction(const batch::Transaction& change);
  Status BeginImplicitly();
  Result<Flow> Redefine(const audit::Event& event, const std::function<Status()>& change);
  Status Kill(const Constant& session);
  Status CheckQuotes() const;
  Status CountStep();

  Flow Fail(Error error);
  Flow Raise(Message message, Flow reach, bool heeds_abort = true);
  Result<Flow> Complete(Completion::Kind kind = Completion::Kind::kOther, std::int64_t rows = 0);
  Status Tell(Status status);  // Takes what the listener returned.
  bool gives_only_columns() const { return is_describing_ || work_.options.gives_only_columns; }

  Result<Plan> Compile(const lang::tsql::ast::Statement& query,
                       SessionEnvironment* given = nullptr);
  // Gives the number of rows, and stops at SET ROWCOUNT.
  Result<std::int64_t> Stream(const Plan& plan, const engine::RowSink& sink);
  Result<std::vector<Constant>> Evaluate(const batch::Values& values);
  Result<Flow> SendRows(std::span<const Column> columns,
                        const std::function<Result<std::int64_t>(const engine::RowSink&)>& rows);
  Result<Flow> Assign(const batch::Select& select);
  Result<std::int64_t> AssignSome(const batch::Select& select, std::size_t first, std::size_t end);
  Result<Variable*> FindVariable(std::string_view name) const;
  Status Store(Variable& variable, const Constant& constant) const;
  Result<Row> NewRow(LocalTable& table, std::span<const std::size_t> targets);
  using RowTaker = std::function<Status(std::span<const Constant>)>;
  Result<Flow> ReadSource(const batch::Insert& insert, std::size_t width, const RowTaker& take);

  // These give kNext, with the status in `status_`, or else the flow of an error.
  Result<Flow> RunCall(const batch::Execute& call);
  Result<Flow> RunProcedure(std::string_view name, std::span<Parameter> given);
  Result<Flow> RunProcedure(const lang::tsql::ast::Name& name, std::span<Parameter> given);
  Result<Flow> Invoke(const Routine& routine, std::span<Parameter> given);
  // Declares the parameters in `frame`. Gives what was passed for each, or null.
  Result<std::vector<Parameter*>> Bind(const Routine& routine, std::span<Parameter> given,
                                       Frame& frame);
  static Result<Routine> ParseRoutine(std::string_view parameters, std::string_view text);
  // Runs `body` with another listener, whose failure comes back as an ordinary error.
  Result<Flow> Intercept(Interceptor& interceptor, const std::function<Result<Flow>()>& body);

  using Builtin = Result<Flow> (Executor::*)(std::span<Parameter>);
  static Builtin FindBuiltin(std::string_view name);
  Result<Flow> ExecuteSql(std::span<Parameter> given);
  Result<Flow> Prepare(std::span<Parameter> given);
  Result<Flow> PrepareAndExecute(std::span<Parameter> given);
  Result<Flow> ExecutePrepared(std::span<Parameter> given);
  Result<Flow> Unprepare(std::span<Parameter> given);
  Result<Flow> DescribeFirstResult(std::span<Parameter> given);
  Result<Flow> DescribeParameters(std::span<Parameter> given);
  Result<Flow> SetSessionContext(std::span<Parameter> given);
  template <bool kIsAdded>
  Result<Flow> ChangeRoleMember(std::span<Parameter> given);
  Result<Routine> Remember(std::span<Parameter> given);
  Description Describe(const Routine& routine);
  Result<Routine> RoutineToDescribe(std::string_view name, std::span<Parameter> given);
  Result<std::vector<Constant>> Match(std::string_view name, std::string_view parameters,
                                      std::span<Parameter> given);
  Result<std::string> TextAt(std::span<const Parameter> given, std::size_t index) const;
  Result<std::int64_t> IntegerAt(std::span<const Parameter> given, std::size_t index) const;
  Result<Flow> SendRows(const lang::tsql::Rows& rows);

  SessionState& state_;
  Workspace& work_;
  Listener* listener_;
  const Evaluator evaluator_;
  Status outcome_;  // A failure here ends the request.

  bool is_call_ = false;
  bool is_describing_ = false;
  bool is_in_result_ = false;  // Columns have been sent, and no completion yet.
  bool is_compiling_ = false;  // Stays set when that fails.
  std::uint32_t line_ = 1;
  std::int32_t status_ = 0;
  std::optional<batch::Position> double_quote_;  // In the batch that is running.

  int tries_ = 0;  // In all frames.
  Message thrown_;
  int uncatching_level_ = -1;  // The frame whose own TRY blocks let `thrown_` pass.

  std::size_t depth_ = 0;
  std::size_t called_bytes_ = 0;  // The text of the routines that are running.
  std::size_t steps_ = 0;
  std::optional<std::chrono::steady_clock::time_point> loop_deadline_;
};

}  // namespace parallax::sql
