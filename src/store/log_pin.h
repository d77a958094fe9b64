#pragma once

#include <atomic>

#include "store/types.h"

namespace parallax::store {

// A follower's claim on one container's log: while it lasts, no change after its position is
// trimmed, and nor is the version that such a change replaced or removed. Thread-safe.
//
// However much was trimmed before it was made, a pin at 0 lets its holder read the log from the
// start and arrive at the container as it is. Some replacements then have no earlier version.
class LogPin {
 public:
  explicit LogPin(Sequence position) : position_(position) {}

  Sequence position() const { return position_; }

  // Requires that the holder could start again from here after a crash.
  void Advance(Sequence position) { position_ = position; }

 private:
  std::atomic<Sequence> position_;
};

}  // namespace parallax::store
