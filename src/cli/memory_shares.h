#pragma once

#include <cstddef>

#include "base/limits.h"

namespace parallax::cli {

inline constexpr std::size_t kLeastMemoryBytes = 256 * limits::kMebibyte;

// Half of the machine's, or three quarters of the control group's if that is less.
std::size_t DefaultMemoryBytes();

// How --memory is divided. docs/limits.md has the table.
struct MemoryShares {
  // Requires at least kLeastMemoryBytes.
  static MemoryShares Of(std::size_t memory_bytes);

  // With the program itself, these add up to where the governor's pressure begins.
  std::size_t store_bytes = 0;
  std::size_t engine_bytes = 0;
  std::size_t pool_bytes = 0;  // For requests, replies, results, sorts, scripts and sessions.
  std::size_t tail_bytes = 0;  // The lake takes about three times this, as it flushes and rewrites.
  std::size_t index_bytes = 0;  // For one step or one flush.

  // Caches fill what the others leave unused, and the governor takes it back.
  std::size_t column_cache_bytes = 0;
  std::size_t page_cache_bytes = 0;
  std::size_t reuse_bytes = 0;
  std::size_t code_bytes = 0;

  std::size_t connections = 0;  // Of HTTP, and as many of MongoDB.
};

}  // namespace parallax::cli
