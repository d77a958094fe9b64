#include "api/cosmos/call.h"

#include <limits>

#include "base/encoding.h"
#include "base/text.h"
#include "document/parser.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {

bool Call::Flag(std::string_view header) const {
  return EqualsIgnoreAsciiCase(request.Header(header), "true");
}

Result<const document::Value*> Call::BodyObject() const {
  thread_local document::Parser parser;
  return parser.ParseObject(request.body);
}

Result<store::PartitionKey> Call::Partition() const {
  const std::string_view header = request.Header(kPartitionKeyHeader);
  if (header.empty()) {
    return Fail(ErrorCode::kInvalidArgument, "this request needs the partition key, in the header {}",
                kPartitionKeyHeader);
  }
  thread_local document::Parser parser;
  const auto values = parser.Parse(header);
  if (!values) return WithContext(kPartitionKeyHeader, values.error());
  return container->settings.partitioning.KeyFromValues(**values);
}

Result<std::size_t> Call::PageSize() const {
  constexpr std::size_t kDefault = 100;
  const std::string_view header = request.Header("x-ms-max-item-count");
  if (header.empty()) return kDefault;
  if (header == "-1") return std::numeric_limits<std::size_t>::max();
  const std::size_t size = ParseNumber<std::size_t>(header).value_or(0);
  if (size == 0) {
    return Fail(ErrorCode::kInvalidArgument, "x-ms-max-item-count must be a positive number, or -1");
  }
  return size;
}

Result<std::string> Call::HexContinuation() const {
  if (auto bytes = DecodeHex(request.Header("x-ms-continuation"))) return *std::move(bytes);
  return Fail(ErrorCode::kInvalidArgument, "x-ms-continuation is not a token of this list");
}

Conditions Conditions::Of(const net::Request& request) {
  return {request.Header("if-match"), request.Header("if-none-match")};
}

Status Conditions::Check(store::Sequence version) const {
  if (!if_match.empty() && !EtagMatches(if_match, version)) {
    return Fail(ErrorCode::kPreconditionFailed, "the resource has changed: its etag is not the one in If-Match");
  }
  if (EtagMatches(if_none_match, version)) {
    return Fail(ErrorCode::kPreconditionFailed, "the resource matches If-None-Match");
  }
  return {};
}

bool EtagMatches(std::string_view condition, store::Sequence version) {
  if (condition.empty()) return false;
  const std::string etag = store::Etag(version);
  return condition == "*" || condition == etag || condition == etag.substr(1, etag.size() - 2);
}

}  // namespace parallax::api::cosmos
