#pragma once

#include "base/result.h"
#include "cli/job_commands.h"

namespace parallax::cli {

// The actions of `parallax job` that are only for flows: run, runs and preview.
bool IsFlowAction(const JobArguments& arguments);
[[nodiscard]] Status ControlFlow(const JobArguments& arguments);

}  // namespace parallax::cli
