#include "base/memory.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/limits.h"
#include "base/memory_pool.h"

namespace parallax::memory {
namespace {

constexpr std::size_t kClaimStepBytes = 32 * limits::kKibibyte;

// What the pool is told of a claim of this size.
std::size_t Counted(std::size_t bytes) {
  const std::size_t beyond =
      std::clamp(bytes, Claim::kFreeBytes, Pool::kUnlimited) - Claim::kFreeBytes;
  return (beyond + kClaimStepBytes - 1) / kClaimStepBytes * kClaimStepBytes;
}

// A claim that wavers around a step gives nothing back, but one that has become free always does.
std::size_t LeastFor(std::size_t counted) {
  if (counted == 0) return 0;
  return std::max(counted - kClaimStepBytes, Claim::kFreeBytes + 1);
}

std::unexpected<Error> Outgrown(const char* what, std::size_t most_bytes) {
  ++Pool::Instance().refusals;
  return Fail(ErrorCode::kExhausted,
              "{} needs more than the {} MiB of memory that the server's --memory leaves for it",
              what, most_bytes / limits::kMebibyte);
}

}  // namespace

Pressure pressure() { return Pool::pressure.load(std::memory_order_relaxed); }

bool AwaitRoom(std::chrono::milliseconds patience, const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kPause(10);
  for (; pressure() != Pressure::kNone; patience -= kPause) {
    if (patience.count() <= 0 || stop.stop_requested()) return false;
    std::this_thread::sleep_for(kPause);
  }
  return true;
}

std::unexpected<Error> Shortage(const char* what) {
  ++Pool::Instance().refusals;
  return Fail(ErrorCode::kOverloaded, "the server has no memory to spare for {} just now", what);
}

Status CheckRoom(const char* what, std::size_t bytes) {
  if (bytes <= limits::kMebibyte) return {};
  const std::size_t capacity = Pool::Instance().capacity_bytes;
  if (bytes > capacity) return Outgrown(what, capacity);
  if (pressure() != Pressure::kNone) return Shortage(what);
  return {};
}

std::size_t Affordable(std::size_t bytes, std::size_t parts) {
  return std::min(bytes, Pool::Instance().capacity_bytes / parts);
}

Claim::Claim(Use use, const char* what, std::stop_source stop)
    : use_(use), what_(what), entry_(new Entry{use, std::move(stop)}) {
  Pool::Instance().Add(*entry_);
}

void Claim::Leave::operator()(Entry* entry) const {
  Pool::Instance().Remove(*entry);
  delete entry;
}

Status Claim::Ask(std::size_t bytes) {
  Pool& pool = Pool::Instance();
  const std::size_t counted = Counted(bytes);
  if (is_stopped()) return Shortage(what_);
  if (counted <= (entry_ != nullptr ? entry_->bytes : 0)) {
    Record(bytes);
    return {};
  }
  const std::size_t most = pool.capacity_bytes / (use_ == Use::kKept ? 2 : 1);
  if (counted > most) return Outgrown(what_, most);
  if (pressure() >= (use_ == Use::kTransfer ? Pressure::kCritical : Pressure::kHigh))
    return Shortage(what_);
  if (Tell(counted, false)) return {};
  // The pool is seldom quite empty, so work that grows for ever does not get as far as `most`.
  if (use_ != Use::kTransfer && counted > most / 8 * 7) return Outgrown(what_, counted);
  return Shortage(what_);
}

void Claim::Record(std::size_t bytes) {
  const std::size_t counted = Counted(bytes);
  if (counted == 0 && entry_ != nullptr && !entry_->stop.stop_possible()) return entry_.reset();
  Tell(counted, true);
}

bool Claim::Tell(std::size_t counted, bool insists) {
  Pool& pool = Pool::Instance();
  const bool is_new = entry_ == nullptr;
  if (is_new) {
    entry_.reset(new Entry{use_});
    pool.Add(*entry_);
  }
  const bool is_granted = pool.Resize(*entry_, counted, insists);
  entry_->least_bytes = LeastFor(entry_->bytes);
  if (is_new && !is_granted) entry_.reset();
  return is_granted;
}

Shrinker::Shrinker(std::function<void()> shrink) : shrink_(std::move(shrink)) {
  Pool::Instance().Add(*this);
}

Shrinker::~Shrinker() { Pool::Instance().Remove(*this); }

Figures figures() {
  const Pool& pool = Pool::Instance();
  const std::size_t limit = pool.limit_bytes;
  return {limit, pool.used_bytes, limit == 0 ? 0 : pool.capacity_bytes.load(), pool.claimed_bytes(),
          pool.refusals};
}

}  // namespace parallax::memory
