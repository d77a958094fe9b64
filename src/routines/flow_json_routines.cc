// The arrays, maps and structures of data flows, which are JSON text. These routines move pieces of
// that text about, so no number in it is rounded.

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_set>

#include "base/format.h"
#include "base/text.h"
#include "routines/routine.h"

namespace parallax::routines {
namespace {

using JsonTexts = std::vector<Text>;

plan::JsonItem ItemOf(Text json) {
  using enum plan::JsonKind;
  switch (json.empty() ? 'n' : json[0]) {
    case '{': return {kObject, json};
    case '[': return {kArray, json};
    case '"': return {kString, json};
    case 'n': return {kNull, json};
    default: return {json[0] > '9' ? kBoolean : kNumber, json};
  }
}

// An object's are its values.
JsonTexts ElementsOf(Text json) {
  JsonTexts elements;
  for (const auto& [key, value] : plan::ListJson(ItemOf(json))) elements.push_back(value.json);
  return elements;
}

JsonTexts ArgumentsOf(In a) {
  JsonTexts arguments;
  for (std::size_t i = 0; i < a.size(); ++i) arguments.push_back(a.text(i));
  return arguments;
}

std::string JsonArray(std::span<const Text> elements) {
  std::string json = "[";
  for (const Text element : elements) json.append(json.size() > 1 ? "," : "").append(element);
  return json + "]";
}

// From keys and values in turn. A key that is not a string becomes one. Of a key that is repeated
// the last value stays, and a null key is dropped.
std::string JsonObject(std::span<const Text> pieces) {
  StringMap<std::size_t> places;
  std::vector<std::pair<Text, Text>> properties;
  for (; pieces.size() >= 2; pieces = pieces.subspan(2)) {
    if (pieces[0] == "null") continue;
    const auto [place, is_new] = places.emplace(ItemOf(pieces[0]).Text(), properties.size());
    if (is_new) properties.emplace_back(pieces[0], "");
    properties[place->second].second = pieces[1];
  }
  std::string json = "{";
  for (const auto& [key, value] : properties) {
    if (json.size() > 1) json += ',';
    key.starts_with('"') ? json += key : json += Dynamic(key).ToJson();
    json.append(":").append(value);
  }
  return json + "}";
}

// `wanted` is a JsonKind. kNull takes any value as it is, and kString any value as text.
Dynamic AsKind(const plan::JsonItem& item, Integer wanted) {
  const auto kind = static_cast<plan::JsonKind>(wanted);
  if (item.kind == plan::JsonKind::kNull) return {};
  if (kind == plan::JsonKind::kString) return item.Text();
  return kind == plan::JsonKind::kNull || kind == item.kind ? Dynamic(item.json) : Dynamic();
}

// (json, the kind wanted, ...)
Out ReadStep(In a, const plan::JsonPath::Step& step) {
  if (ItemOf(a.text(0)).is_scalar()) return {};
  const auto found = plan::FindJson(a.text(0), std::span(&step, 1)).value_or(std::nullopt);
  return found ? AsKind(*found, a.integer(1)) : Dynamic();
}

Out ReadPosition(In a) {
  return a.integer(2) < 1 ? Dynamic() : ReadStep(a, static_cast<std::size_t>(a.integer(2) - 1));
}

Out CheckedJson(In a) {
  const Result<plan::JsonItem> item = plan::ParseJson(a.text(0));
  return item ? Dynamic(item->json) : Dynamic();
}

// (array, position, count). A negative position counts from the end.
Out SliceElements(In a) {
  const JsonTexts elements = ElementsOf(a.text(0));
  const Integer size = std::ssize(elements);
  const Integer first = a.integer(1) < 0 ? size + a.integer(1) : a.integer(1) - 1;
  if (first < 0 || first >= size) return "[]";
  const Integer count = a.size() > 2 ? a.integer(2) : size;
  return JsonArray(std::span(elements).subspan(first, std::clamp<Integer>(count, 0, size - first)));
}

Result<std::string> KeyOfJson(Text json) { return Dynamic::Parse(json).transform(&Dynamic::Key); }

enum class SetOperation : std::uint8_t { kUnion, kIntersect, kExcept };

// Gives each element once, in the order in which they were met.
template <SetOperation kOperation>
Out CombineSets(In a) {
  JsonTexts elements = ElementsOf(a.text(0));
  std::unordered_set<std::string> others;
  for (const Text other : ElementsOf(a.text(1))) {
    if (kOperation == SetOperation::kUnion) elements.push_back(other);
    ASSIGN_OR_RETURN(std::string key, KeyOfJson(other));
    others.insert(std::move(key));
  }
  std::unordered_set<std::string> seen;
  JsonTexts kept;
  for (const Text element : elements) {
    ASSIGN_OR_RETURN(std::string key, KeyOfJson(element));
    const bool belongs = kOperation == SetOperation::kUnion ||
                         others.contains(key) == (kOperation == SetOperation::kIntersect);
    if (belongs && seen.insert(std::move(key)).second) kept.push_back(element);
  }
  return JsonArray(kept);
}

// (array, levels)
Out FlattenLevels(In a) {
  JsonTexts elements = ElementsOf(a.text(0));
  for (Integer level = std::min<Integer>(a.integer(1), limits::kDocumentDepth); level > 0;
       --level) {
    for (const Text element : std::exchange(elements, {})) {
      if (element.starts_with('[')) {
        elements.append_range(ElementsOf(element));
      } else if (element != "null") {
        elements.push_back(element);
      }
    }
  }
  return JsonArray(elements);
}

// An array of [key, value].
Out ListEntries(In a) {
  std::string json = "[";
  if (a.text(0).starts_with('{')) {
    for (const auto& [key, value] : plan::ListJson(ItemOf(a.text(0)))) {
      json += Formatted("{}[{},{}]", json.size() > 1 ? "," : "", key.json, value.json);
    }
  }
  return json + "]";
}

// (keys, values). Null unless there are as many of each.
Out ZipEntries(In a) {
  const JsonTexts keys = ElementsOf(a.text(0));
  const JsonTexts values = ElementsOf(a.text(1));
  if (keys.size() != values.size()) return {};
  JsonTexts pieces;
  for (std::size_t i = 0; i < keys.size(); ++i) pieces.append_range(std::array{keys[i], values[i]});
  return JsonObject(pieces);
}

// (array, a key for each element, whether to descend). Keys are all numbers or all strings, and
// null is the least. Elements that tie keep their order.
Out SortByKeys(In a) {
  const JsonTexts elements = ElementsOf(a.text(0));
  std::vector<std::tuple<bool, long double, std::string, Integer>> keys;
  for (const Text json : ElementsOf(a.text(1))) {
    const plan::JsonItem key = ItemOf(json);
    const std::optional<long double> number = ParseNumber<long double>(json);
    keys.emplace_back(json != "null", number.value_or(0), number ? "" : key.Text(),
                      std::ssize(keys) * (a.flag(2) ? -1 : 1));
  }
  if (keys.size() != elements.size()) return {};
  std::ranges::sort(keys);
  if (a.flag(2)) std::ranges::reverse(keys);
  JsonTexts sorted;
  for (const auto& key : keys) sorted.push_back(elements[std::abs(std::get<Integer>(key))]);
  return JsonArray(sorted);
}

Out CountUp(In a) {
  if (a.integer(0) > kMostElements) {
    return Fail(ErrorCode::kTooLarge, "mapLoop() gives no more than {} elements", kMostElements);
  }
  RETURN_IF_ERROR(a.CheckSize(a.integer(0)));
  Array numbers;
  for (Integer i = 1; i <= a.integer(0); ++i) numbers.emplace_back(i);
  return numbers;
}

constexpr auto kFlowJsonRoutines = std::to_array<Routine>({
    {"$flow_quote", "string -> json", [](In a) -> Out { return Dynamic(a.text(0)).ToJson(); }},
    {"$flow_json", "string -> json", CheckedJson},
    {"$flow_read", "json, long -> text",
     [](In a) -> Out { return AsKind(ItemOf(a.text(0)), a.integer(1)); }},
    {"$flow_member", "json, long, string -> text",
     [](In a) { return ReadStep(a, std::string(a.text(2))); }},
    {"$flow_element", "json, long, long -> text", ReadPosition},
    {"$flow_key", "json -> text", [](In a) -> Out { return KeyOfJson(a.text(0)); }},
    {"$flow_array", "json... -> json", [](In a) -> Out { return JsonArray(ArgumentsOf(a)); }},
    {"$flow_object", "json... -> json", [](In a) -> Out { return JsonObject(ArgumentsOf(a)); }},
    {"$flow_size", "json -> long", [](In a) -> Out { return ElementsOf(a.text(0)).size(); }},
    {"$flow_slice", "json, long, long? -> json", SliceElements},
    {"$flow_union", "json, json=[] -> json", CombineSets<SetOperation::kUnion>},
    {"$flow_intersect", "json, json -> json", CombineSets<SetOperation::kIntersect>},
    {"$flow_except", "json, json -> json", CombineSets<SetOperation::kExcept>},
    {"$flow_flatten", "json, long -> json", FlattenLevels},
    {"$flow_entries", "json -> json", ListEntries},
    {"$flow_zip", "json, json -> json", ZipEntries},
    {"$flow_sort", "json, json, bool=false -> json", SortByKeys},
    {"$flow_range", "long -> dynamic", CountUp},
});

}  // namespace

std::span<const Routine> FlowJsonRoutines() { return kFlowJsonRoutines; }

}  // namespace parallax::routines
