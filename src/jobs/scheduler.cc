#include "jobs/scheduler.h"

#include <utility>

#include "base/thread_pool.h"

namespace parallax::jobs {
namespace {

constexpr auto kLongestIdle = std::chrono::seconds(5);

}  // namespace

Scheduler::Scheduler() : timekeeper_(&Scheduler::KeepTime, this) {}

void Scheduler::Run(Task task) {
  {
    const std::scoped_lock lock(mutex_);
    if (is_stopping_) return;
    Dispatch(std::move(task));
  }
  task_added_.notify_one();
}

void Scheduler::RunAt(Time time, Task task) {
  const std::scoped_lock lock(mutex_);
  if (is_stopping_) return;
  const auto timer = timers_.emplace(time, std::move(task));
  if (timer == timers_.begin()) timers_changed_.notify_one();
}

void Scheduler::Stop() {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(is_stopping_, true)) return;
  }
  task_added_.notify_all();
  timers_changed_.notify_one();
  timekeeper_.join();
  for (std::thread& thread : workers_) thread.join();
  for (std::thread& thread : ended_) thread.join();
  timers_.clear();
}

void Scheduler::Dispatch(Task task) {
  due_.push_back(std::move(task));
  if (due_.size() <= idle_workers_) return;
  const auto self = workers_.emplace(workers_.end());
  *self = std::thread(&Scheduler::Work, this, self);
  ++idle_workers_;
}

void Scheduler::Work(Threads::iterator self) {
  SetUpThread("job", Priority::kNormal);
  std::unique_lock lock(mutex_);
  while (task_added_.wait_for(lock, kLongestIdle, [&] { return is_stopping_ || !due_.empty(); })) {
    if (due_.empty()) return;
    Task task = std::move(due_.front());
    due_.pop_front();
    --idle_workers_;
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
    ++idle_workers_;
  }
  --idle_workers_;
  ended_.splice(ended_.end(), workers_, self);
  timers_changed_.notify_one();
}

void Scheduler::KeepTime() {
  SetUpThread("job-timers", Priority::kNormal);
  std::unique_lock lock(mutex_);
  while (!is_stopping_) {
    for (; !ended_.empty(); ended_.pop_front()) ended_.front().join();
    if (timers_.empty()) {
      timers_changed_.wait(lock);
    } else if (const Time next = timers_.begin()->first; next > Time::clock::now()) {
      timers_changed_.wait_until(lock, next);
    } else {
      Dispatch(std::move(timers_.extract(timers_.begin()).mapped()));
      task_added_.notify_one();
    }
  }
}

}  // namespace parallax::jobs
