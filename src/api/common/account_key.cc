#include "api/common/account_key.h"

#include "base/crypto.h"
#include "base/encoding.h"

namespace parallax::api {

AccountKey AccountKey::Random() {
  AccountKey key;
  key.bytes_ = RandomBytes(64);
  key.text_ = EncodeBase64(key.bytes_);
  return key;
}

Result<AccountKey> AccountKey::FromBase64(std::string_view text) {
  AccountKey key;
  key.text_ = text;
  key.bytes_ = DecodeBase64(text).value_or("");
  if (key.bytes_.empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "a key must be base64 text, such as `openssl rand -base64 48` prints");
  }
  return key;
}

}  // namespace parallax::api
