#include "net/stream.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/limits.h"

namespace parallax::net {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kStopCheckPeriod(100);
constexpr char kHandshakeRecord = 0x16;
constexpr std::size_t kReadBytes = 16 * limits::kKibibyte;

std::unexpected<Error> Closed() { return Fail(ErrorCode::kIo, "the connection was closed"); }

std::string TakeTlsError() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown reason";
}

Status Await(int socket, short event, Stream::Deadline deadline, const std::stop_token& stop = {}) {
  while (!stop.stop_requested()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - SteadyClock::now());
    if (left.count() <= 0) return Fail(ErrorCode::kTimedOut, "the client took too long");
    pollfd wanted{.fd = socket, .events = event};
    const auto span = stop.stop_possible() ? std::min(left, kStopCheckPeriod) : left;
    if (poll(&wanted, 1, span.count()) > 0) break;
  }
  return {};
}

// Moves what `tls` has to send to the end of `out`.
void TakeRecords(SSL* tls, std::string& out) {
  BIO* records = SSL_get_wbio(tls);
  char* bytes = nullptr;
  const std::size_t count = BIO_get_mem_data(records, &bytes);
  out.append(std::string_view(bytes, count));
  BIO_reset(records);
}

// The connection's application data is the protocol that it speaks, if that has a name.
int ChooseProtocol(SSL* tls, const unsigned char** chosen, unsigned char* length,
                   const unsigned char* offers, unsigned offers_length, void* /*context*/) {
  const auto* protocol = static_cast<const std::string_view*>(SSL_get_app_data(tls));
  for (unsigned at = 0; protocol != nullptr && at < offers_length; at += 1 + offers[at]) {
    if (std::string_view(reinterpret_cast<const char*>(offers + at + 1), offers[at]) != *protocol)
      continue;
    *chosen = offers + at + 1;
    *length = offers[at];
    return SSL_TLSEXT_ERR_OK;
  }
  return SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

Result<TlsIdentity> TlsIdentity::Load(const std::string& certificate_file,
                                      const std::string& private_key_file) {
  TlsIdentity identity;
  SSL_CTX* context = SSL_CTX_new(TLS_server_method());
  identity.context_.reset(context, SSL_CTX_free);
  if (context == nullptr ||
      SSL_CTX_use_certificate_chain_file(context, certificate_file.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(context, private_key_file.c_str(), SSL_FILETYPE_PEM) != 1) {
    return Fail(ErrorCode::kInvalidArgument, "cannot use the certificate {} with the key {}: {}",
                certificate_file, private_key_file, TakeTlsError());
  }
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // A resumed handshake ends with the client's message, which a carrier's clients may not send.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_alpn_select_cb(context, ChooseProtocol, nullptr);
  return identity;
}

Status Stream::Read(std::size_t count, std::string& out) {
  std::size_t filled = out.size();
  out.resize(filled + count);
  while (filled < out.size()) {
    char* const space = out.data() + filled;
    if (tls_ == nullptr) {
      if (input_used_ == input_.size()) RETURN_IF_ERROR(Receive());
      filled += TakeInput(out.size() - filled).copy(space, std::string::npos);
    } else if (std::size_t read = 0; SSL_read_ex(tls_.get(), space, out.size() - filled, &read)) {
      filled += read;
    } else {
      if (SSL_get_error(tls_.get(), 0) != SSL_ERROR_WANT_READ) return Closed();
      RETURN_IF_ERROR(Receive());
      const std::string_view records = TakeInput();
      BIO_write(SSL_get_rbio(tls_.get()), records.data(), records.size());
    }
  }
  return {};
}

bool Stream::has_input() const {
  if (tls_ == nullptr) return input_used_ < input_.size();
  return SSL_has_pending(tls_.get()) != 0 || BIO_ctrl_pending(SSL_get_rbio(tls_.get())) > 0;
}

void Stream::Write(std::string_view bytes) {
  if (tls_ == nullptr) {
    output_ += bytes;
  } else if (SSL_write(tls_.get(), bytes.data(), bytes.size()) > 0) {
    TakeRecords(tls_.get(), output_);
  } else {
    shutdown(socket_, SHUT_RDWR);  // So that Flush fails.
  }
}

Status Stream::Flush(const std::stop_token& stop) {
  std::string_view rest = output_;
  while (!rest.empty()) {
    const ssize_t sent = send(socket_, rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
      rest.remove_prefix(sent);
    } else if (errno == EAGAIN) {
      RETURN_IF_ERROR(Await(socket_, POLLOUT, SteadyClock::now() + write_patience_, stop));
      if (stop.stop_requested()) break;
    } else {
      return Closed();
    }
  }
  output_.erase(0, output_.size() - rest.size());
  return {};
}

Result<bool> Stream::SeesHandshake() {
  if (!has_input()) RETURN_IF_ERROR(Receive());
  return input_[input_used_] == kHandshakeRecord;
}

Status Stream::StartTls(std::string_view protocol) {
  Tls tls = MakeTls();
  SSL_set_app_data(tls.get(), &protocol);
  const auto receive = [this]() -> Result<std::string> {
    if (!has_input()) RETURN_IF_ERROR(Receive());
    return std::string(TakeInput());
  };
  const auto send = [this](std::string_view records) {
    Write(records);
    return Flush();
  };
  return Handshake(std::move(tls), {receive, send});
}

Status Stream::StartTls(const HandshakeCarrier& carrier) {
  Tls tls = MakeTls();
  SSL_set_max_proto_version(tls.get(), TLS1_2_VERSION);
  return Handshake(std::move(tls), carrier);
}

Stream::Tls Stream::MakeTls() const {
  Tls tls(SSL_new(identity_.context_.get()), SSL_free);
  SSL_set_bio(tls.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  return tls;
}

Status Stream::Handshake(Tls tls, const HandshakeCarrier& carrier) {
  while (true) {
    const int outcome = SSL_get_error(tls.get(), SSL_accept(tls.get()));
    std::string records;
    TakeRecords(tls.get(), records);
    if (!records.empty()) RETURN_IF_ERROR(carrier.send(records));
    if (outcome == SSL_ERROR_NONE) break;
    if (outcome != SSL_ERROR_WANT_READ)
      return Fail(ErrorCode::kIo, "the TLS handshake failed: {}", TakeTlsError());
    ASSIGN_OR_RETURN(records, carrier.receive());
    BIO_write(SSL_get_rbio(tls.get()), records.data(), records.size());
  }
  SSL_set_app_data(tls.get(), nullptr);
  const std::string_view early = TakeInput();
  BIO_write(SSL_get_rbio(tls.get()), early.data(), early.size());
  tls_ = std::move(tls);
  return {};
}

Status Stream::Receive() {
  // The connection may now be idle for long.
  if (output_.empty() && output_.capacity() > kReadBytes) output_.shrink_to_fit();
  if (read_deadline_) RETURN_IF_ERROR(Await(socket_, POLLIN, *read_deadline_));
  input_used_ = 0;
  input_.resize_and_overwrite(kReadBytes, [this](char* bytes, std::size_t) {
    return std::max<ssize_t>(TEMP_FAILURE_RETRY(recv(socket_, bytes, kReadBytes, 0)), 0);
  });
  if (input_.empty()) return Closed();
  return {};
}

std::string_view Stream::TakeInput(std::size_t most) {
  const std::string_view taken = std::string_view(input_).substr(input_used_, most);
  input_used_ += taken.size();
  return taken;
}

}  // namespace parallax::net
