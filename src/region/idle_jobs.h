#pragma once

#include <memory>

#include "jobs/runtime.h"
#include "store/store.h"

namespace parallax::region {

// What a region has in place of the runtime of jobs, which run only on the primary. It lists none
// and refuses every change, but can wait for the rows that the primary's job gives a view.
// `store` must outlive it.
std::unique_ptr<jobs::Runtime> MakeIdleJobs(const store::Store& store);

}  // namespace parallax::region
