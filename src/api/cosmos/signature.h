#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "api/common/account_key.h"
#include "base/clock.h"
#include "base/result.h"
#include "net/http.h"

namespace parallax::api::cosmos {

// How a request's signature names its resource.
enum class SignedLink : std::uint8_t { kByName, kByRid };

// Checks the master-key signature of a request whose path has these steps, and that it is recent.
[[nodiscard]] Result<SignedLink> CheckSignature(const net::Request& request,
                                                std::span<const std::string> steps,
                                                const AccountKey& key, Timestamp now);

}  // namespace parallax::api::cosmos
