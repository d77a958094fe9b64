#include "api/common/session_token.h"

#include <cstdint>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "store/item.h"

namespace parallax::api {
namespace {

std::string TokenExpiringAt(const AccountKey& key, KeyRole role, std::int64_t second) {
  const std::string signature = HmacSha256(key.bytes(role), Formatted("session until {}", second));
  return Formatted("{}.{}", second, EncodeHex(signature));
}

}  // namespace

std::string MakeSessionToken(const AccountKey& key, KeyRole role, Timestamp now) {
  return TokenExpiringAt(key, role, store::EpochSeconds(now + kSessionLifetime));
}

std::optional<KeyRole> RoleOfSession(std::string_view token, const AccountKey& key, Timestamp now) {
  const auto expiry = ParseNumber<std::int64_t>(token.substr(0, token.find('.')));
  if (!expiry || *expiry <= store::EpochSeconds(now)) return std::nullopt;
  for (const KeyRole role : AccountKey::kRoles) {
    if (SecretsEqual(token, TokenExpiringAt(key, role, *expiry))) return role;
  }
  return std::nullopt;
}

}  // namespace parallax::api
