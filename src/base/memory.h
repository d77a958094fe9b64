#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>

#include "base/result.h"

// What work does to keep the process within its memory. There is no limit, and nothing here fails,
// unless a Governor (base/memory_governor.h) exists. All is thread-safe but a single Claim.
//
// A refusal is kExhausted if the work could hardly fit even by itself, and otherwise kOverloaded.
namespace parallax::memory {

enum class Pressure : std::uint8_t {
  kNone,
  kHigh,      // Queries and jobs must give way.
  kCritical,  // So must writes.
};

// It is quick enough for every request.
Pressure pressure();

// Gives false if there is still pressure after `patience`, or after a stop.
bool AwaitRoom(std::chrono::milliseconds patience, const std::stop_token& stop);

// Says that the server has no memory for `what`, such as "the query", just now.
[[nodiscard]] std::unexpected<Error> Shortage(const char* what);

inline bool IsRefusal(const Error& error) {
  return error.code == ErrorCode::kExhausted || error.code == ErrorCode::kOverloaded;
}

// For a value that is too short-lived to be worth a Claim: whether `what` may grow to this size.
// One of a mebibyte or less always may.
[[nodiscard]] Status CheckRoom(const char* what, std::size_t bytes);

// For work that can do with less: `bytes`, or one part in `parts` of the pool if that is smaller.
std::size_t Affordable(std::size_t bytes, std::size_t parts);

// What a Claim is for. To make room for one, a claim of an earlier kind, or a larger one of the
// same kind, may be stopped.
enum class Use : std::uint8_t {
  kAnalytics,
  kQuery,     // Of documents, or a script.
  kTransfer,  // A request on its way in, or a reply on its way out. Never stopped.
  // What may lie idle, or could go to disk. It stops nothing and is never stopped, so all of it
  // together gets only half of the pool.
  kKept,
};

// Some of the pool that all requests share, until it is destroyed. Small claims take no lock, and
// always succeed.
class Claim {
 public:
  static constexpr std::size_t kFreeBytes = 16 * 1024UZ;

  // `what` is a literal that names the work in a refusal.
  Claim(Use use, const char* what) : use_(use), what_(what) {}
  // For work that will not see a stop by itself. It may be stopped even while it claims nothing.
  Claim(Use use, const char* what, std::stop_source stop);

  // Fails if there is no room, and then changes nothing; or if it has been stopped.
  [[nodiscard]] Status Resize(std::size_t bytes) { return Covers(bytes) ? Status() : Ask(bytes); }
  // The same, but it never gives any back.
  [[nodiscard]] Status Grow(std::size_t bytes) {
    return entry_ != nullptr && bytes <= entry_->bytes && !is_stopped() ? Status() : Resize(bytes);
  }
  // For memory that has been taken already, and for giving some back.
  void Insist(std::size_t bytes) {
    if (!Covers(bytes)) Record(bytes);
  }

  // Whether Resize would have nothing to do.
  bool Covers(std::size_t bytes) const {
    if (entry_ == nullptr) return bytes <= kFreeBytes;
    return bytes >= entry_->least_bytes && bytes <= entry_->bytes + kFreeBytes && !is_stopped();
  }
  bool is_stopped() const {
    return entry_ != nullptr && entry_->is_stopped.load(std::memory_order_relaxed);
  }

 private:
  friend class Pool;

  // Other threads use it only under the pool's mutex.
  struct Entry {
    const Use use;
    std::stop_source stop{std::nostopstate};
    std::uint64_t number = 0;     // Rises with time.
    std::size_t bytes = 0;        // Rounded up, so that most calls need not tell the pool.
    std::size_t least_bytes = 0;  // Below this, some is given back.
    std::atomic<bool> is_stopped = false;
  };
  struct Leave {
    void operator()(Entry* entry) const;
  };

  Status Ask(std::size_t bytes);
  void Record(std::size_t bytes);
  bool Tell(std::size_t counted, bool insists);

  Use use_;
  const char* what_;
  std::unique_ptr<Entry, Leave> entry_;
};

// While it lasts, `shrink` is called whenever memory is short, and should drop about half of what
// the cache holds. Make it the cache's last member.
class Shrinker {
 public:
  explicit Shrinker(std::function<void()> shrink);
  Shrinker(const Shrinker&) = delete;
  ~Shrinker();

 private:
  friend class Pool;
  const std::function<void()> shrink_;
};

struct Figures {
  std::size_t limit_bytes = 0;  // 0 if there is none.
  std::size_t used_bytes = 0;   // By the whole process, as last measured.
  std::size_t pool_bytes = 0;
  std::size_t claimed_bytes = 0;
  std::uint64_t refusals = 0;  // So far, with the work that was stopped.
};

Figures figures();

}  // namespace parallax::memory
