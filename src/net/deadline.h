#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include <boost/asio/steady_timer.hpp>

#include "net/acceptor.h"
#include "net/pace.h"

namespace parallax::net {

// Closes a socket whose client is too slow. Moving the deadline costs only a store: the timer is
// left alone, and wakes often enough to see any new one in time. For this folder only, and for the
// socket's own thread.
class SocketDeadline {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Span = std::chrono::milliseconds;

  // Requires that neither timeout is 0.
  SocketDeadline(Socket& socket, Span transfer_timeout, Span idle_timeout)
      : socket_(socket),
        timer_(socket.get_executor()),
        transfer_timeout_(transfer_timeout),
        idle_timeout_(idle_timeout) {}

  // The first request counts from now. `owner` has this and the socket.
  void Start(std::weak_ptr<void> owner) {
    Receiving(0);
    Watch(std::move(owner));
  }

  // So many bytes of a request have come, and more are needed.
  void Receiving(std::size_t bytes) {
    if (!began_) began_ = std::chrono::steady_clock::now();
    due_ = *began_ + TimeToSend(bytes, transfer_timeout_);
  }
  // The request is whole, or will not be read any further.
  void Lift() {
    began_.reset();
    due_ = Time::max();
  }
  // The client has just taken some of a reply.
  void Sending(Time now) { due_ = now + transfer_timeout_; }
  void Idle(Time now) { due_ = now + idle_timeout_; }

 private:
  void Watch(std::weak_ptr<void> owner) {
    const Time now = std::chrono::steady_clock::now();
    if (error_code ignored; now >= due_) {
      std::ignore = socket_.close(ignored);
      return;
    }
    timer_.expires_at(std::min(due_, now + std::min(transfer_timeout_, idle_timeout_)));
    timer_.async_wait([this, owner = std::move(owner)](error_code error) {
      if (const auto alive = owner.lock(); alive != nullptr && !error) Watch(owner);
    });
  }

  Socket& socket_;
  asio::steady_timer timer_;
  const Span transfer_timeout_;
  const Span idle_timeout_;
  std::optional<Time> began_;
  Time due_ = Time::max();
};

}  // namespace parallax::net
