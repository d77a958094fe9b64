#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "lang/tsql/ast.h"
#include "metastore/metastore.h"
#include "sql/activity.h"
#include "sql/rights.h"
#include "sql/system_catalog.h"

namespace parallax::sql {

inline constexpr std::string_view kMaster = "master";

// The id of a session's database once that is gone, or no longer theirs. It has nothing in it.
inline constexpr metastore::Id kLostDatabase = std::numeric_limits<metastore::Id>::max();

struct Identity {
  Role role = Role::kOwner;
  std::string login;
  metastore::Id login_id = 0;  // An analyst's.
};

// The databases and objects that one identity may see, at one moment. All else is as if it did not
// exist: this is the one place where that is decided. Not thread-safe.
class Directory {
 public:
  struct Found {
    Database database;
    Object object;
    std::shared_ptr<const store::Container> container;
    std::optional<metastore::Entry> entry;  // If it is no container.
  };

  Directory(metastore::Snapshot entries, Identity identity)
      : entries_(std::move(entries)), identity_(std::move(identity)) {}

  const metastore::Snapshot& entries() const { return entries_; }
  const Identity& identity() const { return identity_; }
  bool is_restricted() const { return identity_.role == Role::kAnalyst; }
  // Requires is_restricted().
  const Rights& RightsIn(metastore::Id database) const;

  // Names ignore case, but among those that differ only by it, the exact one wins. A database or a
  // view that a statement made keeps its name if a document database or a container takes it too.
  std::vector<Database> Databases() const;
  [[nodiscard]] Result<Database> FindDatabase(std::string_view name) const;

  std::vector<Schema> Schemas(const Database& database) const;
  std::optional<Schema> FindSchema(const Database& database, std::string_view name) const;

  // Containers with no analytical store are found, but not listed.
  std::vector<Object> Objects(const Database& database) const;
  [[nodiscard]] Result<std::optional<Found>> FindObject(const Database& current,
                                                        const lang::tsql::ast::Name& name) const;

  // As OPENROWSET names one: only document databases count. Fails with the number 15893.
  [[nodiscard]] Result<std::shared_ptr<const store::Container>> FindContainer(
      std::string_view database, std::string_view name) const;

  // A credential, data source or file format. Fails alike if it is missing or may not be used.
  [[nodiscard]] Result<metastore::Entry> FindUsable(metastore::Kind kind, const Database& database,
                                                    std::string_view name) const;

 private:
  bool MayEnter(metastore::Id database) const;
  bool MayRead(metastore::Id database, const Object& object) const;
  // Both give null if there is none.
  Result<const store::Database*> FindDocuments(std::string_view name) const;
  Result<std::shared_ptr<const store::Container>> FindIn(const store::Database& database,
                                                         std::string_view name) const;
  Database Describe(const store::Database& database) const;
  Object Describe(const Database& database, const metastore::Entry& entry) const;

  metastore::Snapshot entries_;
  Identity identity_;
  mutable std::map<metastore::Id, Rights> rights_;
};

// The schemas that every database has.
bool IsSystemSchema(std::string_view name);

}  // namespace parallax::sql
