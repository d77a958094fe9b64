#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string_view>
#include <thread>

namespace parallax::cli {

// A server's dealings with whoever runs it: SIGINT, SIGTERM and systemd.
//
// After the first signal, the process ends at once if there is another, or if a step of stopping
// overruns. That is safe, since a kill loses nothing, and it bounds calls that cannot be cancelled.
class Lifecycle {
 public:
  // Make it before any other thread, so that all inherit its mask of signals.
  Lifecycle();
  Lifecycle(const Lifecycle&) = delete;
  ~Lifecycle();

  // Reports that the server is ready, and blocks until it is told to stop. True if it is then to
  // start again.
  [[nodiscard]] bool AwaitStop();

  void Restart();  // Any thread may call it.

  // `name` must be a constant.
  void BeginStep(std::string_view name, std::chrono::seconds allowed);

 private:
  void Watch(const std::stop_token& done);

  std::mutex mutex_;
  std::condition_variable told_to_stop_;
  bool is_stopping_ = false;                        // Guarded by mutex_.
  bool is_restarting_ = false;                      // Guarded by mutex_.
  std::string_view step_ = "starting";              // Guarded by mutex_.
  std::chrono::steady_clock::time_point deadline_;  // Guarded by mutex_.
  std::jthread watcher_;
};

}  // namespace parallax::cli
