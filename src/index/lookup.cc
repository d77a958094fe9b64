#include "index/lookup.h"

#include <algorithm>

#include "index/run_cursor.h"

namespace parallax::index {
namespace {

constexpr std::size_t kMostPostings = 4'000'000;
// A page may need only some of the documents that an intersection would spare it.
constexpr std::size_t kPostingsPerFetchSaved = 4;

}  // namespace

std::vector<TermRange> RangesOf(const std::string& prefix,
                                std::span<const lang::nosql::Interval> intervals) {
  std::vector<TermRange> ranges;
  for (const lang::nosql::Interval& interval : intervals) {
    TermRange range = TermRange::Of(prefix, interval);
    // Two long values may be cut down to one term.
    if (!ranges.empty() && range.low < ranges.back().high) {
      ranges.back().high = std::move(range.high);
    } else {
      ranges.push_back(std::move(range));
    }
  }
  return ranges;
}

std::optional<Lookup> Lookup::Plan(const View& view, const lang::nosql::Condition& condition,
                                   const Costs& costs) {
  Lookup lookup(*view.contents, costs, condition.kind);
  if (condition.kind == Kind::kMatch) {
    if (!view.policy.Covers(condition.path)) return std::nullopt;
    lookup.ranges_ = RangesOf(PrefixOf(IdOf(condition.path)), condition.intervals);
    for (const RunPointer& run : view.contents->runs) {
      for (const TermRange& range : lookup.ranges_) lookup.entries_ += run->Estimate(range);
      lookup.cost_ += lookup.ranges_.size() * costs.seek;
    }
    lookup.cost_ += lookup.entries_ * costs.entry;
  } else {
    for (const lang::nosql::Condition& child : condition.children) {
      std::optional<Lookup> part = Plan(view, child, costs);
      if (!part && condition.kind == Kind::kOr) return std::nullopt;
      if (part) lookup.children_.push_back(*std::move(part));
    }
    if (lookup.children_.empty()) return std::nullopt;
    std::ranges::sort(lookup.children_, {}, &Lookup::cost_);
    for (const Lookup& child : lookup.children_) {
      lookup.entries_ += child.entries_;
      lookup.cost_ += child.cost_;
      if (condition.kind == Kind::kAnd) break;  // The rest are read only if they repay it.
    }
  }
  if (lookup.entries_ > kMostPostings) return std::nullopt;
  return lookup;
}

Status Lookup::Collect(std::vector<Posting>& postings) const {
  if (kind_ == Kind::kAnd) return CollectAll(postings);
  for (const Lookup& child : children_) RETURN_IF_ERROR(child.Collect(postings));
  for (const RunPointer& run : contents_->runs) {
    RunCursor cursor(*run);
    for (const TermRange& range : ranges_) {
      RETURN_IF_ERROR(cursor.ForEach(
          range, [&](const Entry& entry) { postings.emplace_back(entry.version, entry.rank); }));
    }
  }
  return {};
}

Status Lookup::CollectAll(std::vector<Posting>& postings) const {
  std::vector<Posting> shared;
  RETURN_IF_ERROR(children_.front().Collect(shared));
  std::vector<Posting> others;
  for (const Lookup& child : std::span(children_).subspan(1)) {
    if (child.cost_ * kPostingsPerFetchSaved >= shared.size() * costs_->fetch) break;
    others.clear();
    RETURN_IF_ERROR(child.Collect(others));
    Versions versions;
    for (const Posting& other : others) versions.add(other.version);
    std::erase_if(shared,
                  [&](const Posting& posting) { return !versions.contains(posting.version); });
  }
  postings.append_range(shared);
  return {};
}

}  // namespace parallax::index
