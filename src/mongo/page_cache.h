#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/memory.h"
#include "base/result.h"
#include "store/store.h"

namespace parallax::mongo {

// Every document in a span of keys.
struct Page {
  store::KeySpan span;
  std::string bodies;  // In the order read. Each starts with its length.
};

// Reads about `bytes` from one end of the span. The page says how far it got.
[[nodiscard]] Result<Page> ReadPage(const store::Store& store, store::ContainerId collection,
                                    store::KeySpan span, bool is_backward, std::size_t bytes);

// Keeps the pages of whole scans in memory, where going through them costs next to nothing. A write
// does nothing for it: a scan first reads the log, and drops the pages that have changed.
// Thread-safe.
class PageCache {
 public:
  // `store` must outlive it.
  PageCache(const store::Store& store, std::size_t capacity_bytes)
      : store_(store), capacity_bytes_(capacity_bytes) {}

  // The page that starts at this key, with every write acknowledged before the call.
  [[nodiscard]] Result<std::shared_ptr<const Page>> Read(store::ContainerId collection,
                                                         const std::string& start);

 private:
  using Pages = std::map<std::string, std::shared_ptr<const Page>, std::less<>>;  // By their ends.

  struct Shelf {
    store::Sequence through = 0;  // The pages have every change up to here. They do not overlap.
    Pages pages;
    std::size_t bytes = 0;
    std::uint64_t last_use = 0;
  };

  // Leaves the shelf with `through` at least. `lock` is let go meanwhile.
  [[nodiscard]] Status CatchUp(std::unique_lock<std::mutex>& lock, store::ContainerId collection,
                               store::Sequence through);

  void DropHalf();

  // These require mutex_.
  void Keep(store::ContainerId collection, const std::shared_ptr<const Page>& page);
  void Erase(Shelf& shelf, Pages::iterator page);
  void Clear(Shelf& shelf);

  const store::Store& store_;
  const std::size_t capacity_bytes_;

  std::mutex mutex_;  // Guards the rest.
  std::map<store::ContainerId, Shelf> shelves_;
  std::size_t bytes_ = 0;
  std::uint64_t uses_ = 0;

  const memory::Shrinker shrinker_{[this] { DropHalf(); }};
};

}  // namespace parallax::mongo
