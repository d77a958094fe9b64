#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/load.h"
#include "net/pace.h"

namespace parallax::net {

struct MessageServerOptions {
  const char* name = "";  // For its threads.
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;  // 0 picks a free one.
  std::string certificate_file;
  std::string private_key_file;
  // A message of a length outside these ends the connection.
  std::size_t header_bytes = 0;
  std::size_t most_bytes = 0;
  // Until a client is trusted, it may send only this much at once, and be silent for only so long.
  std::size_t most_untrusted_bytes = 0;
  std::chrono::milliseconds untrusted_timeout = std::chrono::minutes(5);
  std::chrono::milliseconds transfer_timeout = kTransferTimeout;
  std::size_t most_connections = 1000;  // Any more are closed at once.
};

// The client of a MessageServer, as the handler of its present message sees it. Any one thread may
// use it at a time. The connection ends if the handler lets go of it without an answer.
class Caller {
 public:
  virtual ~Caller() = default;

  virtual bool is_encrypted() const = 0;
  virtual const std::string& address() const = 0;
  // Lifts the limits on strangers, and hangs up once `until` is stopped.
  virtual void Trust(const std::stop_token& until) = 0;

  // A failure if the present message was not kept: it is too long for a client that is not trusted,
  // or for the memory that the server has to spare.
  virtual const Status& admission() const = 0;

  // Whether the client has hung up, or the server is stopping. It costs a system call.
  virtual bool IsGone() = 0;

  // Sends `bytes`, which may be none, and goes on to the next message. Does not block.
  virtual void Answer(std::string bytes) = 0;
};

// Serves a protocol whose messages begin with their length, as four little-endian bytes, with or
// without TLS. Each connection has one message under way at a time.
class MessageServer {
 public:
  // Runs on a network thread, so it must not block. `message` lasts until it is answered. Of one
  // that was not kept, it holds just the first few dozen bytes.
  using Handler = std::move_only_function<void(std::string_view message, std::shared_ptr<Caller>)>;

  // Binds the port. Connections wait until Start.
  [[nodiscard]] static Result<std::unique_ptr<MessageServer>> Listen(MessageServerOptions options);

  // Stops first. Requires that no Caller is still held.
  virtual ~MessageServer() = default;

  virtual std::uint16_t port() const = 0;
  virtual Load load() const = 0;  // Thread-safe.

  // `greet` makes the handler of each connection, which may be destroyed as late as the server is.
  virtual void Start(std::function<Handler()> greet) = 0;

  // Takes no more messages, and waits for up to `grace` until those under way are answered.
  virtual void Stop(std::chrono::milliseconds grace) = 0;
};

}  // namespace parallax::net
