#include "jobs/mirror/history.h"

#include "feed/cursor.h"

namespace parallax::jobs::mirror {

Result<roaring::Roaring64Map> FindEndedVersions(const store::Store& store,
                                                store::ContainerId container, store::Sequence after,
                                                store::Sequence through,
                                                const std::stop_token& stop) {
  roaring::Roaring64Map ended;
  ASSIGN_OR_RETURN(auto cursor, feed::Cursor::Open(store, container, after, through));
  while (!stop.stop_requested()) {
    ASSIGN_OR_RETURN(const store::Change* change, cursor.Next());
    if (change == nullptr) return ended;
    if (change->previous > after) ended.add(change->previous);
  }
  return Fail(ErrorCode::kCancelled, "the job was stopped");
}

}  // namespace parallax::jobs::mirror
