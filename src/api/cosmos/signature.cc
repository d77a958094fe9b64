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

// The signature in "type=master&ver=1.0&sig=...".
Result<std::string> SignatureOf(const net::Request& request) {
  const std::string token = DecodePercent(request.Header("authorization")).value_or("");
  std::string_view type;
  std::string_view signature;
  for (const std::string_view part : Split(token, '&')) {
    if (part.starts_with("type=")) type = part.substr(5);
    if (part.starts_with("sig=")) signature = part.substr(4);
  }
  if (type != "master") {
    return Fail(
        ErrorCode::kUnauthorized,
        "the request needs an authorization header of type=master, signed with the account key");
  }
  return DecodeBase64(signature).value_or("");
}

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

}  // namespace

Result<SignedLink> CheckSignature(const net::Request& request, std::span<const std::string> steps,
                                  const AccountKey& key, Timestamp now) {
  ASSIGN_OR_RETURN(const std::string signature, SignatureOf(request));
  const std::string_view ms_date = request.Header("x-ms-date");
  const std::string_view date = ms_date.empty() ? request.Header("date") : ms_date;

  // A path that ends at a feed signs the feed's type and its parent's link.
  const auto link_steps = steps.first(steps.size() / 2 * 2);
  const std::string_view type =
      steps.empty() ? "" : std::string_view(steps[(steps.size() - 1) / 2 * 2]);
  const auto signs = [&](std::string_view link) {
    std::string text = AsciiLower(request.method);
    text.reserve(128 + link.size());
    text.append("\n").append(AsciiLower(type)).append("\n").append(link).append("\n");
    text.append(ms_date.empty() ? "\n" : "").append(AsciiLower(date));
    text.append(ms_date.empty() ? "\n" : "\n\n");
    return SecretsEqual(signature, HmacSha256(key.bytes(), text));
  };
  std::string name_link;
  for (const std::string& step : link_steps)
    name_link.append(name_link.empty() ? "" : "/").append(step);

  SignedLink link = SignedLink::kByName;
  if (!signs(name_link)) {
    link = SignedLink::kByRid;
    if (link_steps.empty() || !store::ResourceId::Parse(steps[1]) ||
        !signs(AsciiLower(link_steps.back()))) {
      return Fail(ErrorCode::kUnauthorized,
                  "the signature is not the account key's for resource type '{}' and link '{}'",
                  Abbreviate(type), Abbreviate(name_link));
    }
  }

  const std::optional<Timestamp> signed_at = ParseHttpDate(date);
  if (!signed_at) return Fail(ErrorCode::kUnauthorized, "x-ms-date must be an RFC 1123 date");
  if (std::chrono::abs(now - *signed_at) > kAllowedSkew) {
    return Fail(
        ErrorCode::kForbidden,
        "the request was signed more than {} minutes from the server's time: check both clocks",
        kAllowedSkew.count());
  }
  return link;
}

}  // namespace parallax::api::cosmos
