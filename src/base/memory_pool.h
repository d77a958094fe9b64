#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <mutex>
#include <set>
#include <stop_token>
#include <vector>

#include "base/memory.h"

namespace parallax::memory {

// The state behind base/memory.h, for that and the governor alone. Thread-safe.
class Pool {
 public:
  using Entry = Claim::Entry;
  static constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max() / 4;

  static Pool& Instance();

  void Add(Entry& entry);
  void Remove(Entry& entry);
  // Gives false, and changes nothing, if there is no room and stopping other work would make none.
  bool Resize(Entry& entry, std::size_t bytes, bool insists);
  // Stops the claim that is first to give way. False if none is left.
  bool StopOne();

  void Add(const Shrinker& shrinker);
  void Remove(const Shrinker& shrinker);
  void ShrinkCaches();

  std::size_t claimed_bytes() const;

  // The governor sets the first four.
  std::atomic<std::size_t> limit_bytes = 0;
  std::atomic<std::size_t> used_bytes = 0;
  std::atomic<std::size_t> capacity_bytes = kUnlimited;
  static constinit inline std::atomic<Pressure> pressure = Pressure::kNone;
  std::atomic<std::uint64_t> refusals = 0;

 private:
  // These require mutex_.
  std::vector<Entry*> Stoppable() const;  // In the order in which they give way.
  bool MakeRoom(const Entry& entry, std::size_t bytes, std::vector<std::stop_source>& stops);
  void Count(Entry& entry, std::size_t bytes);
  std::stop_source MarkStopped(Entry& entry);

  mutable std::mutex mutex_;  // Guards these five.
  std::set<Entry*> stoppable_;
  std::uint64_t last_number_ = 0;
  std::size_t claimed_bytes_ = 0;
  std::size_t kept_bytes_ = 0;     // Of those.
  std::size_t leaving_bytes_ = 0;  // Of those, what stopped work has yet to give back.

  std::mutex shrinkers_mutex_;
  std::set<const Shrinker*> shrinkers_;  // Guarded by shrinkers_mutex_.
};

}  // namespace parallax::memory
