#include "cli/memory_shares.h"

#include <algorithm>

#include <sys/resource.h>
#include <unistd.h>

#include "base/memory_governor.h"

namespace parallax::cli {
namespace {

// Code, stacks and idle connections.
constexpr std::size_t kProgramBytes = 128 * limits::kMebibyte;
constexpr std::size_t kBytesPerConnection = 256 * limits::kKibibyte;
constexpr std::size_t kMostConnections = 20'000;

// HTTP may hold twice this many and MongoDB as many. The store must still be able to open files.
std::size_t MostConnections(std::size_t memory_bytes) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min<std::size_t>(
      {memory_bytes / kBytesPerConnection, files.rlim_max / 4, kMostConnections});
}

}  // namespace

// Both leave room for the system's cache of files, on which reads depend.
std::size_t DefaultMemoryBytes() {
  std::size_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
  if (const auto limit = memory::ControlGroupLimit()) bytes = std::min(bytes, *limit / 4 * 3);
  return std::max(bytes, kLeastMemoryBytes);
}

MemoryShares MemoryShares::Of(std::size_t memory_bytes) {
  // The smallest servers could do little on what is left, and lean on the governor instead.
  const std::size_t bytes = std::max(
      memory_bytes / 100 * memory::Governor::kHighPercent - kProgramBytes, memory_bytes / 2);
  return {.store_bytes = bytes / 4,
          .engine_bytes = bytes / 8 * 3,
          .pool_bytes = bytes / 4,
          .tail_bytes = std::min(bytes / 32, 256 * limits::kMebibyte),
          .index_bytes = std::min(bytes / 96, 12 * limits::kMebibyte),
          .column_cache_bytes = memory_bytes / 4,
          .page_cache_bytes = memory_bytes / 8,
          .reuse_bytes = memory_bytes / 32,
          .code_bytes = memory_bytes / 16,
          .connections = MostConnections(memory_bytes)};
}

}  // namespace parallax::cli
