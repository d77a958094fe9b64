#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "base/result.h"
#include "base/thread_pool.h"
#include "net/load.h"
#include "net/stream.h"

namespace parallax::net {

struct StreamServerOptions {
  std::string name;  // For its threads.
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;  // 0 picks a free one.
  TlsIdentity identity;
  std::size_t max_connections = 0;  // Any more are closed at once.
  Priority priority = Priority::kNormal;
  std::chrono::milliseconds write_patience = std::chrono::minutes(10);
};

// One client, for as long as its handler runs.
class Peer {
 public:
  virtual ~Peer() = default;

  virtual Stream& stream() = 0;
  virtual const std::string& address() const = 0;

  // Until EndWatch, the token is stopped as soon as the client sends anything or goes away. It is
  // for a handler that is busy, and so is not reading.
  virtual std::stop_token Watch() = 0;
  virtual void EndWatch() = 0;

  // Makes the stream fail, now and from now on. Thread-safe, and does not block.
  virtual void Disconnect() = 0;
};

// Listens for a protocol whose connections are long and few. Each has a thread of its own, so a
// handler may block on its client, and holds up no other.
class StreamServer {
 public:
  using Handler = std::function<void(Peer&)>;

  // Binds the port. Connections wait until Start.
  [[nodiscard]] static Result<std::unique_ptr<StreamServer>> Listen(StreamServerOptions options);

  // Disconnects every client, and waits for the handlers to return.
  virtual ~StreamServer() = default;

  virtual std::uint16_t port() const = 0;
  // A request is counted while it is watched. Thread-safe.
  virtual Load load() const = 0;

  // The connection is closed when `handler` returns.
  virtual void Start(Handler handler) = 0;

  // Takes no more connections or input, and waits for up to `grace` until the handlers have said
  // what they have to say, and returned.
  virtual void Stop(std::chrono::milliseconds grace) = 0;
};

}  // namespace parallax::net
