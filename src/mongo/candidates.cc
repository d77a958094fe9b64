#include "mongo/candidates.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "index/indexes.h"
#include "lang/mongo/errors.h"
#include "mongo/bounds.h"
#include "mongo/claims.h"
#include "mongo/sources.h"

namespace parallax::mongo {
namespace {

// Costs are counted in documents scanned.
constexpr double kFetchCost = 15;
constexpr double kSortCost = 2;
// An index's estimates are rough, so a small collection is not scanned for a small gain.
constexpr double kScanSurcharge = 10'000;
// What a range of `_id` is taken to hold.
constexpr double kShareOfIdRange = 0.1;

bool IsUsable(const IndexDefinition& index) { return index.is_ready && !index.is_hidden; }

}  // namespace

// Chooses how to find the candidates of one search.
class Planner {
 public:
  Planner(const Collections& collections, const Collection& collection, const Search& search)
      : collections_(collections),
        collection_(collection),
        search_(search),
        conditions_(search.filter.Conditions()),
        ids_(BoundsOf(conditions_, "_id", /*is_descending=*/false, /*may_have_arrays=*/false)) {}

  Result<std::unique_ptr<Candidates>> Open() {
    if (search_.hint.exists() && !(search_.hint.is_object() && search_.hint.empty()))
      return FollowHint();
    if (ids_ && ids_->is_equality) return ReadIds();
    for (const IndexDefinition& index : collection_.indexes()) {
      const auto key = IsUsable(index) ? UniqueKeyOf(index, conditions_) : std::nullopt;
      if (key) return ReadUnique(index, *key);
    }
    for (const IndexDefinition& index : collection_.indexes().subspan(1)) {
      if (IsUsable(index) && MayHelp(index)) RETURN_IF_ERROR(AddRoutes(index));
    }
    ASSIGN_OR_RETURN(Option * best, routes_.empty() ? nullptr : Cheapest());
    return best != nullptr ? Walk(*best) : ReadIds();
  }

 private:
  struct Option {
    const IndexDefinition* index;
    Route route;
    double entries = 0;
  };

  Result<std::unique_ptr<Candidates>> FollowHint() {
    if (search_.hint["$natural"].is_number()) {
      return Label(ScanSpans(collections_.store(), collection_.id(), {store::KeySpan()},
                             /*is_backward=*/false),
                   Candidates::Method::kScan, nullptr, search_.sort.empty());
    }
    const IndexDefinition* index = collection_.FindIndex(search_.hint);
    if (index == nullptr || !IsUsable(*index)) {
      return lang::mongo::Refuse(lang::mongo::Code::kBadValue,
                                 "hint provided does not correspond to an existing index");
    }
    if (index->id != 0) RETURN_IF_ERROR(AddRoutes(*index));
    return routes_.empty() ? ReadIds() : Walk(routes_[0]);
  }

  // Asked first, since reading the indexes has a cost of its own.
  bool MayHelp(const IndexDefinition& index) const {
    if (index.pattern.is_wildcard) return !conditions_.empty();
    const std::string_view first = index.pattern.fields[0].dotted;
    return std::ranges::contains(conditions_, first, &lang::mongo::Condition::path) ||
           (!search_.sort.empty() && search_.sort.terms()[0].dotted == first);
  }

  Status AddRoutes(const IndexDefinition& index) {
    if (reader_ == nullptr) reader_ = collections_.indexes().ReadCollection(collection_.id());
    if (reader_ == nullptr || !reader_->Has(index.id)) return {};
    const auto add = [&](Route route) {
      route.is_sorted |= search_.sort.empty();
      const auto entries = static_cast<double>(reader_->Estimate(route.ranges));
      routes_.push_back({&index, std::move(route), entries});
    };
    if (index.pattern.is_wildcard) {
      for (const lang::mongo::Condition& condition : conditions_) {
        if (auto route = RouteThroughWildcard(index, condition)) add(*std::move(route));
      }
      return {};
    }
    // One condition and no order make the same route whatever the traits are.
    const bool needs_traits = conditions_.size() > 1 || !search_.sort.empty();
    ASSIGN_OR_RETURN(const index::Traits traits,
                     needs_traits ? reader_->TraitsOf(index.id) : index::Traits());
    add(RouteThrough(index, traits, conditions_, search_.sort));
    return {};
  }

  // Null if none beats reading in the order of `_id`.
  Result<Option*> Cheapest() {
    ASSIGN_OR_RETURN(const store::LogEnd end, collections_.store().EndOfLog(collection_.id()));
    const auto documents = static_cast<double>(end.usage[0].documents);
    const double scanned = ids_ ? documents * kShareOfIdRange : documents;
    double matches = scanned;
    for (Option& option : routes_) {
      if (option.route.is_bounded) {
        matches = std::min(matches, option.entries);
      } else {
        option.entries = documents;
      }
    }
    // Whatever comes in order can stop at the limit.
    const auto cost = [&](double reading, bool is_sorted) {
      if (!is_sorted) return reading + matches * kSortCost;
      const auto limit = static_cast<double>(search_.limit);
      return limit > 0 && limit < matches ? reading * limit / matches : reading;
    };
    Option* best = nullptr;
    double least = cost(scanned, IsInOrderOfIds()) + kScanSurcharge;
    for (Option& option : routes_) {
      if (!option.route.is_bounded && !option.route.is_sorted) continue;
      const double its = cost((option.entries + 1) * kFetchCost, option.route.is_sorted);
      if (its >= least) continue;
      least = its;
      best = &option;
    }
    return best;
  }

