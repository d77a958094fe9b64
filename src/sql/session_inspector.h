#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "sql/state.h"
#include "sql/system_catalog.h"

namespace parallax::sql {

class SessionInspector final : public Inspector {
 public:
  // One that `is_describing` serves Columns, which needs no rows, and so gives no columns itself.
  SessionInspector(SessionState& state, Database database, bool is_describing)
      : state_(state), database_(std::move(database)), is_describing_(is_describing) {}

  Role role() const override { return state_.identity.role; }
  Activity session() const override { return state_.seat->Describe(); }
  std::vector<Activity> Sessions() const override;

  const Database& database() const override { return database_; }
  std::vector<Database> Databases() const override { return directory().Databases(); }
  std::vector<Schema> Schemas(const Database& database) const override {
    return directory().Schemas(database);
  }
  std::vector<Object> Objects(const Database& database) const override {
    return directory().Objects(database);
  }
  std::vector<Principal> Principals(const Database& database) const override;
  std::vector<Permission> Permissions(const Database& database) const override;
  std::vector<metastore::Entry> Entries(metastore::Kind kind,
                                        const Database& database) const override;
  Result<std::vector<Column>> Columns(const Database& database,
                                      const Object& object) const override;
  Result<plan::ExpressionPtr> ObjectId(plan::ExpressionPtr name) const override;

  // The object that `name`, such as "[dbo].orders" or "shop..orders", stands for.
  std::optional<Object> FindObject(std::string_view name) const;

  SessionState& state() const { return state_; }
  const Directory& directory() const { return *state_.directory; }
  bool is_describing() const { return is_describing_; }
  // Who the caller is in the current database.
  Principal Self() const;

 private:
  bool MaySee(const metastore::Entry& entry, const Database& database) const;

  SessionState& state_;
  Database database_;
  bool is_describing_;
};

// The functions and @@names about the session, by their names in lower case. Null for any other.
[[nodiscard]] Result<plan::ExpressionPtr> CallSessionFunction(const SessionInspector& inspector,
                                                              std::string_view name,
                                                              const plan::Expressions& arguments);

}  // namespace parallax::sql
