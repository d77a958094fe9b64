#include "net/http_client.h"

#include <atomic>
#include <optional>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "net/address.h"

namespace parallax::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;

struct Endpoint {
  bool is_tls = false;
  std::string authority;
  std::string host;
  std::string port;
};

Result<Endpoint> ParseEndpoint(std::string_view url) {
  Endpoint endpoint{.is_tls = url.starts_with("https://")};
  std::string_view rest = url.substr(std::min(url.size(), url.find("//") + 2));
  if (rest.ends_with('/')) rest.remove_suffix(1);
  if ((!endpoint.is_tls && !url.starts_with("http://")) || rest.empty() || rest.contains('/')) {
    return Fail(ErrorCode::kInvalidArgument, "'{}' is not an endpoint such as https://host:8081",
                url);
  }
  endpoint.authority = rest;
  endpoint.port = endpoint.is_tls ? "443" : "80";
  if (const std::size_t colon = rest.rfind(':');
      colon != std::string_view::npos && !rest.ends_with(']')) {
    endpoint.port = rest.substr(colon + 1);
    rest = rest.substr(0, colon);
  }
  endpoint.host = rest.starts_with('[') ? rest.substr(1, rest.size() - 2) : rest;
  return endpoint;
}

class BeastClient final : public HttpClient {
 public:
  BeastClient(ClientOptions options, Endpoint endpoint)
      : options_(std::move(options)), endpoint_(std::move(endpoint)) {}

  Result<ClientResponse> Send(std::string_view method, std::string_view target,
                              std::string_view body, const BodySink& sink) override {
    http::request<http::span_body<const char>> request;
    request.method_string(method);
    request.target(target);
    request.set(http::field::host, endpoint_.authority);
    request.set(http::field::authorization, "Bearer " + options_.bearer_token);
    request.body() = {body.data(), body.size()};
    request.prepare_payload();
    try {
      if (!IsUsable()) Connect();
      return tls_ ? Exchange(*tls_, request, sink) : Exchange(socket_, request, sink);
    } catch (const boost::system::system_error& error) {
      Close();
      return Fail(ErrorCode::kUnavailable, "no answer from {}: {}", options_.endpoint,
                  error.code().message());
    }
  }

  void Interrupt() override { ::shutdown(descriptor_, SHUT_RDWR); }

 private:
  // False too if the server has closed a connection that sat idle.
  bool IsUsable() {
    pollfd idle{.fd = socket_.native_handle(), .events = POLLRDHUP};
    return socket_.is_open() && ::poll(&idle, 1, 0) == 0;
  }

  void Connect() {
    Close();
    // The socket is opened first, so that Interrupt can end the wait for a host that is down.
    boost::system::error_code failure = asio::error::host_not_found;
    for (const auto& address : tcp::resolver(context_).resolve(endpoint_.host, endpoint_.port)) {
      Close();
      if (socket_.open(address.endpoint().protocol(), failure)) continue;
      descriptor_ = socket_.native_handle();
      if (!socket_.connect(address, failure)) break;
    }
    if (failure) throw boost::system::system_error(failure);
    socket_.set_option(tcp::no_delay(true));
    if (!endpoint_.is_tls) return;
    asio::ssl::context settings(asio::ssl::context::tls_client);
    settings.set_default_verify_paths();
    if (!options_.trusted_certificates_file.empty()) {
      settings.load_verify_file(options_.trusted_certificates_file);
      X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(settings.native_handle()),
                                  X509_V_FLAG_PARTIAL_CHAIN);
    }
    tls_.emplace(socket_, settings);
    tls_->set_verify_mode(asio::ssl::verify_peer);
    // A local server's own certificate is proof enough, whatever name it was issued for.
    if (options_.trusted_certificates_file.empty() || !IsLoopback(endpoint_.host)) {
      tls_->set_verify_callback(asio::ssl::host_name_verification(endpoint_.host));
    }
    SSL_set_tlsext_host_name(tls_->native_handle(), endpoint_.host.c_str());
    tls_->handshake(asio::ssl::stream_base::client);
  }

  template <typename Stream>
  Result<ClientResponse> Exchange(Stream& stream,
                                  const http::request<http::span_body<const char>>& request,
                                  const BodySink& sink) {
    http::write(stream, request);
    http::response_parser<http::string_body> parser;
    parser.body_limit(boost::none);
    boost::beast::flat_buffer buffer;
    buffer.reserve(64 * 1024UZ);
    while (!parser.is_done()) {
      http::read_some(stream, buffer, parser);
      if (!sink || parser.get().result_int() / 100 != 2) continue;
      if (Status taken = sink(parser.get().body()); !taken) {
        Close();
        return std::unexpected(std::move(taken).error());
      }
      parser.get().body().clear();
    }
    if (!parser.keep_alive()) Close();
    return ClientResponse{static_cast<int>(parser.get().result_int()),
                          std::move(parser.get().body())};
  }

  void Close() {
    boost::system::error_code ignored;
    descriptor_ = -1;
    tls_.reset();
    std::ignore = socket_.close(ignored);
  }

  const ClientOptions options_;
  const Endpoint endpoint_;
  asio::io_context context_;
  tcp::socket socket_{context_};
  std::atomic<int> descriptor_ = -1;  // The socket's, for Interrupt.
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
};

}  // namespace

Result<std::unique_ptr<HttpClient>> HttpClient::Make(ClientOptions options) {
  ASSIGN_OR_RETURN(Endpoint endpoint, ParseEndpoint(options.endpoint));
  if (!endpoint.is_tls && !IsLoopback(endpoint.host)) {
    return Fail(ErrorCode::kInvalidArgument, "{} is not on this machine, so it needs https://",
                options.endpoint);
  }
  return std::make_unique<BeastClient>(std::move(options), std::move(endpoint));
}

}  // namespace parallax::net
