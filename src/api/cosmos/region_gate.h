#pragma once

#include <cstdint>
#include <optional>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "region/freshness.h"

namespace parallax::api::cosmos {

// What a read on a region must wait for. It is decided before the read looks at any resource, since
// the catalog can be as stale as the documents.
struct RegionWait {
  // What the read comes to if the wait fails.
  enum class Otherwise : std::uint8_t { kGoOn, kRefuseLevel, kRefuseSession };

  enum class Read : std::uint8_t {
    kItems,
    kMetadata,
    kUnknown,  // Its resources were not found, or were not the caller's.
  };

  // Nothing if the read can go on at once.
  static std::optional<RegionWait> Of(const Call& call, Read read,
                                      const region::Freshness& freshness);

  // Takes what the wait came to.
  [[nodiscard]] Status Outcome(const Status& waited) const;

  region::Freshness::Need need;
  Otherwise otherwise = Otherwise::kGoOn;
  region::Level level = region::Level::kSession;
};

}  // namespace parallax::api::cosmos
