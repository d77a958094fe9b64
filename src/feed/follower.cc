#include "feed/follower.h"

#include "base/thread_pool.h"
#include "feed/sleep.h"

namespace parallax::feed {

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
