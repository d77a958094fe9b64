#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/http_client.h"

namespace parallax::cli {

// Calls the /api routes of the server that PARALLAX_ENDPOINT and PARALLAX_KEY name, or else of the
// one that this user runs on this machine. Not thread-safe: make one per thread.
class ApiClient {
 public:
  [[nodiscard]] static Result<ApiClient> Connect();

  // Gives the body of a 2xx response, and otherwise the server's own message as the error. A
  // `sink` takes the body instead, as it comes.
  [[nodiscard]] Result<std::string> Send(std::string_view method, std::string_view target,
                                         std::string_view body = {},
                                         const net::BodySink& sink = {});
  [[nodiscard]] Result<std::string> Post(std::string_view target, std::string_view body) {
    return Send("POST", target, body);
  }

  void Interrupt() { http_->Interrupt(); }  // As that of net::HttpClient.

 private:
  explicit ApiClient(std::unique_ptr<net::HttpClient> http) : http_(std::move(http)) {}

  std::unique_ptr<net::HttpClient> http_;
};

}  // namespace parallax::cli
