#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "index/policy.h"
#include "index/run.h"
#include "lang/nosql/access.h"

namespace parallax::index {

// Terms that, walked in turn, give documents in the order of an ORDER BY, or of its first keys.
struct Route {
  // Nothing if the policy has neither the first path nor a composite that fits.
  static std::optional<Route> Choose(const Policy& policy, const lang::nosql::Condition& condition,
                                     std::span<const lang::nosql::Ordering> order);

  // Overwrites `floor` with as much of the document's position as the entry tells.
  void FloorOf(const Entry& entry, std::string& floor) const;

  // Where to start the walk of a range, so as to pass over what surely lies before `position`.
  // The arguments must outlive the result.
  IsBefore StartOf(const TermRange& range, std::string_view position) const;

  std::vector<TermRange> ranges;  // In the order of the walk.
  // If set, documents that lack this path have no term, and belong at the low end.
  std::optional<PathId> optional_path;
  bool is_backward = false;
  std::size_t prefix_bytes = 0;  // Of each term, before the first sort key.
  std::size_t keys = 0;          // How many of the ORDER BY's it follows.
  std::size_t matches = 0;       // How many of the condition's it applies.
  bool orders_ties = false;      // Whether equal terms come as the query wants them.
};

// The conditions that must all hold.
std::span<const lang::nosql::Condition> ConjunctsOf(const lang::nosql::Condition& condition);

}  // namespace parallax::index
