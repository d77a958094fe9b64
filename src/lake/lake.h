#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "base/file_system.h"
#include "base/limits.h"
#include "base/result.h"
#include "lake/schema.h"
#include "store/store.h"

namespace parallax::lake {

struct LakeOptions {
  std::filesystem::path folder;
  FileSystem* file_system = &FileSystem::Local();
  std::size_t cache_bytes = 256 * limits::kMebibyte;  // For decoded columns.

  // A tail is flushed once it is this old, this long or this large.
  std::chrono::milliseconds flush_interval = std::chrono::seconds(5);
  std::size_t tail_rows = 512 * 1024UZ;
  std::size_t tail_bytes = 128 * limits::kMebibyte;

  std::size_t chunk_rows = 32 * 1024UZ;  // The longest piece of a tail.
  std::size_t row_group_rows = 128 * 1024UZ;
  std::size_t segment_rows = 1024 * 1024UZ;  // Compaction makes nothing longer.
  // How long a file stays for outside readers after the table has stopped using it.
  std::chrono::milliseconds file_retention = std::chrono::hours(1);
};

struct TableVersion;  // In lake/table_version.h, for the engine.

// A table as one query sees it. Holding it keeps its files and its schema alive.
struct Snapshot {
  std::shared_ptr<const Field> schema;
  std::shared_ptr<const TableVersion> version;
  // Rows whose _ts is lower are past the analytical TTL, and hidden.
  std::int64_t oldest_visible_second = 0;
};

struct FlushedTable {
  std::filesystem::path location;
  std::int64_t version = 0;
};

// Keeps a Delta table, and an in-memory tail after it, for each container that has an analytical
// store. Follows the store's catalog and log on threads of its own. Thread-safe.
class Lake {
 public:
  // Refuses a folder that is not this store's lake. `store` must outlive the lake.
  [[nodiscard]] static Result<std::unique_ptr<Lake>> Open(store::Store& store, LakeOptions options);

  // Does not flush: a tail can be rebuilt from the log.
  virtual ~Lake() = default;

  // One snapshot per container, all at one sequence, with every write acknowledged before the call.
  // For a container with no analytical store, the error says how to turn it on.
  [[nodiscard]] virtual Result<std::vector<Snapshot>> TakeSnapshots(
      std::span<const store::ContainerId> containers) = 0;

  // Commits every write acknowledged before the call to the container's Delta table.
  [[nodiscard]] virtual Result<FlushedTable> Flush(store::ContainerId container) = 0;

  // Flushes every table that it can start on in this time, and logs those left behind.
  virtual void FlushAll(std::chrono::milliseconds patience) = 0;
};

}  // namespace parallax::lake
