#pragma once

#include <array>
#include <cstdint>

#include "base/clock.h"
#include "store/partition_key.h"
#include "store/types.h"

// The two ends of a container's log.
namespace parallax::store {

// The documents that are stored. An expired one counts until it is swept away.
struct Usage {
  std::uint64_t documents = 0;
  std::uint64_t bytes = 0;  // Of their bodies.
};

// Where a container's log ends, and what its ranges hold there. All zero before the first write.
struct LogEnd {
  Sequence sequence = 0;
  std::array<Lsn, kRangesPerContainer> lsns{};
  Timestamp log_time;  // As in Change.
  std::array<Usage, kRangesPerContainer> usage{};
};

// After this point the log is whole: it has every change, and every version that one replaced or
// removed. Before it, only the current version of each document is sure to be there.
struct LogHorizon {
  Sequence sequence = 0;
  std::array<Lsn, kRangesPerContainer> lsns{};
};

}  // namespace parallax::store
