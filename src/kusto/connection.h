#pragma once

#include "jobs/preset.h"
#include "kusto/tables.h"

namespace parallax::kusto {

// The job that appends a row to a table for each document that is written to a container, exactly
// once. `tables` must outlive the job runtime.
jobs::Preset ConnectionPreset(Tables& tables);

}  // namespace parallax::kusto
