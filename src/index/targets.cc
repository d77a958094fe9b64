#include "index/targets.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/limits.h"
#include "document/parser.h"
#include "store/partition_hash.h"

namespace parallax::index {
namespace {

using lang::nosql::Condition;
using store::DocumentKey;
using store::PartitionScheme;

// The sort key that a condition fixes for each partition key path and, last, for the id. Empty
// where it fixes none.
using Pin = std::array<std::string_view, limits::kPartitionKeyPaths + 1>;
using Pins = std::vector<Pin>;  // Alternatives.

// An AND multiplies its alternatives. Past this many, a part of it is left unused.
constexpr std::size_t kMostCombinations = 100'000;

Pins PinsOfMatch(const Condition& match, const PartitionScheme& scheme) {
  const auto is_path = [&](std::span<const std::string> names) {
    return std::ranges::equal(match.path, names,
                              [](const lang::nosql::Step& step, const std::string& name) {
                                return !step.is_any_element && step.property == name;
                              });
  };
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < scheme.properties().size(); ++i) {
    if (is_path(scheme.properties()[i])) places.push_back(i);
  }
  if (is_path(std::array{std::string("id")})) places.push_back(limits::kPartitionKeyPaths);
  if (places.empty() || !std::ranges::all_of(match.intervals, &lang::nosql::Interval::is_one_key))
    return {Pin()};
  Pins pins(match.intervals.size());
  for (std::size_t i = 0; i < pins.size(); ++i) {
    for (const std::size_t place : places) pins[i][place] = match.intervals[i].low;
  }
  return pins;
}

// Nothing if they contradict each other.
std::optional<Pin> Both(Pin a, const Pin& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i].empty()) a[i] = b[i];
    if (!b[i].empty() && a[i] != b[i]) return std::nullopt;
  }
  return a;
}

Pins PinsOf(const Condition& condition, const PartitionScheme& scheme, std::size_t& combinations) {
  if (condition.kind == Condition::Kind::kMatch) return PinsOfMatch(condition, scheme);
  const bool is_and = condition.kind == Condition::Kind::kAnd;
  Pins pins(is_and ? 1 : 0);
  for (const Condition& child : condition.children) {
    const Pins more = PinsOf(child, scheme, combinations);
    if (!is_and) {
      pins.append_range(more);
    } else if (combinations + pins.size() * more.size() <= kMostCombinations) {
      combinations += pins.size() * more.size();
      for (const Pin& a : std::exchange(pins, {})) {
        for (const Pin& b : more) {
          if (const std::optional<Pin> both = Both(a, b)) pins.push_back(*both);
        }
      }
    }
  }
  return pins;
}

// The partition keys that equal the pinned values. Zero is two, since -0 has a hash of its own.
std::vector<std::string> SpellingsOf(const Pin& pin) {
  std::vector<std::string> arrays = {"["};
  for (std::size_t i = 0; i < limits::kPartitionKeyPaths && !pin[i].empty(); ++i) {
    const std::string json = lang::nosql::JsonOfSortKey(pin[i]);
    for (const std::string& start : std::exchange(arrays, {})) {
      arrays.push_back(start + json + ',');
      if (json == "0") arrays.push_back(start + "-0.0,");
    }
  }
  for (std::string& array : arrays) array.back() = ']';
  return arrays;
}

// Empty, which no id is, unless the key is a string's.
std::string IdOfSortKey(std::string_view key) {
  thread_local document::Parser parser;
  const auto id = parser.Parse(lang::nosql::JsonOfSortKey(key));
  return std::string(id ? (*id)->string() : "");
}

}  // namespace

Result<Target> TargetOfValues(std::string_view values, const PartitionScheme& scheme) {
  thread_local document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* array, parser.Parse(values));
  if (scheme.kind() == PartitionScheme::Kind::kMultiHash && array->is(document::Type::kArray) &&
      std::ranges::distance(*array) < std::ssize(scheme.paths())) {
    std::string hash;
    for (const document::Value& value : *array) hash += store::HashVersion2(std::array{&value});
    return Target{hash, false, {hash, hash + '\xFF'}};
  }
  ASSIGN_OR_RETURN(const store::PartitionKey partition, scheme.KeyFromValues(*array));
  return Target{partition.hash,
                true,
                {DocumentKey::Of(partition, "").bytes, DocumentKey::Of(partition, "\xFF").bytes}};
}

std::optional<std::vector<Target>> TargetsOf(const Condition& condition,
                                             const PartitionScheme& scheme) {
  std::vector<Target> targets;
  std::size_t combinations = 0;
  std::size_t bytes = 0;
  for (const Pin& pin : PinsOf(condition, scheme, combinations)) {
    for (const std::string_view key : pin) bytes += key.size();
    if (pin.front().empty() || bytes > limits::kComputedTextBytes) return std::nullopt;
    for (const std::string& values : SpellingsOf(pin)) {
      Result<Target> target = TargetOfValues(values, scheme);
      if (!target) continue;  // No document can have such a key.
      if (target->is_whole_key && !pin.back().empty()) {
        target->span.start += IdOfSortKey(pin.back());
        target->span.end = target->span.start + '\0';
      }
      targets.push_back(*std::move(target));
    }
  }
  std::ranges::sort(targets, {},
                    [](const Target& target) -> const std::string& { return target.span.start; });
  return targets;
}

std::optional<std::vector<std::string>> IdsOf(const Condition& condition) {
  std::set<std::string_view> keys;
  std::size_t combinations = 0;
  for (const Pin& pin : PinsOf(condition, PartitionScheme(), combinations)) keys.insert(pin.back());
  if (keys.contains("")) return std::nullopt;
  std::vector<std::string> ids;
  for (const std::string_view key : keys) {
    if (std::string id = IdOfSortKey(key); !id.empty()) ids.push_back(std::move(id));
  }
  return ids;
}

std::vector<store::KeySpan> SpansOf(std::span<const Target> targets, const store::KeySpan& scope) {
  std::vector<store::KeySpan> spans;
  std::string_view next = scope.start;
  for (const Target& target : targets) {
    next = std::max<std::string_view>(next, target.span.start);
    const std::string_view end = std::min(target.span.end, scope.end);
    if (next >= end) continue;
    spans.emplace_back(std::string(next), std::string(end));
    next = end;  // Targets may overlap.
  }
  return spans;
}

}  // namespace parallax::index
