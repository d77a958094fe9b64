#pragma once

#include <string_view>

#include "api/common/account_key.h"
#include "api/common/session_token.h"
#include "base/result.h"
#include "base/text.h"

namespace parallax::api {

// Empty if an Authorization header has another scheme.
inline std::string_view BearerToken(std::string_view authorization) {
  constexpr std::string_view kScheme = "Bearer ";
  if (!EqualsIgnoreAsciiCase(authorization.substr(0, kScheme.size()), kScheme)) return {};
  return authorization.substr(kScheme.size());
}

// Which key an Authorization header has as its bearer token, or has a session of.
[[nodiscard]] inline Result<KeyRole> BearerRole(std::string_view authorization,
                                                const AccountKey& key) {
  const std::string_view token = BearerToken(authorization);
  if (const auto role = key.RoleOf(token)) return *role;
  if (const auto role = RoleOfSession(token, key, Clock::System().Now())) return *role;
  return Fail(ErrorCode::kUnauthorized,
              "the request needs the account key, as Authorization: Bearer KEY");
}

}  // namespace parallax::api
