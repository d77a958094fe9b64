#pragma once

#include <memory>

#include "flow/connectors/services.h"
#include "flow/definition.h"
#include "flow/journal.h"
#include "flow/pacer.h"
#include "jobs/pipeline.h"

namespace parallax::flow {

// The job that runs a flow as its definition and its journal say. It checks every source and sink
// as far as it can without their data. With no journal it is only for that check.
[[nodiscard]] Result<jobs::Pipeline> MakeFlowPipeline(const Services& services, Pacer& pacer,
                                                      Definition definition,
                                                      std::shared_ptr<Journal> journal);

}  // namespace parallax::flow
