#pragma once

#include <optional>

#include "api/common/throughput.h"
#include "api/cosmos/call.h"
#include "base/result.h"

namespace parallax::api::cosmos {

// From the headers of a request that creates a database or a container. Nothing if they are silent.
[[nodiscard]] Result<std::optional<Throughput>> ThroughputAskedFor(const Call& call);

}  // namespace parallax::api::cosmos
