#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include <arrow/type_fwd.h>

namespace parallax::lake {

// Decoded columns of segments; the least recently used go first. Thread-safe.
class ColumnCache {
 public:
  explicit ColumnCache(std::size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // Null if it is not there.
  std::shared_ptr<arrow::Array> Find(std::string_view key);
  void Insert(std::string key, std::shared_ptr<arrow::Array> values);
  void EraseWithPrefix(std::string_view prefix);

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<arrow::Array> values;
    std::size_t bytes = 0;
  };
  using Entries = std::list<Entry>;

  Entries::iterator Erase(Entries::iterator entry);  // Requires mutex_.

  const std::size_t capacity_bytes_;
  std::mutex mutex_;
  Entries entries_;  // Most recently used first. Guarded by mutex_, as is all below.
  std::unordered_map<std::string_view, Entries::iterator> entries_by_key_;
  std::size_t bytes_ = 0;
};

}  // namespace parallax::lake
