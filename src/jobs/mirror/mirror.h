#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/result.h"
#include "jobs/mirror/mapping.h"
#include "jobs/pipeline.h"
#include "store/store.h"

namespace parallax::jobs::mirror {

// The job that keeps a container equal to a query over another, taking each change exactly once.
// The changes of one transaction of the source reach the target together.
[[nodiscard]] Result<Pipeline> MakePipeline(store::Store& store, const Spec& spec);

// The mapping as the mirror uses it, whatever has become of the source's settings since it began.
[[nodiscard]] Result<Mapping> LoadMapping(const store::Snapshot& target, const Spec& spec);

}  // namespace parallax::jobs::mirror
