#include "api/common/backpressure.h"

#include "base/limits.h"
#include "base/log.h"
#include "base/memory.h"

namespace parallax::api {
namespace {

constexpr auto kDiskCheckInterval = std::chrono::milliseconds(100);

}  // namespace

Status Backpressure::AdmitWrite(store::ContainerId container) {
  RETURN_IF_ERROR(CheckDisk());
  if (memory::pressure() == memory::Pressure::kCritical) return memory::Shortage("writes");
  if (options_.lag(container) > kMostLag) {
    return Fail(
        ErrorCode::kOverloaded,
        "the container's index or analytical store is more than {} seconds behind its writes",
        kMostLag.count());
  }
  return {};
}

Result<Backpressure::Ticket> Backpressure::AdmitToQueue() {
  Ticket ticket(&waiting_);
  if (++waiting_ <= options_.most_waiting) return ticket;
  return Fail(ErrorCode::kOverloaded, "{} requests are waiting for the server already",
              options_.most_waiting);
}

Status Backpressure::CheckDisk() {
  if (IsDiskLow()) {
    return Fail(ErrorCode::kOverloaded,
                "the server's disk has less than {} MB free, so it takes no writes but deletes",
                options_.least_free_bytes / limits::kMebibyte);
  }
  return {};
}

Status Backpressure::CheckOpen() const {
  if (is_closed_) return Fail(ErrorCode::kUnavailable, "the server is stopping");
  return {};
}

bool Backpressure::IsDiskLow() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_disk_check_.load()) return is_disk_low_;
  std::error_code failure;
  const std::uint64_t free = std::filesystem::space(options_.data_folder, failure).available;
  const bool is_low = !failure && free < options_.least_free_bytes;
  if (is_disk_low_.exchange(is_low) != is_low) {
    log::Warning(is_low ? "the disk is nearly full, so writes are refused"
                        : "the disk has room, so writes are taken again");
  }
  next_disk_check_ = now + kDiskCheckInterval;
  return is_low;
}

}  // namespace parallax::api
