#include "api/tds/tds_api.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "api/common/outcome.h"
#include "api/tds/channel.h"
#include "api/tds/login.h"
#include "api/tds/request.h"
#include "api/tds/response.h"
#include "base/limits.h"
#include "base/text.h"

namespace parallax::api::tds {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::size_t kLeastPacketBytes = 512;
constexpr std::size_t kMostSentPacketBytes = 16368;  // So that each fits one TLS record.
constexpr std::size_t kMostRunning = 32;
constexpr std::size_t kSureTurns = 4;    // For each login, so that no other can shut it out.
constexpr int kNotAvailableNow = 40613;  // Azure SQL's number.
constexpr int kLoginSeverity = 14;
constexpr int kFatalSeverity = 20;  // Tells the client that the connection is being closed.

std::unexpected<Error> TooLarge(std::string_view what, std::size_t most_bytes) {
  return plan::QueryError(kProtocolError, "the {} is larger than the limit of {} KiB", what,
                          most_bytes / limits::kKibibyte);
}

}  // namespace

// One connection. A step that fails ends it, and the client is told why if it can still hear.
class TdsApi::Conversation {
 public:
  Conversation(TdsApi& api, net::Peer& peer)
      : api_(api), peer_(peer), stream_(peer.stream()), channel_(stream_) {}

  Conversation(const Conversation&) = delete;

  ~Conversation() {
    if (is_counted_) --api_.sessions_;
  }

  void Run() {
    stream_.set_read_deadline(SteadyClock::now() + std::chrono::seconds(limits::kSqlLoginSeconds));
    Status status = LogIn();
    stream_.set_read_deadline(std::nullopt);
    while (status) status = AnswerNext();
    if (status.error().code == ErrorCode::kIo || status.error().code == ErrorCode::kTimedOut)
      return;
    Response response = NewResponse();
    response.Fail(status.error(), session_ == nullptr ? kLoginSeverity : kFatalSeverity);
    std::ignore = channel_.Send(response.Finish());
  }

 private:
  Result<Message> ReceiveBeforeLogin() {
    ASSIGN_OR_RETURN(Message message, channel_.Receive(limits::kSqlLoginBytes));
    if (message.is_too_large) return TooLarge("login", limits::kSqlLoginBytes);
    RETURN_IF_ERROR(Status(message.room));
    return message;
  }

  // Gives the encryption that is now in force for the login.
  // MARS is agreed to here and refused at the login, where the client can be given a reason.
  Result<Encryption> Negotiate(const PreLogin& offer) {
    const auto [wanted, has_mars] = offer;
    if (stream_.is_encrypted()) {
      RETURN_IF_ERROR(
          channel_.Send(PreLoginReply({Encryption::kNone, has_mars})));  // No second layer.
      return Encryption::kOn;
    }
    Encryption agreed = api_.allows_clear_text_ ? wanted : Encryption::kRequired;
    if (wanted == Encryption::kOn || wanted == Encryption::kRequired) agreed = Encryption::kOn;
    RETURN_IF_ERROR(channel_.Send(PreLoginReply({agreed, has_mars})));
    if (agreed == Encryption::kNone) return agreed;
    if (wanted == Encryption::kNone) return Fail(ErrorCode::kIo, "the client cannot encrypt");
    const auto receive = [this] { return ReceiveBeforeLogin().transform(TakeBody); };
    const auto send = [this](std::string_view records) {
      return channel_.Send(records, MessageType::kPreLogin);
    };
    RETURN_IF_ERROR(stream_.StartTls({receive, send}));
    return agreed;
  }

  static std::string TakeBody(Message message) { return std::move(message.body); }

