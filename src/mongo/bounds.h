#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "index/collection_terms.h"
#include "lang/mongo/filter.h"
#include "lang/mongo/sort.h"
#include "lang/nosql/access.h"
#include "mongo/index_definition.h"

// From what a filter asks of some fields to the ranges of keys where its documents must be.
namespace parallax::mongo {

using Conditions = std::span<const lang::mongo::Condition>;

struct Bounds {
  // Of the keys that index::AppendFieldKey makes. They rise, and do not overlap.
  std::vector<lang::nosql::Interval> intervals;
  bool is_equality = false;

  bool is_one_value() const { return is_equality && intervals.size() == 1; }
};

// Nothing if no condition is on that path. Where it may have arrays, each condition can be met by
// another element, so only one is used.
std::optional<Bounds> BoundsOf(Conditions conditions, std::string_view dotted, bool is_descending,
                               bool may_have_arrays);

// One way to walk an index.
struct Route {
  std::vector<index::TermRange> ranges;
  bool is_bounded = false;  // Otherwise it passes every document.
  bool is_sorted = false;   // In the order that was asked for, if any was.
  bool is_backward = false;
};

// Requires an index that is no wildcard.
Route RouteThrough(const IndexDefinition& index, index::Traits traits, Conditions conditions,
                   const lang::mongo::Sort& sort);

// Nothing if that wildcard index cannot serve the condition.
std::optional<Route> RouteThroughWildcard(const IndexDefinition& index,
                                          const lang::mongo::Condition& condition);

// The one key of a unique index that any document which meets the conditions must have claimed.
std::optional<IndexDefinition::Key> UniqueKeyOf(const IndexDefinition& index,
                                                Conditions conditions);

}  // namespace parallax::mongo
