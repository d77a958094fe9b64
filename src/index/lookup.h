#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "base/result.h"
#include "index/indexes.h"
#include "index/view.h"

namespace parallax::index {

struct Posting {
  Sequence version = 0;
  Sequence created = 0;
  Rank rank = 0;
};

// The part of a condition that an index can answer. Must not outlive the view.
class Lookup {
 public:
  // Nothing if the index cannot narrow the condition down, or not within bounded memory.
  static std::optional<Lookup> Plan(const View& view, const lang::nosql::Condition& condition,
                                    const Costs& costs);

  std::size_t cost() const { return cost_; }
  std::size_t entries() const { return entries_; }  // About the most that Collect adds.

  // Adds each version that may meet the condition, in no order. Some are dead, and some repeat.
  [[nodiscard]] Status Collect(std::vector<Posting>& postings) const;

 private:
  using Kind = lang::nosql::Condition::Kind;

  Lookup(const Contents& contents, const Costs& costs, Kind kind)
      : contents_(&contents), costs_(&costs), kind_(kind) {}

  [[nodiscard]] Status CollectAll(std::vector<Posting>& postings) const;

  // Each of these drops the postings that cannot meet the condition. Probing seeks for each one,
  // and requires is_equality_.
  [[nodiscard]] Status KeepByReading(std::vector<Posting>& postings) const;
  [[nodiscard]] Status KeepByProbing(std::vector<Posting>& postings) const;

  const Contents* contents_;
  const Costs* costs_;
  Kind kind_;
  std::vector<TermRange> ranges_;
  bool is_equality_ = false;      // Whether each range is one term.
  std::vector<Lookup> children_;  // Cheapest first.
  std::size_t entries_ = 0;
  std::size_t cost_ = 0;
};

// The ranges of terms that follow `prefix` with a value in one of the intervals. They rise, and do
// not overlap.
std::vector<TermRange> RangesOf(const std::string& prefix,
                                std::span<const lang::nosql::Interval> intervals);

}  // namespace parallax::index
