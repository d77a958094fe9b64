#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string_view>

#include <arrow/type_fwd.h>

#include "base/lru_cache.h"
#include "base/memory.h"

namespace parallax::lake {

// Decoded columns of segments; the least recently used go first. Thread-safe.
class ColumnCache {
 public:
  explicit ColumnCache(std::size_t capacity_bytes);

  // Null if it is not there.
  std::shared_ptr<arrow::Array> Find(std::string_view key);
  void Insert(std::string_view key, const std::shared_ptr<arrow::Array>& values);
  void EraseWithPrefix(std::string_view prefix);

 private:
  std::mutex mutex_;
  LruCache<std::shared_ptr<arrow::Array>> columns_;  // Guarded by mutex_.
  const memory::Shrinker shrinker_;
};

}  // namespace parallax::lake