  Status LogIn() {
    ASSIGN_OR_RETURN(const bool is_strict, stream_.SeesHandshake());
    if (is_strict) RETURN_IF_ERROR(stream_.StartTls("tds/8.0"));
    ASSIGN_OR_RETURN(Message message, ReceiveBeforeLogin());
    if (message.type == MessageType::kOldLogin || message.type == MessageType::kLogin)
      return Unsupported("a version of TDS before 7.3");
    if (message.type != MessageType::kPreLogin) return Malformed("expected PRELOGIN");
    ASSIGN_OR_RETURN(const PreLogin pre_login, ParsePreLogin(message.body));
    ASSIGN_OR_RETURN(const Encryption encryption, Negotiate(pre_login));

    ASSIGN_OR_RETURN(message, ReceiveBeforeLogin());
    if (encryption == Encryption::kLoginOnly) stream_.StopTls();
    if (message.type != MessageType::kLogin) return Malformed("expected LOGIN7");
    ASSIGN_OR_RETURN(const Login login, ParseLogin(message.body));
    if (pre_login.has_mars) return Unsupported("MARS (multiple active result sets)");
    RETURN_IF_ERROR(OpenSession(login));
    return Welcome(login);
  }

  Status OpenSession(const Login& login) {
    is_counted_ = true;
    if (++api_.sessions_ > limits::kSqlConnections) {
      return plan::QueryError(17809, "the limit of {} connections has been reached",
                              limits::kSqlConnections);
    }
    sql::Client client{.program = login.program,
                       .host = login.host,
                       .library = login.library,
                       .address = peer_.address(),
                       .protocol = "TSQL",
                       .is_encrypted = stream_.is_encrypted(),
                       .disconnect = [this] { peer_.Disconnect(); }};
    ASSIGN_OR_RETURN(session_, api_.service_.LogIn(login.user, login.password, login.database,
                                                   std::move(client)));
    return {};
  }

  Status Welcome(const Login& login) {
    const std::size_t packet_bytes =
        login.packet_bytes == 0
            ? Channel::kDefaultPacketBytes
            : std::clamp(login.packet_bytes, kLeastPacketBytes, kMostSentPacketBytes);
    reads_utf8_ = login.reads_utf8;
    login_ = AsciiLower(login.user);
    Response response = NewResponse();
    response.AcknowledgeLogin(login, session_->database(), packet_bytes);
    channel_.set_session_id(session_->id());
    RETURN_IF_ERROR(channel_.Send(response.Finish()));
    channel_.set_packet_bytes(packet_bytes);
    return {};
  }

  Status AnswerNext() {
    ASSIGN_OR_RETURN(const Message message, channel_.Receive(limits::kSqlMessageBytes));
    if (message.type == MessageType::kAttention)
      return channel_.Send(Response::AttentionAcknowledgement());
    if (api_.is_closed_)
      return std::unexpected(
          Error{ErrorCode::kUnavailable, "the server is stopping", kNotAvailableNow});
    const auto arrived = SteadyClock::now();
    Response response = NewResponse();
    if (message.type == MessageType::kCall) response.ExpectCalls();
    if (message.resets_session) {
      RETURN_IF_ERROR(session_->Reset(message.keeps_transaction));
      response.AcknowledgeReset();
    }
    if (message.is_withdrawn) {
      response.Abandon();
      return channel_.Send(response.Finish());
    }
    stop_ = peer_.Watch();
    Status status = TakeTurn().and_then([&] { return Answer(message, response); });
    EndTurn();
    meters::RequestsOf(meters::Api::kTds)
        .Count(status && response.has_error() ? meters::Outcome::kClientError : OutcomeOf(status),
               SteadyClock::now() - arrived);
    peer_.EndWatch();  // Before the last packet, after which the client may send its next request.
    return status ? channel_.Send(response.Finish()) : Report(status.error(), response);
  }

