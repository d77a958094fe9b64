#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <utility>

#include "base/result.h"
#include "store/types.h"

namespace parallax::api {

// How long a client that is refused should wait.
inline constexpr std::chrono::milliseconds kRetryAfter{500};
inline constexpr std::chrono::seconds kMostLag{30};

struct BackpressureOptions {
  std::filesystem::path data_folder;
  std::uint64_t least_free_bytes = 0;
  // How far the server's own followers are behind a container's writes. It must be quick.
  std::function<std::chrono::milliseconds(store::ContainerId)> lag;
  std::size_t most_waiting = 1024;
};

// Refuses, with kOverloaded, the work that would only put the server further behind. Thread-safe.
class Backpressure {
 public:
  // Counts a request as waiting for as long as it lasts.
  struct Leave {
    void operator()(std::atomic<std::size_t>* waiting) const { --*waiting; }
  };
  using Ticket = std::unique_ptr<std::atomic<std::size_t>, Leave>;

  explicit Backpressure(BackpressureOptions options) : options_(std::move(options)) {}

  // Not for a delete, which is how room is made.
  [[nodiscard]] Status AdmitWrite(store::ContainerId container);

  // For a request that needs a worker. The ticket must not outlive this.
  [[nodiscard]] Result<Ticket> AdmitToQueue();

  // The part of AdmitWrite that is the same for every container.
  [[nodiscard]] Status CheckDisk();

  // Once the server is stopping, this fails with kUnavailable. It is for work that has yet to
  // begin.
  [[nodiscard]] Status CheckOpen() const;
  void Close() { is_closed_ = true; }

 private:
  bool IsDiskLow();

  const BackpressureOptions options_;
  std::atomic<std::size_t> waiting_ = 0;
  std::atomic<bool> is_closed_ = false;
  std::atomic<bool> is_disk_low_ = false;
  std::atomic<std::chrono::steady_clock::time_point> next_disk_check_;
};

}  // namespace parallax::api
