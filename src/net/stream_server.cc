#include "net/stream_server.h"

#include <array>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/descriptor.h"
#include "base/text.h"

namespace parallax::net {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kListenerEvent = 0;  // Any other event is the number of a watch.
constexpr int kKeepAliveSeconds = 60;

void SetOption(const Descriptor& socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof value);
}

struct SocketName {
  std::string address;
  std::uint16_t port = 0;
};

// `ask` is getsockname or getpeername.
SocketName EndpointOf(const Descriptor& socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (ask(socket.get(), address, &length) == 0) {
    getnameinfo(address, length, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  }
  return {host.data(), ParseNumber<std::uint16_t>(port.data()).value_or(0)};
}

Result<Descriptor> Bind(const std::string& host, std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host == "localhost" ? "127.0.0.1" : host.c_str(), std::to_string(port).c_str(),
                  &hints, &found) != 0) {
    return Fail(ErrorCode::kInvalidArgument, "'{}' is not an IP address", host);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);
  Descriptor listener(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  SetOption(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(listener.get(), address->ai_addr, address->ai_addrlen) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return Fail(ErrorCode::kUnavailable, "cannot listen on {} port {}: {}", host, port,
                std::generic_category().message(errno));
  }
  return listener;
}

// A thread otherwise keeps the pages of its deepest call, and there may be thousands of threads.
void ReleaseUnusedStack() {
  constexpr std::size_t kKeptBytes = 64 * 1024UZ;  // A whole number of pages.
  thread_local char* const kBottom = [] {
    void* bottom = nullptr;
    std::size_t bytes = 0;
    if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &bottom, &bytes);
      pthread_attr_destroy(&attributes);
    }
    return static_cast<char*>(bottom);
  }();
  if (kBottom == nullptr) return;
  const std::size_t unused = static_cast<char*>(__builtin_frame_address(0)) - kBottom;
  if (unused > 2 * kKeptBytes)
    madvise(kBottom, (unused / kKeptBytes - 1) * kKeptBytes, MADV_DONTNEED);
}

// One thread accepts connections, and watches those whose handlers are busy.
class ThreadedServer final : public StreamServer {
 public:
  ThreadedServer(StreamServerOptions options, Descriptor listener)
      : options_(std::move(options)), listener_(std::move(listener)) {}

  ~ThreadedServer() override {
    Stop({});
    std::unique_lock lock(mutex_);
    for (auto& [number, watch] : watches_) watch.request_stop();
    for (Connection* connection : connections_) connection->Disconnect();
    ended_.wait(lock, [this] { return connections_.empty(); });
  }

  std::uint16_t port() const override { return EndpointOf(listener_, getsockname).port; }

  Load load() const override {
    const std::scoped_lock lock(mutex_);
    return {connections_.size(), watches_.size()};
  }

  void Start(Handler handler) override {
    handler_ = std::move(handler);
    Subscribe(listener_, EPOLLIN, kListenerEvent);
    attendant_ = std::jthread([this](const std::stop_token& stop) { Attend(stop); });
  }

  void Stop(std::chrono::milliseconds grace) override {
    attendant_.request_stop();
    shutdown(listener_.get(), SHUT_RDWR);  // Wakes it.
    attendant_ = {};
    std::unique_lock lock(mutex_);
    for (Connection* connection : connections_) connection->EndInput();
    ended_.wait_for(lock, grace, [this] { return connections_.empty(); });
  }

 private:
  class Connection final : public Peer {
   public:
    Connection(ThreadedServer& server, Descriptor socket)
        : server_(server),
          socket_(std::move(socket)),
          stream_(socket_.get(), server.options_.identity, server.options_.write_patience),
          address_(EndpointOf(socket_, getpeername).address) {}

    Stream& stream() override { return stream_; }
    const std::string& address() const override { return address_; }

    // Each watch has a new number, so that an event that comes late cannot stop the next request.
    std::stop_token Watch() override {
      const std::scoped_lock lock(server_.mutex_);
      watch_ = ++server_.last_watch_;
      std::stop_source& source = server_.watches_[watch_];
      if (stream_.has_input() || is_disconnected_) source.request_stop();
      server_.Subscribe(socket_, EPOLLIN | EPOLLONESHOT, watch_);
      return source.get_token();
    }

