#include "net/request_parser.h"

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <boost/beast/http/basic_parser.hpp>

#include "base/limits.h"
#include "base/text.h"

namespace parallax::net {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr std::size_t kMostKeptBytes = 16 * limits::kKibibyte;  // Between requests.
constexpr std::size_t kBytesPerPiece = 24;                      // For its end, and its view.

// A request's text, in buffers that are kept from one request to the next.
struct Storage {
  std::string head;               // The method, the target, then each header's name and value.
  std::vector<std::size_t> ends;  // Of each of those.
  std::string body;
  Request request;

  void Add(Text piece) {
    head.append(piece.data(), piece.size());
    ends.push_back(head.size());
  }

  std::string_view Piece(std::size_t index) const {
    const std::size_t start = index == 0 ? 0 : ends[index - 1];
    return std::string_view(head).substr(start, ends[index] - start);
  }

  void PublishHead() {
    const std::string_view target = Piece(1);
    request.method = Piece(0);
    request.path = target.substr(0, target.find('?'));
    request.query = target.substr(std::min(request.path.size() + 1, target.size()));
    for (std::size_t i = 2; i < ends.size(); i += 2)
      request.headers.emplace_back(Piece(i), Piece(i + 1));
  }
};

class BeastParser final : public http::basic_parser<true> {
 public:
  explicit BeastParser(Storage& storage) : storage_(storage) {
    header_limit(limits::kHeaderBytes);
    body_limit(limits::kRequestBytes);
    eager(true);
  }

 private:
  void on_request_impl(http::verb /*verb*/, Text method, Text target, int /*version*/,
                       error_code& /*error*/) override {
    storage_.Add(method);
    storage_.Add(target);
  }

  void on_field_impl(http::field /*field*/, Text name, Text value, error_code& /*error*/) override {
    storage_.Add(name);
    for (char& c : std::span(storage_.head).last(name.size())) c = AsciiLower(c);
    storage_.Add(value);
  }

  void on_header_impl(error_code& /*error*/) override { storage_.PublishHead(); }

  std::size_t on_body_impl(Text bytes, error_code& /*error*/) override {
    storage_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_finish_impl(error_code& /*error*/) override { storage_.request.body = storage_.body; }

  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/,
                        error_code& /*error*/) override {}
  void on_trailer_field_impl(http::field /*field*/, Text /*name*/, Text /*value*/,
                             error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/,
                            error_code& /*error*/) override {}

  Storage& storage_;
};

}  // namespace

class RequestParser::Impl {
 public:
  Storage storage;
  std::optional<BeastParser> parser{std::in_place, storage};
};

RequestParser::RequestParser() : impl_(std::make_unique<Impl>()) {}
RequestParser::~RequestParser() = default;

void RequestParser::Reset() {
  Storage& storage = impl_->storage;
  storage.head.clear();
  storage.ends.clear();
  storage.body.clear();
  storage.request.headers.clear();
  if (storage.body.capacity() > kMostKeptBytes) storage.body.shrink_to_fit();
  if (storage.head.capacity() > kMostKeptBytes / 4) {
    storage.head.shrink_to_fit();
    storage.ends.shrink_to_fit();
    storage.request.headers.shrink_to_fit();
  }
  storage.request = {.headers = std::move(storage.request.headers)};
  impl_->parser.emplace(storage);
}

Result<std::size_t> RequestParser::Consume(std::string_view bytes) {
  std::size_t used = 0;
  error_code error;
  while (!error && used < bytes.size() && !is_done()) {
    used += impl_->parser->put(boost::asio::const_buffer(bytes.data(), bytes.size()) + used, error);
  }
  // Beast has no limit of its own for the line that starts a chunk.
  if (error == http::error::header_limit ||
      (error == http::error::need_more && bytes.size() - used > limits::kHeaderBytes)) {
    return Fail(ErrorCode::kTooLarge, "the request's headers are larger than {} bytes",
                limits::kHeaderBytes);
  }
  if (error == http::error::body_limit) {
    if (request().path.empty()) impl_->storage.PublishHead();
    return Fail(ErrorCode::kTooLarge, "the request's body is larger than {} bytes",
                limits::kRequestBytes);
  }
  if (error && error != http::error::need_more) {
    return Fail(ErrorCode::kInvalidArgument, "the request is not valid HTTP: {}", error.message());
  }
  return used;
}

std::size_t RequestParser::bytes() const {
  return impl_->storage.head.size() + impl_->storage.body.size();
}

std::size_t RequestParser::expected_bytes() const {
  const std::size_t left =
      has_headers() ? impl_->parser->content_length_remaining().value_or(0) : 0;
  return bytes() + left + impl_->storage.ends.size() * kBytesPerPiece;
}

void RequestParser::ReserveBody() {
  impl_->storage.body.reserve(impl_->parser->content_length().value_or(0));
}

bool RequestParser::has_headers() const { return impl_->parser->is_header_done(); }
bool RequestParser::is_done() const { return impl_->parser->is_done(); }
bool RequestParser::keeps_alive() const { return impl_->parser->keep_alive(); }
Request& RequestParser::request() { return impl_->storage.request; }

}  // namespace parallax::net
