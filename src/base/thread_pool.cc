#include "base/thread_pool.h"

#include <algorithm>
#include <utility>

#include <pthread.h>
#include <sys/resource.h>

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
  std::unique_lock lock(mutex_);
  while (!tasks_.empty() || !stopping_) {
    if (tasks_.empty()) {
      idle_.push_back(&woken);
      woken.wait(lock, [&] { return !std::ranges::contains(idle_, &woken); });
      continue;
    }
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

}  // namespace parallax
