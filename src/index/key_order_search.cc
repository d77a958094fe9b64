#include "index/key_order_search.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "index/lookup.h"

namespace parallax::index {
namespace {

enum class Outcome : std::uint8_t { kDone, kUnfinished };

class KeyOrderSearch {
 public:
  KeyOrderSearch(const View& view, const Request& request, const Costs& costs, const Visitor& visit)
      : view_(view),
        request_(request),
        costs_(costs),
        visit_(visit),
        reader_(view, request.spans, visit) {}

  Status Run() {
    if (const std::optional<Lookup> lookup = Lookup::Plan(view_, request_.condition, costs_)) {
      const Result<Outcome> outcome = Use(*lookup);
      if (outcome == Outcome::kDone) return {};
      if (!outcome) view_.report_damage(outcome.error());
    }
    return reader_.Scan(next_key_, visit_);
  }

 private:
  Result<Outcome> Use(const Lookup& lookup) {
    ASSIGN_OR_RETURN(Outcome outcome, ScanForAsLongAs(lookup.cost()));
    if (outcome == Outcome::kDone) return outcome;
    std::vector<Posting> postings;
    RETURN_IF_ERROR(lookup.Collect(postings));
    if (postings.size() * (costs_.lookup + costs_.fetch) > CountVersions() * costs_.scan)
      return Outcome::kUnfinished;
    std::erase_if(postings, [&, first = RankOf(next_key_)](const Posting& posting) {
      return posting.rank < first || !reader_.MayHold(posting.rank);
    });

    // A page may need only the first few, so they are not all sorted.
    std::ranges::make_heap(postings, std::greater(), &Posting::rank);
    std::vector<Sequence> versions;
    while (!postings.empty() && outcome == Outcome::kUnfinished) {
      const Rank rank = postings.front().rank;
      for (versions.clear(); !postings.empty() && postings.front().rank == rank;
           postings.pop_back()) {
        std::ranges::pop_heap(postings, std::greater(), &Posting::rank);
        if (!reader_.IsDead(postings.back().version)) versions.push_back(postings.back().version);
      }
      if (rank >= RankOf(next_key_)) {
        ASSIGN_OR_RETURN(outcome, OfferOneRank(versions));
      }
    }
    return Outcome::kDone;
  }

  // These are mostly one partition's, and only their keys can put them in order.
  Result<Outcome> OfferOneRank(std::vector<Sequence>& versions) {
    ASSIGN_OR_RETURN(const Outcome outcome, ScanForAsLongAs(versions.size() * costs_.lookup));
    if (outcome == Outcome::kDone) return outcome;
    std::ranges::sort(versions);
    std::vector<std::pair<std::string, Sequence>> keys;
    for (const Sequence version : versions) {
      ASSIGN_OR_RETURN(std::optional<std::string> key, reader_.KeyOf(version));
      if (key) keys.emplace_back(*std::move(key), version);
    }
    std::ranges::sort(keys);
    for (const auto& [key, version] : keys) {
      if (key < next_key_) continue;
      ASSIGN_OR_RETURN(const bool wants_more, reader_.Offer(key, version));
      if (!wants_more) return Outcome::kDone;
      next_key_.assign(key).push_back('\0');
    }
    return Outcome::kUnfinished;
  }

  Result<Outcome> ScanForAsLongAs(std::size_t cost) {
    if (cost <= costs_.trifle) return Outcome::kUnfinished;
    Outcome outcome = Outcome::kDone;
    std::size_t spent = 0;
    RETURN_IF_ERROR(reader_.Scan(next_key_, [&](const lang::nosql::Candidate& candidate) {
      if (!visit_(candidate)) return false;
      next_key_.assign(candidate.key).push_back('\0');
      spent += costs_.scan;
      if (spent >= cost) outcome = Outcome::kUnfinished;
      return outcome == Outcome::kDone;
    }));
    return outcome;
  }

  std::size_t CountVersions() const {
    std::size_t count = 0;
    for (const RunPointer& run : view_.contents->runs) count += run->documents();
    return count;
  }

  const View& view_;
  const Request& request_;
  const Costs& costs_;
  const Visitor& visit_;
  Reader reader_;
  // Every candidate before this has been visited.
  std::string next_key_ = request_.spans.empty() ? "" : request_.spans.front().start;
};

}  // namespace

Status SearchInKeyOrder(const View& view, const Request& request, const Costs& costs,
                        const Visitor& visit) {
  return KeyOrderSearch(view, request, costs, visit).Run();
}

}  // namespace parallax::index
