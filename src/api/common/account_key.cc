#include "api/common/account_key.h"

#include "base/crypto.h"
#include "base/encoding.h"

namespace parallax::api {

AccountKey::AccountKey(std::string_view text, const std::string& bytes)
    : bytes_{bytes, HmacSha256(bytes, "read-only key 1") + HmacSha256(bytes, "read-only key 2")},
      texts_{std::string(text), EncodeBase64(bytes_.back())} {}

AccountKey AccountKey::Random() {
  const std::string bytes = RandomBytes(64);
  return {EncodeBase64(bytes), bytes};
}

Result<AccountKey> AccountKey::FromBase64(std::string_view text) {
  const std::string bytes = DecodeBase64(text).value_or("");
  if (bytes.empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "a key must be base64 text, such as `openssl rand -base64 48` prints");
  }
  return AccountKey(text, bytes);
}

std::optional<KeyRole> AccountKey::RoleOf(std::string_view password) const {
  for (const KeyRole role : kRoles) {
    if (SecretsEqual(password, text(role))) return role;
  }
  return std::nullopt;
}

}  // namespace parallax::api