  bool IsInOrderOfIds() const {
    return search_.sort.empty() || search_.sort.terms()[0].dotted == "_id";
  }

  std::unique_ptr<Candidates> ReadIds() const {
    const bool is_by_id = !search_.sort.empty() && IsInOrderOfIds();
    const bool is_backward = is_by_id && search_.sort.terms()[0].descending;
    const std::string start = Collection::KeyOf(bson::Value::Null()).bytes.substr(0, 1);
    std::unique_ptr<Candidates> candidates;
    if (ids_ && ids_->is_equality) {
      std::vector<std::string> keys;
      for (const auto& interval : ids_->intervals) keys.push_back(start + interval.low);
      if (is_backward) std::ranges::reverse(keys);
      candidates = ReadKeys(collections_.store(), collection_.id(), std::move(keys));
    } else if (!ids_ && !is_backward && (search_.limit == 0 || !IsInOrderOfIds())) {
      candidates = ScanWhole(collections_.store(), collections_.pages(), collection_.id());
    } else {
      std::vector<store::KeySpan> spans(ids_ ? 0 : 1);
      for (const auto& interval : ids_.value_or(Bounds()).intervals)
        spans.push_back({start + interval.low, start + interval.high});
      candidates = ScanSpans(collections_.store(), collection_.id(), std::move(spans), is_backward);
    }
    const bool uses_ids = ids_ || is_by_id;
    return Label(std::move(candidates),
                 uses_ids ? Candidates::Method::kIds : Candidates::Method::kScan,
                 uses_ids ? collection_.indexes().data() : nullptr,
                 IsInOrderOfIds() || (ids_ && ids_->is_one_value()));
  }

  Result<std::unique_ptr<Candidates>> ReadUnique(const IndexDefinition& index,
                                                 const IndexDefinition::Key& key) const {
    const store::Store& store = collections_.store();
    ASSIGN_OR_RETURN(auto claim, store.Read(collection_.id(),
                                            store::DocumentKey::OfMemo(MemoOfKey(index, key))));
    // The claims of an index go once it has been dropped.
    const auto latest = store.catalog()->ContainerWithId(collection_.id());
    if (!claim && latest != nullptr &&
        !std::ranges::contains(latest->settings.collection->indexes, index.id,
                               &store::CollectionIndex::id)) {
      return ReadIds();
    }
    std::vector<std::string> owners;
    if (claim) owners.push_back(std::move(claim->body));
    return Label(ReadKeys(store, collection_.id(), std::move(owners)), Candidates::Method::kUnique,
                 &index, /*is_sorted=*/true);
  }

  std::unique_ptr<Candidates> Walk(Option& option) {
    reader_->Start(std::move(option.route.ranges), option.route.is_backward);
    return Label(FetchVersions(collections_.store(), collection_.id(), std::move(reader_)),
                 Candidates::Method::kIndex, option.index, option.route.is_sorted);
  }

  static std::unique_ptr<Candidates> Label(std::unique_ptr<Candidates> candidates,
                                           Candidates::Method method, const IndexDefinition* index,
                                           bool is_sorted) {
    candidates->method_ = method;
    candidates->index_ = index;
    candidates->is_sorted_ = is_sorted;
    return candidates;
  }

  const Collections& collections_;
  const Collection& collection_;
  const Search& search_;
  const std::vector<lang::mongo::Condition> conditions_;
  const std::optional<Bounds> ids_;
  std::unique_ptr<index::CollectionReader> reader_;
  std::vector<Option> routes_;
};

Result<std::unique_ptr<Candidates>> Candidates::Open(const Collections& collections,
                                                     CollectionPointer collection,
                                                     const Search& search) {
  ASSIGN_OR_RETURN(auto candidates, Planner(collections, *collection, search).Open());
  candidates->collection_ = std::move(collection);
  return candidates;
}

bool Candidates::IsQuick(const Collection& collection, const Search& search) {
  if (search.hint.exists()) return false;
  const std::vector<lang::mongo::Condition> conditions = search.filter.Conditions();
  const auto ids = BoundsOf(conditions, "_id", /*is_descending=*/false, /*may_have_arrays=*/false);
  if (ids && ids->is_equality) return ids->intervals.size() <= 1;
  return std::ranges::any_of(collection.indexes(), [&](const IndexDefinition& index) {
    return IsUsable(index) && UniqueKeyOf(index, conditions);
  });
}

}  // namespace parallax::mongo
