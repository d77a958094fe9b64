#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "lang/nosql/access.h"
#include "store/partition_key.h"

// Which document keys a request, or a query's filter, confines itself to.
namespace parallax::api::cosmos {

using store::KeySpan;

// From the headers: a partition key or the start of a hierarchical one, a range, and a span of
// hashes. Those that are given all apply. Requires a container.
[[nodiscard]] Result<KeySpan> KeySpanOf(const Call& call);

// A partition, or one document in it, or all the partitions under the start of a hierarchical key.
struct Target {
  std::string hash;
  bool is_whole_key = false;
  KeySpan span;
};

// Where the documents that meet `condition` must lie, ordered by the start of the span. Nothing if
// they could be anywhere.
std::optional<std::vector<Target>> TargetsOf(const lang::nosql::Condition& condition,
                                             const store::PartitionScheme& scheme);

}  // namespace parallax::api::cosmos
