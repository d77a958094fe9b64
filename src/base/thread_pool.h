#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace parallax {

enum class Priority : std::uint8_t { kNormal, kBackground };

// Names the calling thread for profilers, and sets how it competes for a core.
void SetUpThread(const std::string& name, Priority priority);

// Runs tasks in order of arrival, starting threads as it needs them. Thread-safe.
class ThreadPool {
 public:
  using Task = std::move_only_function<void()>;

  ThreadPool(std::string name, std::size_t max_threads, Priority priority)
      : name_(std::move(name)), max_threads_(max_threads), priority_(priority) {}

  // Runs the tasks still queued first.
  ~ThreadPool();

  // The queue has no bound of its own: each connection has one request under way at most.
  void Submit(Task task);

 private:
  void Work();

  const std::string name_;
  const std::size_t max_threads_;
  const Priority priority_;

  std::mutex mutex_;
  std::deque<Task> tasks_;  // Guarded by mutex_.
  // The thread that was last busy is woken first, since its caches are warm. Guarded by mutex_.
  std::vector<std::condition_variable*> idle_;
  bool stopping_ = false;             // Guarded by mutex_.
  std::vector<std::thread> threads_;  // Guarded by mutex_.
};

}  // namespace parallax
