#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <thread>

namespace parallax::memory {

// The memory that the process has in RAM. Under a sanitizer, whose own would swamp that, it is only
// what the program has allocated.
std::size_t UsedBytes();

// The tightest limit on this process's control group or on those above it, of version 1 or 2.
// `root` is where to find proc/ and sys/.
std::optional<std::size_t> ControlGroupLimit(const std::filesystem::path& root = "/");

struct GovernorOptions {
  std::size_t limit_bytes = 0;
  std::size_t pool_bytes = 0;  // For claims.
  std::function<std::size_t()> measure = UsedBytes;
};

// Keeps the whole process under a limit, by watching what it really uses. Budgets cannot do that
// alone: they miss what libraries allocate, and what the heap keeps. As use rises, it
// 1. gives the heap's free pages back to the system,
// 2. shrinks the caches,
// 3. declares high pressure, and stops claims one by one,
// 4. declares critical pressure, and stops all that can be stopped.
// At most one may exist at a time.
class Governor {
 public:
  // The share of the limit, in percent, from which pressure is high. Budgets should add up to this.
  static constexpr std::size_t kHighPercent = 88;

  explicit Governor(GovernorOptions options);
  ~Governor();

 private:
  using Time = std::chrono::steady_clock::time_point;

  void Watch(const std::stop_token& stop);
  std::size_t Reclaim() const;  // Gives the use afterwards.
  void Enforce(std::size_t used_bytes);
  std::size_t Percent(std::size_t percent) const { return options_.limit_bytes / 100 * percent; }

  const GovernorOptions options_;
  Time next_stop_;
  Time next_warning_;
  std::jthread thread_;
};

}  // namespace parallax::memory
