#pragma once

#include <functional>
#include <memory>

#include "base/result.h"
#include "jobs/mirror/mapping.h"
#include "store/store.h"

namespace parallax::jobs::mirror {

// A container as its log had it at a recent sequence, so with the documents that had expired but
// were not yet swept. Writers are not held up, and nothing is kept in memory.
class PastSource {
 public:
  // Requires a pin at `sequence` or before, for as long as the result lasts.
  [[nodiscard]] static Result<PastSource> Open(store::Store& store,
                                               const store::Container& container,
                                               store::Sequence sequence,
                                               const std::stop_token& stop);

  // Visits each document once, in no useful order, until `visit` returns false.
  [[nodiscard]] Status Scan(const std::function<bool(const Version&)>& visit) const;

 private:
  PastSource(const store::Store& store, store::ContainerId container, store::Sequence sequence)
      : store_(store), container_(container), sequence_(sequence) {}

  const store::Store& store_;
  store::ContainerId container_;
  store::Sequence sequence_;
  std::unique_ptr<store::Snapshot> snapshot_;
  store::Sequence log_end_ = 0;  // By here, every version that the snapshot lacks has been ended.
};

}  // namespace parallax::jobs::mirror
