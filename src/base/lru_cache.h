#pragma once

#include <cstddef>
#include <iterator>
#include <list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace parallax {

// Values by key, within a budget of bytes; the least recently used go first. Not thread-safe.
template <typename Value>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // Null if it is not there. Valid until the cache next changes.
  const Value* Find(std::string_view key) {
    const auto found = entries_by_key_.find(key);
    if (found == entries_by_key_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->value;
  }

  // Adds or replaces. `value_bytes` is the memory that the value points to.
  void Put(std::string_view key, Value value, std::size_t value_bytes) {
    if (Find(key) == nullptr) {
      entries_.emplace_front(std::string(key));
      entries_by_key_.emplace(entries_.front().key, entries_.begin());
    }
    Entry& entry = entries_.front();
    entry.value = std::move(value);
    bytes_ -= std::exchange(entry.bytes, key.size() + value_bytes + kOverheadBytes);
    bytes_ += entry.bytes;
    TrimTo(capacity_bytes_);
  }

  void DropOlderHalf() { TrimTo(bytes_ / 2); }

  void Erase(std::string_view key) {
    if (const auto found = entries_by_key_.find(key); found != entries_by_key_.end()) {
      Erase(found->second);
    }
  }

  // Takes time linear in the whole cache.
  void EraseWithPrefix(std::string_view prefix) {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      entry = entry->key.starts_with(prefix) ? Erase(entry) : std::next(entry);
    }
  }

 private:
  struct Entry {
    std::string key;
    Value value{};
    std::size_t bytes = 0;
  };
  using Position = std::list<Entry>::iterator;

  static constexpr std::size_t kOverheadBytes = sizeof(Entry) + 80;

  void TrimTo(std::size_t bytes) {
    while (bytes_ > bytes) Erase(std::prev(entries_.end()));
  }

  Position Erase(Position entry) {
    bytes_ -= entry->bytes;
    entries_by_key_.erase(entry->key);
    return entries_.erase(entry);
  }

  std::size_t capacity_bytes_;
  std::size_t bytes_ = 0;
  std::list<Entry> entries_;  // Most recently used first.
  std::unordered_map<std::string_view, Position> entries_by_key_;
};

}  // namespace parallax
