#pragma once

#include <memory>

#include "jobs/link/cosmos_account.h"
#include "jobs/link/follower.h"

namespace parallax::jobs::link {

// The arguments must outlive the result.
[[nodiscard]] Result<std::unique_ptr<Follower>> FollowCosmos(const Services& services,
                                                             const Settings& settings,
                                                             Throttle& throttle);

}  // namespace parallax::jobs::link
