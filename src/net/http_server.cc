#include "net/http_server.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>

#include <boost/asio/dispatch.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/status.hpp>

#include "base/format.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/acceptor.h"
#include "net/deadline.h"
#include "net/request_parser.h"

namespace parallax::net {
namespace {

using SteadyClock = std::chrono::steady_clock;

// A connection's buffer grows as reads fill it. It keeps a large one only for one long body.
constexpr std::size_t kSmallRead = 4 * limits::kKibibyte;
constexpr std::size_t kMediumRead = 16 * limits::kKibibyte;
constexpr std::size_t kLargeRead = 64 * limits::kKibibyte;
constexpr std::size_t kCopiesOfRequest = 3;  // Its handler will parse it, and store it.
// A reply that is no longer than this is sent however short memory is.
constexpr std::size_t kModestReplyBytes = 128 * limits::kKibibyte;

// What every connection uses.
struct Shared {
  ServerOptions options;
  Handler handler;
  HttpServer::Observer observer;
  std::stop_source stopped;
  std::atomic<std::size_t> connections = 0;
  std::atomic<std::size_t> unanswered = 0;
};

Error Stopping() { return {ErrorCode::kUnavailable, "the server is stopping"}; }

void AppendHead(std::string& out, const Response& response, bool keep_alive) {
  namespace http = boost::beast::http;
  const auto reason = http::obsolete_reason(http::int_to_status(response.status()));
  out.append("HTTP/1.1 ").append(std::to_string(response.status())).append(" ");
  out.append(reason.data(), reason.size()).append("\r\n").append(response.header_lines());
  if (!keep_alive) out += "Connection: close\r\n";
  if (!response.body().empty() && !response.header_lines().starts_with("Content-Type:"))
    out += "Content-Type: application/json\r\n";
  if (response.status() != 204) {
    out.append("Content-Length: ").append(std::to_string(response.body().size())).append("\r\n");
  }
  out += "\r\n";
}

// Lives for as long as an operation or a Reply holds it. All but Reply runs on its own thread.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Shared& shared, asio::ssl::context& identity, Socket socket)
      : shared_(shared),
        identity_(identity),
        socket_(std::move(socket)),
        deadline_(socket_, shared.options.transfer_timeout, shared.options.idle_timeout) {}

  void Start() {
    error_code ignored;
    address_ = socket_.remote_endpoint(ignored).address().to_string();
    deadline_.Start(weak_from_this());
    socket_.async_receive(asio::buffer(input_.data(), 1), Socket::message_peek,
                          Then(&Connection::ChooseProtocol));
  }

 private:
  // A completion handler that goes on to `next`, or lets the connection end if there was an error.
  struct Continuation {
    void operator()(error_code error, std::size_t bytes = 0) const {
      if (error) return self->EndPiece(false);
      self->last_heard_ = SteadyClock::now();
      (self.get()->*next)(bytes);
    }

    std::shared_ptr<Connection> self;
    void (Connection::*next)(std::size_t);
  };

  void ChooseProtocol(std::size_t /*bytes*/) {
    if (input_.front() != kTlsHandshakeRecord) {
      Read();
      return;
    }
    tls_.emplace(socket_, identity_);
    tls_->async_handshake(asio::ssl::stream_base::server, Then(&Connection::Read));
  }

  void Read(std::size_t /*bytes*/ = 0) {
    if (received_ == input_.size()) Enlarge(input_, received_ + kLargeRead);
    const auto space = asio::buffer(input_) + received_;
    if (tls_) {
      tls_->async_read_some(space, Then(&Connection::Parse));
    } else {
      socket_.async_read_some(space, Then(&Connection::Parse));
    }
  }

