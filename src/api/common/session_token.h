#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "api/common/account_key.h"
#include "base/clock.h"

// What a browser holds in place of a key. It opens the HTTP routes that its key does, until it
// expires or the key changes. It is signed with the key, so the server keeps nothing.
namespace parallax::api {

inline constexpr std::chrono::days kSessionLifetime{7};

std::string MakeSessionToken(const AccountKey& key, KeyRole role, Timestamp now);

// Nothing unless it is a token of either key's that has not expired.
std::optional<KeyRole> RoleOfSession(std::string_view token, const AccountKey& key, Timestamp now);

}  // namespace parallax::api
