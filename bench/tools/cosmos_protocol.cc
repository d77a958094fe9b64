// Cosmos DB's REST API, with the headers that its SDKs send and a signature made for each request.

#include <chrono>
#include <format>
#include <optional>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "tools/protocol.h"

namespace parallax::bench {
namespace {

constexpr std::string_view kContainerLink = "dbs/bench/colls/telemetry";

// Requires each line of `head` to end with a line break.
std::optional<std::size_t> ContentLength(std::string_view head) {
  constexpr std::string_view kName = "content-length:";
  for (std::size_t end = 0; (end = head.find('\n')) != std::string_view::npos;) {
    if (AsciiLower(head[0]) == 'c' && EqualsIgnoreAsciiCase(head.substr(0, kName.size()), kName)) {
      return ParseNumber<std::size_t>(TrimWhitespace(head.substr(0, end).substr(kName.size())));
    }
    head.remove_prefix(end + 1);
  }
  return std::nullopt;
}

class CosmosProtocol final : public Protocol {
 public:
  CosmosProtocol(std::uint16_t port, std::string key)
      : key_(std::move(key)),
        fixed_headers_(std::format(" HTTP/1.1\r\n"
                                   "Host: 127.0.0.1:{}\r\n"
                                   "User-Agent: parallax-bench/1.0 (Linux; x86_64)\r\n"
                                   "Accept: application/json\r\n"
                                   "Accept-Encoding: gzip, deflate\r\n"
                                   "Connection: keep-alive\r\n"
                                   "Cache-Control: no-cache\r\n"
                                   "x-ms-version: 2020-07-15\r\n"
                                   "x-ms-consistency-level: Session\r\n"
                                   "x-ms-cosmos-sdk-supportedcapabilities: 1\r\n",
                                   port)) {}

  Result<std::string> Upsert(std::string_view id, std::string_view json) override {
    std::string request = Head("POST", kContainerLink, "/docs", id);
    request +=
        "x-ms-documentdb-is-upsert: true\r\n"
        "Prefer: return=minimal\r\n"
        "Content-Type: application/json\r\n"
        "Content-Length: ";
    request.append(std::to_string(json.size())).append("\r\n\r\n").append(json);
    return request;
  }

  Result<std::string> Read(std::string_view id) override {
    return Head("GET", std::string(kContainerLink).append("/docs/").append(id), "", id) + "\r\n";
  }

  Result<std::string> Query(std::string_view json) override {
    return std::format(
        "{}x-ms-documentdb-isquery: true\r\n"
        "x-ms-documentdb-query-enablecrosspartition: true\r\n"
        "Content-Type: application/query+json\r\n"
        "Content-Length: {}\r\n\r\n{}",
        Head("POST", kContainerLink, "/docs", ""), json.size(), json);
  }

  Result<bool> CheckReply(std::string_view received, Operation operation,
                          std::string_view id) override {
    const std::size_t blank_line = received.find("\r\n\r\n");
    if (blank_line == std::string_view::npos) return false;
    const std::string_view body = received.substr(blank_line + 4);
    if (body.size() < ContentLength(received.substr(0, blank_line + 2)).value_or(0)) return false;
    if (!received.starts_with("HTTP/1.1 20")) {
      return Fail(ErrorCode::kInternal, "{}: {}", received.substr(0, received.find('\r')), body);
    }
    if (operation == Operation::kRead && !body.contains(id)) {
      return Fail(ErrorCode::kNotFound, "the reply does not hold the document");
    }
    return true;
  }

 private:
  // The request line and the headers that every request has. `link` is what the signature covers.
  std::string Head(std::string_view method, std::string_view link, std::string_view path_suffix,
                   std::string_view id) {
    UpdateDate();
    std::string text = AsciiLower(method);
    text.append("\ndocs\n").append(link).append("\n").append(lower_case_date_).append("\n\n");

    std::string head;
    head.reserve(1024);
    head.append(method).append(" /").append(link).append(path_suffix).append(fixed_headers_);
    head.append("x-ms-date: ").append(date_);
    head.append("\r\nAuthorization: type%3Dmaster%26ver%3D1.0%26sig%3D");
    head.append(EncodePercent(EncodeBase64(HmacSha256(key_, text))));
    if (!id.empty()) head.append("\r\nx-ms-documentdb-partitionkey: [\"").append(id).append("\"]");
    head += "\r\n";
    return head;
  }

  void UpdateDate() {
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    if (now == second_) return;
    second_ = now;
    date_ = std::format("{:%a, %d %b %Y %T} GMT", now);
    lower_case_date_ = AsciiLower(date_);
  }

  std::string key_;
  std::string fixed_headers_;
  std::chrono::sys_seconds second_;
  std::string date_;
  std::string lower_case_date_;
};

}  // namespace

Result<std::unique_ptr<Protocol>> MakeCosmosProtocol(std::uint16_t port,
                                                     std::string_view base64_key) {
  std::optional<std::string> key = DecodeBase64(base64_key);
  if (!key || key->empty()) return Fail(ErrorCode::kInvalidArgument, "the key is not base64");
  return std::make_unique<CosmosProtocol>(port, *std::move(key));
}

}  // namespace parallax::bench
