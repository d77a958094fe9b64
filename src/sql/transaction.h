#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "lang/tsql/batch/batch.h"
#include "sql/allowance.h"
#include "sql/listener.h"

namespace parallax::sql {

// No document is written in a transaction, so it is only counted.
class Transaction {
 public:
  struct Step {
    std::optional<TransactionEvent> event;  // If the outermost transaction began or ended.
    bool leaves_changes = false;            // It was a rollback, of what cannot be undone.
  };

  [[nodiscard]] Result<Step> Apply(const lang::tsql::batch::Transaction& statement,
                                   Allowance& allowance);
  // For a change that took effect at once.
  void NoteChange() { ++changes_; }

  int depth() const { return depth_; }
  std::uint64_t id() const { return id_; }  // Of the latest.

 private:
  struct Savepoint {
    std::string name;
    std::int64_t changes = 0;
    Charge charge;
  };

  int depth_ = 0;
  std::uint64_t id_ = 0;
  std::string name_;
  std::int64_t changes_ = 0;
  std::vector<Savepoint> savepoints_;
};

}  // namespace parallax::sql
