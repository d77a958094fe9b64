#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "kusto/entity.h"
#include "metastore/metastore.h"
#include "store/store.h"

namespace parallax::kusto {

// Keeps every database's entities, and the rows of its tables. Thread-safe.
//
// A table's rows are the documents of an internal container, as kql::DeclaredColumn describes. To
// replace them, a new container is filled and then the table's entry is pointed at it. A container
// that no entry names was left by a crash, and is deleted at the next start.
class Tables {
 public:
  // A value that commits with rows, and stays with the table when they are replaced.
  struct Memo {
    std::string name;
    std::optional<std::string> value;  // Nothing erases it.
  };

  // Changes one database while no other editor does. Each change is on disk when it returns.
  class Editor {
   public:
    // As it was when the editor was made.
    const Directory& directory() const { return *directory_; }

    // Adds an entity, or replaces the one with its key. A table whose container is 0 gets an empty
    // one. Fails rather than give up a container whose LastWrite is not the one that is given.
    [[nodiscard]] Status Put(Entity entity, std::optional<store::Sequence> last_write = {});
    [[nodiscard]] Status Drop(const Entity& entity);

   private:
    friend class Tables;
    explicit Editor(Tables& tables) : tables_(tables), entries_(tables.metastore_.Edit()) {}

    Tables& tables_;
    metastore::Metastore::Editor entries_;
    std::shared_ptr<const Directory> directory_;
  };

  // `store` must outlive the result.
  [[nodiscard]] static Result<std::unique_ptr<Tables>> Open(store::Store& store);

  store::Store& store() const { return store_; }

  [[nodiscard]] Result<std::shared_ptr<const Directory>> Read(std::string_view database);
  [[nodiscard]] Result<Editor> Edit(std::string_view database);
  // Null if there is no such table, or if a container with an analytical store has its name too.
  std::shared_ptr<const store::Container> FindContainer(std::string_view database,
                                                        std::string_view table);

  // Adds all of the rows or none, and returns once they are on disk.
  [[nodiscard]] Status Append(const Directory& directory, const Entity& table,
                              std::span<const std::string> rows,
                              const std::optional<Memo>& memo = {});
  [[nodiscard]] Result<std::optional<std::string>> ReadMemo(const Entity& table,
                                                            std::string_view name) const;
  // 0 if it has never had a row.
  [[nodiscard]] Result<store::Sequence> LastWrite(const Entity& table) const;

  // For rows that no query sees until Editor::Put gives the container to a table.
  [[nodiscard]] Result<store::ContainerId> MakeContainer(const Directory& directory,
                                                         std::string_view table);
  [[nodiscard]] Status Fill(store::ContainerId container, std::span<const std::string> rows);

 private:
  explicit Tables(store::Store& store) : store_(store), metastore_(store) {}

  Status HandOver(const Entity& before, store::ContainerId after,
                  std::optional<store::Sequence> last_write);
  Status ApplyRetention(std::string_view database);

  store::Store& store_;
  metastore::Metastore metastore_;
  std::mutex appending_;  // Held while rows are staged, and while a table changes containers.
  std::mutex cache_mutex_;
  // By database. All are of one catalog. Guarded by cache_mutex_.
  std::map<std::string, std::shared_ptr<const Directory>, std::less<>> cache_;
};

}  // namespace parallax::kusto
