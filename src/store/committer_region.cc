// What the Committer does for regions. Once it is read-only, the commit thread has nothing to
// write, so callers write for themselves, one at a time.
#include <string>
#include <vector>

#include "store/committer.h"
#include "store/layout.h"
#include "store/shipment.h"

namespace parallax::store {

Status Committer::CheckWritable() const {
  if (!is_read_only_) return {};
  return Fail(ErrorCode::kReadOnly, "this server is a read region: send writes to the primary");
}

void Committer::StopWriting() {
  {
    const std::scoped_lock lock(mutex_);
    is_read_only_ = true;
  }
  std::ignore = WriteAndWait([](Rocks::Batch&, Sequence) {});  // Refused, but only in its turn.
}

void Committer::AwaitCommit(Sequence after, std::chrono::milliseconds timeout) const {
  std::unique_lock lock(mutex_);
  group_committed_.wait_for(lock, timeout, [&] { return committed_ > after; });
}

Status Committer::WriteLocally(const RawWrite& write, std::optional<ContainerId> container) {
  const auto check = [&] {
    return !container || containers_.contains(*container) ? Status() : ContainerGone();
  };
  if (!is_read_only_) return WriteIf(check, write);
  const std::scoped_lock writing(region_mutex_);
  {
    const std::scoped_lock lock(mutex_);
    RETURN_IF_ERROR(check());
  }
  Rocks::Batch batch(rocks_);
  write(batch, committed_);
  return rocks_.WriteDurably(batch);
}

Status Committer::Apply(Shipment& shipment) {
  std::vector<std::size_t> buckets;
  buckets.reserve(shipment.row_keys.size());
  for (const std::string& key : shipment.row_keys)
    buckets.push_back(BucketOf({.bytes = key.substr(sizeof(ContainerId))}));
  shipment.batch.Put(Family::kCatalog, layout::kSequenceKey, layout::EncodeNumber(shipment.last));

  // If the write fails, none of this does harm, and it can be done again.
  const std::scoped_lock writing(region_mutex_);
  std::unique_lock lock(mutex_);
  for (const ContainerId id : shipment.saved) {
    if (!containers_.contains(id)) containers_[id] = std::make_shared<ContainerState>(id);
  }
  for (const ContainerId id : shipment.erased) containers_.erase(id);
  for (const std::size_t bucket : buckets) last_write_by_hash_[bucket] = shipment.last;
  for (const std::string& key : shipment.row_keys) recent_.Erase(key);
  for (const auto [ended, begun] : shipment.steps) {
    if (ended != 0) standing_.Remove(ended);
    if (begun != 0) standing_.Add(begun);
  }
  lock.unlock();

  RETURN_IF_ERROR(rocks_.WriteDurably(shipment.batch));

  lock.lock();
  for (const auto& [id, end] : shipment.ends) {
    if (const auto found = containers_.find(id); found != containers_.end())
      found->second->staged = found->second->committed = end;
  }
  staged_ = committed_ = shipment.last;
  lock.unlock();
  group_committed_.notify_all();
  return {};
}

}  // namespace parallax::store
