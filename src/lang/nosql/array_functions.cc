#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "lang/nosql/aggregate.h"
#include "lang/nosql/functions.h"

namespace parallax::lang::nosql {
namespace {

template <typename Visit>
void ForEachElement(const Value& array, Context& context, const Visit& visit) {
  array.ForEach([&](std::string_view, const Value& element) {
    visit(element);
    return context.Spend();
  });
}

// With `is_partial`, an object need only have the properties of the one wanted.
bool ArrayContains(const Value& array, const Value& wanted, bool is_partial, Context& context) {
  return !array.ForEach([&](std::string_view, const Value& element) {
    if (!context.Spend(wanted.bytes())) return false;
    if (!is_partial || !wanted.is(Kind::kObject) || !element.is(Kind::kObject)) {
      return !Equal(element, wanted);
    }
    return !wanted.ForEach([&](std::string_view name, const Value& property) {
      return context.Spend(element.bytes()) && Equal(element.Property(name), property);
    });
  });
}

Value ArrayContains(const Arguments& a) {
  return Value::Boolean(ArrayContains(a[0], a[1], a[2].is_true(), a.context));
}

template <bool kAny>
Value ArrayContainsSeveral(const Arguments& a) {
  Verdict verdict(kAny);
  for (const Value& wanted : a.values.subspan(1)) {
    const Value found = Value::Boolean(ArrayContains(a[0], wanted, false, a.context));
    if (!verdict.Add(wanted.is_defined() ? found : Value())) break;
  }
  return verdict.result();
}

Value ArrayConcat(const Arguments& a) {
  Value::Builder all(Kind::kArray);
  for (const Value& array : a.values) {
    ForEachElement(array, a.context, [&](const Value& element) { all.Add(element); });
  }
  return all.Finish();
}

// A negative start counts from the end.
Value Slice(const Arguments& a) {
  double start = std::trunc(a[1].number());
  if (start < 0) start = std::max(0.0, start + static_cast<double>(a[0].Count()));
  const double end =
      a.size() > 2 ? start + std::trunc(a[2].number()) : std::numeric_limits<double>::max();
  Value::Builder slice(Kind::kArray);
  double index = 0;
  ForEachElement(a[0], a.context, [&](const Value& element) {
    if (index >= start && index < end) slice.Add(element);
    ++index;
  });
  return slice.Finish();
}

template <Aggregate kAggregate>
Value Reduce(const Arguments& a) {
  Accumulator accumulator(kAggregate, a.context);
  ForEachElement(a[0], a.context, [&](const Value& element) { accumulator.Add(element); });
  return accumulator.Finish();
}

Value Median(const Arguments& a) {
  std::vector<double> numbers;
  const bool is_numeric = a[0].ForEach([&](std::string_view, const Value& element) {
    numbers.push_back(element.number());
    return element.is(Kind::kNumber) && !std::isnan(element.number());
  });
  if (!is_numeric || numbers.empty()) return {};
  std::ranges::sort(numbers);
  return Value::Number((numbers[(numbers.size() - 1) / 2] + numbers[numbers.size() / 2]) / 2);
}

Value Choose(const Arguments& a) {
  const std::int64_t index = a[0].integer().value_or(0);
  return index < 1 ? Value() : a[index];
}

Value ObjectToArray(const Arguments& a) {
  const std::string_view key_name = a.size() > 1 ? a[1].string() : "k";
  const std::string_view value_name = a.size() > 2 ? a[2].string() : "v";
  if (key_name == value_name) return {};
  Value::Builder pairs(Kind::kArray);
  a[0].ForEach([&](std::string_view name, const Value& value) {
    Value::Builder pair(Kind::kObject);
    pairs.Add(pair.Add(key_name, Value::String(std::string(name))).Add(value_name, value).Finish());
    return a.context.Spend(key_name.size() + value_name.size());
  });
  return pairs.Finish();
}

// The distinct elements of `array` that are in `other`, or those that are not.
Value Sift(const Value& array, const Value& other, bool keeps_shared, Context& context) {
  ValueSet others(context);
  ForEachElement(other, context, [&](const Value& element) { others.Insert(element); });
  ValueSet seen(context);
  Value::Builder kept(Kind::kArray);
  ForEachElement(array, context, [&](const Value& element) {
    if (others.Contains(element) == keeps_shared && seen.Insert(element)) kept.Add(element);
  });
  return kept.Finish();
}

Value SetEqual(const Arguments& a) {
  return Value::Boolean(Sift(a[0], a[1], false, a.context).Count() == 0 &&
                        Sift(a[1], a[0], false, a.context).Count() == 0);
}

constexpr auto kArrayFunctions = std::to_array<Function>({
    {"ARRAY_AVG", "a", Reduce<Aggregate::kAverage>},
    {"ARRAY_CONCAT", "aa*", ArrayConcat},
    {"ARRAY_CONTAINS", "ad|b", ArrayContains},
    {"ARRAY_CONTAINS_ALL", "a|?*", ArrayContainsSeveral<false>},
    {"ARRAY_CONTAINS_ANY", "a|?*", ArrayContainsSeveral<true>},
    {"ARRAY_LENGTH", "a",
     [](const Arguments& a) { return Value::Number(static_cast<double>(a[0].Count())); }},
    {"ARRAY_MAX", "a", Reduce<Aggregate::kMax>},
    {"ARRAY_MEDIAN", "a", Median},
    {"ARRAY_MIN", "a", Reduce<Aggregate::kMin>},
    {"ARRAY_SLICE", "an|n", Slice},
    {"ARRAY_SUM", "a", Reduce<Aggregate::kSum>},
    {"CHOOSE", "i?*", Choose},
    {"ObjectToArray", "o|ss", ObjectToArray},
    {"SetDifference", "aa", [](const Arguments& a) { return Sift(a[0], a[1], false, a.context); }},
    {"SetEqual", "aa", SetEqual},
    {"SetIntersect", "aa", [](const Arguments& a) { return Sift(a[1], a[0], true, a.context); }},
    {"SetUnion", "aa",
     [](const Arguments& a) { return Sift(ArrayConcat(a), {}, false, a.context); }},
});

}  // namespace

std::span<const Function> ArrayFunctions() { return kArrayFunctions; }

}  // namespace parallax::lang::nosql
