#pragma once

#include "jobs/preset.h"
#include "store/store.h"

namespace parallax::jobs::trigger {

// The kind "trigger", which posts a container's changes to a URL. `store` must outlive its jobs.
Preset TriggerPreset(store::Store& store);

}  // namespace parallax::jobs::trigger
