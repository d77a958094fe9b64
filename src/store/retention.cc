#include "store/retention.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "store/layout.h"
#include "store/log_reading.h"
#include "store/write_history.h"

namespace parallax::store {
namespace {

// For one range, in one batch. Writers share a sync with the batch, so it must add little to
// theirs.
constexpr std::size_t kMostRemovals = 256;
constexpr std::size_t kMostBytesRead = 2 * limits::kMebibyte;

constexpr std::size_t kEntryOverheadBytes = 80;  // Of a log entry, beyond its key and its body.

// The log is rewritten once this share of it is trimmed, so a byte trimmed costs two rewritten.
constexpr std::uint64_t kReclaimAtOneIn = 3;

Result<layout::LogStart> ReadStart(const Rocks& rocks, ContainerId container,
                                   std::string_view prefix = layout::kLogStartPrefix) {
  return rocks.GetText(layout::CatalogKey(prefix, container)).transform(layout::DecodeLogStart);
}

// Erasure is rare and takes long anyway, so it can afford to poll.
Status PollUntil(const std::function<bool()>& is_ready, std::string_view obstacle,
                 std::chrono::steady_clock::time_point deadline, const std::stop_token& stop) {
  while (!is_ready()) {
    if (stop.stop_requested()) return Fail(ErrorCode::kCancelled, "the erasure was cancelled");
    if (std::chrono::steady_clock::now() >= deadline)
      return Fail(ErrorCode::kUnavailable, "old versions cannot be erased yet: {}", obstacle);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return {};
}

}  // namespace

// What passing a change needs to know of it.
struct Retention::Passage {
  explicit Passage(const Change& passed) : change(passed), key(passed.key) {
    change.key = change.body = {};
  }

  Change change;
  std::string key;
};

class Retention::Batch {
 public:
  Batch(ContainerId container, const layout::LogStart& start)
      : container_(container), start_(start) {}

  ContainerId container() const { return container_; }
  layout::LogStart& start() { return start_; }
  std::size_t removals() const { return passages_.size(); }
  std::uint64_t bytes() const { return bytes_; }

  void Pass(const Change& change) {
    if (change.previous == 0) return;  // A creation removes nothing, so the log stays whole.
    LogHorizon& horizon = start_.horizon;
    horizon.sequence = std::max(horizon.sequence, change.stamp.sequence);
    horizon.lsns[change.range] = std::max(horizon.lsns[change.range], change.stamp.lsn);
    passages_.emplace_back(change);
    bytes_ += change.previous_bytes +
              (change.is_removal() ? 2 : 1) * (kEntryOverheadBytes + change.key.size());
  }

  void WriteTo(Rocks::Batch& writes) const {
    for (const auto& [change, key] : passages_) {
      const auto origin = [&] {
        return layout::OriginKey(container_, change.range, change.stamp.created);
      };
      const bool follows_creation = change.previous == change.stamp.created;
      writes.Delete(Family::kLog, layout::LogKey(container_, change.range, change.previous));
      if (change.is_removal()) {
        writes.Delete(Family::kLog,
                      layout::LogKey(container_, change.range, change.stamp.sequence));
        if (!follows_creation) writes.Delete(Family::kLog, origin());
      } else if (follows_creation) {
        writes.Put(Family::kLog, origin(), key);
      }
    }
    writes.Put(Family::kCatalog, layout::CatalogKey(layout::kLogStartPrefix, container_),
               layout::EncodeLogStart(start_));
  }

