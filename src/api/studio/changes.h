#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/result.h"
#include "store/store.h"

namespace parallax::api::studio {

// Takes {database, container, after}. Gives the last few of the container's later changes, the
// `sequence` to ask after next time, and whether any were `skipped`.
[[nodiscard]] Result<std::string> ReadTail(const store::Store& store, std::string_view body);

// Holds requests until a database is written to, all on one thread. That looks now and then, and
// only while someone waits, so it adds nothing to a commit. Thread-safe.
class ChangeWatch {
 public:
  // Gets the sequence of the latest change.
  using Answer = std::move_only_function<void(store::Sequence)>;

  // `store` must outlive it.
  explicit ChangeWatch(const store::Store& store)
      : store_(store), thread_(std::bind_front(&ChangeWatch::Watch, this)) {}

  // Answers once the latest change is another than `seen`, or some seconds have passed. An empty
  // name stands for every database.
  void Await(std::string database, std::optional<store::Sequence> seen, Answer answer);

  // Answers everyone, and from then on makes no one wait.
  void Release();

 private:
  struct Waiter {
    std::string database;
    std::optional<store::Sequence> seen;
    std::chrono::steady_clock::time_point deadline;
    Answer answer;
  };

  void Watch(const std::stop_token& stop);

  const store::Store& store_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Waiter> arrivals_;  // Guarded by mutex_.
  bool is_released_ = false;      // Guarded by mutex_.
  std::jthread thread_;
};

}  // namespace parallax::api::studio
