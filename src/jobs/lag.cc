#include "jobs/lag.h"

#include <algorithm>

namespace parallax::jobs {

Result<Lag> MeasureLag(const store::Store& store, store::ContainerId container,
                       const Checkpoint& checkpoint) {
  ASSIGN_OR_RETURN(const store::LogEnd end, store.EndOfLog(container));
  Lag lag;
  if (end.sequence <= checkpoint.sequence) return lag;
  const Timestamp now = store.clock().Now();
  for (store::RangeId range = 0; range < store::kRangesPerContainer; ++range) {
    ASSIGN_OR_RETURN(const auto reader,
                     store.ReadLog(container, range, checkpoint.sequence, end.sequence));
    ASSIGN_OR_RETURN(const store::Change* next, reader->Next());
    if (next == nullptr) continue;
    lag.transactions += end.lsns[range] - next->stamp.lsn + 1;
    lag.age = std::max(lag.age, now - next->log_time);
  }
  return lag;
}

}  // namespace parallax::jobs
