#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include "base/clock.h"
#include "base/result.h"
#include "lake/delta_log.h"
#include "lake/lake.h"
#include "lake/table_record.h"

namespace parallax::lake {

// The oldest end of a table's Delta log: the versions that can still be read, and the clean-up of
// those before them. It follows the log as a reader would, so it takes no more memory for a longer
// retention, and a restart loses nothing of what is waiting to be removed. Thread-safe.
class History {
 public:
  // What it is given must outlive it. `mirror` may be null. `newest` is the table's version now.
  History(TableFolder& folder, ObjectMirror* mirror, TableRecord& record, std::int64_t newest)
      : folder_(folder),
        record_(record),
        log_(folder, mirror),
        inherited_(newest),
        newest_(newest) {}

  // Requires that the commit is durable.
  void Extend(std::int64_t newest) { newest_ = newest; }

  bool empty() const { return newest_ < 0; }

  // For a time, gives the last version made by then.
  [[nodiscard]] Result<TableVersion> Load(AsOf moment);

  // Gives up each version whose successor was made by `cutoff`, and discards the files that only
  // they needed. Gives when the successor of the oldest one left was made, if it has one.
  [[nodiscard]] Result<std::optional<Timestamp>> Shorten(Timestamp cutoff);

  // Removes the commits and checkpoints that the versions left do not need.
  [[nodiscard]] Status TrimLog();

  // Discards what earlier runs left behind, unless their versions can still be read.
  // It lists the whole table, and so it is done only once unless `again` is set.
  [[nodiscard]] Status DiscardStrays(bool again);

 private:
  // These require mutex_.
  [[nodiscard]] Status FindOldest();
  [[nodiscard]] Result<std::int64_t> VersionAt(Timestamp time) const;

  TableFolder& folder_;
  TableRecord& record_;
  const DeltaLog log_;
  const std::int64_t inherited_;  // The last version that an earlier run made.
  std::atomic<std::int64_t> newest_;
  std::atomic<std::int64_t> trimmed_before_ = 0;
  std::atomic<bool> has_strays_ = true;

  std::mutex mutex_;
  DeltaState oldest_;  // Read on first use. Guarded by mutex_.
};

}  // namespace parallax::lake
