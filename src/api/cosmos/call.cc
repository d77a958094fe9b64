#include "api/cosmos/call.h"

#include <limits>

#include "base/encoding.h"
#include "base/text.h"
#include "document/parser.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

document::Parser& BodyParser() {
  thread_local document::Parser parser;
  return parser;
}

}  // namespace

bool Call::HasTriggers() const {
  return !request.Header(kPreTriggerHeader).empty() || !request.Header(kPostTriggerHeader).empty();
}

bool Call::WantsBody() const { return !request.Header("prefer").contains("return=minimal"); }

Result<const document::Value*> Call::Body() const { return BodyParser().Parse(request.body); }

Result<const document::Value*> Call::BodyObject() const {
  return BodyParser().ParseObject(request.body);
}

Result<store::PartitionKey> Call::Partition() const {
  const std::string_view header = request.Header(kPartitionKeyHeader);
  if (header.empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "this request needs the partition key, in the header {}", kPartitionKeyHeader);
  }
  if (container->settings.collection) {
    return Fail(ErrorCode::kUnsupported,
                "'{}' is a MongoDB collection: this API can only query it or read its change feed, "
                "with no partition key",
                container->name);
  }
  thread_local document::Parser parser;
  const auto values = parser.Parse(header);
  if (!values) return WithContext(kPartitionKeyHeader, values.error());
  return container->settings.partitioning.KeyFromValues(**values);
}

Result<std::optional<store::RangeId>> Call::Range() const {
  // The range may follow the container's rid and a comma.
  const std::string_view text = Split(request.Header(kRangeHeader), ',').back();
  if (text.empty()) return std::nullopt;
  const std::optional<store::RangeId> range = ParseNumber<store::RangeId>(text);
  if (range && *range < store::kRangesPerContainer) return range;
  return Fail(ErrorCode::kInvalidArgument, "the container has no such partition key range");
}

Result<std::size_t> Call::PageSize() const {
  constexpr std::string_view kHeader = "x-ms-max-item-count";
  const Result<std::size_t> size = ParsePageSize(request.Header(kHeader));
  return size ? size : WithContext(kHeader, size.error());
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
    return Fail(ErrorCode::kPreconditionFailed,
                "the resource has changed: its etag is not the one in If-Match");
  }
  if (EtagMatches(if_none_match, version)) {
    return Fail(ErrorCode::kPreconditionFailed, "the resource matches If-None-Match");
  }
  return {};
}

Result<int> Conditions::StatusOfRead(store::Sequence version) const {
  RETURN_IF_ERROR(Conditions{if_match}.Check(version));
  return EtagMatches(if_none_match, version) ? 304 : 200;
}

Result<std::size_t> ParsePageSize(std::string_view text) {
  constexpr std::size_t kDefault = 100;
  if (text.empty()) return kDefault;
  if (text == "-1") return std::numeric_limits<std::size_t>::max();
  const std::size_t size = ParseNumber<std::size_t>(text).value_or(0);
  if (size > 0) return size;
  return Fail(ErrorCode::kInvalidArgument, "a page size must be a positive number, or -1");
}

bool EtagMatches(std::string_view condition, store::Sequence version) {
  if (condition.empty()) return false;
  const std::string etag = store::Etag(version);
  return condition == "*" || condition == etag || condition == etag.substr(1, etag.size() - 2);
}

}  // namespace parallax::api::cosmos
