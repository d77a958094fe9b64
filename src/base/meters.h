#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

// What the process counts as it works, for /metrics. Counting takes no lock, and allocates nothing.
// Thread-safe.
namespace parallax::meters {

class Histogram {
 public:
  // The upper bounds of all buckets but the last, which has none.
  static constexpr auto kBoundsMicroseconds = std::to_array<std::int64_t>(
      {100, 250, 500, 1'000, 2'500, 5'000, 10'000, 25'000, 50'000, 100'000, 250'000, 500'000,
       1'000'000, 2'500'000, 10'000'000, 60'000'000});

  void Observe(std::chrono::steady_clock::duration elapsed);

  std::uint64_t count(std::size_t bucket) const { return counts_[bucket]; }
  std::chrono::nanoseconds sum() const { return std::chrono::nanoseconds(nanoseconds_); }

 private:
  std::array<std::atomic<std::uint64_t>, kBoundsMicroseconds.size() + 1> counts_{};
  std::atomic<std::int64_t> nanoseconds_ = 0;
};

enum class Api : std::uint8_t { kCosmos, kMongo, kTds, kKusto, kAdmin, kStudio };
enum class Outcome : std::uint8_t { kOk, kClientError, kThrottled, kServerError };

// Each on cache lines of its own.
struct alignas(64) Requests {
  void Count(Outcome outcome, std::chrono::steady_clock::duration elapsed);

  std::array<std::atomic<std::uint64_t>, 4> outcomes{};  // By Outcome.
  Histogram durations;
};

Requests& RequestsOf(Api api);

// The groups of transactions that the store writes, each with one sync.
struct alignas(64) Commits {
  void Count(bool is_durable, std::chrono::steady_clock::duration elapsed);

  Histogram durations;
  std::atomic<std::uint64_t> failures = 0;
  std::atomic<bool> has_last_failed = false;
};

Commits& StoreCommits();

}  // namespace parallax::meters
