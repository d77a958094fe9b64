#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace parallax::bench {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// Fails, naming `call` and errno, if a system call's `result` is negative.
[[nodiscard]] Status CheckCall(std::string_view call, std::int64_t result);

inline constexpr int kReplyTimeoutSeconds = 60;

// A blocking TCP connection to a loopback port, with one request in flight.
class Connection {
 public:
  [[nodiscard]] static Result<Connection> Open(std::uint16_t port);

  int descriptor() const { return socket_.number(); }

  [[nodiscard]] Status Send(std::string_view request);
  // Waits for more bytes, and gives all that have come since the last Send.
  [[nodiscard]] Result<std::string_view> Receive();

 private:
  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
  std::string received_;
};

}  // namespace parallax::bench
