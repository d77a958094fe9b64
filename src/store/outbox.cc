#include "store/outbox.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "base/encoding.h"
#include "base/log.h"
#include "base/packing.h"
#include "store/layout.h"

namespace parallax::store {
namespace {

constexpr std::size_t kMostCopiesPerTrim = 8192;
constexpr std::uint64_t kLeastBacklogToCompact = 16 * limits::kMebibyte;
constexpr Sequence kLastSequence = std::numeric_limits<Sequence>::max();

struct GroupCopy {
  Sequence after = 0;
  Sequence last = 0;
  std::uint64_t offset = 0;  // The bytes recorded before it.
  std::string_view batch;
};

Result<std::optional<GroupCopy>> DecodeCopy(Result<std::optional<Rocks::Range::Entry>> read) {
  ASSIGN_OR_RETURN(const auto entry, std::move(read));
  if (!entry) return std::nullopt;
  const auto [key, value] = *entry;
  if (value.size() <= 2 * sizeof(Sequence))
    return Fail(ErrorCode::kCorruption, "the store holds a malformed commit for its regions");
  return GroupCopy{LoadLittleEndian<Sequence>(value),
                   LoadBigEndian<Sequence>(key.substr(layout::kOutboxPrefix.size())),
                   LoadLittleEndian<std::uint64_t>(value.substr(sizeof(Sequence))),
                   value.substr(2 * sizeof(Sequence))};
}

Rocks::Range CopiesAfter(const Rocks& rocks, Sequence after) {
  return {rocks, Family::kCatalog, layout::SequenceKey(layout::kOutboxPrefix, after + 1),
          layout::SequenceKey(layout::kOutboxPrefix, kLastSequence)};
}

std::string SubscriberKey(std::string_view name) {
  return std::string(layout::kSubscriberPrefix).append(name);
}

}  // namespace

Status Outbox::Load() {
  ASSIGN_OR_RETURN(last_at_load_, rocks_.GetNumber(layout::kSequenceKey));
  Rocks::Range copies = CopiesAfter(rocks_, 0);
  ASSIGN_OR_RETURN(const auto newest, DecodeCopy(copies.Previous()));
  if (newest) end_offset_ = newest->offset + newest->batch.size();

  const std::scoped_lock lock(mutex_);
  Rocks::Range entries(rocks_, Family::kCatalog, SubscriberKey(""), SubscriberKey("\xFF"));
  while (true) {
    ASSIGN_OR_RETURN(const auto entry, entries.Next());
    if (!entry) return {};
    const std::string name(entry->key.substr(layout::kSubscriberPrefix.size()));
    subscribers_[name] = {name, std::string(entry->value)};
    has_subscribers_ = true;
  }
}

void Outbox::Record(Rocks::Batch& group, Sequence after, Sequence last) {
  if (!has_subscribers_) return;
  scratch_.clear();
  AppendLittleEndian(scratch_, after);
  AppendLittleEndian(scratch_, end_offset_.fetch_add(group.bytes().size()));
  scratch_ += group.bytes();
  group.Put(Family::kCatalog, layout::SequenceKey(layout::kOutboxPrefix, last), scratch_);
  if (scratch_.size() > limits::kMebibyte) std::string().swap(scratch_);
}

Status Outbox::Subscribe(std::string_view name, std::string_view details, Sequence at) {
  const std::scoped_lock writing(writing_mutex_);
  Rocks::Batch batch(rocks_);
  batch.Put(Family::kCatalog, SubscriberKey(name), details);
  RETURN_IF_ERROR(rocks_.WriteDurably(batch));
  const std::scoped_lock lock(mutex_);
  const Subscriber fresh{.name = std::string(name), .position = at};
  subscribers_.try_emplace(fresh.name, fresh).first->second.details = details;
  has_subscribers_ = true;
  return {};
}

Status Outbox::Unsubscribe(std::string_view name) {
  const std::scoped_lock writing(writing_mutex_);
  Rocks::Batch batch(rocks_);
  batch.Delete(Family::kCatalog, SubscriberKey(name));
  RETURN_IF_ERROR(rocks_.WriteDurably(batch));
  const std::scoped_lock lock(mutex_);
  subscribers_.erase(std::string(name));
  lapsed_.erase(std::string(name));
  has_subscribers_ = !subscribers_.empty();
  return {};
}

std::vector<Subscriber> Outbox::subscribers() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::to<std::vector>(std::views::values(subscribers_));
}

