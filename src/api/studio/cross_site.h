#pragma once

#include "base/result.h"
#include "net/http.h"

namespace parallax::api::studio {

// Refuses a request that a page of another site has made a browser send. Browsers attach no
// credentials of ours by themselves, so this matters when the page knows the key, as everyone knows
// that of the Cosmos DB emulator. It is for every request on the port.
[[nodiscard]] Status RefuseOtherSites(const net::Request& request);

}  // namespace parallax::api::studio
