#include "api/studio/sign_in.h"

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "api/admin/lake_routes.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"

namespace parallax::api::studio {
namespace {

constexpr std::size_t kMostUnusedLinks = 32;  // For each role.
constexpr std::size_t kLongestProof = 4096;

}  // namespace

std::string SignIn::MakeLink(std::string_view endpoint, const Key& key) {
  const Key* signer = key.name == KeyName::kLocal ? keys_.Get(KeyName::kPrimary) : &key;
  const auto is_peer = [&](const Link& link) { return link.key->role == key.role; };
  const std::string code = AsciiLower(EncodeHex(RandomBytes(16)));
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count_if(links_, is_peer) == kMostUnusedLinks)
    links_.erase(std::ranges::find_if(links_, is_peer));
  links_.push_back({code, signer, clock_.Now() + std::chrono::days(1)});
  return Formatted("{}/studio/#code={}", endpoint, code);
}

Result<const Key*> SignIn::Redeem(std::string_view code) {
  const std::scoped_lock lock(mutex_);
  const auto link =
      std::ranges::find_if(links_, [&](const Link& each) { return SecretsEqual(code, each.code); });
  if (link == links_.end() || link->expiry < clock_.Now() || link->key->is_revoked()) {
    return Fail(ErrorCode::kUnauthorized, "that link has been used or has expired");
  }
  const Key* key = link->key;
  links_.erase(link);
  return key;
}

Result<const Key*> SignIn::Prove(std::string_view body) {
  using document::Type;
  if (body.size() > kLongestProof) return Fail(ErrorCode::kTooLarge, "that is too long for a key");
  document::Parser parser;
  ASSIGN_OR_RETURN(
      const document::Value* proof,
      admin::ReadBody(parser, body, {{"code", Type::kString}, {"key", Type::kString}}));
  if ((*proof)["code"].exists()) return Redeem((*proof)["code"].string());
  if (const Key* key = keys_.Find((*proof)["key"].string())) return key;
  return Fail(ErrorCode::kUnauthorized, "that is not a key of this server");
}

Result<const Key*> SignIn::Admit(const net::Request& request) {
  Result<const Key*> key = Prove(request.body);
  if (!key && key.error().code == ErrorCode::kUnauthorized)
    audit_.Record(audit::SignIn(request.address, "HTTP"), key);
  return key;
}

std::string SignIn::StartSession(const net::Request& request, const Key& key) {
  const std::string token = keys_.sessions().Start(key, clock_.Now());
  if (key.role == KeyRole::kAccount) {
    audit_.Record(
        {{std::string(key.title), std::string(request.address), "HTTP"}, "sign in", "Studio"},
        Status());
  }
  return Formatted(R"({{"token":"{}","readOnly":{}}})", token, key.role == KeyRole::kReadOnly);
}

}  // namespace parallax::api::studio
