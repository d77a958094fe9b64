#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/http.h"

namespace parallax::net {

struct ServerOptions {
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;  // 0 picks a free one.
  std::string certificate_file;
  std::string private_key_file;
  bool allow_plain_http = true;
  // A connection that is silent for this long, with no request being handled, is closed.
  std::chrono::milliseconds idle_timeout = std::chrono::minutes(5);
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

  // How many responses so far had a status of this class: 2 for 2xx, up to 5. Thread-safe.
  virtual std::uint64_t responses(int status_class) const = 0;

  // Hears how long the handler took over each request that succeeded, on a network thread.
  using Observer = std::function<void(const Request&, std::chrono::microseconds)>;
  virtual void Start(Handler handler, Observer observer = {}) = 0;

  // Takes no more requests, and waits for up to `grace` until those under way are answered. After
  // that the handler is not called again, a Reply does nothing, and every client counts as gone.
  virtual void Stop(std::chrono::milliseconds grace) = 0;
};

}  // namespace parallax::net
