#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "kusto/mapping.h"
#include "lang/kql/environment.h"
#include "metastore/metastore.h"
#include "store/catalog.h"

namespace parallax::kusto {

namespace kql = lang::kql;

// What a management command has defined. Each is one entry of the metastore, named by a random key.
// So names can be case-sensitive, and a rename, or a change to a table and its mappings, is atomic.
struct Entity {
  enum class Kind : std::uint8_t { kTable, kFunction, kView, kDatabase };

  metastore::Entry ToEntry(metastore::Id database) const;
  [[nodiscard]] static Result<Entity> FromEntry(const metastore::Entry& entry);

  std::vector<kql::Column> Schema() const;
  // Both give null if there is none.
  const kql::DeclaredColumn* FindColumn(std::string_view column) const;
  const Mapping* FindMapping(std::string_view mapping, bool is_json) const;

  // Does nothing if the table has that column, and fails if it has it with another type.
  [[nodiscard]] Status MergeColumn(const kql::Column& column);
  // Takes it out of the mappings too.
  void DropColumn(const std::string& column);

  Kind kind = Kind::kTable;
  std::string name;          // Empty for the database, which has only policies.
  std::string key;           // Empty until it is stored.
  std::int64_t version = 0;  // Counts the times that it has been stored.
  std::string folder;
  std::string doc_string;
  std::map<std::string, std::string, std::less<>> policies;  // JSON objects, by name.

  // Of a table.
  store::ContainerId container = 0;
  std::vector<kql::DeclaredColumn> columns;
  // Rows may still have values under these, so no new column takes one.
  std::vector<std::string> dropped_properties;
  std::vector<Mapping> mappings;

  kql::StoredFunction function;  // Of a function or a view.

  // Of a view.
  std::string source;
  std::int64_t oldest_second = 0;  // It covers the rows that were written from then on.
};

// As messages spell it, such as "materialized view".
std::string_view KindName(Entity::Kind kind);

[[nodiscard]] Status CheckName(std::string_view what, std::string_view name);

// One database at one moment. Immutable.
struct Directory {
  // Null if there is none.
  const Entity* Find(std::string_view name) const;
  const store::Container* FindContainer(std::string_view name) const;  // With an analytical store.

  // Fails unless there is one of that kind.
  [[nodiscard]] Result<const Entity*> Get(Entity::Kind kind, std::string_view name) const;
  // Fails if anything has that name.
  [[nodiscard]] Status CheckIsFree(std::string_view name) const;
  // A view is computed from its source's rows, so it would lose what they do.
  [[nodiscard]] Status CheckHasNoViews(std::string_view table) const;

  std::vector<const Entity*> List(Entity::Kind kind) const;
  std::vector<const Entity*> ViewsOf(std::string_view table) const;
  std::vector<std::string> TableNames() const;  // Those of containers too, in order.

  // A property of the entity's policy, or else of the database's, as text. Empty if neither has it.
  std::string PolicySetting(const Entity& entity, std::string_view policy,
                            std::string_view property) const;
  // Nothing means for ever.
  std::optional<std::int64_t> RetentionSeconds(const Entity& entity) const;
  // Rows of a table or a view that were written before this second are not shown.
  std::int64_t OldestSecond(const Entity& entity, Timestamp now) const;

  std::shared_ptr<const store::Catalog> catalog;
  const store::Database* database = nullptr;
  std::map<std::string, Entity, std::less<>> entities;
};

}  // namespace parallax::kusto
