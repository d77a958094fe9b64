#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/common/account_key.h"
#include "audit/log.h"
#include "base/clock.h"
#include "base/result.h"
#include "net/http.h"

namespace parallax::api {

// One who has shown a key, or a session of one.
struct Bearer {
  KeyRole role() const { return key->role; }
  std::string Title() const;  // For the audit log.

  const Key* key = nullptr;
  bool is_session = false;
};

// Empty if an Authorization header has another scheme.
std::string_view BearerToken(std::string_view authorization);

std::optional<Bearer> FindSession(std::string_view token, const AccountKey& keys, Timestamp now);

// By the request's Authorization header. Records a refusal.
[[nodiscard]] Result<Bearer> AdmitBearer(const net::Request& request, const AccountKey& keys,
                                         audit::Log& audit, std::string_view protocol = "HTTP");

// Fails with kForbidden unless the bearer has the account key, or `least` is the read-only one.
[[nodiscard]] Status RequireRole(const Bearer& bearer, KeyRole least);

}  // namespace parallax::api
