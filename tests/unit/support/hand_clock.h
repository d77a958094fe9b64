#pragma once

#include <atomic>
#include <chrono>

#include "base/clock.h"

namespace parallax::test {

// Moves only when told to.
struct HandClock final : Clock {
  Timestamp Now() const override { return now; }
  void Advance(std::chrono::milliseconds step) { now = Now() + step; }

  std::atomic<Timestamp> now = Timestamp(std::chrono::hours(1000));
};

}  // namespace parallax::test
