#include "tools/connection.h"

#include <array>
#include <cerrno>
#include <system_error>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

namespace parallax::bench {

Status CheckCall(std::string_view call, std::int64_t result) {
  if (result >= 0) return {};
  return Fail(ErrorCode::kIo, "{}: {}", call, std::generic_category().message(errno));
}

Result<Connection> Connection::Open(std::uint16_t port) {
  Descriptor owner(socket(AF_INET, SOCK_STREAM, 0));
  const int number = owner.get();
  RETURN_IF_ERROR(CheckCall("socket", number));
  const int on = 1;
  const timeval timeout = {.tv_sec = kReplyTimeoutSeconds};
  const sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  RETURN_IF_ERROR(
      CheckCall("setsockopt", setsockopt(number, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on)));
  RETURN_IF_ERROR(CheckCall("setsockopt",
                            setsockopt(number, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout)));
  RETURN_IF_ERROR(CheckCall(
      "connect", connect(number, reinterpret_cast<const sockaddr*>(&address), sizeof address)));
  return Connection(std::move(owner));
}

Status Connection::Send(std::string_view request) {
  received_.clear();
  while (!request.empty()) {
    const ssize_t count = send(descriptor(), request.data(), request.size(), MSG_NOSIGNAL);
    RETURN_IF_ERROR(CheckCall("send", count));
    request.remove_prefix(static_cast<std::size_t>(count));
  }
  return {};
}

Result<std::string_view> Connection::Receive() {
  std::array<char, 4096> buffer;
  const ssize_t count = recv(descriptor(), buffer.data(), buffer.size(), 0);
  RETURN_IF_ERROR(CheckCall("recv", count));
  if (count == 0) return Fail(ErrorCode::kUnavailable, "the server closed the connection");
  return received_.append(buffer.data(), static_cast<std::size_t>(count));
}

}  // namespace parallax::bench