  void Parse(std::size_t bytes) {
    received_ += bytes;
    const bool was_full = received_ == input_.size();
    const bool had_headers = parser_.has_headers();
    const Result<std::size_t> used = parser_.Consume({input_.data(), received_});
    if (!used) return Refuse(used.error());
    std::copy(input_.data() + *used, input_.data() + received_, input_.data());
    received_ -= *used;

    if (parser_.has_headers() && !tls_ && !shared_.options.allow_plain_http) {
      return Refuse({ErrorCode::kUnauthorized, "this server takes only HTTPS"});
    }
    if (const Status admitted = Admit(); !admitted) return Refuse(admitted.error());
    if (parser_.is_done()) return Dispatch();
    deadline_.Receiving(parser_.bytes());
    const std::size_t wanted = is_screened_ ? kLargeRead : kMediumRead;
    if (was_full && input_.size() < wanted) Enlarge(input_, wanted);
    if (!had_headers && EqualsIgnoreAsciiCase(parser_.request().Header("expect"), "100-continue")) {
      head_ = "HTTP/1.1 100 Continue\r\n\r\n";
      return Write({}, &Connection::Read);
    }
    Read();
  }

  // Whether to go on with the request, as far as it has come.
  Status Admit() {
    const ServerOptions& options = shared_.options;
    parser_.request().is_tls = tls_.has_value();
    parser_.request().address = address_;
    if (is_surplus_ && parser_.has_headers()) {
      return Fail(ErrorCode::kOverloaded, "the limit of {} connections has been reached",
                  options.most_connections);
    }
    const std::size_t bytes = parser_.expected_bytes() + received_;
    if (bytes <= memory::Claim::kFreeBytes) return {};
    const bool has_body_to_come = parser_.has_headers() && !parser_.is_done();
    const bool is_new = has_body_to_come && !std::exchange(is_screened_, true);
    if (is_new && options.screen) RETURN_IF_ERROR(options.screen(parser_.request()));
    RETURN_IF_ERROR(claim_.Resize(kCopiesOfRequest * bytes));
    if (is_new) parser_.ReserveBody();
    return {};
  }

  void Dispatch() {
    deadline_.Lift();
    dispatched_ = last_heard_;
    unanswered_.emplace(shared_.unanswered);
    if (shared_.stopped.stop_requested()) return Refuse(Stopping());
    parser_.request().watch_for_disconnect = [this] { return WatchForDisconnect(); };
    parser_.request().send_piece = [this](std::string_view piece, const std::stop_token& stop) {
      return SendPiece(piece, stop);
    };
    shared_.handler(parser_.request(), [self = shared_from_this()](Response response) mutable {
      const auto executor = self->socket_.get_executor();
      asio::dispatch(executor, [self = std::move(self), response = std::move(response)]() mutable {
        if (self->is_watching_ && response.status() >= 400 &&
            self->shared_.stopped.stop_requested())
          return self->Refuse(Stopping());
        self->Respond(std::move(response), self->parser_.keeps_alive());
      });
    });
  }

  std::stop_token WatchForDisconnect() {
    std::stop_source gone;
    is_watching_ = true;
    on_stop_.emplace(shared_.stopped.get_token(), [gone]() mutable { gone.request_stop(); });
    socket_.async_wait(Socket::wait_read,
                       [self = shared_from_this(), gone](error_code error) mutable {
                         if (error || !self->is_watching_) return;
                         pollfd state{.fd = self->socket_.native_handle(), .events = POLLRDHUP};
                         if (::poll(&state, 1, 0) > 0)
                           gone.request_stop();  // Or else the next request has come.
                       });
    return gone.get_token();
  }

