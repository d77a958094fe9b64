#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "net/http.h"
#include "store/store.h"

namespace parallax::api::studio {

// Counts durations in buckets that are an eighth of their value wide at most. Thread-safe.
class Histogram {
 public:
  struct Summary {
    std::uint64_t count = 0;
    // The top of the bucket that holds each.
    std::chrono::microseconds median{};
    std::chrono::microseconds percentile_99{};
  };

  void Add(std::chrono::microseconds duration);

  // Of what was added since the last call.
  Summary Drain();

 private:
  std::array<std::atomic<std::uint32_t>, 256> buckets_{};
};

// The last quarter of an hour of the server's work, in samples. Thread-safe.
class Activity {
 public:
  // `store` must outlive it.
  explicit Activity(const store::Store& store)
      : store_(store), thread_(std::bind_front(&Activity::TakeSamples, this)) {}

  // Counts an HTTP request that has been answered, if it read, wrote or queried data.
  void Observe(const net::Request& request, std::chrono::microseconds duration);

  std::string Json() const;

 private:
  static constexpr std::size_t kKindsOfRequest = 4;

  void TakeSamples(const std::stop_token& stop);

  const store::Store& store_;
  std::array<Histogram, kKindsOfRequest> latencies_;
  mutable std::mutex mutex_;
  std::deque<std::string> samples_;  // JSON, oldest first. Guarded by mutex_.
  std::jthread thread_;
};

}  // namespace parallax::api::studio
