#pragma once

#include <chrono>

namespace parallax {

using Timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

// The wall clock, which may step in either direction. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Timestamp Now() const = 0;

  static const Clock& System();
};

}  // namespace parallax