 private:
  ContainerId container_;
  layout::LogStart start_;
  std::vector<Passage> passages_;
  std::uint64_t bytes_ = 0;
};

Result<LogHorizon> Retention::Horizon(ContainerId container) const {
  ASSIGN_OR_RETURN(const layout::LogStart start, ReadStart(rocks_, container));
  if (!committer_.EndOf(container)) return ContainerGone();
  return start.horizon;
}

std::shared_ptr<LogPin> Retention::Pin(ContainerId container, Sequence after) {
  const std::scoped_lock lock(mutex_);
  return pins_.Add(container, after);
}

Result<Sequence> Retention::Ceiling(ContainerId container) const {
  if (!committer_.is_read_only()) return std::numeric_limits<Sequence>::max();
  ASSIGN_OR_RETURN(const layout::LogStart start,
                   ReadStart(rocks_, container, layout::kPrimaryLogStartPrefix));
  return std::max(start.horizon.sequence, std::ranges::max(start.passed));
}

Result<Retention::Batch> Retention::StartBatch(ContainerId container) const {
  ASSIGN_OR_RETURN(const layout::LogStart start, ReadStart(rocks_, container));
  return Batch(container, start);
}

Status Retention::Commit(const Batch& batch) {
  ASSIGN_OR_RETURN(const std::uint64_t trimmed, rocks_.GetNumber(layout::kTrimmedBytesKey));
  const auto write = [&](Rocks::Batch& writes, Sequence) {
    batch.WriteTo(writes);
    writes.Put(Family::kCatalog, layout::kTrimmedBytesKey,
               layout::EncodeNumber(trimmed + batch.bytes()));
  };
  return committer_.WriteLocally(write, batch.container());
}

Result<TrimProgress> Retention::Trim(ContainerId container, Timestamp through) {
  const std::scoped_lock lock(mutex_);
  const std::optional<LogEnd> end = committer_.EndOf(container);
  if (!end) return ContainerGone();
  ASSIGN_OR_RETURN(Batch batch, StartBatch(container));
  const auto passed_before = batch.start().passed;
  const Sequence pinned = pins_.Least(container);
  ASSIGN_OR_RETURN(const Sequence ceiling, Ceiling(container));
  Sequence first_held = std::numeric_limits<Sequence>::max();
  TrimProgress progress;
  for (RangeId range = 0; range < kRangesPerContainer; ++range) {
    RocksLogReader log(rocks_, container, range, passed_before[range], end->sequence);
    const std::size_t most_removals = batch.removals() + kMostRemovals;
    for (std::size_t bytes_read = 0;;) {
      ASSIGN_OR_RETURN(const Change* change, log.Next());
      if (change == nullptr) break;
      if (change->log_time > through) {
        progress.oldest_spared = std::min(progress.oldest_spared, change->log_time);
      } else if (change->stamp.sequence > ceiling) {
        progress.is_held_by_pin = true;  // The ceiling rises with a commit, so no nudge is needed.
      } else if (change->stamp.sequence > pinned) {
        progress.is_held_by_pin = true;
        first_held = std::min(first_held, change->stamp.sequence);
      } else if (batch.removals() == most_removals || bytes_read >= kMostBytesRead) {
        progress.has_more = true;
      } else {
        batch.Pass(*change);
        batch.start().passed[range] = change->stamp.sequence;
        bytes_read += kEntryOverheadBytes + change->body.size();
        continue;
      }
      break;
    }
  }
  if (batch.start().passed != passed_before) RETURN_IF_ERROR(Commit(batch));
  if (first_held != std::numeric_limits<Sequence>::max()) pins_.AwaitRelease(container, first_held);
  return progress;
}

Status Retention::ReclaimSpace(const std::stop_token& stop) {
  if (Outbox& outbox = committer_.outbox(); outbox.needs_compacting())
    RETURN_IF_ERROR(outbox.Compact(stop));
  ASSIGN_OR_RETURN(const std::uint64_t trimmed, rocks_.GetNumber(layout::kTrimmedBytesKey));
  if (trimmed < least_reclaimed_bytes_ ||
      trimmed < rocks_.StoredBytes(Family::kLog) / kReclaimAtOneIn) {
    return {};
  }
  return CompactLog(stop);
}

Status Retention::CompactLog(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::uint64_t reclaimed, rocks_.GetNumber(layout::kTrimmedBytesKey));
  RETURN_IF_ERROR(rocks_.Compact(Family::kLog, stop));
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(const std::uint64_t trimmed, rocks_.GetNumber(layout::kTrimmedBytesKey));
  return committer_.WriteLocally([&](Rocks::Batch& writes, Sequence) {
    writes.Put(Family::kCatalog, layout::kTrimmedBytesKey,
               layout::EncodeNumber(trimmed - std::min(trimmed, reclaimed)));
  });
}

Result<std::size_t> Retention::Erase(ContainerId container, const Store::KeyChoice& is_chosen,
                                     std::chrono::milliseconds patience,
                                     const std::stop_token& stop) {
  const std::scoped_lock lock(erasure_mutex_);
  const std::optional<LogEnd> end = committer_.EndOf(container);
  if (!end) return ContainerGone();
  ASSIGN_OR_RETURN(const layout::LogStart start, ReadStart(rocks_, container));
  const auto deadline = [&] { return std::chrono::steady_clock::now() + patience; };
  ASSIGN_OR_RETURN(const Sequence ceiling, Ceiling(container));
  const Sequence through = std::min(end->sequence, ceiling);
  std::size_t erased = 0;
  std::vector<Passage> chosen;
  for (RangeId range = 0; range < kRangesPerContainer; ++range) {
    RocksLogReader log(rocks_, container, range, std::min(start.passed[range], through), through);
    for (bool is_done = false; !is_done;) {
      if (stop.stop_requested()) return Fail(ErrorCode::kCancelled, "the erasure was cancelled");
      ASSIGN_OR_RETURN(const Change* change, log.Next());
      is_done = change == nullptr;
      if (!is_done && change->previous != 0 && is_chosen(change->key)) {
        // An earlier erasure may have passed this change already.
        ASSIGN_OR_RETURN(const auto previous,
                         ReadLoggedVersion(rocks_, container, range, change->previous));
        if (previous) chosen.emplace_back(*change);
      }
      if (chosen.empty() || (!is_done && chosen.size() < kMostRemovals)) continue;
      RETURN_IF_ERROR(PassWhenReleased(container, chosen, deadline(), stop));
      erased += std::exchange(chosen, {}).size();
    }
  }
  RETURN_IF_ERROR(EmptyOutbox(committer_.committed(), deadline(), stop));
  const std::uint64_t version = rocks_.version();
  RETURN_IF_ERROR(PollUntil([&] { return !rocks_.HasMomentBefore(version); },
                            "a reader still has a snapshot that shows them", deadline(), stop));
  RETURN_IF_ERROR(rocks_.history().Erase());
  RETURN_IF_ERROR(rocks_.Compact(Family::kCatalog, stop));
  RETURN_IF_ERROR(rocks_.Compact(Family::kDocuments, stop));
  RETURN_IF_ERROR(CompactLog(stop));
  return erased;
}

Status Retention::EmptyOutbox(Sequence sequence, Deadline deadline, const std::stop_token& stop) {
  Outbox& outbox = committer_.outbox();
  while (const std::optional<std::string> region = outbox.FindBehind(sequence)) {
    RETURN_IF_ERROR(PollUntil([&] { return outbox.FindBehind(sequence) != region; },
                              "the region '" + *region + "' has yet to fetch them", deadline,
                              stop));
  }
  for (Outbox::Trimmed trimmed{.has_more = true}; trimmed.has_more;) {
    ASSIGN_OR_RETURN(trimmed, outbox.Trim(std::numeric_limits<std::uint64_t>::max(), sequence));
  }
  return {};
}

Status Retention::PassWhenReleased(ContainerId container, std::span<const Passage> changes,
                                   Deadline deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_, std::defer_lock);
  const auto lock_if_released = [&] {
    lock.lock();
    if (pins_.Least(container) < changes.back().change.stamp.sequence) lock.unlock();
    return lock.owns_lock();
  };
  RETURN_IF_ERROR(PollUntil(lock_if_released,
                            "a follower of the container, such as a paused job, still needs them",
                            deadline, stop));
  ASSIGN_OR_RETURN(Batch batch, StartBatch(container));
  for (const Passage& passage : changes) {
    Change change = passage.change;
    change.key = passage.key;
    // Passing it again, after trimming has gone further, could bring back an origin.
    if (change.stamp.sequence > batch.start().passed[change.range]) batch.Pass(change);
  }
  return Commit(batch);
}

}  // namespace parallax::store
