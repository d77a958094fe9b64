#include "jobs/link/upstream.h"

#include <condition_variable>
#include <mutex>

namespace parallax::jobs::link {

Status SleepUntil(std::chrono::steady_clock::time_point time, const std::stop_token& stop) {
  if (time > std::chrono::steady_clock::now()) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, stop, time, [] { return false; });
  }
  if (stop.stop_requested()) return Fail(ErrorCode::kCancelled, "the link was asked to stop");
  return {};
}

}  // namespace parallax::jobs::link
