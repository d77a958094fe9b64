#include "lake/column_cache.h"

#include <arrow/util/byte_size.h>

namespace parallax::lake {

std::shared_ptr<arrow::Array> ColumnCache::Find(std::string_view key) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_by_key_.find(key);
  if (found == entries_by_key_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->values;
}

void ColumnCache::Insert(std::string key, std::shared_ptr<arrow::Array> values) {
  constexpr std::size_t kOverheadBytes = 1024;
  const std::size_t bytes = arrow::util::TotalBufferSize(*values) + kOverheadBytes;
  const std::scoped_lock lock(mutex_);
  if (entries_by_key_.contains(key)) return;
  entries_.emplace_front(std::move(key), std::move(values), bytes);
  entries_by_key_.emplace(entries_.front().key, entries_.begin());
  bytes_ += bytes;
  while (bytes_ > capacity_bytes_) Erase(std::prev(entries_.end()));
}

void ColumnCache::EraseWithPrefix(std::string_view prefix) {
  const std::scoped_lock lock(mutex_);
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    entry = entry->key.starts_with(prefix) ? Erase(entry) : std::next(entry);
  }
}

ColumnCache::Entries::iterator ColumnCache::Erase(Entries::iterator entry) {
  bytes_ -= entry->bytes;
  entries_by_key_.erase(entry->key);
  return entries_.erase(entry);
}

}  // namespace parallax::lake
