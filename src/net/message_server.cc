#include "net/message_server.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include <boost/asio/dispatch.hpp>
#include <boost/asio/write.hpp>
#include <poll.h>

#include "base/encoding.h"
#include "base/limits.h"
#include "base/memory.h"
#include "net/acceptor.h"
#include "net/deadline.h"

namespace parallax::net {
namespace {

constexpr std::size_t kUsualMessageBytes = 16 * limits::kKibibyte;
constexpr std::size_t kStubBytes = 32;  // Of a message that is not kept.

// What every connection uses.
struct Switchboard {
  MessageServerOptions options;
  std::atomic<bool> is_stopping = false;
  std::atomic<std::size_t> connections = 0;
  std::atomic<std::size_t> unanswered = 0;
};

// Lives for as long as an operation or a handler holds it.
class MessageConnection final : public Caller,
                                public std::enable_shared_from_this<MessageConnection> {
 public:
  MessageConnection(Switchboard& board, Socket socket, MessageServer::Handler handler)
      : board_(board),
        socket_(std::move(socket)),
        deadline_(socket_, board.options.transfer_timeout, board.options.untrusted_timeout),
        handler_(std::move(handler)) {}

  void Start(asio::ssl::context& tls) {
    error_code error;
    std::ignore = socket_.set_option(Socket::keep_alive(true), error);
    std::ignore = socket_.non_blocking(true, error);
    const auto peer = socket_.remote_endpoint(error);
    address_ = peer.address().to_string() + ':' + std::to_string(peer.port());
    deadline_.Start(weak_from_this());
    socket_.async_receive(asio::buffer(input_.data(), sizeof(std::uint32_t)), Socket::message_peek,
                          [self = shared_from_this(), &tls](error_code failure, std::size_t bytes) {
                            if (!failure) self->ChooseProtocol(tls, bytes);
                          });
  }

  bool is_encrypted() const override { return tls_.has_value(); }
  const std::string& address() const override { return address_; }

  void Trust(const std::stop_token& until) override {
    is_trusted_ = true;
    on_distrust_.emplace(until, [weak = weak_from_this(), executor = socket_.get_executor()] {
      asio::post(executor, [weak] {
        error_code ignored;
        if (const auto self = weak.lock())
          std::ignore = self->socket_.shutdown(Socket::shutdown_both, ignored);
      });
    });
  }

  const Status& admission() const override { return admission_; }

  bool IsGone() override {
    pollfd state{.fd = socket_.native_handle(), .events = POLLRDHUP};
    return board_.is_stopping || ::poll(&state, 1, 0) > 0;
  }

  void Answer(std::string bytes) override {
    output_ = std::move(bytes);
    asio::dispatch(socket_.get_executor(), [self = shared_from_this()] { self->Write(); });
  }

 private:
  // A completion handler that goes on to `next`, or lets the connection end if there was an error.
  struct Continuation {
    void operator()(error_code error, std::size_t bytes = 0) const {
      if (!error) (self.get()->*next)(bytes);
    }

    std::shared_ptr<MessageConnection> self;
    void (MessageConnection::*next)(std::size_t);
  };

  Continuation Then(void (MessageConnection::*next)(std::size_t)) {
    return {shared_from_this(), next};
  }

  // A length can begin as a TLS record does, but only one far past what a stranger may send goes on
  // as a record's version does.
  void ChooseProtocol(asio::ssl::context& tls, std::size_t bytes) {
    if (input_[0] != kTlsHandshakeRecord || (bytes > 2 && (input_[1] != 3 || input_[2] == 0)))
      return Read();
    tls_.emplace(socket_, tls);
    tls_->async_handshake(asio::ssl::stream_base::server, Then(&MessageConnection::Read));
  }

  void Read(std::size_t /*bytes*/ = 0) {
    const auto space = asio::buffer(input_) + received_;
    if (tls_) {
      tls_->async_read_some(space, Then(&MessageConnection::Frame));
    } else {
      socket_.async_read_some(space, Then(&MessageConnection::Frame));
    }
  }

  void Frame(std::size_t bytes) {
    const MessageServerOptions& options = board_.options;
    received_ += bytes;
    if (received_ < sizeof(std::uint32_t)) return Read();
    const std::size_t length = LoadLittleEndian<std::uint32_t>(input_);
    if (length < options.header_bytes || length > options.most_bytes) return;
    if (received_ + dropped_ >= length) {
      message_bytes_ = length - std::exchange(dropped_, 0);
      return Dispatch(admission_ ? length : kStubBytes);
    }
    deadline_.Receiving(received_ + dropped_);
    if (received_ == input_.size()) {
      if (admission_) admission_ = Admit(length);
      if (admission_) {
        Enlarge(input_, length);
      } else {
        dropped_ += std::exchange(received_, kStubBytes) - kStubBytes;
      }
    }
    Read();
  }

  Status Admit(std::size_t length) {
    if (is_trusted_ || length <= board_.options.most_untrusted_bytes) return claim_.Resize(length);
    return Fail(ErrorCode::kUnauthorized, "a message of more than {} bytes requires authentication",
                board_.options.most_untrusted_bytes);
  }

  void Dispatch(std::size_t bytes) {
    unanswered_.emplace(board_.unanswered);
    if (board_.is_stopping) return;
    deadline_.Lift();
    handler_({input_.data(), bytes}, shared_from_this());
  }

  void Write() {
    claim_.Insist(std::max(message_bytes_, output_.size()));
    const auto progress = [this](error_code failure, std::size_t /*sent*/) {
      deadline_.Sending(std::chrono::steady_clock::now());
      return failure ? 0 : limits::kMebibyte;
    };
    if (tls_ && !output_.empty()) {
      return asio::async_write(*tls_, asio::buffer(output_), progress,
                               Then(&MessageConnection::Next));
    }
    error_code error;
    const std::size_t sent = output_.empty() ? 0 : socket_.write_some(asio::buffer(output_), error);
    if (sent == output_.size()) return Next(0);
    asio::async_write(socket_, asio::buffer(output_) + sent, progress,
                      Then(&MessageConnection::Next));
  }

  void Next(std::size_t /*bytes*/) {
    unanswered_.reset();
    std::string().swap(output_);
    std::copy(input_.data() + message_bytes_, input_.data() + received_, input_.data());
    received_ -= message_bytes_;
    // A larger one held just that message.
    if (input_.size() > kUsualMessageBytes) std::string(kUsualMessageBytes, '\0').swap(input_);
    claim_.Insist(0);
    admission_ = {};
    is_trusted_ ? deadline_.Lift() : deadline_.Idle(std::chrono::steady_clock::now());
    if (received_ > 0) {
      // Through the loop, so that a client that sends ahead neither starves others nor recurses.
      return asio::post(socket_.get_executor(), [self = shared_from_this()] { self->Frame(0); });
    }
    Read();
  }

  Switchboard& board_;
  const Tally tally_{board_.connections};
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  SocketDeadline deadline_;
  MessageServer::Handler handler_;
  std::string address_;
  std::atomic<bool> is_trusted_ = false;
  std::optional<std::stop_callback<std::function<void()>>> on_distrust_;
  Status admission_;
  memory::Claim claim_{memory::Use::kTransfer, "the request"};  // And for its answer.
  std::optional<Tally> unanswered_;

  std::string input_ = std::string(kUsualMessageBytes, '\0');
  std::size_t received_ = 0;       // The bytes at the start of input_ that have come.
  std::size_t dropped_ = 0;        // Those of a message that is not kept, after its stub.
  std::size_t message_bytes_ = 0;  // Those in input_ of the message that is under way.
  std::string output_;
};

class AsioMessageServer final : public MessageServer {
 public:
  explicit AsioMessageServer(MessageServerOptions options) : board_{std::move(options)} {}

  ~AsioMessageServer() override { Stop({}); }

  Status Open() {
    const MessageServerOptions& options = board_.options;
    RETURN_IF_ERROR(acceptor_.LoadCertificate(options.certificate_file, options.private_key_file));
    return acceptor_.Bind(options.host, options.port);
  }

  std::uint16_t port() const override { return acceptor_.port(); }
  Load load() const override { return {board_.connections, board_.unanswered}; }

  void Start(std::function<Handler()> greet) override {
    acceptor_.Start(board_.options.name, [this, greet = std::move(greet)](Socket socket) {
      if (board_.connections >= board_.options.most_connections) return;
      std::make_shared<MessageConnection>(board_, std::move(socket), greet())
          ->Start(acceptor_.tls());
    });
  }

  void Stop(std::chrono::milliseconds grace) override {
    board_.is_stopping = true;
    acceptor_.Stop(board_.unanswered, grace);
  }

 private:
  Switchboard board_;
  Acceptor acceptor_;
};

}  // namespace

Result<std::unique_ptr<MessageServer>> MessageServer::Listen(MessageServerOptions options) {
  auto server = std::make_unique<AsioMessageServer>(std::move(options));
  RETURN_IF_ERROR(server->Open());
  return server;
}

}  // namespace parallax::net
