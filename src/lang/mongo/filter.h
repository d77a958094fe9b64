#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/bson.h"
#include "lang/mongo/variables.h"

namespace parallax::lang::mongo {

// Values of one rank between two ends. A missing end is open as far as the rank goes.
struct Interval {
  bson::Value low, high;
  bool includes_low = true, includes_high = true;
};

// Every document that passes the filter has, among the values that FindTested gives for `path`,
// one that is in some interval. No end is an array, null, undefined, MinKey or MaxKey. Two
// conditions on one path may be met by different elements of an array.
struct Condition {
  std::string_view path;
  std::vector<Interval> intervals;  // In no order; they may overlap. None if nothing can pass.
  bool is_equality = false;         // Each interval is one value.
};

// A query, such as {age: {$gt: 30}}. Immutable, thread-safe, and cheap to copy.
class Filter {
 public:
  Filter() = default;  // Passes every document.

  // Copies `query`, which is an object or missing.
  static Result<Filter> Parse(bson::Value query, const Variables& variables = {});

  // Only $expr, and a regular expression that takes too long, can fail.
  Result<bool> Matches(bson::Value document) const;

  // The element that the positional operator $ stands for, if the document passes by one.
  Result<std::optional<std::size_t>> MatchedPosition(bson::Value document) const;

  bool passes_all() const { return tree_ == nullptr; }
  bson::Value query() const;

  // What an index can narrow a search by. Candidates must still be tested with Matches.
  // The conditions point into this filter.
  std::vector<Condition> Conditions() const;

  struct Tree;
  const Tree* tree() const { return tree_.get(); }

 private:
  std::shared_ptr<const Tree> tree_;
};

// The value if `query` is just {_id: value}, which then passes exactly the document whose _id is
// Equal to it, and need not be parsed. Otherwise missing.
bson::Value SoleId(bson::Value query);

}  // namespace parallax::lang::mongo
