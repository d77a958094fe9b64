#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/result.h"

struct ssl_ctx_st;
struct ssl_st;

namespace parallax::net {

// A server's certificate and key. Thread-safe.
class TlsIdentity {
 public:
  [[nodiscard]] static Result<TlsIdentity> Load(const std::string& certificate_file,
                                                const std::string& private_key_file);

 private:
  friend class Stream;
  std::shared_ptr<ssl_ctx_st> context_;
};

// For a protocol that carries the TLS handshake in messages of its own, which it may read and write
// on the same stream. Such a handshake is of TLS 1.2, since clients cannot tell where 1.3's ends.
struct HandshakeCarrier {
  std::function<Result<std::string>()> receive;
  std::function<Status(std::string_view)> send;
};

// The server's end of a connection, with blocking calls. After a failure it is only fit to be
// destroyed. Not thread-safe.
class Stream {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // Does not own `socket`. Flush fails once the client has read nothing for `write_patience`.
  Stream(int socket, TlsIdentity identity, std::chrono::milliseconds write_patience)
      : socket_(socket), identity_(std::move(identity)), write_patience_(write_patience) {}

  // Reads fail from then on. With none, they wait for ever.
  void set_read_deadline(std::optional<Deadline> deadline) { read_deadline_ = deadline; }
  std::optional<Deadline> read_deadline() const { return read_deadline_; }

  // Appends exactly `count` bytes.
  [[nodiscard]] Status Read(std::size_t count, std::string& out);
  // Whether some input has been taken from the socket, but not yet read.
  bool has_input() const;

  // Only queues. Under TLS, no record holds bytes of two calls.
  void Write(std::string_view bytes);
  // After a stop it waits no longer for the client, and what is left stays queued.
  [[nodiscard]] Status Flush(const std::stop_token& stop = {});

  // Waits for the first byte, and tells if it begins a TLS handshake.
  [[nodiscard]] Result<bool> SeesHandshake();
  // `protocol` is the name to accept if the client offers it by ALPN.
  [[nodiscard]] Status StartTls(std::string_view protocol = {});
  [[nodiscard]] Status StartTls(const HandshakeCarrier& carrier);
  // Goes on in clear, and tells the client nothing.
  void StopTls() { tls_.reset(); }
  bool is_encrypted() const { return tls_ != nullptr; }

 private:
  using Tls = std::unique_ptr<ssl_st, void (*)(ssl_st*)>;

  Tls MakeTls() const;
  Status Handshake(Tls tls, const HandshakeCarrier& carrier);
  Status Receive();  // Replaces input_, all of which must have been used.
  std::string_view TakeInput(std::size_t most = std::string::npos);

  const int socket_;
  const TlsIdentity identity_;
  const std::chrono::milliseconds write_patience_;
  std::optional<Deadline> read_deadline_;
  Tls tls_{nullptr, nullptr};
  std::string input_;  // As it came from the socket.
  std::size_t input_used_ = 0;
  std::string output_;  // As it will go to the socket.
};

}  // namespace parallax::net
