#pragma once

#include <string_view>

#include "api/common/account_key.h"
#include "base/result.h"
#include "base/text.h"

namespace parallax::api {

// Which key an Authorization header has as its bearer token.
[[nodiscard]] inline Result<KeyRole> BearerRole(std::string_view authorization,
                                                const AccountKey& key) {
  constexpr std::string_view kScheme = "Bearer ";
  if (EqualsIgnoreAsciiCase(authorization.substr(0, kScheme.size()), kScheme)) {
    if (const auto role = key.RoleOf(authorization.substr(kScheme.size()))) return *role;
  }
  return Fail(ErrorCode::kUnauthorized,
              "the request needs the account key, as Authorization: Bearer KEY");
}

}  // namespace parallax::api
