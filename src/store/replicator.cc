#include "store/replicator.h"

#include <chrono>
#include <limits>
#include <utility>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/packing.h"
#include "store/layout.h"
#include "store/shipment.h"

namespace parallax::store {
namespace {

std::string EncodeEpochs(const std::vector<Epoch>& epochs) {
  Packer packer;
  for (const Epoch& epoch : epochs) {
    packer.Bytes(epoch.id).Number(static_cast<std::int64_t>(epoch.first));
    packer.Number(static_cast<std::int64_t>(epoch.last));
  }
  return packer.Finish();
}

std::vector<Epoch> DecodeEpochs(std::string_view packed) {
  std::vector<Epoch> epochs;
  for (Unpacker unpacker(packed); !unpacker.empty();) {
    epochs.push_back({std::string(unpacker.Bytes()), static_cast<Sequence>(unpacker.Number()),
                      static_cast<Sequence>(unpacker.Number())});
  }
  return epochs;
}

// No history keeps up a change a microsecond, so none has overtaken this count, however many forks
// there have been. It stays exact as a double for 285 years.
Sequence StartOfEpoch(Sequence fork, Timestamp now) {
  using std::chrono::January;
  const std::chrono::microseconds elapsed =
      now - std::chrono::sys_days(std::chrono::year(2025) / January / 1);
  if (std::cmp_greater(elapsed.count(), fork)) return elapsed.count();
  return fork + (Sequence{1} << 32U);  // The clock is wrong.
}

// Ids have too few bits for a time, so forks are told apart by chance.
std::uint64_t LeapOfIds() { return 65536U + LoadLittleEndian<std::uint16_t>(RandomBytes(2)); }

}  // namespace

Status Replicator::Load() {
  RETURN_IF_ERROR(outbox().Load());
  ASSIGN_OR_RETURN(const std::uint64_t is_read_only, rocks_.GetNumber(layout::kReadOnlyKey));
  if (is_read_only != 0) committer_.StopWriting();
  ASSIGN_OR_RETURN(const std::string packed, rocks_.GetText(layout::kEpochsKey));
  const std::scoped_lock lock(mutex_);
  epochs_ = DecodeEpochs(packed);
  if (!epochs_.empty()) return {};
  epochs_.push_back({.id = RandomUuid()});
  return WriteAside(layout::kEpochsKey, EncodeEpochs(epochs_));
}

Status Replicator::WriteAside(std::string_view key, std::optional<std::string_view> value) {
  Rocks::Batch batch(rocks_);
  if (value) {
    batch.Put(Family::kCatalog, key, *value);
  } else {
    batch.Delete(Family::kCatalog, key);
  }
  return rocks_.WriteDurably(batch);
}

Status Replicator::StopWriting() {
  committer_.StopWriting();
  return WriteAside(layout::kReadOnlyKey, layout::EncodeNumber(1));
}

std::vector<Epoch> Replicator::epochs() const {
  const std::scoped_lock lock(mutex_);
  return epochs_;
}

Status Replicator::BeginEpoch() {
  committer_.StopWriting();
  for (const Subscriber& subscriber : subscribers()) RETURN_IF_ERROR(Unsubscribe(subscriber.name));

  std::vector<Epoch> next = epochs();
  next.back().last = committer_.committed();
  Shipment leap(rocks_, StartOfEpoch(committer_.committed(), clock_.Now()));
  next.push_back({.id = RandomUuid(), .first = leap.last});
  for (const auto catalog = catalog_.catalog(); const auto& [id, container] : catalog->containers) {
    LogEnd& end = leap.ends[id] = committer_.EndOf(id).value_or(LogEnd());
    end.lsns.fill(leap.last);  // No LSN is ever above the sequence.
    leap.batch.Put(Family::kCatalog, layout::CatalogKey(layout::kLogEndPrefix, id),
                   layout::EncodeLogEnd(end));
    leap.batch.Delete(Family::kCatalog, layout::CatalogKey(layout::kPrimaryLogStartPrefix, id));
  }
  ASSIGN_OR_RETURN(const std::uint64_t last_id, rocks_.GetNumber(layout::kLastIdKey));
  leap.batch.Put(Family::kCatalog, layout::kLastIdKey, layout::EncodeNumber(last_id + LeapOfIds()));
  leap.batch.Put(Family::kCatalog, layout::kEpochsKey, EncodeEpochs(next));
  leap.batch.Delete(Family::kCatalog, layout::kReadOnlyKey);
  RETURN_IF_ERROR(committer_.Apply(leap));
  const std::scoped_lock lock(mutex_);
  epochs_ = std::move(next);
  return {};
}

Status Replicator::Subscribe(std::string_view name, std::string_view details) {
  RETURN_IF_ERROR(outbox().Subscribe(name, details, committer_.committed()));
  if (is_read_only()) return {};
  // A group that was under way has no copy, so it must be in any snapshot that follows.
  return committer_.WriteAndWait([](Rocks::Batch&, Sequence) {});
}

Result<std::string> Replicator::Ship(std::string_view subscriber, Sequence after,
                                     std::size_t budget_bytes) {
  return outbox().Read(subscriber, after, committer_.committed(), budget_bytes);
}

Result<std::uint64_t> Replicator::TrimShipped(std::uint64_t most_bytes) {
  ASSIGN_OR_RETURN(const Outbox::Trimmed trimmed,
                   outbox().Trim(most_bytes, committer_.committed()));
  if (outbox().needs_compacting()) committer_.Nudge();  // For Store::ReclaimTrimmedSpace.
  return trimmed.bytes_kept;
}

// Regions take the Put and not the Delete.
Status Replicator::SendErrand(std::string_view text) {
  if (!outbox().has_subscribers()) return {};
  return committer_.WriteAndWait([&](Rocks::Batch& batch, Sequence sequence) {
    const std::string key = layout::SequenceKey(layout::kErrandPrefix, sequence);
    batch.Put(Family::kCatalog, key, text);
    batch.Delete(Family::kCatalog, key);
  });
}

Status Replicator::BringCatalogUpToDate() {
  if (is_catalog_behind_) RETURN_IF_ERROR(catalog_.Reload());
  is_catalog_behind_ = false;
  return {};
}

// As on the primary, a change to the catalog is shown after its own commit and before the next.
Status Replicator::Apply(std::string_view commits) {
  if (!is_read_only()) return Fail(ErrorCode::kInternal, "only a region takes another's commits");
  RETURN_IF_ERROR(BringCatalogUpToDate());  // The last call may have failed to.
  for (Unpacker page(commits); !page.empty();) {
    Shipment shipment(rocks_, committer_.committed());
    while (!page.empty() && !shipment.changes_catalog) {
      if (const auto after = static_cast<Sequence>(page.Number()); after != shipment.last) {
        return Fail(ErrorCode::kCorruption,
                    "the primary has sent the commit after sequence {}, and this region is at {}",
                    after, shipment.last);
      }
      RETURN_IF_ERROR(shipment.Add(rocks_, page.Bytes()));
    }
    RETURN_IF_ERROR(committer_.Apply(shipment));
    is_catalog_behind_ = shipment.changes_catalog;
    RETURN_IF_ERROR(BringCatalogUpToDate());
  }
  return {};
}

Result<std::optional<Errand>> Replicator::NextErrand() const {
  Rocks::Range entries(
      rocks_, Family::kCatalog, std::string(layout::kErrandPrefix),
      layout::SequenceKey(layout::kErrandPrefix, std::numeric_limits<Sequence>::max()));
  ASSIGN_OR_RETURN(const auto entry, entries.Next());
  if (!entry) return std::nullopt;
  const auto sequence = LoadBigEndian<Sequence>(entry->key.substr(layout::kErrandPrefix.size()));
  if (sequence > committer_.committed()) return std::nullopt;
  return Errand{sequence, std::string(entry->value)};
}

Status Replicator::FinishErrand(const Errand& errand) {
  return WriteAside(layout::SequenceKey(layout::kErrandPrefix, errand.sequence), std::nullopt);
}

}  // namespace parallax::store
