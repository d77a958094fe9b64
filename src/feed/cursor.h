#pragma once

#include <array>
#include <memory>

#include "base/result.h"
#include "store/store.h"

namespace parallax::feed {

// Walks a stretch of one container's log in commit order, across its ranges. A change appears
// only once it is durable, so a crash never takes back something that a reader has seen.
// Not thread-safe. Must not outlive the store.
class Cursor {
 public:
  // Covers the changes in (after, through]. Requires through <= store.committed().
  [[nodiscard]] static Result<Cursor> Open(const store::Store& store, store::ContainerId container,
                                           store::Sequence after, store::Sequence through);

  // Null at the end. The change is valid until the next call.
  [[nodiscard]] Result<const store::Change*> Next();

 private:
  struct Range {
    std::unique_ptr<store::LogReader> reader;
    const store::Change* head = nullptr;
    bool head_is_spent = true;
  };

  std::array<Range, store::kRangesPerContainer> ranges_;
  store::Change current_;
};

}  // namespace parallax::feed
