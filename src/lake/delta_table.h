#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "lake/delta_log.h"
#include "lake/table_version.h"
#include "store/store.h"

namespace parallax::lake {

// The durable side of a table: its Delta log, and the files that the log has named.
// Not thread-safe.
class DeltaTable {
 public:
  // Creates the table if the store has never known of it. Fails if it is behind what the store
  // remembers, or ahead of the store's log: neither can be put right without losing rows.
  [[nodiscard]] static Result<DeltaTable> Open(store::Store& store,
                                               std::shared_ptr<TableFolder> folder);

  // True from when the table is made until Forget, which is for once its folder is gone.
  [[nodiscard]] static Result<bool> IsKnown(const store::Store& store,
                                            const std::string& folder_name);
  [[nodiscard]] static Status Forget(store::Store& store, const std::string& folder_name);

  std::int64_t version() const { return state_.version; }
  // What the last commit holds. It has no tail.
  const TableVersion& contents() const { return contents_; }

  // Requires that `next` has no tail. On failure, nothing has changed.
  [[nodiscard]] Status Commit(const TableVersion& next);

  // Tells the store of the last commit, so that it can notice if that is ever lost.
  [[nodiscard]] Status Remember() const;

  // Removes the files that have been out of use for `retention`, and that no snapshot holds.
  // Gives true if others are still waiting.
  [[nodiscard]] Result<bool> RemoveUnusedFiles(std::chrono::milliseconds retention);

 private:
  struct UnusedFile {
    std::string name;
    Timestamp since;
    std::weak_ptr<const Part> readers;
  };

  DeltaTable(store::Store& store, std::shared_ptr<TableFolder> folder)
      : store_(&store), folder_(std::move(folder)) {}

  [[nodiscard]] Status CheckAgainstStore() const;
  [[nodiscard]] Status Load();

  store::Store* store_;
  std::shared_ptr<TableFolder> folder_;
  DeltaState state_;
  TableVersion contents_;
  std::vector<UnusedFile> unused_files_;
};

}  // namespace parallax::lake
