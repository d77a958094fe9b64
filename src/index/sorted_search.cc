#include "index/sorted_search.h"

#include <algorithm>

#include "base/memory.h"
#include "index/lookup.h"

namespace parallax::index {
namespace {

enum class Next : std::uint8_t { kWalk, kFetchMatches, kScan, kStop };

constexpr std::size_t kCountGrowth = 4;

class SortedSearch {
 public:
  SortedSearch(const View& view, const Request& request, const Route& route, const Costs& costs,
               const Visitor& visit)
      : view_(view),
        request_(request),
        route_(route),
        costs_(costs),
        visit_(visit),
        reader_(view, request.spans, visit) {
    if (ConjunctsOf(request.condition).size() > route.matches)
      filter_ = Lookup::Plan(view, request.condition, costs);
  }

  Status Run() {
    Result<Next> next = WalkRoute();
    if (next == Next::kFetchMatches) next = FetchMatches();
    if (!next) view_.report_damage(next.error());
    if (next.value_or(Next::kScan) != Next::kScan) return {};
    return reader_.Scan({}, [&](const lang::nosql::Candidate& candidate) {
      return offered_.contains(candidate.sequence) || visit_(candidate);
    });
  }

 private:
  // kWalk means that it came to the end.
  Result<Next> WalkRoute() {
    ASSIGN_OR_RETURN(Next next, Reconsider());
    if (next == Next::kWalk && !route_.is_backward) {
      ASSIGN_OR_RETURN(next, WalkLacking());
    }
    for (const TermRange& range : route_.ranges) {
      if (next != Next::kWalk) return next;
      ASSIGN_OR_RETURN(next, WalkRange(view_.contents->runs, range));
    }
    return next == Next::kWalk && route_.is_backward ? WalkLacking() : next;
  }

  Result<Next> WalkLacking() {
    if (!route_.optional_path) return Next::kWalk;
    std::vector<RunPointer> runs;
    for (const RunPointer& run : view_.contents->runs) {
      Result<RunPointer> lacking = run->Lacking(*route_.optional_path);
      if (!lacking && memory::IsRefusal(lacking.error())) return Next::kScan;
      RETURN_IF_ERROR(lacking);
      if (*lacking != nullptr) runs.push_back(*std::move(lacking));
    }
    return WalkRange(runs, route_.ranges.front());
  }

  Result<Next> WalkRange(std::span<const RunPointer> runs, const TermRange& range) {
    Walk walk(runs, route_.StartOf(range, request_.from_position), route_.is_backward);
    spent_ += runs.size() * costs_.seek;
    std::string floor;
    while (const Entry* entry = walk.Next()) {
      if (entry->term < range.low || entry->term >= range.high) break;
      spent_ += 2 * costs_.entry;
      if (IsCandidate({entry->version, entry->created, entry->rank})) {
        route_.FloorOf(*entry, floor);
        ASSIGN_OR_RETURN(const bool wants_more, Offer(entry->version, floor));
        if (!wants_more) return Next::kStop;
      }
      ASSIGN_OR_RETURN(const Next next, Reconsider());
      if (next != Next::kWalk) return next;
    }
    return walk.status().and_then([this] { return Reconsider(); });
  }

  Result<Next> Reconsider() {
    if (filter_ && spent_ + costs_.trifle >= filter_->cost()) RETURN_IF_ERROR(ApplyFilter());
    if (spent_ >= next_count_at_) {
      next_count_at_ = spent_ * kCountGrowth;
      const std::size_t as_costly = spent_ / costs_.scan;
      std::size_t count = 0;
      RETURN_IF_ERROR(reader_.Scan({}, [&](const auto&) { return ++count <= as_costly; }));
      if (count <= as_costly) return Next::kScan;
    }
    return matches_ && spent_ >= walk_until_ ? Next::kFetchMatches : Next::kWalk;
  }

  // From here on, the walk fetches only what the index says may match.
  Status ApplyFilter() {
    std::vector<Posting> postings;
    RETURN_IF_ERROR(filter_->Collect(postings));
    Versions matches;
    for (const Posting& posting : postings) {
      if (IsCandidate(posting)) matches.add(posting.version);
    }
    // So few that they cost less to fetch than the walk does to start.
    const std::size_t fetch_cost = matches.cardinality() * costs_.fetch;
    const bool are_few = fetch_cost <= 2 * view_.contents->runs.size() * costs_.seek;
    walk_until_ = spent_ + (are_few ? 0 : fetch_cost / 2);
    matches_ = std::move(matches);
    filter_.reset();
    return {};
  }

  Result<Next> FetchMatches() {
    for (const Sequence version : matches_.value_or(Versions()) - offered_) {
      ASSIGN_OR_RETURN(const bool wants_more, Offer(version, {}));
      if (!wants_more) break;
    }
    return Next::kStop;
  }

  bool IsCandidate(const Posting& posting) const {
    return (!matches_ || matches_->contains(posting.version)) && reader_.MayHold(posting.rank) &&
           !reader_.IsDead(posting.version);
  }

  Result<bool> Offer(Sequence version, std::string_view floor) {
    spent_ += costs_.lookup;
    ASSIGN_OR_RETURN(const std::optional<std::string> key, reader_.KeyOf(version));
    if (!key || offered_.contains(version)) return true;
    spent_ += costs_.fetch;
    ASSIGN_OR_RETURN(const bool wants_more, reader_.Offer(*key, version, floor));
    offered_.add(version);
    return wants_more;
  }

  const View& view_;
  const Request& request_;
  const Route& route_;
  const Costs& costs_;
  const Visitor& visit_;
  Reader reader_;

  std::optional<Lookup> filter_;  // Until it has been made into matches_.
  std::optional<Versions> matches_;
  Versions offered_;
  std::size_t spent_ = 0;
  std::size_t walk_until_ = 0;
  // When next to find out whether the spans could have been scanned in the time spent.
  std::size_t next_count_at_ = kCountGrowth * costs_.trifle;
};

}  // namespace

Status SearchSorted(const View& view, const Request& request, const Route& route,
                    const Costs& costs, const Visitor& visit) {
  return SortedSearch(view, request, route, costs, visit).Run();
}

}  // namespace parallax::index
