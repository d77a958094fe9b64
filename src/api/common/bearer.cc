#include "api/common/bearer.h"

#include "base/crypto.h"
#include "base/format.h"
#include "base/text.h"

namespace parallax::api {

std::string Bearer::Title() const {
  return Formatted("{}{}", is_session ? "Studio session of the " : "", key->title);
}

std::string_view BearerToken(std::string_view authorization) {
  constexpr std::string_view kScheme = "Bearer ";
  if (!EqualsIgnoreAsciiCase(authorization.substr(0, kScheme.size()), kScheme)) return {};
  return authorization.substr(kScheme.size());
}

std::optional<Bearer> FindSession(std::string_view token, const AccountKey& keys, Timestamp now) {
  const Key* key =
      keys.FindIf([&](const Key& each) { return keys.sessions().Has(each, token, now); });
  return key != nullptr ? std::optional(Bearer{key, true}) : std::nullopt;
}

Result<Bearer> AdmitBearer(const net::Request& request, const AccountKey& keys, audit::Log& audit,
                           std::string_view protocol) {
  const std::string_view token = BearerToken(request.Header("authorization"));
  if (const Key* key = keys.Find(token)) return Bearer{key};
  if (const Key* key = keys.Get(KeyName::kLocal); SecretsEqual(token, key->text))
    return Bearer{key};
  if (const auto session = FindSession(token, keys, Clock::System().Now())) return *session;
  Result<Bearer> refusal = Fail(ErrorCode::kUnauthorized,
                                "the request needs the account key, as Authorization: Bearer KEY");
  audit.Record(audit::SignIn(request.address, protocol), refusal);
  return refusal;
}

Status RequireRole(const Bearer& bearer, KeyRole least) {
  if (bearer.role() == KeyRole::kAccount || bearer.role() == least) return {};
  return Fail(ErrorCode::kForbidden, "this route needs the account key, not the read-only one");
}

}  // namespace parallax::api
