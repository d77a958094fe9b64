#include "cli/api_client.h"

#include <chrono>
#include <cstdlib>
#include <thread>

#include "api/common/backpressure.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/server_registry.h"
#include "document/parser.h"

namespace parallax::cli {
namespace {

constexpr int kMostRetries = 60;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// The endpoint less its scheme and final slash, with localhost as its address.
std::string AddressOf(std::string endpoint) {
  endpoint.erase(0, endpoint.find("//") + 2);
  if (endpoint.ends_with('/')) endpoint.pop_back();
  if (endpoint.starts_with("localhost:")) endpoint.replace(0, endpoint.find(':'), "127.0.0.1");
  return endpoint;
}

// A script may have started one in the background just before.
std::vector<LocalServer> AwaitLocalServers() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (true) {
    std::vector<LocalServer> servers = FindLocalServers();
    if (!servers.empty() || std::chrono::steady_clock::now() > deadline) return servers;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

Result<net::ClientOptions> Locate() {
  net::ClientOptions options{Variable("PARALLAX_ENDPOINT"), Variable("PARALLAX_KEY")};
  std::vector<LocalServer> servers =
      options.endpoint.empty() ? AwaitLocalServers() : FindLocalServers();
  if (!options.endpoint.empty()) {
    std::erase_if(servers, [&](const LocalServer& server) {
      return AddressOf(server.endpoint) != AddressOf(options.endpoint);
    });
  } else if (servers.empty()) {
    return Fail(ErrorCode::kUnavailable,
                "no server is running here: start one with `parallax serve`, or set "
                "PARALLAX_ENDPOINT and PARALLAX_KEY");
  } else if (servers.size() > 1) {
    std::string choices;
    for (const LocalServer& server : servers) {
      choices += Formatted("\n  {} ({})", server.endpoint, server.data_folder);
    }
    return Fail(ErrorCode::kInvalidArgument,
                "several servers are running: set PARALLAX_ENDPOINT to one of{}", choices);
  }
  if (!servers.empty()) {
    if (options.endpoint.empty()) options.endpoint = servers.front().endpoint;
    if (options.bearer_token.empty()) options.bearer_token = servers.front().key;
    options.trusted_certificates_file = servers.front().certificate_file;
  }
  if (options.bearer_token.empty()) {
    return Fail(ErrorCode::kUnauthorized, "set PARALLAX_KEY to the key of {}", options.endpoint);
  }
  return options;
}

}  // namespace

Result<ApiClient> ApiClient::Connect() {
  ASSIGN_OR_RETURN(net::ClientOptions options, Locate());
  ASSIGN_OR_RETURN(auto http, net::HttpClient::Make(std::move(options)));
  return ApiClient(std::move(http));
}

Result<std::string> ApiClient::Send(std::string_view method, std::string_view target,
                                    std::string_view body, const net::BodySink& sink) {
  ASSIGN_OR_RETURN(net::ClientResponse response, http_->Send(method, target, body, sink));
  // A request that is refused for overload has done nothing, so it can be sent again.
  for (int retries = 0; response.status == 429 && retries < kMostRetries; ++retries) {
    std::this_thread::sleep_for(api::kRetryAfter);
    ASSIGN_OR_RETURN(response, http_->Send(method, target, body, sink));
  }
  if (response.status / 100 == 2) return std::move(response.body);
  ErrorCode code =
      response.status / 100 == 4 ? ErrorCode::kInvalidArgument : ErrorCode::kUnavailable;
  if (response.status == 404) code = ErrorCode::kNotFound;
  document::Parser parser;
  if (const auto reply = parser.Parse(response.body);
      reply && (**reply)["error"]["message"].exists()) {
    return Fail(code, "{}", (**reply)["error"]["message"].string());
  }
  return Fail(code, "the server answered with status {}", response.status);
}

}  // namespace parallax::cli
