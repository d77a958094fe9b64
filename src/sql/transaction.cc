#include "sql/transaction.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/text.h"
#include "lang/tsql/errors.h"

namespace parallax::sql {

Result<Transaction::Step> Transaction::Apply(const lang::tsql::batch::Transaction& statement,
                                             Allowance& allowance) {
  using Kind = lang::tsql::batch::Transaction::Kind;
  using lang::tsql::QueryError;
  static std::atomic<std::uint64_t> last_id = 0;

  if (statement.kind == Kind::kBegin) {
    if (depth_ == INT32_MAX) return QueryError(217, "transactions nest too deep");
    if (depth_++ > 0) return Step();
    id_ = ++last_id;
    name_ = statement.name;
    changes_ = 0;
    savepoints_.clear();
    return Step{TransactionEvent::kBegin};
  }
  if (depth_ == 0) {
    const bool is_commit = statement.kind == Kind::kCommit;
    return QueryError(statement.kind == Kind::kSave ? 628 : 3903 - is_commit,
                      "there is no transaction: BEGIN TRANSACTION must come first");
  }
  if (statement.kind == Kind::kCommit)
    return --depth_ > 0 ? Step() : Step{TransactionEvent::kCommit};
  if (statement.kind == Kind::kSave) {
    Savepoint savepoint{statement.name, changes_, Charge(allowance)};
    RETURN_IF_ERROR(savepoint.charge.Resize(sizeof savepoint + savepoint.name.size()));
    savepoints_.push_back(std::move(savepoint));
    return Step();
  }
  if (const auto saved = std::ranges::find_last(savepoints_, statement.name, &Savepoint::name)) {
    savepoints_.erase(saved.begin() + 1, saved.end());
    return Step{.leaves_changes = changes_ > savepoints_.back().changes};
  }
  if (!statement.name.empty() && statement.name != name_) {
    return QueryError(6401, "there is no transaction or savepoint '{}'",
                      Abbreviate(statement.name));
  }
  depth_ = 0;
  return Step{TransactionEvent::kRollback, changes_ > 0};
}

}  // namespace parallax::sql