std::optional<std::string> Outbox::FindBehind(Sequence sequence) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, subscriber] : subscribers_) {
    if (subscriber.position < sequence) return name;
  }
  return std::nullopt;
}

Result<std::string> Outbox::Read(std::string_view subscriber, Sequence after, Sequence through,
                                 std::size_t budget_bytes) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = subscribers_.find(subscriber); found != subscribers_.end())
      found->second.position = after;
    lapsed_.erase(std::string(subscriber));
  }
  Packer page;
  Rocks::Range copies = CopiesAfter(rocks_, after);
  for (std::size_t bytes = 0; after < through && bytes < budget_bytes;) {
    ASSIGN_OR_RETURN(const auto copy, DecodeCopy(copies.Next()));
    if (!copy || copy->after != after)
      return Fail(ErrorCode::kExpired, "the commits after sequence {} are not kept", after);
    page.Number(static_cast<std::int64_t>(after)).Bytes(copy->batch);
    bytes += copy->batch.size();
    after = copy->last;
  }
  return page.Finish();
}

Sequence Outbox::LeastPosition() const {
  const std::scoped_lock lock(mutex_);
  Sequence least = kLastSequence;
  for (const auto& [name, subscriber] : subscribers_) {
    if (!lapsed_.contains(name)) least = std::min(least, subscriber.position);
  }
  return least;
}

void Outbox::LapseBefore(Sequence dropped) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, subscriber] : subscribers_) {
    const Sequence furthest = subscriber.position != 0 ? subscriber.position : last_at_load_;
    if (furthest >= dropped || !lapsed_.insert(name).second) continue;
    log::Warning(
        "the commits that the region '" + name +
        "' lacks have outgrown --region-backlog or the free space, so it must be copied again");
  }
}

Result<Outbox::Trimmed> Outbox::Trim(std::uint64_t most_bytes, Sequence committed) {
  const std::scoped_lock writing(writing_mutex_);
  const Sequence fetched = LeastPosition();
  Trimmed trimmed;
  Rocks::Batch batch(rocks_);
  Sequence through = trimmed_through_;
  Rocks::Range copies = CopiesAfter(rocks_, through);
  for (std::size_t count = 0;; ++count) {
    ASSIGN_OR_RETURN(const auto copy, DecodeCopy(copies.Next()));
    trimmed.bytes_kept = copy ? end_offset_ - copy->offset : 0;
    // A region that keeps up never has a backlog, however much it fetches between two calls.
    if (fetched == kLastSequence || (copy && copy->last > fetched))
      peak_bytes_ = std::max(peak_bytes_, trimmed.bytes_kept);
    if (!copy || (copy->last > fetched && trimmed.bytes_kept <= most_bytes)) break;
    trimmed.has_more = count == kMostCopiesPerTrim;
    if (trimmed.has_more) break;
    through = copy->last;
    batch.Delete(Family::kCatalog, layout::SequenceKey(layout::kOutboxPrefix, through));
  }
  if (through != trimmed_through_) {
    RETURN_IF_ERROR(rocks_.WriteDurably(batch));
    LapseBefore(through);
  }
  if (peak_bytes_ >= kLeastBacklogToCompact && trimmed.bytes_kept < peak_bytes_ / 4) {
    needs_compacting_ = true;
    peak_bytes_ = trimmed.bytes_kept;
  }
  // So that the next call steps over no tombstones.
  trimmed_through_ = trimmed.bytes_kept == 0 ? std::max(through, committed) : through;
  return trimmed;
}

Status Outbox::Compact(const std::stop_token& stop) {
  needs_compacting_ = false;
  Status compacted = rocks_.Compact(Family::kCatalog, stop);
  if (!compacted) needs_compacting_ = true;
  return compacted;
}

}  // namespace parallax::store
