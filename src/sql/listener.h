#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "lang/tsql/environment.h"
#include "plan/value.h"

namespace parallax::sql {

using Column = lang::tsql::ResultColumn;

// An error, or with a severity of 10 or less, a remark such as PRINT makes.
struct Message {
  int number = 0;
  int severity = 0;
  int state = 1;
  std::string text;
  std::uint32_t line = 1;
  std::string procedure;
  ErrorCode code = ErrorCode::kInvalidArgument;

  bool is_error() const { return severity > 10; }
  // T-SQL and TDS need a number even for an error that SQL Server does not have.
  int shown_number() const { return is_error() && number == 0 ? 50000 : number; }
};

// The end of one statement.
struct Completion {
  enum class Kind : std::uint8_t { kSelect, kInsert, kUpdate, kDelete, kAssignment, kOther };

  Kind kind = Kind::kOther;
  std::optional<std::int64_t> row_count;  // Nothing if it has none, or under SET NOCOUNT ON.
  bool has_failed = false;                // Its error came just before.
  bool is_in_procedure = false;           // Inside EXEC, or Session::Call.
};

enum class TransactionEvent : std::uint8_t { kBegin, kCommit, kRollback };

// Hears what a batch does, in order, on the thread that runs it. Any call may block. A failure ends
// the batch at once, and is what the session returns.
class Listener {
 public:
  virtual ~Listener() = default;

  // A result set is its columns, its rows and a completion. Errors may come before that.
  [[nodiscard]] virtual Status OnColumns(std::span<const Column> columns) = 0;
  // Text is valid only during the call.
  [[nodiscard]] virtual Status OnRow(std::span<const plan::Value> row) = 0;
  [[nodiscard]] virtual Status OnCompletion(const Completion& completion) = 0;
  // An error that nothing caught is followed by a completion, and then the batch may go on.
  [[nodiscard]] virtual Status OnMessage(const Message& message) = 0;

  // The end of an EXEC that stands in the batch itself.
  [[nodiscard]] virtual Status OnReturn(std::int32_t /*status*/) { return {}; }
  [[nodiscard]] virtual Status OnDatabase(std::string_view /*from*/, std::string_view /*to*/) {
    return {};
  }
  // For the outermost transaction only. `id` is never 0.
  [[nodiscard]] virtual Status OnTransaction(TransactionEvent /*event*/, std::uint64_t /*id*/) {
    return {};
  }
};

}  // namespace parallax::sql
