#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>

#include "store/committer.h"
#include "store/log_pins.h"
#include "store/rocks.h"
#include "store/store.h"

namespace parallax::store {

// Removes history from the log. Store gives the contract of each member. Thread-safe.
//
// To *pass* a change is to remove the version that it replaced or removed and, if it is a delete or
// an expiry, the change itself.
//
// 1. A document's changes are passed in order, so what is left of them ends as the document does.
// 2. A batch records the horizon together with its removals.
// 3. No change is passed while a pin holds it.
// 4. The key of a live document can be found from its creation: in that change, or in an *origin*
//    that takes its place.
// 5. A region passes no change beyond the last that its primary has, whose jobs it may inherit.
class Retention {
 public:
  // Fewer than `least_reclaimed_bytes` are never worth a rewrite of the log.
  Retention(Rocks& rocks, Committer& committer, std::uint64_t least_reclaimed_bytes)
      : rocks_(rocks),
        committer_(committer),
        least_reclaimed_bytes_(least_reclaimed_bytes),
        pins_([&committer] { committer.Nudge(); }) {}

  [[nodiscard]] Result<LogHorizon> Horizon(ContainerId container) const;
  std::shared_ptr<LogPin> Pin(ContainerId container, Sequence after);
  [[nodiscard]] Result<TrimProgress> Trim(ContainerId container, Timestamp through);
  [[nodiscard]] Status ReclaimSpace(const std::stop_token& stop);
  [[nodiscard]] Result<std::size_t> Erase(ContainerId container, const Store::KeyChoice& is_chosen,
                                          std::chrono::milliseconds patience,
                                          const std::stop_token& stop);

 private:
  struct Passage;
  class Batch;
  using Deadline = std::chrono::steady_clock::time_point;

  // The last change that invariant 5 lets it pass.
  [[nodiscard]] Result<Sequence> Ceiling(ContainerId container) const;
  // Waits for the regions to fetch all up to `sequence`, and drops the copies kept for them.
  [[nodiscard]] Status EmptyOutbox(Sequence sequence, Deadline deadline,
                                   const std::stop_token& stop);

  // These require mutex_.
  [[nodiscard]] Result<Batch> StartBatch(ContainerId container) const;
  [[nodiscard]] Status Commit(const Batch& batch);

  // Passes changes of one container, which are in order, once no pin holds them.
  [[nodiscard]] Status PassWhenReleased(ContainerId container, std::span<const Passage> changes,
                                        Deadline deadline, const std::stop_token& stop);
  [[nodiscard]] Status CompactLog(const std::stop_token& stop);

  Rocks& rocks_;
  Committer& committer_;
  const std::uint64_t least_reclaimed_bytes_;
  LogPins pins_;
  std::mutex erasure_mutex_;  // Held for the whole of an erasure. Taken before mutex_.
  std::mutex mutex_;          // Held from reading the pins for a batch until that batch is on disk.
};

}  // namespace parallax::store
