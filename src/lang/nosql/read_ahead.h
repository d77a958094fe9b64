#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/limits.h"
#include "base/lru_cache.h"
#include "base/memory.h"

namespace parallax::lang::nosql {

// A stretch of a sorted result: every row from some key to just before `next_key`.
struct SortedRows {
  std::map<std::string, std::string> rows;
  std::optional<std::string> next_key;
  std::size_t documents_read = 0;  // To work them out.
  std::size_t bytes = 0;
  std::size_t count = 0;  // Of the rows when they were new, which is what `bytes` is of.
};

// Keeps the rows that a costly sort found beyond its page, so that each page need not read every
// document again. Losing them costs only time. Thread-safe.
class ReadAhead {
 public:
  static constexpr std::size_t kMostBytesEach = 32 * limits::kMebibyte;

  void Keep(std::string_view name, SortedRows sorted);

  // Nothing if they were never kept, or were taken already.
  std::optional<SortedRows> Take(std::string_view name);

 private:
  std::mutex mutex_;
  LruCache<std::shared_ptr<SortedRows>> kept_{3 * kMostBytesEach};  // Guarded by mutex_.
  const memory::Shrinker shrinker_{[this] {
    const std::scoped_lock lock(mutex_);
    kept_.DropOlderHalf();
  }};
};

}  // namespace parallax::lang::nosql
