#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/http.h"
#include "net/load.h"
#include "net/pace.h"

namespace parallax::net {

struct ServerOptions {
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;  // 0 picks a free one.
  std::string certificate_file;
  std::string private_key_file;
  bool allow_plain_http = true;
  // A connection that is silent for this long, with no request being handled, is closed.
  std::chrono::milliseconds idle_timeout = std::chrono::minutes(5);
  std::chrono::milliseconds transfer_timeout = kTransferTimeout;
  // Requests on any more are refused with kOverloaded. Well past it, they are closed at once.
  std::size_t most_connections = 1000;
  // If set, it may refuse a request by its headers, before a long body is read. It is for
  // authentication, so that a stranger cannot have the server hold much. On a network thread.
  std::function<Status(const Request&)> screen;
  // If set, it picks the requests whose replies are sent however short memory is.
  std::function<bool(const Request&)> is_vital;
  // Words the refusal of a request that never reaches the handler, given its path if known.
  std::function<Response(std::string_view path, const Error&)> refuse;
};

// HTTP/1.1 and HTTPS on one port, told apart by a connection's first byte. Each connection has one
// request under way at a time.
class HttpServer {
 public:
  // Binds the port. Connections wait until Start.
  [[nodiscard]] static Result<std::unique_ptr<HttpServer>> Listen(ServerOptions options);

  // Stops first. Requires that every Reply has been called or destroyed.
  virtual ~HttpServer() = default;

  virtual std::uint16_t port() const = 0;

  virtual Load load() const = 0;  // Thread-safe.

  // Hears the status of each response, and how long the handler took over it, on a network thread.
  using Observer = std::function<void(const Request&, int status, std::chrono::nanoseconds)>;
  virtual void Start(Handler handler, Observer observer = {}) = 0;

  // Takes no more requests, and tells handlers that every client has gone. A request that then
  // fails is refused as a new one would be. Does not block.
  virtual void Interrupt() = 0;

  // Interrupts, and waits for up to `grace` until the requests under way are answered. After that
  // the handler is not called again, and a Reply does nothing.
  virtual void Stop(std::chrono::milliseconds grace) = 0;
};

}  // namespace parallax::net
