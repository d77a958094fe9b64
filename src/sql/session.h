#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "plan/type.h"
#include "plan/value.h"
#include "sql/listener.h"

namespace parallax::sql {

struct Parameter {
  std::string name;  // With its '@', or empty if it is given by position.
  plan::Type type;
  plan::OwnedValue value;
  bool is_output = false;
  bool is_default = false;  // It has no value: the procedure's default is wanted.
};

struct CallOutcome {
  bool has_failed = false;  // An error ended the procedure, so it has no status and no outputs.
  std::int32_t status = 0;
};

// One client's state between batches: its login, database, options and prepared statements. Not
// thread-safe. Must not outlive the service that opened it.
//
// Errors in T-SQL go to the listener. A call itself fails only with the listener's failure, with
// kCancelled if it was stopped, and with kUnavailable if the server is stopping or the session is
// over: it was killed, or its login was dropped or disabled. Then the connection should be closed.
class Session {
 public:
  virtual ~Session() = default;

  virtual int id() const = 0;
  virtual const std::string& database() const = 0;
  virtual const std::string& collation_name() const = 0;  // Of that database.
  // Of the request that is running, for a listener that blocks: KILL and Cancel stop it too.
  virtual std::stop_token stop_token() const = 0;

  // Requires valid UTF-8, here and in parameters.
  [[nodiscard]] virtual Status RunBatch(std::string_view text, Listener& listener,
                                        std::stop_token stop) = 0;

  // Runs the batches between lines that say GO. Errors count lines from the start of the script.
  [[nodiscard]] virtual Status RunScript(std::string_view text, Listener& listener,
                                         std::stop_token stop) = 0;

  // Runs a procedure, such as sp_executesql or [db].sys.sp_tables, and gives the output parameters
  // their values, each in its own type.
  [[nodiscard]] virtual Result<CallOutcome> Call(std::string_view procedure,
                                                 std::span<Parameter> parameters,
                                                 Listener& listener, std::stop_token stop) = 0;

  // As BEGIN, COMMIT or ROLLBACK TRANSACTION, but with no completion unless it fails. Transactions
  // are only counted: each statement has a snapshot of its own.
  [[nodiscard]] virtual Status Transact(TransactionEvent event, Listener& listener) = 0;

  // Back to how it was after the login, for a pool of connections. Fails if that login would now.
  [[nodiscard]] virtual Status Reset(bool keeps_transaction = false) = 0;
};

}  // namespace parallax::sql
