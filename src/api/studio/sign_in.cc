#include "api/studio/sign_in.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>

#include "api/admin/lake_routes.h"
#include "api/common/session_token.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"

namespace parallax::api::studio {
namespace {

constexpr std::size_t kMostUnusedLinks = 32;  // For each key.
constexpr std::size_t kLongestProof = 4096;

}  // namespace

std::string SignIn::MakeLink(std::string_view endpoint, KeyRole role) {
  const std::string code = AsciiLower(EncodeHex(RandomBytes(16)));
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(links_, role, &Link::role) == kMostUnusedLinks)
    links_.erase(std::ranges::find(links_, role, &Link::role));
  links_.push_back({code, role, clock_.Now() + std::chrono::days(1)});
  return Formatted("{}/studio/#code={}", endpoint, code);
}

Result<KeyRole> SignIn::Redeem(std::string_view code) {
  const std::scoped_lock lock(mutex_);
  const auto link =
      std::ranges::find_if(links_, [&](const Link& each) { return SecretsEqual(code, each.code); });
  if (link == links_.end() || link->expiry < clock_.Now()) {
    return Fail(ErrorCode::kUnauthorized, "that link has been used or has expired");
  }
  const KeyRole role = link->role;
  links_.erase(link);
  return role;
}

Result<std::string> SignIn::StartSession(std::string_view body) {
  using document::Type;
  if (body.size() > kLongestProof) return Fail(ErrorCode::kTooLarge, "that is too long for a key");
  document::Parser parser;
  ASSIGN_OR_RETURN(
      const document::Value* proof,
      admin::ReadBody(parser, body, {{"code", Type::kString}, {"key", Type::kString}}));
  std::optional<KeyRole> role = key_.RoleOf((*proof)["key"].string());
  if ((*proof)["code"].exists()) {
    ASSIGN_OR_RETURN(role, Redeem((*proof)["code"].string()));
  }
  if (!role) return Fail(ErrorCode::kUnauthorized, "that is not a key of this server");
  return Formatted(R"({{"token":"{}","readOnly":{}}})", MakeSessionToken(key_, *role, clock_.Now()),
                   role == KeyRole::kReadOnly);
}

}  // namespace parallax::api::studio
