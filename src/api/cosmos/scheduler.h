#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/thread_pool.h"

namespace parallax::api::cosmos {

// Decides where and when writes run, so that a script delays nothing outside its own partition.
// This is about progress only: the store keeps transactions apart whatever happens here.
//
// The scripts of one partition take turns, since together they would only undo each other. Other
// writes pass them by, unless the running script has been undone and has claimed the partition.
// Thread-safe. A partition is named by any bytes that are unique to it.
class Scheduler {
 public:
  using Task = ThreadPool::Task;

  enum class Weight : std::uint8_t {
    kLight,   // Runs on the calling thread.
    kHeavy,   // Too much parsing for a network thread.
    kScript,  // May take seconds.
  };

  Scheduler();

  // While false, a light write need not be scheduled at all.
  bool has_claims() const { return claims_ > 0; }

  void Schedule(Weight weight, const std::string& partition, Task task);

  // Makes other writes to the partition wait until its running script ends. For that script to
  // call.
  void Claim(const std::string& partition);

 private:
  // Exists while a partition has a script running or waiting.
  struct Lane {
    std::deque<Task> scripts;
    bool is_claimed = false;
    std::vector<Task> held_writes;
  };

  void RunScripts();

  std::mutex mutex_;
  StringMap<Lane> lanes_;                // Guarded by mutex_.
  std::deque<std::string> ready_;        // Lanes with no script running. Guarded by mutex_.
  std::atomic<std::size_t> claims_ = 0;  // Written under mutex_.

  ThreadPool write_threads_;
  ThreadPool script_threads_;
};

}  // namespace parallax::api::cosmos
