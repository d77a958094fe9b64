#pragma once

#include <chrono>
#include <map>
#include <stop_token>
#include <thread>

#include "store/store.h"

namespace parallax::feed {

struct TrimmerOptions {
  // For containers that have no retention of their own.
  std::chrono::seconds retention;
  // Unless there is a backlog, rounds start this far apart, so that a batch holds many changes.
  std::chrono::milliseconds pace = std::chrono::seconds(1);
};

// Trims every container's log in the background, and gives the space back. It works at most half of
// the time, and sleeps until a change comes of age, a pin lets go, or there is a commit.
class Trimmer {
 public:
  // Requires that every follower has made its pins. `store` must outlive it.
  Trimmer(store::Store& store, const TrimmerOptions& options);

 private:
  // What the last batch in a container found.
  struct Visit {
    store::Sequence settings = 0;
    store::Sequence last_change = 0;
    Timestamp due = Timestamp::max();  // When there will be more, if time is all that it needs.
    bool is_held_by_pin = false;
  };

  void Run(const std::stop_token& stop);

  // These give the time when more is due, which is zero if there is a backlog, and Timestamp::max()
  // if only a commit or a pin can bring more.
  Timestamp TrimAll();
  Timestamp TrimIfDue(const store::Container& container, Visit& visit);
  Timestamp ReclaimSpace(const std::stop_token& stop);

  store::Store& store_;
  const TrimmerOptions options_;
  std::map<store::ContainerId, Visit> visits_;  // Used by thread_ alone, as is the next.
  Timestamp reclaim_not_before_;
  std::jthread thread_;
};

}  // namespace parallax::feed
