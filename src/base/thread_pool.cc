#include "base/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include <pthread.h>
#include <sys/resource.h>

#include "base/memory.h"

namespace parallax {

void SetUpThread(const std::string& name, Priority priority) {
  pthread_setname_np(pthread_self(), name.c_str());
  // On Linux, niceness belongs to the calling thread.
  if (priority == Priority::kBackground) setpriority(PRIO_PROCESS, 0, 10);
}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    for (std::condition_variable* woken : std::exchange(idle_, {})) woken->notify_one();
  }
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::Submit(Task task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (!idle_.empty()) {
    idle_.back()->notify_one();
    idle_.pop_back();
  } else if (!stopping_ && threads_.size() < max_threads_) {
    threads_.emplace_back(&ThreadPool::Work, this);
  }
}

void ThreadPool::Work() {
  SetUpThread(name_, priority_);
  std::condition_variable woken;
  // A thread keeps buffers and a stack as large as its largest task needed. So when memory is
  // short, one that has worked makes way for a new one.
  const auto old_from = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  bool has_worked = false;   // Guarded by mutex_.
  bool must_retire = false;  // Guarded by mutex_.
  const memory::Shrinker shrinker([&] {
    const std::scoped_lock lock(mutex_);
    must_retire = has_worked && std::chrono::steady_clock::now() >= old_from;
    if (must_retire && std::erase(idle_, &woken) > 0) woken.notify_one();
  });
  std::unique_lock lock(mutex_);
  while (!tasks_.empty() || !stopping_) {
    if (must_retire && !stopping_) {
      std::thread& place =
          *std::ranges::find(threads_, std::this_thread::get_id(), &std::thread::get_id);
      place = std::thread([this, retired = std::move(place)]() mutable {
        retired.join();
        Work();
      });
      return;
    }
    if (tasks_.empty()) {
      idle_.push_back(&woken);
      woken.wait(lock, [&] { return !std::ranges::contains(idle_, &woken); });
      continue;
    }
    has_worked = true;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

}  // namespace parallax