    void EndWatch() override {
      epoll_ctl(server_.events_.get(), EPOLL_CTL_DEL, socket_.get(), nullptr);
      ReleaseUnusedStack();
      const std::scoped_lock lock(server_.mutex_);
      server_.watches_.erase(watch_);
    }

    void Disconnect() override {
      is_disconnected_ = true;
      shutdown(socket_.get(), SHUT_RDWR);
    }

    void EndInput() { shutdown(socket_.get(), SHUT_RD); }

    std::jthread thread;  // Guarded by the server's mutex_.

   private:
    ThreadedServer& server_;
    const Descriptor socket_;
    Stream stream_;
    const std::string address_;
    std::uint64_t watch_ = 0;
    std::atomic<bool> is_disconnected_ = false;
  };

  void Subscribe(const Descriptor& socket, std::uint32_t events, std::uint64_t number) {
    epoll_event event{.events = events, .data = {.u64 = number}};
    epoll_ctl(events_.get(), EPOLL_CTL_ADD, socket.get(), &event);
  }

  void Attend(const std::stop_token& stop) {
    SetUpThread(options_.name + "-listener", Priority::kNormal);
    while (!stop.stop_requested()) {
      epoll_event event{};
      if (epoll_wait(events_.get(), &event, 1, -1) != 1 || stop.stop_requested()) continue;
      event.data.u64 == kListenerEvent ? Accept() : Interrupt(event.data.u64);
    }
  }

  void Interrupt(std::uint64_t number) {
    std::unique_lock lock(mutex_);
    auto watch = watches_.extract(number);
    lock.unlock();
    if (watch) watch.mapped().request_stop();
  }

  void Accept() {
    Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket.get() < 0) {
      // There may be no descriptor to spare, until some connection closes.
      if (errno != EAGAIN) std::this_thread::sleep_for(10ms);
      return;
    }
    SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    SetOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    SetOption(socket, IPPROTO_TCP, TCP_KEEPIDLE, kKeepAliveSeconds);
    const std::scoped_lock lock(mutex_);
    if (connections_.size() >= options_.max_connections) return;
    auto owned = std::make_unique<Connection>(*this, std::move(socket));
    Connection* connection = owned.get();
    try {
      connection->thread = std::jthread(&ThreadedServer::Serve, this, std::move(owned));
    } catch (const std::system_error&) {
      return;  // The system allows no more threads, and the connection has been closed.
    }
    connections_.insert(connection);
  }

  void Serve(std::unique_ptr<Connection> connection) {
    SetUpThread(options_.name, options_.priority);
    handler_(*connection);
    std::jthread predecessor;  // Joined last of all.
    const std::scoped_lock lock(mutex_);
    predecessor = std::exchange(last_ended_, std::move(connection->thread));
    connections_.erase(connection.get());
    connection.reset();
    ended_.notify_one();
  }

  const StreamServerOptions options_;
  const Descriptor listener_;
  const Descriptor events_{epoll_create1(EPOLL_CLOEXEC)};
  Handler handler_;

  mutable std::mutex mutex_;
  std::condition_variable ended_;
  std::unordered_set<Connection*> connections_;                  // Guarded by mutex_.
  std::unordered_map<std::uint64_t, std::stop_source> watches_;  // Guarded by mutex_.
  std::uint64_t last_watch_ = kListenerEvent;                    // Guarded by mutex_.
  std::jthread last_ended_;  // Each thread joins the one that ended before it. Guarded by mutex_.
  std::jthread attendant_;
};

}  // namespace

Result<std::unique_ptr<StreamServer>> StreamServer::Listen(StreamServerOptions options) {
  ASSIGN_OR_RETURN(Descriptor listener, Bind(options.host, options.port));
  return std::make_unique<ThreadedServer>(std::move(options), std::move(listener));
}

}  // namespace parallax::net
