#pragma once

#include "base/clock.h"
#include "base/result.h"
#include "lake/lake.h"
#include "store/store.h"

namespace parallax::spark {

// Synapse's time travel. Unlike the lake's own, it hides the archive unless asked to keep it.
struct Past {
  Timestamp time;
  Timestamp since;                // Versions that were written earlier are left out.
  bool has_all_versions = false;  // Of each document that is shown, and not only its last.
  bool keeps_deleted = false;
  bool keeps_expired = false;
};

// Replaced and deleted versions come from the change log, as a tail in memory. Fails with kExpired
// rather than lack any that has been trimmed.
[[nodiscard]] Result<lake::Snapshot> ReadPast(store::Store& store, lake::Lake& lake,
                                              const store::Container& container, const Past& past);

}  // namespace parallax::spark
