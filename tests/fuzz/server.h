#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/memory_governor.h"
#include "cli/server_apis.h"
#include "cli/server_parts.h"
#include "net/http.h"
#include "support/check.h"

namespace parallax::fuzz {

// A whole server, whose protocols are called directly and not through sockets.
class Server {
 public:
  // Starts it on first use, and runs SetUp.
  static Server& Get();

  Server(const Server&) = delete;
  ~Server();

  // Sends the HTTP requests in the folder `setup`.
  void SetUp();
  // Authorises the request, unless it has that header. Requires that the server is not at fault.
  net::Response Send(net::Request request);
  // The same for a request as bytes, whose body needs no Content-Length. 400 if it is malformed.
  net::Response SendBytes(std::string_view bytes);

  const std::string& key() const { return arguments_.key; }
  cli::ServerApis& apis() { return *apis_; }

 private:
  Server();
  std::string Authorization(const net::Request& request, std::string_view date) const;

  test::TemporaryFolder folder_;
  const cli::ServeArguments arguments_;
  const cli::ServerSettings settings_;
  const memory::Governor governor_{{settings_.memory_bytes, settings_.shares.pool_bytes}};
  cli::StorageParts storage_;
  cli::AnalyticsParts analytics_;
  cli::JobParts jobs_;
  std::unique_ptr<cli::ServerApis> apis_;
};

// An input may ask for endless work, so its client soon hangs up. Work that goes on even then is a
// fault, which libFuzzer reports as a timeout.
template <typename T>
T AwaitBriefly(std::future<T> answer, const std::stop_source& hang_up) {
  if (answer.wait_for(std::chrono::seconds(1)) != std::future_status::ready)
    std::stop_source(hang_up).request_stop();
  return answer.get();
}

}  // namespace parallax::fuzz
