#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/lru_cache.h"
#include "base/memory.h"
#include "engine/constant_rows.h"
#include "engine/pruning.h"
#include "engine/sql_writer.h"

namespace parallax::engine {

// Keeps each segment's share of the aggregates that are asked for again and again, as a
// dashboard's are. A share is good only for the same segment, dead rows and schema, so it is never
// stale. It is worked out the second time that those are met: a query that runs once pays nothing.
// Thread-safe.
class PartialCache {
 public:
  using Runner = std::function<Status(Statement, const RowSink&)>;

  explicit PartialCache(std::size_t capacity_bytes);

  // A query with the same result that reads fewer segments, if there is one. Then `tables` gains
  // what that one's extra tables read. Fails only as `run` does, and only with kCancelled.
  [[nodiscard]] Result<std::optional<plan::Query>> Shorten(const plan::Query& query,
                                                           std::vector<PrunedTable>& tables,
                                                           const Runner& run);

  std::uint64_t segments_reused() const { return segments_reused_; }

 private:
  struct Share {
    // Keys hold the addresses of the first two, which may be taken again once they have expired.
    std::weak_ptr<const lake::Field> schema;
    std::weak_ptr<const lake::Part> segment;
    std::weak_ptr<const roaring::Roaring> dead;
    RowBatch rows;           // Null until it is worked out.
    bool is_futile = false;  // That failed, or gave nearly as many rows as the segment has.
  };
  class Pass;

  std::optional<Share> Find(const std::string& key);
  void Put(const std::string& key, Share share, std::size_t bytes);

  const std::size_t capacity_bytes_;
  std::atomic<std::uint64_t> segments_reused_ = 0;
  std::mutex mutex_;
  LruCache<Share> shares_;  // Guarded by mutex_.
  const memory::Shrinker shrinker_;
};

}  // namespace parallax::engine
