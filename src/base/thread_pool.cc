#include "base/thread_pool.h"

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
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::Submit(Task task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    if (!stopping_ && tasks_.size() > idle_threads_ && threads_.size() < max_threads_) {
      threads_.emplace_back(&ThreadPool::Work, this);
    }
  }
  changed_.notify_one();
}

void ThreadPool::Work() {
  SetUpThread(name_, priority_);
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_threads_;
    changed_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    --idle_threads_;
    if (tasks_.empty()) return;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

}  // namespace parallax
