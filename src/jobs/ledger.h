#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "jobs/pipeline.h"
#include "jobs/preset.h"
#include "jobs/scheduler.h"
#include "store/store.h"

namespace parallax::jobs {

// What outlasts a restart, beside a job's definition.
struct Record {
  store::ContainerId source = 0;                  // 0 until the job has a place in some log.
  std::vector<store::ContainerId> other_sources;  // Only a Task has any.
  Checkpoint checkpoint;                          // A sink that keeps its own may be ahead of this.
  bool needs_history = false;
  bool is_paused = false;
  bool must_reset = false;                 // A replay has begun, and the sink has yet to be reset.
  bool has_let_go = false;                 // Of the log, after being stopped for too long.
  std::optional<Timestamp> stopped_since;  // While it is paused or failing.
};

// The records of all jobs, as one note in the store, and the pins that go with them. A log is
// pinned at both the saved checkpoint and the latest, so a job can go on from either. Thread-safe.
class Ledger {
 public:
  Ledger(store::Store& store, Scheduler& scheduler) : store_(store), scheduler_(scheduler) {}

  [[nodiscard]] Status Load();

  Record Get(JobId id) const;  // A default one if there is none.

  // These are saved within a second. One sync serves every job, and no job waits for it.
  void Put(JobId id, const Record& record);
  void Erase(JobId id);
  std::vector<JobId> ids() const;

  // Blocks until all changes so far are on disk.
  [[nodiscard]] Status Save();

 private:
  struct Entry {
    Record record;
    std::vector<std::shared_ptr<store::LogPin>> pins;  // The last is for `record`, if it needs one.
  };

  // These require mutex_.
  void Pin(Entry& entry, bool has_moved_to_another_log);
  void SaveSoon();

  store::Store& store_;
  Scheduler& scheduler_;

  std::mutex saving_mutex_;  // Held for the whole of a save. Taken before mutex_.
  mutable std::mutex mutex_;
  std::map<JobId, Entry> entries_;  // Guarded by mutex_.
  bool is_dirty_ = false;           // Guarded by mutex_.
  bool is_save_due_ = false;        // Guarded by mutex_.
};

}  // namespace parallax::jobs
