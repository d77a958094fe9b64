#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <string>

namespace parallax::flow {

// Shares about a third of the time among the continuous flows that keep rebuilding. Thread-safe.
class Pacer {
 public:
  using Clock = std::chrono::steady_clock;

  // How long a flow must rest, having just spent `took` on rebuilds. Another flow counts in full
  // only if its rebuilds are as long, so small flows hardly slow a large one.
  std::chrono::milliseconds RestAfter(const std::string& flow, Clock::duration took) {
    constexpr int kTimeToWork = 3;
    if (took <= Clock::duration::zero()) return {};
    const std::scoped_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    std::erase_if(busy_, [&](const auto& each) {
      return each.first == flow || each.second.forgotten_at < now;
    });
    Clock::duration work = took;
    for (const auto& [other, busy] : busy_) work += std::min(took, busy.took);
    const Clock::duration round = kTimeToWork * work;
    busy_[flow] = {took, now + 2 * round + std::chrono::seconds(1)};
    return std::chrono::ceil<std::chrono::milliseconds>(round - took);
  }

 private:
  struct Busy {
    Clock::duration took{};
    Clock::time_point forgotten_at;  // Unless it has rebuilt again by then.
  };

  std::mutex mutex_;
  std::map<std::string, Busy> busy_;  // By flow. Guarded by mutex_.
};

}  // namespace parallax::flow
