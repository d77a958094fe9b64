#pragma once

#include <optional>

#include "api/cosmos/call.h"
#include "api/cosmos/routes.h"
#include "net/http.h"

namespace parallax::api::cosmos {

// True if a request for a container's documents asks for their change feed.
bool AsksForChanges(const net::Request& request);

Answer ReadChangeFeed(const Call& call);

// If the request asks for them, adds the count and the size of the documents in one range or, if
// none is given, in all of them. Requires a container.
void AddUsage(net::Response& response, const Call& call, std::optional<store::RangeId> range);

}  // namespace parallax::api::cosmos