  Status SendPiece(std::string_view piece, const std::stop_token& stop) {
    std::stop_source either;
    const std::stop_callback on_stop(stop, [&] { either.request_stop(); });
    const std::stop_callback on_shutdown(shared_.stopped.get_token(),
                                         [&] { either.request_stop(); });
    if (!stream_) stream_ = std::make_unique<Stream>();
    std::unique_lock lock(stream_->mutex);
    const auto await_ready = [&] {
      stream_->changed.wait(lock, either.get_token(),
                            [&] { return stream_->is_ready || stream_->is_broken; });
      return stream_->is_ready;
    };
    // An earlier call may have been stopped while its piece was on its way.
    if (await_ready() && !piece.empty()) {
      stream_->is_ready = false;
      asio::post(socket_.get_executor(), [self = shared_from_this(),
                                          chunk = Formatted("{:x}\r\n{}\r\n", piece.size(),
                                                            piece)] { self->WritePiece(chunk); });
    }
    if (await_ready()) return {};
    return Fail(ErrorCode::kCancelled, "the reply was cancelled");
  }

  void WritePiece(std::string_view chunk) {
    head_.clear();
    if (!std::exchange(is_streaming_, true)) {
      head_ =
          "HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\nTransfer-Encoding: "
          "chunked\r\n\r\n";
    }
    head_ += chunk;
    Write({}, &Connection::PieceSent);
  }

  void PieceSent(std::size_t /*bytes*/) {
    deadline_.Lift();
    EndPiece(true);
  }

  void EndPiece(bool is_sent) {
    if (!is_streaming_) return;
    const std::scoped_lock lock(stream_->mutex);
    (is_sent ? stream_->is_ready : stream_->is_broken) = true;
    stream_->changed.notify_one();
  }

  void EndStream(bool is_whole, bool keep_alive) {
    is_streaming_ = false;
    if (error_code ignored; !is_whole || !stream_->is_ready) {
      std::ignore = socket_.close(ignored);
      return;
    }
    head_ = "0\r\n\r\n";
    Write({}, keep_alive ? &Connection::NextRequest : &Connection::Linger);
  }

  void Refuse(const Error& error) {
    if (!unanswered_) dispatched_ = last_heard_;
    Respond(shared_.options.refuse(parser_.request().path, error), false);
  }

  // Clients that leave their replies unread could otherwise take any amount. Only a GET is sure to
  // have changed nothing, so that its client can still be told to try again.
  void ClaimRoomFor(Response& response) {
    const std::size_t bytes = parser_.bytes() + response.body().size();
    const Request& request = parser_.request();
    const ServerOptions& options = shared_.options;
    if (response.body().size() <= kModestReplyBytes || request.method != "GET" ||
        (options.is_vital && options.is_vital(request))) {
      return claim_.Insist(bytes);
    }
    if (const Status room = claim_.Resize(bytes); !room)
      response = options.refuse(request.path, room.error());
  }

  void Respond(Response response, bool keep_alive) {
    ClaimRoomFor(response);
    if (error_code ignored; std::exchange(is_watching_, false))
      std::ignore = socket_.cancel(ignored);
    last_heard_ = SteadyClock::now();
    if (shared_.observer)
      shared_.observer(parser_.request(), response.status(), last_heard_ - dispatched_);
    if (is_streaming_) return EndStream(response.status() == 200, keep_alive);
    response_ = std::move(response);
    head_.clear();
    AppendHead(head_, response_, keep_alive);
    Write(parser_.request().method == "HEAD" ? std::string_view() : response_.body(),
          keep_alive ? &Connection::NextRequest : &Connection::Linger);
  }

  void Write(std::string_view body, void (Connection::*next)(std::size_t)) {
    const std::array buffers = {asio::const_buffer(head_.data(), head_.size()),
                                asio::const_buffer(body.data(), body.size())};
    // Asked between pieces, so a slow reader of a long response does not count as silent.
    const auto progress = [this](error_code error, std::size_t /*sent*/) -> std::size_t {
      // A stream holds little, and its reader may well be a person with a pager.
      is_streaming_ ? deadline_.Idle(SteadyClock::now()) : deadline_.Sending(SteadyClock::now());
      return error ? 0 : limits::kMebibyte;
    };
    if (tls_) {
      asio::async_write(*tls_, buffers, progress, Then(next));
    } else {
      asio::async_write(socket_, buffers, progress, Then(next));
    }
  }

