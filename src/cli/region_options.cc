#include "cli/region_options.h"

#include <array>
#include <climits>
#include <string>
#include <vector>

#include <unistd.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "cli/banner.h"
#include "net/address.h"

namespace parallax::cli {
namespace {

// The same at each start, and unlike any other region's.
std::string DefaultRegionName(const std::filesystem::path& data_folder) {
  std::array<char, HOST_NAME_MAX + 1> machine{};
  ::gethostname(machine.data(), HOST_NAME_MAX);
  return "Region " + EncodeHex(Sha256(machine.data() + data_folder.string()).substr(0, 3));
}

bool IsOnThisMachine(std::string endpoint) {
  endpoint.replace(0, endpoint.find(':'), "http");
  return region::Location::CheckEndpoint(endpoint).has_value();  // Plain text goes no further.
}

// Empty if the address that it listens on would mean nothing to the primary's clients.
Result<std::string> AdvertisedEndpoint(const ServeArguments& arguments, std::uint16_t port) {
  if (!arguments.advertised.empty()) return region::Location::CheckEndpoint(arguments.advertised);
  const bool is_loopback = net::IsLoopback(arguments.host);
  if (port == 0 || net::IsWildcard(arguments.host) ||
      (is_loopback && !IsOnThisMachine(arguments.followed))) {
    return "";
  }
  return Formatted("{}://{}/", is_loopback ? "http" : "https", Authority(arguments.host, port));
}

Result<region::Upstream> UpstreamOf(const ServeArguments& arguments,
                                    const std::filesystem::path& data_folder,
                                    api::AccountKey* key) {
  if (!arguments.lake.empty()) {
    return Fail(
        ErrorCode::kUnsupported,
        "a region keeps its lake in its data folder: --lake is not supported with --follow");
  }
  region::Upstream upstream{.certificate_file = arguments.followed_certificate_file};
  ASSIGN_OR_RETURN(upstream.endpoint, region::Location::CheckEndpoint(arguments.followed));
  upstream.keys = [&arguments, key] {
    std::vector<std::string> keys = {arguments.followed_key.empty() ? arguments.key
                                                                    : arguments.followed_key};
    for (const api::KeyName name : {api::KeyName::kPrimary, api::KeyName::kSecondary}) {
      if (const api::Key* own = key != nullptr ? key->Get(name) : nullptr)
        keys.push_back(own->text);
    }
    return keys;
  };
  upstream.adopt_keys = [&arguments, data_folder, key](std::string_view primary,
                                                       std::string_view secondary) -> Status {
    if (!arguments.key.empty()) return {};
    if (key != nullptr) return key->Adopt(primary, secondary);
    ASSIGN_OR_RETURN(const auto stored, api::AccountKey::Open(data_folder));
    return stored->Adopt(primary, secondary);
  };
  return upstream;
}

}  // namespace

Result<region::Options> RegionOptionsOf(const ServeArguments& arguments,
                                        const std::filesystem::path& data_folder,
                                        std::uint16_t port, api::AccountKey* key) {
  region::Options options{.self = {.name = arguments.region},
                          .data_folder = data_folder,
                          .most_backlog_bytes = arguments.region_backlog_bytes};
  const bool follows = !arguments.followed.empty();
  if (arguments.region.empty())
    options.self.name = follows ? DefaultRegionName(data_folder) : "Local";
  RETURN_IF_ERROR(region::Location::CheckName(options.self.name));
  if (!follows) return options;
  ASSIGN_OR_RETURN(options.upstream, UpstreamOf(arguments, data_folder, key));
  ASSIGN_OR_RETURN(options.self.endpoint, AdvertisedEndpoint(arguments, port));
  return options;
}

}  // namespace parallax::cli
