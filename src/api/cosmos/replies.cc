#include "api/cosmos/replies.h"

#include <algorithm>

#include "api/common/backpressure.h"
#include "api/common/http.h"
#include "base/crypto.h"
#include "base/format.h"
#include "base/limits.h"
#include "document/json_writer.h"

namespace parallax::api::cosmos {

std::unexpected<Error> WithSubStatus(std::unexpected<Error> failure, int sub_status) {
  failure.error().number = sub_status;
  return failure;
}

std::size_t ReadCharge(std::size_t bytes) {
  return std::max<std::size_t>(1, (bytes + limits::kKibibyte - 1) / limits::kKibibyte);
}

std::size_t WriteCharge(std::size_t bytes) { return 5 * ReadCharge(bytes); }

net::Response MakeResponse(int status, std::string body, std::size_t charge) {
  net::Response response(status, std::move(body));
  response.AddHeader("x-ms-request-charge", std::to_string(charge));
  response.AddHeader("x-ms-activity-id", RandomUuid());
  return response;
}

net::Response ErrorResponse(const Error& error) {
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("code").String(ErrorCodeName(error.code));
  json.Key("message").String(error.message).EndObject();
  net::Response response = MakeResponse(HttpStatus(error.code), std::move(body));
  if (error.code == ErrorCode::kOverloaded) {
    response.AddHeader("x-ms-retry-after-ms", std::to_string(kRetryAfter.count()));
    response.AddHeader("x-ms-substatus", "3200");  // Out of throughput.
  }
  // SDKs then read the account again, and send the write where it says.
  if (error.code == ErrorCode::kReadOnly) response.AddHeader("x-ms-substatus", "3");
  if (error.number != 0) response.AddHeader("x-ms-substatus", std::to_string(error.number));
  return response;
}

FeedPage::FeedPage(std::string_view parent_rid, std::string_view list_name) {
  document::JsonWriter(body_)
      .BeginObject()
      .Key("_rid")
      .String(parent_rid)
      .Key(list_name)
      .BeginArray();
}

std::string& FeedPage::Add() {
  if (count_++ > 0) body_ += ',';
  return body_;
}

net::Response FeedPage::Finish(std::string_view continuation) && {
  body_ += Formatted(R"(],"_count":{}}})", count_);
  const std::size_t charge = ReadCharge(body_.size());
  net::Response response = MakeResponse(200, std::move(body_), charge);
  response.AddHeader("x-ms-item-count", std::to_string(count_));
  if (!continuation.empty()) response.AddHeader("x-ms-continuation", continuation);
  return response;
}

}  // namespace parallax::api::cosmos