  Status Report(const Error& error, Response& response) {
    if (error.code == ErrorCode::kIo || error.code == ErrorCode::kTimedOut)
      return std::unexpected(error);
    if (error.code == ErrorCode::kCancelled && stop_.stop_requested()) {
      // A client may send nothing else while it waits.
      ASSIGN_OR_RETURN(const Message message, channel_.Receive(0));
      if (message.type != MessageType::kAttention)
        return Malformed("a request came before the last was answered");
      response.Abandon();
      RETURN_IF_ERROR(channel_.Send(response.Finish()));
      return channel_.Send(Response::AttentionAcknowledgement());
    }
    const bool is_fatal = error.code == ErrorCode::kUnavailable;
    is_fatal ? response.Fail(error, kFatalSeverity) : response.Fail(error);
    RETURN_IF_ERROR(channel_.Send(response.Finish()));
    if (is_fatal) return Fail(ErrorCode::kIo, "the session is over");
    return {};
  }

  Status Answer(const Message& message, Response& response) {
    if (message.type == MessageType::kBulkLoad) return Unsupported("bulk load");
    if (message.is_too_large) return TooLarge("request", limits::kSqlMessageBytes);
    RETURN_IF_ERROR(Status(message.room));
    Reader reader(message.body);
    RETURN_IF_ERROR(SkipHeaders(reader));
    switch (message.type) {
      case MessageType::kBatch: {
        ASSIGN_OR_RETURN(const std::string text, ReadBatch(reader));
        return session_->RunBatch(text, response, stop_);
      }
      case MessageType::kCall: return AnswerCalls(reader, response);
      case MessageType::kTransaction: {
        ASSIGN_OR_RETURN(const auto events, ReadTransactionRequest(reader));
        for (const auto event : events) RETURN_IF_ERROR(session_->Transact(event, response));
        return {};
      }
      default: return Malformed("expected a request");
    }
  }

  Status AnswerCalls(Reader& reader, Response& response) {
    do {
      ASSIGN_OR_RETURN(Call call, ReadCall(reader));
      ASSIGN_OR_RETURN(const sql::CallOutcome outcome,
                       session_->Call(call.procedure, call.parameters, response, stop_));
      RETURN_IF_ERROR(response.EndCall(outcome, call.parameters));
    } while (!reader.rest().empty());
    return {};
  }

  Response NewResponse() {
    return {reads_utf8_, [this](std::string& tokens) { return SendPart(tokens); }};
  }

  // A request gives up its turn while it sends, so that slow readers hold up nobody.
  Status SendPart(std::string& tokens) {
    EndTurn();
    const std::stop_token running = session_ ? session_->stop_token() : std::stop_token();
    RETURN_IF_ERROR(channel_.SendPart(tokens, running));
    if (running.stop_requested()) return Fail(ErrorCode::kCancelled, "the query was cancelled");
    return TakeTurn();
  }

  Status TakeTurn() {
    has_turn_ = api_.TakeTurn(login_, stop_);
    if (!has_turn_) return Fail(ErrorCode::kCancelled, "the request was cancelled");
    return {};
  }

  void EndTurn() {
    if (std::exchange(has_turn_, false)) api_.EndTurn(login_);
  }

  TdsApi& api_;
  net::Peer& peer_;
  net::Stream& stream_;
  Channel channel_;
  bool is_counted_ = false;
  bool reads_utf8_ = false;
  std::string login_;
  std::unique_ptr<sql::Session> session_;
  std::stop_token stop_;  // Of the request under way.
  bool has_turn_ = false;
};

void TdsApi::Serve(net::Peer& peer) { Conversation(*this, peer).Run(); }

bool TdsApi::TakeTurn(const std::string& login, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto may_start = [&] {
    const auto own = running_by_login_.find(login);
    return running_ < kMostRunning || own == running_by_login_.end() || own->second < kSureTurns;
  };
  if (stop.stop_requested() || !turn_ended_.wait(lock, stop, may_start)) return false;
  ++running_;
  ++running_by_login_[login];
  return true;
}

void TdsApi::EndTurn(const std::string& login) {
  const std::scoped_lock lock(mutex_);
  --running_;
  const std::size_t own = --running_by_login_.at(login);
  if (own == 0) running_by_login_.erase(login);
  // Only a request of the same login can take one of its sure turns.
  own < kSureTurns ? turn_ended_.notify_all() : turn_ended_.notify_one();
}

}  // namespace parallax::api::tds
