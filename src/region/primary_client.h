#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/result.h"
#include "net/http_client.h"
#include "region/protocol.h"

namespace parallax::region {

// How a region reaches its primary.
struct Upstream {
  std::string endpoint;  // Empty if it follows none.
  std::string certificate_file;
  // The keys that the primary may take, of which there is at least one. Thread-safe.
  std::function<std::vector<std::string>()> keys;
  // Makes the primary's keys this server's. `secondary` may be empty.
  std::function<Status(std::string_view primary, std::string_view secondary)> adopt_keys;
};

// One connection to the primary. Not thread-safe.
class PrimaryClient {
 public:
  // A request is given up once `stop` is requested, or the primary has been silent or overloaded
  // for `patience`.
  PrimaryClient(const Upstream& upstream, std::chrono::seconds patience, std::stop_token stop);

  // Gives the body of a 2xx response. Errors have the codes of protocol.h.
  [[nodiscard]] Result<std::string> Send(std::string_view method, std::string_view target,
                                         std::string_view body = {});

  // The same, for a request of protocol.h.
  [[nodiscard]] Result<Page> Ask(std::string_view method, std::string_view target,
                                 std::string_view body = {}) {
    return Send(method, target, body).and_then(Page::Decode);
  }

  // Calls Upstream::adopt_keys with those that the primary has now.
  [[nodiscard]] Status CopyKeys(std::string_view region);

 private:
  using Time = std::chrono::steady_clock::time_point;

  [[nodiscard]] Result<net::ClientResponse> SendWithKey(const std::string& key,
                                                        std::string_view method,
                                                        std::string_view target,
                                                        std::string_view body,
                                                        const net::BodySink& sink);
  void Watch(const std::stop_token& done);

  const Upstream& upstream_;
  const std::chrono::seconds patience_;
  const std::stop_token stop_;
  std::string key_;   // That of http_.
  std::mutex mutex_;  // Held to replace http_, and by the watcher to use it.
  std::unique_ptr<net::HttpClient> http_;
  std::atomic<Time> deadline_ = Time::max();
  std::jthread watcher_;
};

}  // namespace parallax::region
