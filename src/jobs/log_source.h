#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/limits.h"
#include "jobs/pipeline.h"
#include "store/store.h"

namespace parallax::jobs {

// Which events get their Event::previous.
enum class Previous : std::uint8_t { kNever, kForRemovals, kAlways };

struct LogSourceOptions {
  // Leaves out deletes, expiries and any version that has since been replaced.
  bool is_latest_only = false;
  Previous previous = Previous::kNever;
  // A batch ends once it has reached either, but only between transactions unless it may split one.
  std::size_t batch_changes = 1000;
  std::size_t batch_bytes = 4 * limits::kMebibyte;
  bool may_split_transactions = false;
};

// The changes of a local container. Read from the beginning, they are a snapshot and then all that
// follows it. `store` must outlive the source.
std::unique_ptr<Source> MakeLogSource(const store::Store& store, store::ContainerId container,
                                      const LogSourceOptions& options);

}  // namespace parallax::jobs
