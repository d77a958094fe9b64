#include "mongo/bounds.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/text.h"
#include "index/lookup.h"

namespace parallax::mongo {
namespace {

using KeyRange = lang::nosql::Interval;

// The values of several fields are combined only up to this many ranges.
constexpr std::size_t kMostCombinedRanges = 4096;

// A key followed by FF is past itself and whatever other fields follow it, and before the next.
KeyRange KeyRangeOf(lang::mongo::Interval interval, bool is_descending) {
  if (is_descending) {
    std::swap(interval.low, interval.high);
    std::swap(interval.includes_low, interval.includes_high);
  }
  KeyRange range;
  if (interval.low.exists()) index::AppendFieldKey(range.low, interval.low, is_descending);
  if (interval.high.exists()) index::AppendFieldKey(range.high, interval.high, is_descending);
  if (!interval.includes_low) range.low += '\xFF';
  if (interval.includes_high) range.high += '\xFF';
  // An open end is that of the rank, which is the first byte.
  if (!interval.low.exists()) range.low.assign(1, range.high[0]);
  if (!interval.high.exists()) range.high.assign(1, static_cast<char>(range.low[0] + 1));
  return range;
}

Bounds BoundsOfCondition(const lang::mongo::Condition& condition, bool is_descending) {
  std::vector<KeyRange> ranges;
  ranges.reserve(condition.intervals.size());
  for (const lang::mongo::Interval& interval : condition.intervals)
    ranges.push_back(KeyRangeOf(interval, is_descending));
  std::ranges::sort(ranges, {}, &KeyRange::low);
  Bounds bounds{.is_equality = condition.is_equality};
  for (KeyRange& range : ranges) {
    if (range.low >= range.high) continue;
    if (bounds.intervals.empty() || range.low >= bounds.intervals.back().high) {
      bounds.intervals.push_back(std::move(range));
    } else if (range.high > bounds.intervals.back().high) {
      bounds.intervals.back().high = std::move(range.high);
    }
  }
  return bounds;
}

Bounds IntersectBounds(const Bounds& a, const Bounds& b) {
  Bounds both{.is_equality = a.is_equality || b.is_equality};
  for (auto x = a.intervals.begin(), y = b.intervals.begin();
       x != a.intervals.end() && y != b.intervals.end(); x->high < y->high ? ++x : ++y) {
    KeyRange shared{std::max(x->low, y->low), std::min(x->high, y->high)};
    if (shared.low < shared.high) both.intervals.push_back(std::move(shared));
  }
  return both;
}

// `fixed` is how many of the first fields have one value.
void FindOrder(const index::KeyPattern& pattern, index::Traits traits, std::size_t fixed,
               const lang::mongo::Sort& sort, Route& route) {
  std::span terms = sort.terms();
  if (!terms.empty() && traits.has(index::Traits::kCutShort | index::Traits::kOnlyFirstField))
    return;
  std::optional<bool> is_backward;
  for (std::size_t i = 0; i < pattern.fields.size() && !terms.empty(); ++i) {
    const index::KeyPattern::Field& field = pattern.fields[i];
    if (field.dotted != terms[0].dotted || traits.has_arrays(i)) {
      if (i < fixed) continue;
      return;
    }
    if (i >= fixed) {
      const bool is_opposite = field.is_descending != terms[0].descending;
      if (is_backward.value_or(is_opposite) != is_opposite) return;
      is_backward = is_opposite;
    }
    terms = terms.subspan(1);
  }
  route.is_sorted = terms.empty();
  route.is_backward = route.is_sorted && is_backward.value_or(false);
}

// A filter takes such a step both as a position in an array and as a name in its elements.
bool HasPosition(const lang::mongo::Path& path) {
  return std::ranges::any_of(
      path, [](std::string_view step) { return lang::mongo::PositionOf(step).has_value(); });
}

}  // namespace

std::optional<Bounds> BoundsOf(Conditions conditions, std::string_view dotted, bool is_descending,
                               bool may_have_arrays) {
  std::optional<Bounds> found;
  for (const lang::mongo::Condition& condition : conditions) {
    if (condition.path != dotted) continue;
    Bounds bounds = BoundsOfCondition(condition, is_descending);
    if (found && !may_have_arrays) {
      found = IntersectBounds(*found, bounds);
    } else if (!found || (bounds.is_equality && !found->is_equality)) {
      found = std::move(bounds);
    }
  }
  return found;
}

Route RouteThrough(const IndexDefinition& index, index::Traits traits, Conditions conditions,
                   const lang::mongo::Sort& sort) {
  const auto& fields = index.pattern.fields;
  const std::size_t usable = traits.has(index::Traits::kOnlyFirstField) ? 1 : fields.size();
  Route route;
  std::vector<KeyRange> ranges{KeyRange::Only("")};
  std::size_t fixed = 0;
  for (std::size_t i = 0; i < usable; ++i) {
    const std::optional<Bounds> bounds =
        BoundsOf(conditions, fields[i].dotted, fields[i].is_descending, traits.has_arrays(i));
    if (!bounds || (i > 0 && ranges.size() * bounds->intervals.size() > kMostCombinedRanges)) break;
    route.is_bounded = true;
    if (fixed == i && bounds->is_one_value()) ++fixed;
    for (const KeyRange& before : std::exchange(ranges, {})) {
      // Terms have no more than this, and the bound keeps long values from being multiplied.
      const std::string start = before.low.substr(0, index::kTermBytes);
      for (const KeyRange& next : bounds->intervals) {
        ranges.push_back({start + next.low.substr(0, index::kTermBytes),
                          start + next.high.substr(0, index::kTermBytes)});
      }
    }
    if (!bounds->is_equality) break;
  }
  route.ranges = index::RangesOf(index::PrefixOf(index::CompositeId(index.id)), ranges);
  FindOrder(index.pattern, traits, fixed, sort, route);
  return route;
}

std::optional<Route> RouteThroughWildcard(const IndexDefinition& index,
                                          const lang::mongo::Condition& condition) {
  const lang::mongo::Path path = Split(condition.path, '.');
  const auto is_of_objects = [](const lang::mongo::Interval& interval) {
    return interval.low.is_object() || interval.high.is_object();
  };
  const lang::mongo::Path& start = index.pattern.fields[0].path;
  if (std::ranges::mismatch(start, path).in1 != start.end() || HasPosition(path) ||
      std::ranges::any_of(condition.intervals, is_of_objects)) {
    return std::nullopt;
  }
  return Route{.ranges = index::RangesOf(index::PrefixOf(index::WildcardId(index.id, path)),
                                         BoundsOfCondition(condition, false).intervals),
               .is_bounded = true};
}

std::optional<IndexDefinition::Key> UniqueKeyOf(const IndexDefinition& index,
                                                Conditions conditions) {
  if (!index.is_unique || !index.partial.passes_all()) return std::nullopt;
  IndexDefinition::Key key;
  for (const index::KeyPattern::Field& field : index.pattern.fields) {
    const auto found = std::ranges::find_if(conditions, [&](const lang::mongo::Condition& each) {
      return each.path == field.dotted && each.is_equality && each.intervals.size() == 1;
    });
    // Fields in one array have a key for each element, but can be matched by different ones.
    const auto starts_alike = [&](const auto& other) { return other.path[0] == field.path[0]; };
    if (found == conditions.end() || HasPosition(field.path) ||
        std::ranges::count_if(index.pattern.fields, starts_alike) > 1) {
      return std::nullopt;
    }
    key.push_back(found->intervals[0].low);
  }
  return key;
}

}  // namespace parallax::mongo
