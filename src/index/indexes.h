#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

#include "base/file_system.h"
#include "base/limits.h"
#include "base/result.h"
#include "lang/nosql/access.h"
#include "store/store.h"

namespace parallax::index {

class CollectionReader;
struct View;

// What each step of a search is thought to take, in nanoseconds. They choose between ways of
// getting the same answer.
struct Costs {
  std::size_t entry = 15;
  std::size_t seek = 3000;       // In one run.
  std::size_t lookup = 1000;     // Of a version's key.
  std::size_t fetch = 6000;      // Of a document by its key, with the query's test.
  std::size_t scan = 1200;       // The same, for the next document in key order.
  std::size_t trifle = 500'000;  // Too little to be worth trying another way first.
};

struct IndexOptions {
  std::filesystem::path folder;
  FileSystem* file_system = &FileSystem::Local();
  // How many bytes of entries are sorted at a time.
  std::size_t step_bytes = 8 * limits::kMebibyte;
  // The runs in memory go to a file once they are this large or this old.
  std::size_t flush_bytes = 12 * limits::kMebibyte;
  std::chrono::milliseconds flush_interval = std::chrono::seconds(10);
  std::chrono::milliseconds follow_pace = std::chrono::milliseconds(100);
  std::chrono::milliseconds retry_delay = std::chrono::seconds(5);
  Costs costs;
};

using Visitor = lang::nosql::DocumentSource::Visitor;

// `visit` must outlive the result.
inline store::Store::Visitor AsCandidates(const Visitor& visit) {
  return [&visit](std::string_view key, const store::Stamp& stamp, std::string_view body) {
    return visit({key, body, stamp.created, stamp.sequence, stamp.time});
  };
}

// What a query asks of one container.
struct Request {
  const lang::nosql::Condition& condition;
  std::span<const store::KeySpan> spans;  // Where to look. They rise and do not overlap.
  bool is_narrow = false;                 // Whether they are partitions, and so likely to be small.
  // With these, it is DocumentSource::ScanInOrder, and otherwise Scan.
  std::span<const lang::nosql::Ordering> order;
  std::string_view from_position;
};

// Keeps an index for each container, as its `indexingPolicy` asks. Follows the store's catalog and
// log on threads of its own. Thread-safe.
class Indexes {
 public:
  // Removes any index in the folder that no container needs. `store` must outlive the result.
  [[nodiscard]] static Result<std::unique_ptr<Indexes>> Open(const store::Store& store,
                                                             IndexOptions options);

  // Does not flush: what is in memory can be made again from the log.
  virtual ~Indexes() = default;

  // Visits the candidates at one snapshot, as lang/nosql/access.h describes. It scans the documents
  // wherever that is quicker, or no index is there to help, so the answer never depends on one.
  [[nodiscard]] virtual Status Search(store::ContainerId container, const Request& request,
                                      const Visitor& visit) = 0;

  // Whether the request's partitions, or the sizes of ranges in the index, show that Search would
  // visit no more than about `most`.
  virtual bool FindsFew(store::ContainerId container, const Request& request, std::size_t most) = 0;

  // A collection's indexes, with every write acknowledged before the call. Null if none is built.
  virtual std::unique_ptr<CollectionReader> ReadCollection(store::ContainerId container) = 0;

  // The index in use, with every write acknowledged before the call. Null if the container is to
  // have none. Fails with kUnavailable while it is being built.
  [[nodiscard]] virtual Result<std::shared_ptr<const View>> Inspect(
      store::ContainerId container) = 0;

  // 100 once the container's latest policy is in use.
  virtual int PercentBuilt(store::ContainerId container) = 0;

  // How far an index that is in use has fallen behind the writes. A first build does not count.
  virtual std::chrono::milliseconds Lag(store::ContainerId container) = 0;

  // Returns once no index file holds a value of a version that was replaced or removed by the call.
  [[nodiscard]] virtual Status Scrub(store::ContainerId container) = 0;
};

}  // namespace parallax::index
