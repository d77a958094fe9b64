#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "store/log_pin.h"
#include "store/types.h"

namespace parallax::store {

// The pins on every container's log. Thread-safe. Must outlive them.
class LogPins {
 public:
  explicit LogPins(std::function<void()> on_release) : on_release_(std::move(on_release)) {}

  std::shared_ptr<LogPin> Add(ContainerId container, Sequence after);

  // The position of the earliest pin, or the greatest sequence if there is none.
  Sequence Least(ContainerId container) const;

  // Has `on_release` called, once, when no pin holds this change any more, which may be at once.
  // Replaces an earlier such request for the container.
  void AwaitRelease(ContainerId container, Sequence change);

 private:
  class Pin;

  // These require mutex_.
  Sequence FindLeast(ContainerId container) const;
  void ReportRelease(ContainerId container);

  const std::function<void()> on_release_;
  mutable std::mutex mutex_;
  std::multimap<ContainerId, Sequence> positions_;  // Guarded by mutex_.
  std::map<ContainerId, Sequence> awaited_;         // Guarded by mutex_.
};

}  // namespace parallax::store
