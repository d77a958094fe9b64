#include "region/primary_client.h"

#include <algorithm>
#include <utility>

#include "base/encoding.h"
#include "base/thread_pool.h"
#include "document/parser.h"
#include "feed/sleep.h"

namespace parallax::region {
namespace {

constexpr std::chrono::milliseconds kWatchPace{100};
constexpr std::chrono::milliseconds kOverloadPause{500};
constexpr int kUnauthorizedStatus = 401;
constexpr int kOverloadedStatus = 429;

std::unexpected<Error> RefusalIn(const net::ClientResponse& response) {
  document::Parser parser;
  const auto reply = parser.Parse(response.body);
  if (!reply || !(**reply)["error"]["message"].exists())
    return Fail(ErrorCode::kUnavailable, "the primary answered with status {}", response.status);
  const document::Value& error = (**reply)["error"];
  ErrorCode code = ErrorCode::kUnavailable;
  for (const ErrorCode known :
       {ErrorCode::kPreconditionFailed, ErrorCode::kExpired, ErrorCode::kNotFound}) {
    if (error["code"].string() == ErrorCodeName(known)) code = known;
  }
  return Fail(code, "{}", error["message"].string());
}

}  // namespace

PrimaryClient::PrimaryClient(const Upstream& upstream, std::chrono::seconds patience,
                             std::stop_token stop)
    : upstream_(upstream),
      patience_(patience),
      stop_(std::move(stop)),
      watcher_(std::bind_front(&PrimaryClient::Watch, this)) {}

void PrimaryClient::Watch(const std::stop_token& done) {
  SetUpThread("region-watch", Priority::kNormal);
  while (!done.stop_requested()) {
    feed::SleepUntil(Time::clock::now() + kWatchPace, done);
    const std::scoped_lock lock(mutex_);
    if (http_ != nullptr && (stop_.stop_requested() || Time::clock::now() > deadline_.load()))
      http_->Interrupt();
  }
}

Result<std::string> PrimaryClient::Send(std::string_view method, std::string_view target,
                                        std::string_view body) {
  std::string received;
  const auto take = [&](std::string_view piece) {
    received += piece;
    deadline_ = Time::clock::now() + patience_;
    return Status();
  };
  const Time give_up = Time::clock::now() + patience_;
  std::vector<std::string> keys = upstream_.keys();
  std::ranges::partition(keys, [this](const std::string& key) { return key == key_; });
  for (const std::string& key : keys) {
    ASSIGN_OR_RETURN(auto response, SendWithKey(key, method, target, body, take));
    while (response.status == kOverloadedStatus && Time::clock::now() < give_up) {
      feed::SleepUntil(Time::clock::now() + kOverloadPause, stop_);
      ASSIGN_OR_RETURN(response, SendWithKey(key, method, target, body, take));
    }
    if (response.status / 100 == 2) return received;
    if (response.status != kUnauthorizedStatus) return RefusalIn(response);
  }
  return Fail(ErrorCode::kUnauthorized,
              "{} does not take this server's key: give its account key as --follow-key",
              upstream_.endpoint);
}

Result<net::ClientResponse> PrimaryClient::SendWithKey(const std::string& key,
                                                       std::string_view method,
                                                       std::string_view target,
                                                       std::string_view body,
                                                       const net::BodySink& sink) {
  if (stop_.stop_requested()) return Fail(ErrorCode::kCancelled, "the region is stopping");
  if (http_ == nullptr || key != key_) {
    const std::scoped_lock lock(mutex_);
    ASSIGN_OR_RETURN(http_,
                     net::HttpClient::Make({upstream_.endpoint, key, upstream_.certificate_file}));
    key_ = key;
  }
  deadline_ = Time::clock::now() + patience_;
  Result<net::ClientResponse> response = http_->Send(method, target, body, sink);
  const bool is_late = Time::clock::now() > deadline_.exchange(Time::max());
  if (response || !is_late) return response;
  return Fail(ErrorCode::kUnavailable, "no answer from {} in {} seconds", upstream_.endpoint,
              patience_.count());
}

Status PrimaryClient::CopyKeys(std::string_view region) {
  ASSIGN_OR_RETURN(const std::string reply,
                   Send("GET", "/api/keys?region=" + EncodePercent(region)));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* keys, parser.ParseObject(reply));
  return upstream_.adopt_keys((*keys)["primary"].string(), (*keys)["secondary"].string());
}

}  // namespace parallax::region
