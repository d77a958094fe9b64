#pragma once

#include <chrono>
#include <map>
#include <stop_token>

#include "feed/follower.h"
#include "store/store.h"

namespace parallax::feed {

// Removes expired documents in the background. It scans a container only when some document is
// due or the container has changed, and spends at most a twentieth of its time on any one.
class Sweeper {
 public:
  // `store` must outlive it.
  explicit Sweeper(store::Store& store);

 private:
  // What the last scan of a container found.
  struct Visit {
    store::Sequence settings = 0;
    store::Sequence last_change = 0;
    Timestamp next_deadline = Timestamp::max();
    std::chrono::steady_clock::time_point resting_until;
  };

  // These give true if there is more to come even with no new commit.
  bool Step(const std::stop_token& stop);
  bool SweepIfDue(const store::Container& container, Visit& visit, const std::stop_token& stop);

  store::Store& store_;
  std::map<store::ContainerId, Visit> visits_;  // Used by follower_ alone.
  Follower follower_;
};

}  // namespace parallax::feed
