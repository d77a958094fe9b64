#include "feed/seek.h"

#include <algorithm>

#include "feed/cursor.h"

namespace parallax::feed {

Result<std::optional<store::Sequence>> FirstChangeSince(const store::Store& store,
                                                        store::ContainerId container,
                                                        Timestamp time) {
  ASSIGN_OR_RETURN(const store::LogEnd end, store.EndOfLog(container));
  std::optional<store::Sequence> found;
  for (store::RangeId range = 0; range < store::kRangesPerContainer; ++range) {
    ASSIGN_OR_RETURN(const store::Sequence after, store.SeekLog(container, range, 0, time));
    const store::Sequence through = found.value_or(end.sequence);
    if (after >= through) continue;
    ASSIGN_OR_RETURN(const auto reader, store.ReadLog(container, range, after, through));
    ASSIGN_OR_RETURN(const store::Change* first, reader->Next());
    if (first != nullptr) found = first->stamp.sequence;
  }
  return found;
}

// What was trimmed has left no time behind, but none of it is newer than the first change that is
// kept from the horizon on.
Result<bool> IsWholeSince(const store::Store& store, store::ContainerId container, Timestamp time) {
  ASSIGN_OR_RETURN(const store::LogEnd end, store.EndOfLog(container));
  ASSIGN_OR_RETURN(const store::LogHorizon horizon, store.HorizonOfLog(container));
  if (horizon.sequence == 0 || time > end.log_time) return true;
  ASSIGN_OR_RETURN(auto cursor, Cursor::Open(store, container, horizon.sequence - 1,
                                             std::max(end.sequence, horizon.sequence)));
  ASSIGN_OR_RETURN(const store::Change* oldest, cursor.Next());
  return oldest != nullptr && oldest->log_time < time;
}

}  // namespace parallax::feed
