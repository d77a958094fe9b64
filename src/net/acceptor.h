#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/result.h"
#include "base/thread_pool.h"

// What the servers that run on event loops share. For this folder only, since it includes Asio.
namespace parallax::net {

namespace asio = boost::asio;
using boost::system::error_code;
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

inline constexpr char kTlsHandshakeRecord = 0x16;

// Leaves the new bytes untouched, so that they take no memory until something is read into them.
inline void Enlarge(std::string& buffer, std::size_t bytes) {
  buffer.resize_and_overwrite(bytes,
                              [bytes](char* /*data*/, std::size_t /*room*/) { return bytes; });
}

// Counts one for as long as it lives.
class Tally {
 public:
  explicit Tally(std::atomic<std::size_t>& count) : count_(count) { ++count_; }
  Tally(const Tally&) = delete;
  ~Tally() { --count_; }

 private:
  std::atomic<std::size_t>& count_;
};

// A port and its threads. Each thread has an event loop of its own, and keeps the connections that
// it is dealt. Must outlive every socket that it hands out.
class Acceptor {
 public:
  Acceptor()
      : loops_(std::max(1U, std::thread::hardware_concurrency() / 2)),
        listener_(loops_.front().context),
        pause_(loops_.front().context) {}

  Status LoadCertificate(const std::string& certificate_file, const std::string& private_key_file) {
    SSL_CTX_set_min_proto_version(tls_.native_handle(), TLS1_2_VERSION);
    error_code error;
    if (tls_.use_certificate_chain_file(certificate_file, error) ||
        tls_.use_private_key_file(private_key_file, asio::ssl::context::pem, error)) {
      return Fail(ErrorCode::kInvalidArgument, "cannot use the certificate {} with the key {}: {}",
                  certificate_file, private_key_file, error.message());
    }
    return {};
  }

  Status Bind(const std::string& host, std::uint16_t port) {
    error_code error;
    const auto address = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
    if (error) return Fail(ErrorCode::kInvalidArgument, "'{}' is not an IP address", host);
    const asio::ip::tcp::endpoint endpoint(address, port);
    if (listener_.open(endpoint.protocol(), error) ||
        listener_.set_option(Socket::reuse_address(true), error) ||
        listener_.bind(endpoint, error) ||
        listener_.listen(Socket::max_listen_connections, error)) {
      return Fail(ErrorCode::kUnavailable, "cannot listen on {} port {}: {}", host, port,
                  error.message());
    }
    port_ = listener_.local_endpoint().port();
    return {};
  }

  std::uint16_t port() const { return port_; }
  asio::ssl::context& tls() { return tls_; }

  // `serve` gets each new connection, on the thread that is to keep it.
  void Start(const char* thread_name, std::function<void(Socket)> serve) {
    serve_ = std::move(serve);
    Accept();
    for (Loop& loop : loops_) {
      loop.thread = std::jthread([&loop, thread_name] {
        SetUpThread(thread_name, Priority::kNormal);
        const auto keep_running = asio::make_work_guard(loop.context);
        loop.context.run();
      });
    }
  }

  // Ends the threads, once `unanswered` is 0 or `grace` has passed.
  void Stop(const std::atomic<std::size_t>& unanswered, std::chrono::milliseconds grace) {
    const auto deadline = std::chrono::steady_clock::now() + grace;
    while (unanswered > 0 && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    for (Loop& loop : loops_) {
      loop.context.stop();
      loop.thread = {};
    }
  }

 private:
  struct Loop {
    asio::io_context context{1};
    std::jthread thread;
  };

  void Accept() {
    asio::io_context& context = loops_[accepted_++ % loops_.size()].context;
    listener_.async_accept(context, [this, &context](error_code error, Socket socket) {
      if (error) {  // Most likely there is no descriptor to spare, until some connection closes.
        pause_.expires_after(std::chrono::milliseconds(50));
        pause_.async_wait([this](error_code) { Accept(); });
        return;
      }
      std::ignore = socket.set_option(asio::ip::tcp::no_delay(true), error);
      asio::post(context,
                 [this, socket = std::move(socket)]() mutable { serve_(std::move(socket)); });
      Accept();
    });
  }

  asio::ssl::context tls_{asio::ssl::context::tls_server};
  std::function<void(Socket)> serve_;
  std::vector<Loop> loops_;
  asio::ip::tcp::acceptor listener_;
  asio::steady_timer pause_;
  std::uint16_t port_ = 0;
  std::size_t accepted_ = 0;
};

}  // namespace parallax::net
