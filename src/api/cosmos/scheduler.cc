#include "api/cosmos/scheduler.h"

#include <utility>

namespace parallax::api::cosmos {
namespace {

// Neither kind waits for a sync. Each script thread may hold limits::kScriptMemoryBytes.
constexpr std::size_t kWriteThreads = 8;
constexpr std::size_t kScriptThreads = 8;

}  // namespace

Scheduler::Scheduler()
    : write_threads_("write", kWriteThreads, Priority::kNormal),
      script_threads_("script", kScriptThreads, Priority::kNormal) {}

void Scheduler::Schedule(Weight weight, const std::string& partition, Task task) {
  std::unique_lock lock(mutex_);
  if (weight == Weight::kScript) {
    const auto [lane, is_new] = lanes_.try_emplace(partition);
    lane->second.scripts.push_back(std::move(task));
    if (!is_new) return;
    ready_.push_back(partition);
    script_threads_.Submit([this] { RunScripts(); });
    return;
  }
  if (const auto lane = lanes_.find(partition); lane != lanes_.end() && lane->second.is_claimed) {
    lane->second.held_writes.push_back(std::move(task));
    return;
  }
  lock.unlock();
  weight == Weight::kLight ? task() : write_threads_.Submit(std::move(task));
}

void Scheduler::Claim(const std::string& partition) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(lanes_.at(partition).is_claimed, true)) ++claims_;
}

// A lane goes to the back after each script, so that busy partitions starve no other.
void Scheduler::RunScripts() {
  std::unique_lock lock(mutex_);
  while (!ready_.empty()) {
    std::string partition = std::move(ready_.front());
    ready_.pop_front();
    Lane& lane = lanes_.at(partition);
    Task script = std::move(lane.scripts.front());
    lane.scripts.pop_front();
    lock.unlock();
    std::exchange(script, nullptr)();
    lock.lock();

    if (std::exchange(lane.is_claimed, false)) {
      --claims_;
      std::vector<Task> writes = std::exchange(lane.held_writes, {});
      lock.unlock();
      for (Task& write : writes) std::exchange(write, nullptr)();
      lock.lock();
    }
    if (lane.scripts.empty()) {
      lanes_.erase(partition);
    } else {
      ready_.push_back(std::move(partition));
    }
  }
}

}  // namespace parallax::api::cosmos
