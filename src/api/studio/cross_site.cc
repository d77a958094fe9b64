#include "api/studio/cross_site.h"

#include <string>
#include <string_view>

#include "base/encoding.h"
#include "base/text.h"

namespace parallax::api::studio {
namespace {

// False if a stranger could own the name, and point it at this machine once their page has loaded.
bool IsBeyondPublicDns(std::string_view authority) {
  if (authority.starts_with('[')) return true;
  const std::string_view host = authority.substr(0, authority.find(':'));
  const std::string_view last_label = host.substr(host.rfind('.') + 1);
  return ParseNumber<unsigned>(last_label) || EqualsIgnoreAsciiCase(last_label, "localhost") ||
         EqualsIgnoreAsciiCase(last_label, "internal");
}

bool IsFromAnotherOrigin(const net::Request& request, std::string_view host) {
  if (const std::string_view site = request.Header("sec-fetch-site"); !site.empty()) {
    const bool follows_link =
        request.method == "GET" && request.Header("sec-fetch-dest") == "document";
    return site != "same-origin" && site != "none" && !follows_link;
  }
  const std::string_view origin = request.Header("origin");
  return !origin.empty() && origin.substr(origin.rfind('/') + 1) != host;
}

}  // namespace

Status RefuseOtherSites(const net::Request& request) {
  const std::string_view host = request.Header("host");
  // Over TLS, the certificate shows that the name is ours.
  if (!request.is_tls && !host.empty() && !IsBeyondPublicDns(host)) {
    return Fail(ErrorCode::kForbidden,
                "plain HTTP is served at an IP address, localhost or a name under .localhost or "
                ".internal: to use the name {}, connect with HTTPS",
                Abbreviate(EncodePercent(host.substr(0, host.find(':')))));
  }
  if (IsFromAnotherOrigin(request, host)) {
    return Fail(ErrorCode::kForbidden, "requests from the pages of other sites are refused");
  }
  return {};
}

}  // namespace parallax::api::studio
