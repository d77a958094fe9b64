#include "store/log_pins.h"

#include <algorithm>
#include <limits>

namespace parallax::store {

class LogPins::Pin final : public LogPin {
 public:
  Pin(LogPins& pins, decltype(positions_)::iterator entry) : pins_(pins), entry_(entry) {}
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

  ~Pin() override {
    const std::scoped_lock lock(pins_.mutex_);
    const ContainerId container = entry_->first;
    pins_.positions_.erase(entry_);
    pins_.ReportRelease(container);
  }

  Sequence position() const override {
    const std::scoped_lock lock(pins_.mutex_);
    return entry_->second;
  }

  void Advance(Sequence position) override {
    const std::scoped_lock lock(pins_.mutex_);
    entry_->second = position;
    pins_.ReportRelease(entry_->first);
  }

 private:
  LogPins& pins_;
  const decltype(positions_)::iterator entry_;
};

std::shared_ptr<LogPin> LogPins::Add(ContainerId container, Sequence after) {
  const std::scoped_lock lock(mutex_);
  return std::make_shared<Pin>(*this, positions_.emplace(container, after));
}

Sequence LogPins::Least(ContainerId container) const {
  const std::scoped_lock lock(mutex_);
  return FindLeast(container);
}

void LogPins::AwaitRelease(ContainerId container, Sequence change) {
  const std::scoped_lock lock(mutex_);
  awaited_[container] = change;
  ReportRelease(container);
}

Sequence LogPins::FindLeast(ContainerId container) const {
  Sequence least = std::numeric_limits<Sequence>::max();
  for (auto [pin, end] = positions_.equal_range(container); pin != end; ++pin)
    least = std::min(least, pin->second);
  return least;
}

void LogPins::ReportRelease(ContainerId container) {
  const auto awaited = awaited_.find(container);
  if (awaited == awaited_.end() || FindLeast(container) < awaited->second) return;
  awaited_.erase(awaited);
  on_release_();
}

}  // namespace parallax::store
