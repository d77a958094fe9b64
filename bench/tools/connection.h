#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/descriptor.h"
#include "base/result.h"

namespace parallax::bench {

// Fails, naming `call` and errno, if a system call's `result` is negative.
[[nodiscard]] Status CheckCall(std::string_view call, std::int64_t result);

inline constexpr int kReplyTimeoutSeconds = 60;

// A blocking TCP connection to a loopback port, with one request in flight.
class Connection {
 public:
  [[nodiscard]] static Result<Connection> Open(std::uint16_t port);

  int descriptor() const { return socket_.get(); }

  [[nodiscard]] Status Send(std::string_view request);
  // Waits for more bytes, and gives all that have come since the last Send.
  [[nodiscard]] Result<std::string_view> Receive();

 private:
  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
  std::string received_;
};

}  // namespace parallax::bench
