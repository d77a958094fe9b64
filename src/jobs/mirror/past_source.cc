#include "jobs/mirror/past_source.h"

#include <array>

#include "feed/cursor.h"
#include "feed/versions.h"

namespace parallax::jobs::mirror {

Result<PastSource> PastSource::Open(store::Store& store, const store::Container& container,
                                    store::Sequence sequence, const std::stop_token& stop) {
  PastSource past(store, container.id, sequence);
  ASSIGN_OR_RETURN(past.snapshot_, store.TakeSnapshot(container.id));
  // What the snapshot hides as expired can then be found through the log.
  if (container.settings.ttl_in_force()) RETURN_IF_ERROR(store.SweepExpired(container.id, stop));
  past.log_end_ = store.committed();
  return past;
}

Status PastSource::Scan(const std::function<bool(const Version&)>& visit) const {
  bool goes_on = true;
  RETURN_IF_ERROR(
      snapshot_->Scan(std::array{store::KeySpan()},
                      [&](std::string_view key, const store::Stamp& stamp, std::string_view body) {
                        return goes_on = stamp.sequence > sequence_ || visit({key, stamp, body});
                      }));
  ASSIGN_OR_RETURN(auto cursor, feed::Cursor::Open(store_, container_, sequence_, log_end_));
  while (goes_on) {
    ASSIGN_OR_RETURN(const store::Change* change, cursor.Next());
    if (change == nullptr) break;
    if (change->previous == 0 || change->previous > sequence_) continue;
    ASSIGN_OR_RETURN(const auto shown, snapshot_->Read(change->key));
    if (shown && shown->stamp.sequence == change->previous) continue;
    ASSIGN_OR_RETURN(const auto past, feed::ReadPrevious(store_, container_, *change));
    if (!past) return Fail(ErrorCode::kExpired, "the log no longer has an earlier version");
    goes_on = visit({change->key, past->stamp, past->body});
  }
  return {};
}

}  // namespace parallax::jobs::mirror
