#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/file_system.h"
#include "base/limits.h"
#include "base/result.h"
#include "lake/schema.h"
#include "lake/schema_change.h"
#include "store/store.h"

namespace parallax::lake {

struct LakeOptions {
  std::filesystem::path folder;  // The lake or, with an object store, the local copy of it.
  std::string object_store;      // A URI, as ObjectStore::Connect takes it. Empty for none.
  FileSystem* file_system = &FileSystem::Local();
  std::size_t cache_bytes = 256 * limits::kMebibyte;  // For decoded columns.
  std::uint64_t local_copy_bytes = 10240 * limits::kMebibyte;
  Representation representation = Representation::kWellDefined;  // Unless a container has chosen.

  // A tail is flushed once it is this old or this long, or once all tails together are this large.
  std::chrono::milliseconds flush_interval = std::chrono::seconds(5);
  std::size_t tail_rows = 512 * 1024UZ;
  std::size_t tail_bytes = 128 * limits::kMebibyte;

  std::size_t chunk_rows = 32 * 1024UZ;  // The longest piece of a tail.
  std::size_t row_group_rows = 128 * 1024UZ;
  std::size_t segment_rows = 1024 * 1024UZ;  // Compaction makes nothing longer.
  // A rewrite of more values than this is not done while flushes wait.
  std::size_t brief_rewrite_cells = 4'000'000;
  std::int64_t commits_per_checkpoint = 20;

  // How long a version can still be read, by time travel and from outside, after the next is made.
  std::chrono::milliseconds file_retention = std::chrono::hours(1);
  // How long the table of a deleted container stays, if it may be the only copy of some rows.
  std::chrono::milliseconds archive_grace = std::chrono::days(7);
  // How long a query waits for a table that is being built.
  std::chrono::milliseconds build_patience = std::chrono::seconds(3);

  // If set, TakeSnapshots first has it wait until each container that is a view is up to date.
  std::function<Status(const store::Container&)> await_view;
};

struct TableVersion;  // In lake/table_version.h, for the engine.
struct TableImage;    // In lake/table_image.h, for backups.

// A table as one query sees it. Holding it keeps its files and its schema alive.
struct Snapshot {
  std::shared_ptr<const Field> schema;
  std::shared_ptr<const TableVersion> version;
  // Rows whose _ts is lower are past the analytical TTL, and hidden.
  std::int64_t oldest_visible_second = 0;
  std::string name;  // The container's.
  store::ContainerId container = 0;
};

// A Delta version, or a time.
using AsOf = std::variant<std::int64_t, Timestamp>;

struct FlushedTable {
  std::string location;  // A path or a URI.
  std::int64_t version = 0;
};

struct TableStatus {
  std::string location;
  std::optional<double> build_progress;  // From 0 to 1, until the table is built.
  std::int64_t version = -1;             // Before the first commit.
  std::int64_t oldest_version = 0;       // The first that can still be read.
  std::size_t rows = 0;
  std::size_t dead_rows = 0;
  std::size_t files = 0;
  std::int64_t bytes = 0;
  std::size_t files_to_repartition = 0;
};

// Keeps a Delta table, and an in-memory tail after it, for each container that has an analytical
// store. Follows the store's catalog and log on threads of its own. Thread-safe.
// For a container with no analytical store, the error of each call says how to turn it on.
class Lake {
 public:
  // Refuses a folder that is not this store's lake. `store` must outlive the lake.
  [[nodiscard]] static Result<std::unique_ptr<Lake>> Open(store::Store& store, LakeOptions options);

  // Does not flush: a tail can be rebuilt from the log.
  virtual ~Lake() = default;

  // One snapshot per container, all at one sequence, with every write acknowledged before the call.
  // Fails with kUnavailable, and gives the progress, while one of the tables is being built.
  [[nodiscard]] virtual Result<std::vector<Snapshot>> TakeSnapshots(
      std::span<const store::ContainerId> containers) = 0;

  // The table as it was. Fails with kExpired if that is no longer kept.
  [[nodiscard]] virtual Result<Snapshot> TakePastSnapshot(store::ContainerId container,
                                                          AsOf moment) = 0;

  // Shows outside readers every write acknowledged before the call.
  [[nodiscard]] virtual Result<FlushedTable> Flush(store::ContainerId container) = 0;

  // For shutting down. Flushes what it can in this time, and logs the tables left behind.
  virtual void FlushAll(std::chrono::milliseconds patience) = 0;

  [[nodiscard]] virtual Result<TableStatus> Describe(store::ContainerId container) = 0;

  // The last Delta version, which may lack the latest writes.
  [[nodiscard]] virtual Result<std::shared_ptr<const TableImage>> TakeImage(
      store::ContainerId container) = 0;

  // Shreds every row again, to fit the schema that `change` gives; that grows as usual for rows
  // written meanwhile. Queries and flushes go on with the old one, and then all change at once.
  [[nodiscard]] virtual Status ChangeSchema(store::ContainerId container,
                                            const SchemaChange& change) = 0;

  // Refuses an analytical TTL that would discard archived rows, or do so sooner than the present
  // one. No TTL means turning the store off. Reads the whole container if the TTL is lowered.
  [[nodiscard]] virtual Status CheckKeepsArchive(const store::Container& container,
                                                 std::optional<std::int32_t> ttl_seconds) = 0;

  // Deletes the documents and archived rows that have these `_rid`s. Then erases them, and all else
  // that the container has deleted or replaced, from the lake's files, which ends the table's
  // history. After a failure, calling it again with no `rids` finishes the erasing.
  [[nodiscard]] virtual Status Purge(store::ContainerId container,
                                     std::span<const std::string> rids) = 0;

  // How far the table has fallen behind because writes come too fast. Time spent being built, or
  // failing, does not count. It is quick.
  virtual std::chrono::milliseconds Lag(store::ContainerId container) = 0;
};

}  // namespace parallax::lake
