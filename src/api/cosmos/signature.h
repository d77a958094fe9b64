#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "api/common/bearer.h"
#include "base/clock.h"
#include "base/result.h"
#include "net/http.h"

namespace parallax::api::cosmos {

// Nothing unless it is an RFC 1123 date.
std::optional<Timestamp> ParseHttpDate(std::string_view text);

struct Signer {
  Bearer bearer;
  bool is_by_rid = false;  // How the signature names its resource.
};

// Checks that `signature`, in base64, is some key's for a request whose path has these steps, and
// that it is recent.
[[nodiscard]] Result<Signer> CheckSignature(const net::Request& request, std::string_view signature,
                                            std::span<const std::string> steps,
                                            const AccountKey& key, Timestamp now);

}  // namespace parallax::api::cosmos
