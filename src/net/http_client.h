#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

namespace parallax::net {

struct ClientOptions {
  std::string endpoint;  // http://host:port or https://host:port
  std::string bearer_token;
  // A PEM file of certificates to trust as well as the system's. May be empty.
  std::string trusted_certificates_file;
};

struct ClientResponse {
  int status = 0;
  std::string body;
};

// Takes a body piece by piece. A failure closes the connection.
using BodySink = std::function<Status(std::string_view)>;

// One blocking connection, opened on first use and kept alive. Not thread-safe.
class HttpClient {
 public:
  // Refuses plain HTTP to anything but a loopback address, since the token would travel in clear.
  [[nodiscard]] static Result<std::unique_ptr<HttpClient>> Make(ClientOptions options);

  virtual ~HttpClient() = default;

  // Fails only if no response came; the request may have been carried out even so. With a
  // `sink`, the body of a 2xx response goes there as it comes, and not into the result.
  [[nodiscard]] virtual Result<ClientResponse> Send(std::string_view method,
                                                    std::string_view target, std::string_view body,
                                                    const BodySink& sink = {}) = 0;

  // Closes the connection under any Send that is using it. Safe in a signal handler.
  virtual void Interrupt() = 0;
};

}  // namespace parallax::net
