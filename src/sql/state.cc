#include "sql/state.h"

#include <utility>

#include "lang/tsql/errors.h"

namespace parallax::sql {

Status SessionState::Refresh() {
  RETURN_IF_ERROR(seat->CheckIsWanted());
  work.options.query.now = plan::ToTicks(server.store.clock().Now());
  metastore::Snapshot entries = server.metastore.Read();
  if (directory && &entries.catalog() == &directory->entries().catalog()) return {};
  if (identity.role == Role::kAnalyst) {
    const auto login = entries.Find(metastore::Kind::kLogin, metastore::kServer, identity.login);
    if (!login || login->id != identity.login_id || login->option(kDisabled) == "ON") {
      return std::unexpected(
          Error{ErrorCode::kUnavailable, "the login has been dropped or disabled", 18470});
    }
  }
  directory = std::make_shared<const Directory>(std::move(entries), identity);
  Enter(work.database);
  return {};
}

void SessionState::Enter(std::string_view database_name) {
  work.database = std::string(database_name);
  const Result<Database> found = directory->FindDatabase(work.database);
  database = found ? *found : Database{kLostDatabase, work.database, database.collation};
  seat->Update(database.name, transaction.depth());
}

Result<std::shared_ptr<LocalTable>> SessionState::FindLocalTable(std::string_view name) const {
  const std::string folded = FoldCase(name);
  if (name[0] == '#') {
    const auto found = work.temporary_tables.find(folded);
    if (found != work.temporary_tables.end()) return found->second.table;
    return lang::tsql::NotFound(208, "invalid object name '{}'", Abbreviate(name));
  }
  if (const auto found = frame->tables.find(folded); found != frame->tables.end()) {
    return found->second;
  }
  return lang::tsql::QueryError(1087, "the table variable {} has not been declared",
                                Abbreviate(name));
}

}  // namespace parallax::sql
