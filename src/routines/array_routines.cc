// Arrays, and arrays as sets.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>
#include <unordered_set>

#include "routines/routine.h"
#include "routines/time_text.h"

namespace parallax::routines {
namespace {

using KeySet = std::unordered_set<std::string>;

// Where the elements of a value that is not an array are wanted, it has none.
std::span<const Dynamic> ElementsOf(const Dynamic& value) {
  const auto* array = value.get<Array>();
  return array != nullptr ? std::span(*array) : std::span<const Dynamic>();
}

Dynamic At(std::span<const Dynamic> array, Integer index) {
  return index >= 0 && index < std::ssize(array) ? array[index] : Dynamic();
}

// A negative index counts from the end. The result is from 0 to the size.
Integer Position(const Array& array, Integer index) {
  return std::clamp<Integer>(index < 0 ? index + std::ssize(array) : index, 0, std::ssize(array));
}

Array Slice(const Array& array, Integer from, Integer to) {
  return {array.begin() + from, array.begin() + std::max(from, to)};
}

Out PackArray(In a) {
  Array array;
  for (std::size_t i = 0; i < a.size(); ++i) array.push_back(a.dynamic(i));
  return array;
}

Out ConcatenateArrays(In a) {
  Array array;
  for (std::size_t i = 0; i < a.size(); ++i) array.append_range(ElementsOf(a.dynamic(i)));
  return array;
}

Out Choose(In a) {
  Array chosen;
  std::size_t bytes = 0;
  for (const Dynamic& condition : a.array(0)) {
    const auto* flag = condition.get<bool>();
    const std::optional<double> truth = flag != nullptr ? *flag : condition.number();
    const Dynamic& source = a.dynamic(truth != 0 ? 1 : 2);
    const auto* array = source.get<Array>();
    chosen.push_back(!truth             ? Dynamic()
                     : array != nullptr ? At(*array, std::ssize(chosen))
                                        : source);
    RETURN_IF_ERROR(a.CheckSize(bytes += chosen.back().Bytes()));
  }
  return chosen;
}

// (array, value, start, length, occurrence)
Out IndexInArray(In a) {
  const Array& array = a.array(0);
  Integer occurrence = a.integer(4);
  if (a.integer(3) < -1 || occurrence < 0) return {};
  const std::string key = a.dynamic(1).Key();
  const Integer start = Position(array, a.integer(2));
  for (Integer i = start; i < std::ssize(array) && i - start != a.integer(3); ++i) {
    if (array[i].Key() == key && --occurrence == 0) return i;
  }
  return -1;
}

Out Rotate(In a, bool to_left) {
  Array array = a.array(0);
  const Integer places = Modulo(a.integer(1), std::ssize(array)).value_or(0);
  std::ranges::rotate(array, to_left ? array.begin() + places : array.end() - places);
  return array;
}

Out ShiftArray(In a, bool to_left) {
  const Array& array = a.array(0);
  const Integer size = std::ssize(array);
  const Integer places = std::clamp(a.integer(1), -size, size) * (to_left ? 1 : -1);
  RETURN_IF_ERROR(a.CheckSize(plan::Wide{std::abs(places)} * a.dynamic(2).Bytes()));
  Array shifted;
  for (Integer i = places; i < size + places; ++i) {
    shifted.push_back(i >= 0 && i < size ? array[i] : a.dynamic(2));
  }
  return shifted;
}

Out SliceThrough(In a) {
  const Array& array = a.array(0);
  const Integer last = Position(array, a.integer(2));
  const bool is_outside = last == std::ssize(array) || a.integer(2) < -std::ssize(array);
  return Slice(array, Position(array, a.integer(1)), is_outside ? last : last + 1);
}

Out SplitArray(In a) {
  const Array& array = a.array(0);
  Array pieces;
  Integer from = 0;
  for (const Dynamic* index : a.Flatten(1)) {
    if (index->get<Integer>() == nullptr) return {};
    const Integer to = std::max(from, Position(array, *index->get<Integer>()));
    pieces.emplace_back(Slice(array, std::exchange(from, to), to));
  }
  pieces.emplace_back(Slice(array, from, std::ssize(array)));
  return pieces;
}

// Numbers and times, then strings, then guids, then the rest.
using SortKey = std::tuple<int, long double, std::string>;

SortKey SortKeyOf(const Dynamic& value) {
  if (const auto* integer = value.get<Integer>()) return {0, *integer, ""};
  if (const auto number = value.number(); number && !std::isnan(*number)) return {0, *number, ""};
  std::string text = value.ToString();
  const Text type = value.TypeName();
  if (type == "datetime") return {0, *ParseDateTime(text), ""};
  if (type == "timespan") return {0, *ParseTimeSpan(text), ""};
  return {type == "string" ? 1 : type == "guid" ? 2 : 3, 0, std::move(text)};
}

// (keys, values, whether descending, whether nulls come last)
Out Sort(In a) {
  const Array& keys = a.array(0);
  if (keys.size() != a.array(1).size()) return {};
  std::vector<SortKey> sort_keys;
  for (const Dynamic& key : keys) sort_keys.push_back(SortKeyOf(key));
  std::vector<std::size_t> order(keys.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, [&](std::size_t x, std::size_t y) {
    if (keys[x].is_null() != keys[y].is_null()) return keys[y].is_null() == a.flag(3);
    return a.flag(2) ? sort_keys[y] < sort_keys[x] : sort_keys[x] < sort_keys[y];
  });
  Array sorted;
  for (const std::size_t index : order) sorted.push_back(a.array(1)[index]);
  return sorted;
}

Out Zip(In a) {
  Integer size = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    size = std::max<Integer>(size, std::ssize(ElementsOf(a.dynamic(i))));
  }
  RETURN_IF_ERROR(a.CheckSize(plan::Wide{size} * a.size() * 2));
  Array rows;
  for (Integer row = 0; row < size; ++row) {
    Array cells;
    for (std::size_t i = 0; i < a.size(); ++i) cells.push_back(At(ElementsOf(a.dynamic(i)), row));
    rows.emplace_back(std::move(cells));
  }
  return rows;
}

Out RepeatValue(In a) {
  if (a.integer(1) < 0) return {};
  const Integer count = std::min(a.integer(1), kMostElements);
  RETURN_IF_ERROR(a.CheckSize(plan::Wide{count} * a.dynamic(0).Bytes()));
  return Array(count, a.dynamic(0));
}

// (start, stop, step, the Type of the elements)
Out RangeOfIntegers(In a) {
  if (a.integer(2) == 0) return {};
  const auto type = static_cast<Type>(a.integer(3));
  const plan::Wide span = plan::Wide{a.integer(1)} - a.integer(0);
  if (span != 0 && (span < 0) != (a.integer(2) < 0)) return Array();
  const plan::Wide count = std::min<plan::Wide>(span / a.integer(2) + 1, kMostElements);
  RETURN_IF_ERROR(a.CheckSize(count * 8));
  Array values;
  for (plan::Wide i = 0; i < count; ++i) {
    const auto value = static_cast<Integer>(a.integer(0) + i * a.integer(2));
    values.push_back(IsInteger(type) ? Dynamic(value) : Dynamic(ToString(value, type)));
  }
  return values;
}

Out RangeOfReals(In a) {
  constexpr double kSlack = 1e-9;  // So that 0.3 is three steps of 0.1.
  const double steps = std::floor((a.real(1) - a.real(0)) / a.real(2) + kSlack);
  if (a.real(2) == 0 || std::isnan(steps)) return {};
  const auto count = static_cast<Integer>(std::clamp<double>(steps + 1, 0, kMostElements));
  RETURN_IF_ERROR(a.CheckSize(plan::Wide{count} * 8));
  Array values;
  for (Integer i = 0; i < count; ++i) {
    values.emplace_back(a.real(0) + static_cast<double>(i) * a.real(2));
  }
  return values;
}

KeySet KeysOf(const Dynamic& array) {
  KeySet keys;
  for (const Dynamic& element : ElementsOf(array)) keys.insert(element.Key());
  return keys;
}

Array Distinct(Array array) {
  KeySet seen;
  std::erase_if(array, [&](const Dynamic& value) { return !seen.insert(value.Key()).second; });
  return array;
}

// The distinct elements of the first array that all the others have, or else lack.
Array Sift(In a, bool keeps_present) {
  Array array = Distinct(Array(std::from_range, ElementsOf(a.dynamic(0))));
  for (std::size_t i = 1; i < a.size(); ++i) {
    const KeySet keys = KeysOf(a.dynamic(i));
    std::erase_if(
        array, [&](const Dynamic& value) { return keys.contains(value.Key()) != keeps_present; });
  }
  return array;
}

Array Union(In a) { return Distinct(std::move(*ConcatenateArrays(a)->get<Array>())); }

Out HasElement(In a) {
  return std::ranges::contains(a.array(0), a.dynamic(1).Key(), &Dynamic::Key);
}

// (value, whether to ignore case, candidate...), where the candidates are taken as the value's
// type.
Out IsIn(In a) {
  const Dynamic& value = a.dynamic(0);
  const auto* text = value.get<std::string>();
  const std::string key = text == nullptr ? value.Key() : a.flag(1) ? Lower(*text) : *text;
  std::vector<const Dynamic*> candidates = a.Flatten(2);
  std::erase_if(candidates, std::mem_fn(&Dynamic::is_null));
  return std::ranges::contains(candidates, key, [&](const Dynamic* each) {
    return text == nullptr ? each->Key() : a.flag(1) ? Lower(each->ToString()) : each->ToString();
  });
}

// (JSON values joined by commas, the most elements, whether distinct, whether to open arrays)
Out Collect(In a) {
  const std::string json = std::string("[").append(a.text(0)).append("]");
  const Integer most = std::clamp<Integer>(a.integer(1), 0, kMostElements);
  std::string list;
  Integer count = 0;
  KeySet seen;
  for (const plan::JsonMember& member : plan::ListJson({plan::JsonKind::kArray, json})) {
    const bool opens = a.flag(3) && member.value.kind == plan::JsonKind::kArray;
    for (const auto& [key, value] : opens ? plan::ListJson(member.value) : std::vector{member}) {
      if (count == most) break;
      if (a.flag(2)) {
        ASSIGN_OR_RETURN(const Dynamic tree, Dynamic::Parse(value.json));
        if (!seen.insert(tree.Key()).second) continue;
      }
      list.append(count++ == 0 ? "" : ",").append(value.json);
    }
  }
  return "[" + list + "]";
}

// (places from 0, the values at those, how many places, the value at the rest)
Out FillSeries(In a) {
  if (a.integer(2) > kMostElements) {
    return Fail(ErrorCode::kTooLarge, "a series may have {} points", kMostElements);
  }
  const Integer count = std::max<Integer>(a.integer(2), 0);
  RETURN_IF_ERROR(a.CheckSize(plan::Wide{count} * a.dynamic(3).Bytes()));
  Array series(count, a.dynamic(3));
  const std::span places = ElementsOf(a.dynamic(0));
  for (Integer i = 0; i < std::ssize(places); ++i) {
    const auto* place = places[i].get<Integer>();
    if (place == nullptr || *place < 0 || *place >= count) continue;
    series[*place] = At(ElementsOf(a.dynamic(1)), i);
  }
  return series;
}

Out ArrayLength(In a) {
  if (!a.text(0).starts_with('[')) return {};
  return plan::ListJson({plan::JsonKind::kArray, a.text(0)}).size();
}

constexpr auto kArrayRoutines = std::to_array<Routine>({
    {"pack_array", "dynamic... -> dynamic", PackArray},
    {"array_length", "json -> long", ArrayLength},
    {"array_concat", "dynamic, dynamic... -> dynamic", ConcatenateArrays},
    {"array_iff", "array, dynamic, dynamic -> dynamic", Choose},
    {"array_index_of", "array, dynamic, long=0, long=-1, long=1 -> long", IndexInArray},
    {"array_reverse", "array -> dynamic",
     [](In a) -> Out { return Array(a.array(0).rbegin(), a.array(0).rend()); }},
    {"array_rotate_left", "array, long -> dynamic", [](In a) { return Rotate(a, true); }},
    {"array_rotate_right", "array, long -> dynamic", [](In a) { return Rotate(a, false); }},
    {"array_shift_left", "array, long, dynamic= -> dynamic",
     [](In a) { return ShiftArray(a, true); }},
    {"array_shift_right", "array, long, dynamic= -> dynamic",
     [](In a) { return ShiftArray(a, false); }},
    {"array_slice", "array, long, long -> dynamic", SliceThrough},
    {"array_split", "array, dynamic -> dynamic", SplitArray},
    {"zip", "dynamic, dynamic... -> dynamic", Zip},
    {"repeat", "dynamic, long -> dynamic", RepeatValue},
    {"set_union", "dynamic, dynamic, dynamic... -> dynamic", [](In a) -> Out { return Union(a); }},
    {"set_intersect", "dynamic, dynamic, dynamic... -> dynamic",
     [](In a) -> Out { return Sift(a, true); }},
    {"set_difference", "dynamic, dynamic, dynamic... -> dynamic",
     [](In a) -> Out { return Sift(a, false); }},
    {"set_equals", "array, array -> bool",
     [](In a) -> Out { return KeysOf(a.dynamic(0)) == KeysOf(a.dynamic(1)); }},
    {"set_has_element", "array, dynamic -> bool", HasElement},
    {"jaccard_index", "array, array -> real",
     [](In a) -> Out {
       return static_cast<double>(Sift(a, true).size()) / static_cast<double>(Union(a).size());
     }},
    {"$sort", "array, array, bool, bool -> dynamic", Sort},
    {"$range_of_integers", "long, long, long, long -> dynamic", RangeOfIntegers},
    {"$range_of_reals", "real, real, real -> dynamic", RangeOfReals},
    {"$in", "dynamic, bool, dynamic... -> bool", IsIn},
    {"$collect", "string, long, bool, bool -> json", Collect},
    {"$fill_series", "dynamic, dynamic, long, dynamic -> dynamic", FillSeries},
});

}  // namespace

std::span<const Routine> ArrayRoutines() { return kArrayRoutines; }

}  // namespace parallax::routines
