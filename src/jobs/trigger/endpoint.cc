#include "jobs/trigger/endpoint.h"

#include <array>
#include <utility>

#include <curl/curl.h>

#include "base/format.h"
#include "base/limits.h"

namespace parallax::jobs::trigger {
namespace {

// A longer reply is cut off, at the price of the connection.
constexpr std::size_t kMostReplyBytes = limits::kMebibyte;
constexpr std::size_t kMostFetchedBytes = 64 * limits::kMebibyte;
constexpr long kConnectSeconds = 10;

template <typename Handle, auto kFree>
using Owned = std::unique_ptr<Handle, decltype([](Handle* handle) { kFree(handle); })>;

std::string PartOf(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return {};
  return Owned<char, curl_free>(text).get();
}

Result<std::string> OriginOf(const std::string& text, std::string_view field) {
  const Owned<CURLU, curl_url_cleanup> url(curl_url());
  const CURLUcode parsed = curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0);
  const std::string scheme = PartOf(url.get(), CURLUPART_SCHEME);
  if (parsed != CURLUE_OK || text.contains('\0') || (scheme != "http" && scheme != "https"))
    return Fail(ErrorCode::kInvalidArgument, "'{}' must be an http:// or https:// URL", field);
  return Formatted("{}://{}:{}", scheme, PartOf(url.get(), CURLUPART_HOST),
                   PartOf(url.get(), CURLUPART_PORT));
}

// The multi interface, for one transfer at a time, because it can be woken to stop.
class CurlEndpoint final : public Endpoint {
 public:
  CurlEndpoint(const EndpointOptions& options, std::string origin)
      : url_(options.url), origin_(std::move(origin)) {
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_PATH_AS_IS, 1L);  // A document may have the id "..".
    Set(CURLOPT_PROXY, options.proxy.c_str());
    Set(CURLOPT_NOPROXY, "");
    Set(CURLOPT_USERAGENT, "Parallax");
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_QUICK_EXIT, 1L);  // A slow name lookup must not delay a stop.
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    Set(CURLOPT_TIMEOUT, static_cast<long>(options.timeout.count()));
    Set(CURLOPT_ERRORBUFFER, error_.data());
    Set(CURLOPT_WRITEFUNCTION, &Receive);
    Set(CURLOPT_WRITEDATA, this);
    if (std::string pem = options.certificate; !pem.empty()) {
      curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
      Set(CURLOPT_CAINFO_BLOB, &blob);
      Set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
  }

  const std::string& origin() const override { return origin_; }

  Result<int> Post(std::span<const std::string> headers, std::string_view body,
                   const std::stop_token& stop) override {
    return Send(url_, headers, body, /*keeps_reply=*/false, stop);
  }

  Result<int> Fetch(std::string_view path, std::span<const std::string> headers,
                    std::string_view body, const std::stop_token& stop) override {
    return Send(url_ + std::string(path), headers, body, /*keeps_reply=*/true, stop);
  }

  const std::string& reply() const override { return reply_; }

  std::string ReplyHeader(const char* name) const override {
    curl_header* header = nullptr;
    const CURLHcode found = curl_easy_header(request_.get(), name, 0, CURLH_HEADER, -1, &header);
    return found == CURLHE_OK ? header->value : "";
  }

 private:
  Result<int> Send(const std::string& url, std::span<const std::string> headers,
                   std::string_view body, bool keeps_reply, const std::stop_token& stop) {
    Set(CURLOPT_URL, url.c_str());
    // An empty Expect saves the round trip that curl would spend before a large body.
    const Owned<curl_slist, curl_slist_free_all> lines(curl_slist_append(nullptr, "Expect:"));
    for (const std::string& header : headers) curl_slist_append(lines.get(), header.c_str());
    Set(CURLOPT_HTTPHEADER, lines.get());
    if (body.empty()) {
      Set(CURLOPT_HTTPGET, 1L);
    } else {
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
      Set(CURLOPT_POSTFIELDS, &body.front());
    }
    keeps_reply_ = keeps_reply;
    reply_.clear();
    reply_bytes_ = 0;
    error_.front() = '\0';

    if (!connections_) connections_.reset(curl_multi_init());
    const CURLMcode added = curl_multi_add_handle(connections_.get(), request_.get());
    const CURLcode outcome = added == CURLM_OK ? Transfer(stop) : CURLE_FAILED_INIT;
    curl_multi_remove_handle(connections_.get(), request_.get());

    if (outcome != CURLE_OK && (keeps_reply || reply_bytes_ <= kMostReplyBytes)) {
      return Fail(ErrorCode::kUnavailable, "no answer from {}: {}", origin_,
                  error_.front() != '\0' ? error_.data() : curl_easy_strerror(outcome));
    }
    long status = 0;
    curl_easy_getinfo(request_.get(), CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
  }

  static std::size_t Receive(char* bytes, std::size_t /*one*/, std::size_t count, void* endpoint) {
    auto& self = *static_cast<CurlEndpoint*>(endpoint);
    self.reply_bytes_ += count;
    if (self.reply_bytes_ > (self.keeps_reply_ ? kMostFetchedBytes : kMostReplyBytes))
      return CURL_WRITEFUNC_ERROR;
    if (self.keeps_reply_) self.reply_.append(bytes, count);
    return count;
  }

  void Set(CURLoption option, auto value) { curl_easy_setopt(request_.get(), option, value); }

  CURLcode Transfer(const std::stop_token& stop) {
    CURLM* connections = connections_.get();
    const std::stop_callback wake(stop, [connections] { curl_multi_wakeup(connections); });
    while (!stop.stop_requested()) {
      int count = 0;
      if (curl_multi_perform(connections, &count) != CURLM_OK) return CURLE_FAILED_INIT;
      if (const CURLMsg* done = curl_multi_info_read(connections, &count)) return done->data.result;
      curl_multi_poll(connections, nullptr, 0, 60'000, nullptr);  // Or until curl's own timeout.
    }
    return CURLE_ABORTED_BY_CALLBACK;
  }

  const std::string url_;
  const std::string origin_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::size_t reply_bytes_ = 0;
  bool keeps_reply_ = false;
  std::string reply_;
  Owned<CURLM, curl_multi_cleanup> connections_;
  const Owned<CURL, curl_easy_cleanup> request_{curl_easy_init()};
};

}  // namespace

Result<std::unique_ptr<Endpoint>> Endpoint::Make(const EndpointOptions& options) {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kStarted != CURLE_OK)
    return Fail(ErrorCode::kInternal, "cannot start libcurl: {}", curl_easy_strerror(kStarted));
  ASSIGN_OR_RETURN(std::string origin, OriginOf(options.url, "url"));
  if (!options.proxy.empty()) RETURN_IF_ERROR(OriginOf(options.proxy, "proxy"));
  if (!options.certificate.empty() && !options.certificate.contains("-----BEGIN CERTIFICATE-----"))
    return Fail(ErrorCode::kInvalidArgument, "'certificate' must be the text of a PEM file");
  return std::make_unique<CurlEndpoint>(options, std::move(origin));
}

}  // namespace parallax::jobs::trigger
