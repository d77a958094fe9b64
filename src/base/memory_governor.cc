#include "base/memory_governor.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <fstream>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/memory_pool.h"
#include "base/text.h"
#include "base/thread_pool.h"

// Each is null unless the program is linked with tcmalloc, or with a sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): their own names.
extern "C" [[gnu::weak]] void MallocExtension_ReleaseFreeMemory();
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace parallax::memory {
namespace {

using std::chrono::milliseconds;

// Of the limit.
constexpr std::size_t kReleasePercent = 80;
constexpr std::size_t kShrinkPercent = 76;  // Lower, so that a release is not soon due again.
constexpr std::size_t kCriticalPercent = 94;

// It looks again before use could reach high pressure at this rate.
constexpr std::size_t kGrowthBytesPerMillisecond = 4 * limits::kMebibyte;
constexpr milliseconds kShortestRest(4);
constexpr milliseconds kLongestRest(250);
constexpr milliseconds kTimeToUnwind(50);  // For work that has been stopped.

void ReleaseFreePages() {
  if (MallocExtension_ReleaseFreeMemory != nullptr) {
    MallocExtension_ReleaseFreeMemory();
  } else {
    malloc_trim(0);
  }
}

// Nothing if it is missing, or says "max".
std::optional<std::size_t> NumberInFile(const std::filesystem::path& path) {
  std::string word;
  std::ifstream(path) >> word;
  return ParseNumber<std::size_t>(word);
}

}  // namespace

std::size_t UsedBytes() {
  if (__sanitizer_get_current_allocated_bytes != nullptr)
    return __sanitizer_get_current_allocated_bytes();
  // Kept open, so that it can be read when there is no descriptor to spare.
  static const Descriptor kFile(open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  std::array<char, 128> text{};
  if (pread(kFile.get(), text.data(), text.size() - 1, 0) <= 0) return 0;
  return ParseNumber<std::size_t>(Split(text.data(), ' ').at(1)).value_or(0) * getpagesize();
}

// In a container, the mount's top is often the group itself, whatever path the kernel gives.
std::optional<std::size_t> ControlGroupLimit(const std::filesystem::path& root) {
  std::optional<std::size_t> least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> fields = Split(line, ':');
    if (fields.size() < 3) continue;
    const bool is_version_2 = fields[1].empty();
    if (!is_version_2 && !std::ranges::contains(Split(fields[1], ','), "memory")) continue;
    const auto mount = root / "sys/fs/cgroup" / fields[1];
    const std::filesystem::path own = line.substr(fields[0].size() + fields[1].size() + 2);
    for (auto group = own.relative_path();; group = group.parent_path()) {
      for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
        if (const auto bytes = NumberInFile(mount / group / name))
          least = std::min(*bytes, least.value_or(*bytes));
      }
      if (group.empty()) break;
    }
  }
  return least;
}

Governor::Governor(GovernorOptions options) : options_(std::move(options)) {
  Pool& pool = Pool::Instance();
  pool.limit_bytes = options_.limit_bytes;
  pool.capacity_bytes = options_.pool_bytes;
  thread_ = std::jthread([this](const std::stop_token& stop) { Watch(stop); });
}

Governor::~Governor() {
  thread_ = {};
  Pool& pool = Pool::Instance();
  pool.limit_bytes = 0;
  pool.capacity_bytes = Pool::kUnlimited;
  Pool::pressure = Pressure::kNone;
}

void Governor::Watch(const std::stop_token& stop) {
  SetUpThread("memory", Priority::kNormal);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  while (!stop.stop_requested()) {
    const std::size_t used = Reclaim();
    Enforce(used);
    const std::size_t room = Percent(kHighPercent) - std::min(used, Percent(kHighPercent));
    const milliseconds rest(room / kGrowthBytesPerMillisecond);
    never.wait_for(lock, stop, std::clamp(rest, kShortestRest, kLongestRest), [] { return false; });
  }
}

std::size_t Governor::Reclaim() const {
  std::size_t used = options_.measure();
  if (used < Percent(kReleasePercent)) return used;
  ReleaseFreePages();
  used = options_.measure();
  if (used < Percent(kShrinkPercent)) return used;
  // Work is stopped only once the caches have little left to give.
  constexpr int kMostHalvings = 4;
  int halvings = 0;
  do {
    Pool::Instance().ShrinkCaches();
    ReleaseFreePages();
    used = options_.measure();
  } while (used >= Percent(kHighPercent) && ++halvings < kMostHalvings);
  return used;
}

void Governor::Enforce(std::size_t used_bytes) {
  Pool& pool = Pool::Instance();
  pool.used_bytes = used_bytes;
  const Pressure level = used_bytes >= Percent(kCriticalPercent) ? Pressure::kCritical
                         : used_bytes >= Percent(kHighPercent)   ? Pressure::kHigh
                                                                 : Pressure::kNone;
  if (Pool::pressure != level) Pool::pressure = level;  // Every writer reads it.
  if (level == Pressure::kNone) return;

  const Time now = std::chrono::steady_clock::now();
  if (level == Pressure::kCritical) {
    while (pool.StopOne()) continue;
  } else if (now >= next_stop_ && pool.StopOne()) {
    next_stop_ = now + kTimeToUnwind;
  }
  if (now < next_warning_) return;
  next_warning_ = now + std::chrono::minutes(1);
  log::Warning(Formatted("the server is using {} of the {} MiB that --memory allows, so {} refused",
                         used_bytes / limits::kMebibyte, options_.limit_bytes / limits::kMebibyte,
                         level == Pressure::kHigh ? "queries are" : "queries and writes are"));
}

}  // namespace parallax::memory
