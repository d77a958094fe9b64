#include "api/cosmos/signature.h"

#include <ctime>
#include <optional>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

constexpr auto kAllowedSkew = std::chrono::minutes(15);

Result<Signer> FindSigner(const net::Request& request, std::string_view signature,
                          std::span<const std::string> steps, const AccountKey& key) {
  // A path that ends at a feed signs the feed's type and its parent's link. An operation on a
  // container signs as the container does.
  if (steps.size() == 6 && steps[4] == "operations") steps = steps.first(4);
  const auto link_steps = steps.first(steps.size() / 2 * 2);
  const std::string_view type =
      steps.empty() ? "" : std::string_view(steps[(steps.size() - 1) / 2 * 2]);
  const std::string_view ms_date = request.Header("x-ms-date");
  const auto signs = [&](const Key& signer, std::string_view link) {
    std::string text = AsciiLower(request.method);
    text.reserve(128 + link.size());
    text.append("\n").append(AsciiLower(type)).append("\n").append(link).append("\n");
    text.append(AsciiLower(ms_date)).append("\n");
    text.append(ms_date.empty() ? AsciiLower(request.Header("date")) : "").append("\n");
    return SecretsEqual(signature, HmacSha256(signer.bytes, text));
  };
  std::string name_link;
  for (const std::string& step : link_steps)
    name_link.append(name_link.empty() ? "" : "/").append(step);

  bool is_by_rid = false;
  const auto has_signed = [&](const Key& signer) {
    if (signs(signer, name_link)) return true;
    is_by_rid = !link_steps.empty() && (type == "offers" || store::ResourceId::Parse(steps[1])) &&
                signs(signer, AsciiLower(link_steps.back()));
    return is_by_rid;
  };
  // Clients mostly agree on a key, so whichever that is costs one HMAC.
  thread_local KeyName usual = KeyName::kPrimary;
  const Key* likely = key.Get(usual);
  const Key* found =
      likely != nullptr && has_signed(*likely)
          ? likely
          : key.FindIf([&](const Key& other) { return &other != likely && has_signed(other); });
  if (found != nullptr) {
    usual = found->name;
    return Signer{{found}, is_by_rid};
  }
  return Fail(ErrorCode::kUnauthorized,
              "the signature is not the account key's for resource type '{}' and link '{}'",
              Abbreviate(type), Abbreviate(name_link));
}

}  // namespace

// Requests come in bursts with the same date, so each thread remembers the last.
std::optional<Timestamp> ParseHttpDate(std::string_view text) {
  thread_local std::string last_text;
  thread_local std::optional<Timestamp> last_time;
  if (text != last_text) {
    last_text = text;
    std::tm fields{};
    const char* end = strptime(last_text.c_str(), "%a, %d %b %Y %H:%M:%S", &fields);
    last_time.reset();
    if (end != nullptr && EqualsIgnoreAsciiCase(end, " GMT")) {
      last_time = Timestamp(std::chrono::seconds(timegm(&fields)));
    }
  }
  return last_time;
}

Result<Signer> CheckSignature(const net::Request& request, std::string_view signature,
                              std::span<const std::string> steps, const AccountKey& key,
                              Timestamp now) {
  ASSIGN_OR_RETURN(const Signer signer,
                   FindSigner(request, DecodeBase64(signature).value_or(""), steps, key));
  const std::string_view ms_date = request.Header("x-ms-date");
  const std::string_view date = ms_date.empty() ? request.Header("date") : ms_date;
  const std::optional<Timestamp> signed_at = ParseHttpDate(date);
  if (!signed_at) return Fail(ErrorCode::kUnauthorized, "x-ms-date must be an RFC 1123 date");
  if (std::chrono::abs(now - *signed_at) > kAllowedSkew) {
    return Fail(
        ErrorCode::kForbidden,
        "the request was signed more than {} minutes from the server's time: check both clocks",
        kAllowedSkew.count());
  }
  return signer;
}

}  // namespace parallax::api::cosmos
