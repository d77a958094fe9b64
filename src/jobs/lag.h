#pragma once

#include "jobs/pipeline.h"
#include "jobs/status.h"
#include "store/store.h"

namespace parallax::jobs {

// What a container's log holds after the checkpoint. It reads one change of each range.
[[nodiscard]] Result<Lag> MeasureLag(const store::Store& store, store::ContainerId container,
                                     const Checkpoint& checkpoint);

}  // namespace parallax::jobs
