#pragma once

#include "store/types.h"

namespace parallax::store {

// A follower's claim on one container's log: while it lasts, no change after its position is
// trimmed, and nor is the version that such a change replaced or removed. Thread-safe.
//
// However much was trimmed before it was made, a pin at 0 lets its holder read the log from the
// start and arrive at the container as it is. Some replacements then have no earlier version.
//
// A follower that resumes should pin its checkpoint, and then read Store::HorizonOfLog. It has
// missed nothing if the horizon is no later than the checkpoint, or than the horizon that it found
// when it last began from 0.
class LogPin {
 public:
  virtual ~LogPin() = default;

  virtual Sequence position() const = 0;

  // Requires that the holder could start again from here after a crash.
  virtual void Advance(Sequence position) = 0;
};

}  // namespace parallax::store
