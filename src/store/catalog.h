#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "store/partition_key.h"
#include "store/types.h"
#include "store/unique_key.h"

namespace parallax::store {

inline constexpr std::int32_t kKeepForever = -1;

// What makes a container a materialized view. The store keeps clients from writing to it, and keeps
// its source from being deleted first. jobs/mirror fills it.
struct ViewDefinition {
  ContainerId source = 0;  // In the same database.
  std::string query;

  bool operator==(const ViewDefinition&) const = default;
};

struct CollectionIndex {
  Sequence id = 0;            // Never reused in its collection.
  std::string specification;  // BSON, as `listIndexes` shows it.
  bool is_ready = true;       // False until a unique one has been checked against every document.

  bool operator==(const CollectionIndex&) const = default;
};

// What makes a container a MongoDB collection. Its bodies are BSON, and only mongo/ writes them.
struct CollectionSettings {
  std::vector<CollectionIndex> indexes;  // Besides that of `_id`.
  std::string options;                   // BSON, or empty: what clients expect back.
  bool has_ttl_index = false;

  bool operator==(const CollectionSettings&) const = default;
};

struct ContainerSettings {
  PartitionScheme partitioning;
  std::vector<UniqueKey> unique_keys;  // Fixed when the container is made.
  // Seconds for which a row stays visible to analytics after its last write, or kKeepForever.
  // Empty means that the container has no analytical store.
  std::optional<std::int32_t> analytical_ttl_seconds;
  // Seconds for which a document lives after its last write, unless its own `ttl` says otherwise,
  // or kKeepForever. Empty means that none expires.
  std::optional<std::int32_t> default_ttl_seconds;
  // Minutes for which the log keeps old versions and deletes. Empty leaves that to the server.
  std::optional<std::int32_t> feed_retention_minutes;
  std::optional<ViewDefinition> view;            // Fixed when the container is made.
  std::optional<CollectionSettings> collection;  // A container is one from the start, or never.
  // The name of the link that fills it, if any. Until the cut-over, nothing else may write to it.
  std::string link;
  // A JSON object of settings that clients expect back and the store does not act on.
  std::string client_properties = "{}";

  // Nothing expires by itself under a link, since the source may have renewed it meanwhile.
  std::optional<std::int32_t> ttl_in_force() const {
    return link.empty() ? default_ttl_seconds : std::nullopt;
  }
};

struct Container {
  ContainerId id = 0;
  DatabaseId database_id = 0;
  std::string name;
  std::string database_name;
  Sequence version = 0;  // Changes with the settings.
  Timestamp modified;
  ContainerSettings settings;
  // The version at which the analytical store was last turned on, or 0 while it is off.
  Sequence analytical_since = 0;
  // Whether it is on, and neither sort of TTL has been set since. It then has no archive, and a row
  // for every document.
  bool rows_are_documents = false;

  std::string path() const { return database_name + '/' + name; }

  // Refuses a view, a collection or a linked container.
  [[nodiscard]] Status CheckWritable() const;
  [[nodiscard]] Status CheckNotLinked() const;
};

struct Database {
  DatabaseId id = 0;
  std::string name;
  Sequence version = 0;
  Timestamp modified;
  std::map<std::string, std::shared_ptr<const Container>, std::less<>> containers;
};

// A small resource that the store keeps without looking inside, such as a stored procedure. It is
// deleted with its parent, which may be the account, a database, a container or another child.
struct Child {
  static constexpr ParentId kAccount = 0;

  ParentId id = 0;  // Stays the same when the body is replaced.
  ParentId parent = kAccount;
  std::string kind;
  std::string name;  // Unique among its parent's children of this kind.
  std::string body;  // JSON.
  Sequence version = 0;
  Timestamp modified;
};

using Children = std::map<std::string, std::shared_ptr<const Child>, std::less<>>;  // By name.

// The databases and containers at one moment. Immutable, so any thread may read it.
// Names are case-sensitive.
struct Catalog {
  std::map<std::string, Database, std::less<>> databases;
  std::map<ContainerId, std::shared_ptr<const Container>> containers;         // Of every database.
  std::map<ParentId, std::map<std::string, Children, std::less<>>> children;  // Then by kind.

  [[nodiscard]] Result<const Database*> FindDatabase(std::string_view name) const;
  [[nodiscard]] Result<std::shared_ptr<const Container>> FindContainer(std::string_view database,
                                                                       std::string_view name) const;

  // Null if there is none.
  const Database* DatabaseWithId(DatabaseId id) const;
  std::shared_ptr<const Container> ContainerWithId(ContainerId id) const;
  const Child* FindChild(ParentId parent, std::string_view kind, std::string_view name) const;

  const Children& ChildrenOf(ParentId parent, std::string_view kind) const;
  bool CanBeParent(ParentId id) const;

  // By name.
  std::vector<const Container*> ViewsOf(const Container& source) const;

  // Removes all that lies under `parent`, from a catalog not yet shared, and adds its ids to
  // `removed`.
  void RemoveChildren(ParentId parent, std::vector<ParentId>& removed);

  // Adds or replaces a container, in a catalog not yet shared. Requires its database.
  void Put(const std::shared_ptr<const Container>& container);
};

// Refuses a database or container name that Cosmos would. `kind` is for the message.
[[nodiscard]] Status CheckName(std::string_view kind, std::string_view name);

}  // namespace parallax::store
