#pragma once

#include <cstddef>
#include <functional>
#include <stop_token>

#include "jobs/link/services.h"
#include "jobs/link/upstream.h"
#include "jobs/mirror/verify.h"

namespace parallax::jobs::link {

// Reads all of both sides. Writes may go on meanwhile, so a document differs only if it still does
// after `catch_up`, and the source has it the same before and after.
[[nodiscard]] Result<mirror::Comparison> CompareSides(const Services& services,
                                                      const Settings& settings, Upstream& source,
                                                      const std::function<Status()>& catch_up,
                                                      std::size_t most_examples,
                                                      const std::stop_token& stop);

}  // namespace parallax::jobs::link
