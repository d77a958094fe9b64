#include "api/cosmos/query_scope.h"

#include <algorithm>

#include "base/encoding.h"
#include "index/targets.h"

namespace parallax::api::cosmos {

Result<KeySpan> KeySpanOf(const Call& call) {
  const store::PartitionScheme& scheme = call.container->settings.partitioning;
  ASSIGN_OR_RETURN(const std::optional<store::RangeId> range, call.Range());
  const auto start = DecodeHex(call.request.Header("x-ms-start-epk"));
  const auto end = DecodeHex(call.request.Header("x-ms-end-epk"));
  if (!start || !end)
    return Fail(ErrorCode::kInvalidArgument, "x-ms-start-epk and x-ms-end-epk must be hex");
  KeySpan span{std::string(scheme.RangeStart(range.value_or(0))),
               std::string(scheme.RangeStart(range ? *range + 1 : store::kRangesPerContainer))};
  const auto narrow = [&](const KeySpan& other) {
    span.start = std::max(span.start, other.start);
    span.end = std::max(span.start, std::min(span.end, other.end));
  };
  // Equal bounds name that one hash.
  narrow({*start, end->empty() ? span.end : (*end == *start ? *end + '\xFF' : *end)});
  if (const std::string_view values = call.request.Header(kPartitionKeyHeader); !values.empty()) {
    const Result<index::Target> target = index::TargetOfValues(values, scheme);
    if (!target) return WithContext(kPartitionKeyHeader, target.error());
    narrow(target->span);
  }
  narrow({call.key_prefix, call.key_prefix + '\xFF'});
  return span;
}

}  // namespace parallax::api::cosmos
