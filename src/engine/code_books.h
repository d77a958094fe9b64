#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/lru_cache.h"
#include "base/memory.h"
#include "engine/coded_column.h"
#include "lake/lake.h"

namespace parallax::engine {

// Gives each distinct text of a column one small number, its *code*, across the whole table. Rows
// can then be grouped by looking up an array, where text would be hashed and compared.
//
// A *book* has a column's texts, and the codes of each part that it has met. Parts never change, so
// it is never stale. Coding costs a pass over the column, which a selective query would not repay.
// So the rows that queries group are a book's *credit*, and it codes no more than that covers.
// Thread-safe.
class CodeBooks {
 public:
  // One for each query.
  struct Usage {
    std::size_t threads = 1;
    std::stop_token stop;
    std::size_t bytes = 0;  // Of the books that it holds, which all fit in the cache together.
  };

  struct Request {
    const lake::Snapshot& snapshot;  // With the parts that will be scanned.
    const lake::Column& column;      // A stored one, of text.
    bool is_null_empty = false;      // Whether null gets the code of the empty text.
    bool is_filtered = false;        // Whether some rows may not be grouped.
  };

  explicit CodeBooks(std::size_t capacity_bytes);

  // Null if coding would not repay or fit, or a file cannot be read, or after a stop. Either way,
  // `coding` gains what the scan needs.
  std::shared_ptr<const CodedColumn> Code(const Request& request, Coding& coding, Usage& usage);

  std::uint64_t columns_coded() const { return columns_coded_; }

 private:
  class Book;

  std::size_t most_book_bytes() const { return capacity_bytes_ / 2; }
  std::shared_ptr<Book> Open(const std::string& key);
  void Put(const std::string& key, std::shared_ptr<Book> book, std::size_t bytes);

  const std::size_t capacity_bytes_;
  std::atomic<std::uint64_t> columns_coded_ = 0;
  std::mutex mutex_;
  LruCache<std::shared_ptr<Book>> books_;  // Guarded by mutex_.
  const memory::Shrinker shrinker_;
};

}  // namespace parallax::engine
