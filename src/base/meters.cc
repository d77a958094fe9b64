#include "base/meters.h"

#include <utility>

namespace parallax::meters {

void Histogram::Observe(std::chrono::steady_clock::duration elapsed) {
  std::size_t bucket = 0;
  while (bucket < kBoundsMicroseconds.size() &&
         elapsed > std::chrono::microseconds(kBoundsMicroseconds[bucket])) {
    ++bucket;
  }
  counts_[bucket].fetch_add(1, std::memory_order_relaxed);
  nanoseconds_.fetch_add(std::chrono::nanoseconds(elapsed).count(), std::memory_order_relaxed);
}

void Requests::Count(Outcome outcome, std::chrono::steady_clock::duration elapsed) {
  outcomes[std::to_underlying(outcome)].fetch_add(1, std::memory_order_relaxed);
  durations.Observe(elapsed);
}

Requests& RequestsOf(Api api) {
  static constinit std::array<Requests, std::to_underlying(Api::kStudio) + 1> requests;
  return requests[std::to_underlying(api)];
}

void Commits::Count(bool is_durable, std::chrono::steady_clock::duration elapsed) {
  durations.Observe(elapsed);
  if (!is_durable) ++failures;
  has_last_failed.store(!is_durable, std::memory_order_relaxed);
}

Commits& StoreCommits() {
  static constinit Commits commits;
  return commits;
}

}  // namespace parallax::meters
