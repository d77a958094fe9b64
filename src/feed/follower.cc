#include "feed/follower.h"

#include <condition_variable>
#include <mutex>

#include "base/thread_pool.h"

namespace parallax::feed {
namespace {

void SleepUntil(std::chrono::steady_clock::time_point time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, time, [] { return false; });
}

}  // namespace

Follower::Follower(const store::Store& store, std::string name, std::chrono::milliseconds pace,
                   Step step)
    : thread_([&store, name = std::move(name), pace,
               step = std::move(step)](const std::stop_token& stop) {
        SetUpThread(name, Priority::kNormal);
        while (!stop.stop_requested()) {
          const auto started = std::chrono::steady_clock::now();
          const store::Sequence seen = store.committed();
          const bool has_work_left = step(stop);
          SleepUntil(started + pace, stop);
          if (!has_work_left) store.WaitForCommitAfter(seen, stop);
        }
      }) {}

}  // namespace parallax::feed
