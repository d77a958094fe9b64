#include "api/cosmos/resource_token.h"

#include <cstdint>

#include "api/common/account_key.h"
#include "api/cosmos/resource_path.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "document/parser.h"

namespace parallax::api::cosmos {
namespace {

using std::chrono::seconds;

constexpr seconds kShortestLife = std::chrono::minutes(10);
constexpr seconds kDefaultLife = std::chrono::hours(1);
constexpr seconds kLongestLife = std::chrono::hours(24);

// A token is the hex of: its seal, its expiry in milliseconds, the user's id, the permission's
// fingerprint and the permission's name. These are where each starts.
constexpr std::size_t kExpiryAt = 32;
constexpr std::size_t kUserAt = kExpiryAt + sizeof(std::int64_t);
constexpr std::size_t kFingerprintAt = kUserAt + sizeof(store::ParentId);
constexpr std::size_t kNameAt = kFingerprintAt + 32;

// No request's signed text starts as this does, so neither kind of signature can pass as the other.
std::string Seal(const Key& key, std::string_view claims) {
  return HmacSha256(key.bytes, std::string("resource token\n").append(claims));
}

// Outlives a replacement that grants the same, since token brokers upsert at every login.
std::string Fingerprint(const store::Child& permission, const Grant& grant) {
  std::string text = std::to_string(permission.id);
  document::JsonWriter json(text);
  grant.Write(json);
  return Sha256(text);
}

}  // namespace

Grant Grant::Of(const store::Child& permission) {
  thread_local document::Parser parser;
  const auto body = parser.Parse(permission.body);
  if (!body) return {};
  const document::Value& json = (**body)[kProperty];
  return {.container = static_cast<store::ContainerId>(json["container"].integer()),
          .partition = DecodeHex(json["partition"].string()).value_or("?"),
          .feed = std::string(json["feed"].string()),
          .name = std::string(json["name"].string()),
          .can_write = json["canWrite"].boolean()};
}

void Grant::Write(document::JsonWriter& json) const {
  json.BeginObject().Key("container").Integer(container);
  json.Key("partition").String(EncodeHex(partition)).Key("feed").String(feed);
  json.Key("name").String(name).Key("canWrite").Boolean(can_write).EndObject();
}

Result<seconds> TokenLifetime(const Call& call) {
  constexpr std::string_view kHeader = "x-ms-documentdb-expiry-seconds";
  const std::string_view text = call.request.Header(kHeader);
  const seconds life = text.empty() ? kDefaultLife : seconds(ParseNumber<int>(text).value_or(0));
  if (life >= kShortestLife && life <= kLongestLife) return life;
  return Fail(ErrorCode::kInvalidArgument, "{} must be from {} to {}", kHeader,
              kShortestLife.count(), kLongestLife.count());
}

Result<std::string> MintToken(const Call& call, const store::Child& permission) {
  ASSIGN_OR_RETURN(const seconds life, TokenLifetime(call));
  const Timestamp expiry = call.store.clock().Now() + life;
  std::string claims;
  AppendLittleEndian<std::int64_t>(claims, expiry.time_since_epoch().count());
  AppendLittleEndian(claims, permission.parent);
  claims.append(Fingerprint(permission, Grant::Of(permission))).append(permission.name);
  return "type=resource&ver=1&sig=" + EncodeHex(Seal(*call.signer, claims) + claims);
}

Result<Grant> RedeemToken(const Call& call, std::string_view secret) {
  const std::string bytes = DecodeHex(secret).value_or("");
  const std::string_view token = bytes;
  // Whoever has a read-only key could seal a token with it.
  const auto has_sealed = [&](const Key& key) {
    return key.role == KeyRole::kAccount &&
           SecretsEqual(token.substr(0, kExpiryAt), Seal(key, token.substr(kExpiryAt)));
  };
  if (token.size() < kNameAt || call.key->FindIf(has_sealed) == nullptr) {
    return Fail(ErrorCode::kUnauthorized,
                "the resource token was not made with a key of this account, or that key has been "
                "regenerated");
  }
  const std::chrono::milliseconds expiry(LoadLittleEndian<std::int64_t>(token.substr(kExpiryAt)));
  if (call.store.clock().Now() >= Timestamp(expiry)) {
    return Fail(ErrorCode::kForbidden,
                "the resource token has expired: read its permission for a new one");
  }
  const auto user = LoadLittleEndian<store::ParentId>(token.substr(kUserAt));
  if (const auto* permission = call.catalog->FindChild(user, kPermissions, token.substr(kNameAt))) {
    Grant grant = Grant::Of(*permission);
    grant.permission = permission;
    if (token.substr(kFingerprintAt).starts_with(Fingerprint(*permission, grant))) return grant;
  }
  return Fail(ErrorCode::kUnauthorized,
              "the resource token's permission has been deleted or changed");
}

}  // namespace parallax::api::cosmos
