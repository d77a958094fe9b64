#include "index/lookup.h"

#include <algorithm>

#include "index/run_cursor.h"

namespace parallax::index {
namespace {

constexpr std::size_t kMostPostings = 3'000'000;
// A page may need only some of the documents that an intersection would spare it.
constexpr std::size_t kFetchesPerOneSaved = 4;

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
    lookup.is_equality_ =
        std::ranges::all_of(condition.intervals, &lang::nosql::Interval::is_one_key);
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
  if (postings.empty()) postings.reserve(entries_);
  for (const Lookup& child : children_) RETURN_IF_ERROR(child.Collect(postings));
  for (const RunPointer& run : contents_->runs) {
    RunCursor cursor(*run);
    for (const TermRange& range : ranges_) {
      RETURN_IF_ERROR(cursor.ForEach(range, [&](const Entry& entry) {
        postings.emplace_back(entry.version, entry.created, entry.rank);
      }));
    }
  }
  return {};
}

Status Lookup::CollectAll(std::vector<Posting>& postings) const {
  std::vector<Posting> shared;
  RETURN_IF_ERROR(children_.front().Collect(shared));
  for (const Lookup& child : std::span(children_).subspan(1)) {
    const std::size_t probing =
        child.is_equality_ ? shared.size() * child.ranges_.size() * costs_->lookup : child.cost_;
    if (std::min(probing, child.cost_) * kFetchesPerOneSaved >= shared.size() * costs_->fetch)
      continue;
    RETURN_IF_ERROR(probing < child.cost_ ? child.KeepByProbing(shared)
                                          : child.KeepByReading(shared));
  }
  postings.append_range(shared);
  return {};
}

Status Lookup::KeepByReading(std::vector<Posting>& postings) const {
  Versions versions;
  for (const Posting& posting : postings) versions.add(posting.version);
  postings.clear();
  RETURN_IF_ERROR(Collect(postings));
  std::erase_if(postings,
                [&](const Posting& posting) { return !versions.contains(posting.version); });
  return {};
}

Status Lookup::KeepByProbing(std::vector<Posting>& postings) const {
  std::ranges::sort(postings, {}, &Posting::created);
  std::vector<Posting> kept;
  for (const RunPointer& run : contents_->runs) {
    RunCursor cursor(*run);
    for (const TermRange& range : ranges_) {
      for (const Posting& posting : postings) {
        if (posting.version <= run->stretch().after || posting.version > run->stretch().through)
          continue;
        const Entry wanted{range.low, posting.created};
        cursor.SeekAfter([&](const Entry& entry) { return entry < wanted; });
        if (cursor.entry() != nullptr && !(wanted < *cursor.entry())) kept.push_back(posting);
      }
    }
    RETURN_IF_ERROR(Status(cursor.status()));
  }
  postings = std::move(kept);
  return {};
}

}  // namespace parallax::index
