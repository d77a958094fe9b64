#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/result.h"
#include "store/record.h"

namespace parallax::store {

// Reads and buffered writes on one container; Store::Transact applies them. Reads see the
// transaction's own writes, and those of others that are still waiting for their sync.
// Not thread-safe.
class Transaction {
 public:
  // One document that the transaction has touched.
  struct Slot {
    DocumentKey key;
    // As first read. Both are 0 if there was no document.
    Sequence read_sequence = 0;
    Sequence read_created = 0;
    // After the transaction's writes, which have a zero stamp until they commit.
    std::optional<Document> document;
    bool written = false;
    bool recreated = false;  // Deleted on the way, so what is there now is a new document.
  };

  using Source = std::function<Result<std::optional<Document>>(const DocumentKey&)>;
  explicit Transaction(Source source) : source_(std::move(source)) {}

  // Null if there is no such document. Valid until the key is next written.
  [[nodiscard]] Result<const Document*> Read(const DocumentKey& key);

  // Creates or replaces. Several writes to one key commit as the last of them.
  [[nodiscard]] Status Put(const DocumentKey& key, std::string body);

  // Does nothing if there is no such document.
  [[nodiscard]] Status Delete(const DocumentKey& key);

  // In the order first touched.
  const std::deque<Slot>& slots() const { return slots_; }

 private:
  friend class Committer;

  [[nodiscard]] Result<Slot*> Touch(const DocumentKey& key);

  Source source_;
  std::deque<Slot> slots_;
  std::unordered_map<std::string_view, Slot*> slots_by_key_;
};

}  // namespace parallax::store
