#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/result.h"
#include "lake/delta_table.h"
#include "lake/lake.h"
#include "lake/tail.h"

namespace parallax::lake {

// The analytical store of one container: a Delta table, and the tail that comes after it.
// Thread-safe.
//
//   log --CatchUp--> tail chunks --Flush--> segments --Compact--> fewer segments
//
// 1. Every version is the container as it was after some transaction.
// 2. Flush and compaction take turns, and do their slow work while the tail goes on growing.
// 3. A row that dies during that work is marked, by its sequence, in the segment that it moved to.
// 4. The Delta log names only durable files, and records the sequence that recovery starts from.
class Table {
 public:
  // Touches no file until it is first used. A failure to open is met again by each call.
  Table(store::Store& store, const store::Container& container, const LakeOptions& options,
        std::shared_ptr<TableFolder> folder);

  TableFolder& folder() const { return *folder_; }

  // The last change in the container's log. Fails if the container is gone.
  [[nodiscard]] Result<store::Sequence> LastChange() const;

  // The versions of several distinct tables at one sequence, no older than the call.
  [[nodiscard]] static Result<std::vector<std::shared_ptr<const TableVersion>>> CurrentVersions(
      const store::Store& store, std::span<const std::shared_ptr<Table>> tables);

  // Applies a bounded stretch of the log, unless the tail has to wait for a flush.
  // Gives true if there is more.
  [[nodiscard]] Result<bool> Follow();

  // Commits every change acknowledged before the call, and gives the Delta version.
  [[nodiscard]] Result<std::int64_t> FlushAll();

  // Flushes if the tail is due, compacts once, and clears away old files.
  // Gives true if any of that is still to come.
  [[nodiscard]] Result<bool> Maintain();

 private:
  [[nodiscard]] Status Open();

  // Catches up to `through`, flushing on the way so that the tail stays bounded.
  [[nodiscard]] Status Advance(store::Sequence through);

  // These require commit_mutex_.
  [[nodiscard]] Status Flush();
  [[nodiscard]] Result<bool> Compact();  // Gives true if there was anything to do.
  [[nodiscard]] Status Rewrite(const TableVersion& before, std::span<const Run> runs);

  store::Store& store_;
  const store::Container container_;
  const LakeOptions& options_;
  const std::shared_ptr<TableFolder> folder_;
  const std::shared_ptr<store::LogPin> pin_;  // At the Delta table's sequence, once that is known.
  std::atomic<bool> is_open_ = false;

  std::mutex commit_mutex_;              // Taken before tail_mutex_.
  std::optional<DeltaTable> delta_;      // Guarded by commit_mutex_.
  std::int64_t compacted_version_ = -1;  // One that needs no more. Guarded by commit_mutex_.
  // When the tail was first seen to have changes that the Delta table lacks. By commit_mutex_.
  std::optional<std::chrono::steady_clock::time_point> unflushed_since_;

  std::mutex tail_mutex_;
  std::optional<Tail> tail_;  // Guarded by tail_mutex_.
};

}  // namespace parallax::lake
