#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <thread>

namespace parallax::jobs {

// Runs each task as soon as it is due, however long the others take: it starts a thread whenever
// none is free, and ends those that stay idle. Thread-safe.
class Scheduler {
 public:
  using Task = std::move_only_function<void()>;
  using Time = std::chrono::steady_clock::time_point;

  Scheduler();
  ~Scheduler() { Stop(); }

  void Run(Task task);
  void RunAt(Time time, Task task);

  // Waits for the tasks that are due, and drops all others, now and later.
  void Stop();

 private:
  using Threads = std::list<std::thread>;

  void Dispatch(Task task);  // Requires mutex_.
  void Work(Threads::iterator self);
  void KeepTime();

  std::mutex mutex_;  // Guards all but timekeeper_.
  std::condition_variable task_added_;
  std::condition_variable timers_changed_;
  std::deque<Task> due_;
  std::multimap<Time, Task> timers_;
  Threads workers_;
  Threads ended_;  // Still to be joined.
  std::size_t idle_workers_ = 0;
  bool is_stopping_ = false;
  std::thread timekeeper_;
};

}  // namespace parallax::jobs