  void LetGoOfRequest() {
    unanswered_.reset();
    std::ignore = std::exchange(response_, Response());  // Assigning would keep the body's buffer.
    parser_.Reset();
    is_screened_ = false;
    if (head_.capacity() > kSmallRead) std::string().swap(head_);
    if (input_.size() > kMediumRead && received_ <= kMediumRead)
      input_ = input_.substr(0, kMediumRead);
    claim_.Insist(0);
  }

  void NextRequest(std::size_t /*bytes*/) {
    LetGoOfRequest();
    deadline_.Idle(last_heard_);
    received_ > 0 ? Parse(0) : Read();
  }

  // Closing with input unread would reset the connection, and the client might lose the response.
  void Linger(std::size_t /*bytes*/) {
    received_ = 0;
    LetGoOfRequest();
    deadline_.Sending(last_heard_);
    error_code ignored;
    std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
    Discard(0);
  }

  void Discard(std::size_t bytes) {
    discarded_ += bytes;
    if (discarded_ > 8 * limits::kRequestBytes) return;
    thread_local std::string nowhere(kLargeRead, '\0');
    socket_.async_read_some(asio::buffer(nowhere), Then(&Connection::Discard));
  }

  Continuation Then(void (Connection::*next)(std::size_t)) { return {shared_from_this(), next}; }

  // Where the thread that sends a response in pieces waits for each to go.
  struct Stream {
    std::mutex mutex;
    std::condition_variable_any changed;
    bool is_ready = true;    // Guarded by mutex.
    bool is_broken = false;  // Guarded by mutex.
  };

  Shared& shared_;
  const Tally tally_{shared_.connections};
  asio::ssl::context& identity_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  SocketDeadline deadline_;
  std::string address_;
  SteadyClock::time_point last_heard_ = SteadyClock::now();
  SteadyClock::time_point dispatched_;
  const bool is_surplus_ = shared_.connections > shared_.options.most_connections;
  bool is_screened_ = false;
  bool is_watching_ = false;
  bool is_streaming_ = false;
  std::unique_ptr<Stream> stream_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  std::optional<Tally> unanswered_;

  std::string input_ = std::string(kSmallRead, '\0');
  std::size_t received_ = 0;  // The bytes at the start of input_ that are yet to be parsed.
  std::size_t discarded_ = 0;
  memory::Claim claim_{memory::Use::kTransfer, "the request"};  // And for its reply.
  RequestParser parser_;
  std::string head_;
  Response response_;
};

class AsioServer final : public HttpServer {
 public:
  explicit AsioServer(ServerOptions options) : shared_{std::move(options)} {}

  ~AsioServer() override { Stop({}); }

  Status Open() {
    const ServerOptions& options = shared_.options;
    RETURN_IF_ERROR(acceptor_.LoadCertificate(options.certificate_file, options.private_key_file));
    return acceptor_.Bind(options.host, options.port);
  }

  std::uint16_t port() const override { return acceptor_.port(); }

  Load load() const override { return {shared_.connections, shared_.unanswered}; }

  void Start(Handler handler, Observer observer) override {
    shared_.observer = std::move(observer);
    shared_.handler = std::move(handler);
    acceptor_.Start("http", [this](Socket socket) {
      if (shared_.connections >= 2 * shared_.options.most_connections) return;
      std::make_shared<Connection>(shared_, acceptor_.tls(), std::move(socket))->Start();
    });
  }

  void Interrupt() override { shared_.stopped.request_stop(); }

  void Stop(std::chrono::milliseconds grace) override {
    Interrupt();
    acceptor_.Stop(shared_.unanswered, grace);
  }

 private:
  Shared shared_;
  Acceptor acceptor_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::Listen(ServerOptions options) {
  auto server = std::make_unique<AsioServer>(std::move(options));
  RETURN_IF_ERROR(server->Open());
  return server;
}

}  // namespace parallax::net
