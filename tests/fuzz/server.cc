#include "server.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <utility>
#include <vector>

#include "api/common/http.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/file_system.h"
#include "base/text.h"
#include "fuzz.h"
#include "net/request_parser.h"

namespace parallax::fuzz {
namespace {

std::string HttpDateNow() {
  const std::time_t now = std::time(nullptr);
  std::tm fields{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &fields));
  return text.data();
}

}  // namespace

Server& Server::Get() {
  static Server server;
  return server;
}

Server::Server()
    : arguments_{.data_folder = folder_.path() / "data",
                 .key = Contents("key"),
                 .memory_bytes = 1024 * limits::kMebibyte},
      settings_(test::Must(cli::ServerSettings::From(arguments_))) {
  std::signal(SIGPIPE, SIG_IGN);
  test::Must(storage_.Open(settings_));
  test::Must(storage_.TakeRole(settings_, /*port=*/0, [] {}));
  test::Must(analytics_.Open(settings_, storage_));
  test::Must(jobs_.Open(settings_, storage_, analytics_));
  apis_ = std::make_unique<cli::ServerApis>(settings_, storage_, analytics_, jobs_);
  SetUp();
}

Server::~Server() {
  apis_->query_workers.reset();
  apis_->workers.reset();
}

void Server::SetUp() {
  for (const std::string& name : test::Must(FileSystem::Local().List("setup")))
    SendBytes(Contents("setup/" + name));
}

std::string Server::Authorization(const net::Request& request, std::string_view date) const {
  if (!request.path.starts_with("/dbs") && !request.path.starts_with("/offers"))
    return "Bearer " + key();
  auto steps = api::PathSteps(request.path).value_or(std::vector<std::string>{""});
  if (steps.size() == 6 && steps[4] == "operations") steps.resize(4);
  std::string link;
  for (std::size_t i = 0; i < steps.size() / 2 * 2; ++i) link += (i == 0 ? "" : "/") + steps[i];
  const std::string text = Formatted("{}\n{}\n{}\n{}\n\n", AsciiLower(request.method),
                                     steps[(steps.size() - 1) / 2 * 2], link, AsciiLower(date));
  return EncodePercent("type=master&ver=1.0&sig=" +
                       EncodeBase64(HmacSha256(*DecodeBase64(key()), text)));
}

net::Response Server::Send(net::Request request) {
  const std::string date = HttpDateNow();
  const std::string authorization = Authorization(request, date);
  if (request.Header("authorization").empty()) {
    request.headers.emplace_back("authorization", authorization);
    request.headers.emplace_back("x-ms-date", date);
  }
  const std::stop_source hang_up;
  request.watch_for_disconnect = [&] { return hang_up.get_token(); };
  request.send_piece = [](std::string_view, const std::stop_token&) { return Status(); };

  std::promise<net::Response> promise;
  std::future<net::Response> answer = promise.get_future();
  apis_->Handle(request, [promise = std::move(promise)](net::Response response) mutable {
    promise.set_value(std::move(response));
  });
  net::Response response = AwaitBriefly(std::move(answer), hang_up);
  Require(response.status() != 500, response.body());
  if (!response.body().empty() && !response.header_lines().contains("Content-Type"))
    RequireJson(response.body());
  return response;
}

net::Response Server::SendBytes(std::string_view bytes) {
  net::RequestParser parser;
  while (!parser.is_done()) {
    const Result<std::size_t> used = parser.Consume(bytes);
    if (!used || (*used == 0 && !parser.is_done())) return net::Response(400);
    bytes.remove_prefix(*used);
  }
  net::Request request = parser.request();
  if (request.body.empty()) request.body = bytes;
  return Send(std::move(request));
}

}  // namespace parallax::fuzz
