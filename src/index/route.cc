#include "index/route.h"

#include <algorithm>
#include <tuple>

#include "index/lookup.h"

namespace parallax::index {
namespace {

using lang::nosql::Condition;
using lang::nosql::Ordering;

const Condition* MatchOn(const Condition& condition, const lang::nosql::Path& path) {
  for (const Condition& part : ConjunctsOf(condition)) {
    if (part.kind == Condition::Kind::kMatch && part.path == path) return &part;
  }
  return nullptr;
}

// Follows `members`, which are what the terms hold after `prefix`, if the order starts with them.
std::optional<Route> Follow(const std::string& prefix, std::span<const Ordering> members,
                            const Condition& condition, std::span<const Ordering> order) {
  Route route{.is_backward = order.front().is_descending != members.front().is_descending,
              .prefix_bytes = prefix.size(),
              .keys = members.size()};
  const auto agrees = [&](const Ordering& member, const Ordering& key) {
    return member.path == key.path &&
           (member.is_descending != key.is_descending) == route.is_backward;
  };
  if (members.size() > order.size() ||
      !std::ranges::equal(members, order.first(members.size()), agrees))
    return std::nullopt;
  const bool is_flipped = members.front().is_descending;
  route.orders_ties = members.size() == order.size() && !is_flipped;
  const Condition* match = is_flipped ? nullptr : MatchOn(condition, order.front().path);
  route.matches = match != nullptr ? 1 : 0;
  route.ranges =
      match != nullptr ? RangesOf(prefix, match->intervals) : std::vector{TermRange::All(prefix)};
  if (route.is_backward) std::ranges::reverse(route.ranges);
  return route;
}

}  // namespace

std::span<const Condition> ConjunctsOf(const Condition& condition) {
  if (condition.kind == Condition::Kind::kAnd) return condition.children;
  return {&condition, 1};
}

std::optional<Route> Route::Choose(const Policy& policy, const Condition& condition,
                                   std::span<const Ordering> order) {
  std::optional<Route> best;
  if (const Ordering first{order.front().path}; policy.Covers(first.path)) {
    best = Follow(PrefixOf(IdOf(first.path)), {&first, 1}, condition, order);
    if (best && best->matches == 0) best->optional_path = IdOf(first.path);
  }
  const auto merit = [](const Route& route) {
    return std::tuple(route.matches, route.keys, route.orders_ties);
  };
  for (std::size_t number = 0; number < policy.composites().size(); ++number) {
    const Composite& composite = policy.composites()[number];
    std::string prefix = PrefixOf(CompositeId(number));
    // Each path that the condition fixes may be passed over.
    for (std::size_t fixed = 0; fixed < composite.size() && prefix.size() < kTermBytes; ++fixed) {
      if (auto route = Follow(prefix, std::span(composite).subspan(fixed), condition, order)) {
        route->matches += fixed;
        if (!best || merit(*route) > merit(*best)) best = std::move(route);
      }
      const Condition* match = MatchOn(condition, composite[fixed].path);
      if (match == nullptr || match->intervals.size() != 1 ||
          !match->intervals.front().is_one_key())
        break;
      const std::size_t start = prefix.size();
      prefix += match->intervals.front().low;
      if (composite[fixed].is_descending) lang::nosql::FlipBits(prefix, start);
    }
  }
  return best;
}

void Route::FloorOf(const Entry& entry, std::string& floor) const {
  floor = entry.term.substr(prefix_bytes);
  if (orders_ties && entry.term.size() < kTermBytes) AppendBigEndian(floor, entry.created);
  if (is_backward) lang::nosql::FlipBits(floor, 0);
}

IsBefore Route::StartOf(const TermRange& range, std::string_view position) const {
  return [this, &range, position, floor = std::string()](const Entry& entry) mutable {
    if (entry.term < range.low) return true;
    if (entry.term >= range.high) return false;
    FloorOf(entry, floor);
    const bool is_wanted = floor >= position.substr(0, floor.size());
    return is_wanted == is_backward;
  };
}

}  // namespace parallax::index
