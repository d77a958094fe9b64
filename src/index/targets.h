#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/nosql/access.h"
#include "store/partition_key.h"
#include "store/record.h"

// The store's own key order is an index on the partition key and the id.
namespace parallax::index {

// A partition, or one document in it, or all the partitions under the start of a hierarchical key.
struct Target {
  std::string hash;
  bool is_whole_key = false;
  store::KeySpan span;
};

// `values` is a partition key as clients send it. For a hierarchical key it may stop short.
[[nodiscard]] Result<Target> TargetOfValues(std::string_view values,
                                            const store::PartitionScheme& scheme);

// Where the documents that meet `condition` must lie, ordered by the start of the span. Nothing if
// they could be anywhere.
std::optional<std::vector<Target>> TargetsOf(const lang::nosql::Condition& condition,
                                             const store::PartitionScheme& scheme);

// The ids, ascending, of which a document must have one to meet `condition`. Nothing if any may do.
std::optional<std::vector<std::string>> IdsOf(const lang::nosql::Condition& condition);

// The parts of the targets that are within `scope`. They rise, and do not overlap.
std::vector<store::KeySpan> SpansOf(std::span<const Target> targets, const store::KeySpan& scope);

}  // namespace parallax::index
