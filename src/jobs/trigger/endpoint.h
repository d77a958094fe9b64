#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/result.h"

namespace parallax::jobs::trigger {

struct EndpointOptions {
  std::string url;
  std::string proxy;        // Empty for none, whatever the environment says.
  std::string certificate;  // PEM, trusted in place of the usual authorities. May be empty.
  std::chrono::seconds timeout{30};
};

// A URL that takes requests, over a connection that is opened on first use and kept alive. It
// follows no redirect. No error quotes the URL, which may hold a secret. Not thread-safe.
class Endpoint {
 public:
  // Refuses any scheme but http and https.
  [[nodiscard]] static Result<std::unique_ptr<Endpoint>> Make(const EndpointOptions& options);

  virtual ~Endpoint() = default;

  // The scheme, host and port alone.
  virtual const std::string& origin() const = 0;

  // Gives the reply's status, and drops its body. Fails only if no status came; the request may
  // have been carried out even so. Each header is a line such as "Name: value".
  [[nodiscard]] virtual Result<int> Post(std::span<const std::string> headers,
                                         std::string_view body, const std::stop_token& stop) = 0;

  // As Post, but to a `path` under the URL, and with no body it is a GET. The reply is kept until
  // the next request.
  [[nodiscard]] virtual Result<int> Fetch(std::string_view path,
                                          std::span<const std::string> headers,
                                          std::string_view body, const std::stop_token& stop) = 0;
  virtual const std::string& reply() const = 0;
  virtual std::string ReplyHeader(const char* name) const = 0;  // Empty if there is none.
};

}  // namespace parallax::jobs::trigger
