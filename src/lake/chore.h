#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/thread_pool.h"

namespace parallax::lake {

// How long until there is more to do. Nothing means until something changes.
using Rest = std::optional<std::chrono::steady_clock::duration>;

inline constexpr Rest kNoRest = std::chrono::steady_clock::duration::zero();

// The sooner of two.
Rest Sooner(Rest a, Rest b);

// A piece of background work that comes round again. It never runs twice at once. If it fails it
// says so, and is tried again later; if it is slow, it holds up only the one thread.
class Chore {
 public:
  using Work = std::function<Result<Rest>()>;

  // `description` completes "cannot ...".
  Chore(std::string description, Work work)
      : description_(std::move(description)), work_(std::move(work)) {}

 private:
  friend class ChorePool;
  using Time = std::chrono::steady_clock::time_point;

  const std::string description_;
  const Work work_;

  // Guarded by the pool's mutex.
  std::optional<Time> due_;  // While it runs, when it is to run next.
  Time not_before_;
  bool is_running_ = false;
};

// Threads that run chores when they are due, and otherwise sleep. A chore keeps to one pool.
// Thread-safe.
class ChorePool {
 public:
  ChorePool(const std::string& name, std::size_t threads, Priority priority);

  // Has the chore start soon, even if it is running now, unless it has just failed.
  void Wake(const std::shared_ptr<Chore>& chore);

  // Waits for the chores that are running, and starts no more.
  void Stop() { threads_.clear(); }

 private:
  void Work(const std::stop_token& stop);
  void Schedule(const std::shared_ptr<Chore>& chore, Chore::Time due);  // Requires mutex_.

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::set<std::pair<Chore::Time, std::shared_ptr<Chore>>> queue_;  // Guarded by mutex_.
  std::vector<std::jthread> threads_;
};

}  // namespace parallax::lake
