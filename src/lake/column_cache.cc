#include "lake/column_cache.h"

#include <arrow/util/byte_size.h>

namespace parallax::lake {

ColumnCache::ColumnCache(std::size_t capacity_bytes)
    : columns_(capacity_bytes), shrinker_([this] {
        const std::scoped_lock lock(mutex_);
        columns_.DropOlderHalf();
      }) {}

std::shared_ptr<arrow::Array> ColumnCache::Find(std::string_view key) {
  const std::scoped_lock lock(mutex_);
  const auto* found = columns_.Find(key);
  return found == nullptr ? nullptr : *found;
}

void ColumnCache::Insert(std::string_view key, const std::shared_ptr<arrow::Array>& values) {
  const std::size_t bytes = arrow::util::TotalBufferSize(*values);
  const std::scoped_lock lock(mutex_);
  columns_.Put(key, values, bytes);
}

void ColumnCache::EraseWithPrefix(std::string_view prefix) {
  const std::scoped_lock lock(mutex_);
  columns_.EraseWithPrefix(prefix);
}

}  // namespace parallax::lake
