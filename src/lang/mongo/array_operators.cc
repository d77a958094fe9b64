// Operators on arrays, on arrays as sets, and the accumulators that also work over an array.

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "lang/mongo/accumulator.h"
#include "lang/mongo/element_order.h"
#include "lang/mongo/operator.h"

namespace parallax::lang::mongo {
namespace {

// Null in any argument gives null, and `kFunction` is given only an array as its first.
template <Result<Value> (*kFunction)(const Call&), int kIfNotArray>
Result<Value> OfArray(const Call& call) {
  if (call.has_null()) return Value::Null();
  return call[0].is_array() ? kFunction(call) : call.Needs(kIfNotArray, "an array", call[0]);
}

// `code` is for what is no number, and the next for one that is not whole.
Result<std::int64_t> Int32Argument(const Call& call, std::size_t i, int code) {
  if (const std::optional<std::int32_t> whole = WholeInt32(call[i])) return *whole;
  return call.Needs(code + (call[i].is_number() ? 1 : 0), "a 32-bit integer", call[i]);
}

Value FromEitherEnd(Value array, std::int64_t position) {
  if (position < 0) position += static_cast<std::int64_t>(array.size());
  return position < 0 ? Value() : array.At(position);
}

Result<Value> ElementAt(const Call& call) {
  ASSIGN_OR_RETURN(const std::int64_t position, Int32Argument(call, 1, 28690));
  return FromEitherEnd(call[0], position);
}

template <int kPosition>
Result<Value> EndElement(const Call& call) {
  return FromEitherEnd(call[0], kPosition);
}

Result<Value> SizeOfArray(const Call& call) {
  if (!call[0].is_array()) return call.Needs(17124, "an array", call[0]);
  return Value::Integer(call[0].size());
}

Result<Value> IsIn(const Call& call) {
  if (!call[1].is_array()) return call.Needs(40081, "an array as its second argument", call[1]);
  for (const Field& element : call[1]) {
    if (bson::Equal(call[0], element.value)) return Value::Boolean(true);
  }
  return Value::Boolean(false);
}

Result<Value> IndexOfArray(const Call& call) {
  if (call[0].is_nullish()) return Value::Null();
  if (!call[0].is_array()) return call.Needs(40090, "an array", call[0]);
  ASSIGN_OR_RETURN(const auto range, call.SearchRange(9711600));
  std::size_t position = 0;
  for (const Field& element : call[0]) {
    if (position >= range.second) break;
    if (position >= range.first && bson::Equal(call[1], element.value)) {
      return Value::Integer(position);
    }
    ++position;
  }
  return Value::Int32(-1);
}

Result<Value> SliceArray(const Call& call) {
  if (call[0].is_nullish() || call[1].is_nullish()) return Value::Null();
  if (!call[0].is_array()) return call.Needs(28724, "an array", call[0]);
  ASSIGN_OR_RETURN(std::int64_t start, Int32Argument(call, 1, 28725));
  std::int64_t count = std::abs(start);
  if (call.has(2)) {
    if (call[2].is_nullish()) return Value::Null();
    ASSIGN_OR_RETURN(count, Int32Argument(call, 2, 28727));
    if (count <= 0) return call.Needs(28729, "a positive count", call[2]);
  } else {
    start = std::min<std::int64_t>(start, 0);
  }
  const std::vector<Value> elements = Elements(call[0]);
  return call.context.ArrayOf(Slice(elements, start, count));
}

Result<Value> ReverseArray(const Call& call) {
  std::vector<Value> elements = Elements(call[0]);
  std::ranges::reverse(elements);
  return call.context.ArrayOf(elements);
}

Result<Value> RangeOfIntegers(const Call& call) {
  constexpr std::size_t kBytesPerElement = 16;
  ASSIGN_OR_RETURN(const std::int64_t start, Int32Argument(call, 0, 34443));
  ASSIGN_OR_RETURN(const std::int64_t end, Int32Argument(call, 1, 34445));
  ASSIGN_OR_RETURN(const std::int64_t step, call.has(2) ? Int32Argument(call, 2, 34447) : 1);
  if (step == 0) return Refuse(Code{34449}, "$range needs a step other than 0");
  RETURN_IF_ERROR(
      call.context.Room(std::max<std::int64_t>((end - start) / step, 0) * kBytesPerElement));
  Builder array(call.context.Buffer(), Type::kArray);
  for (std::int64_t i = start; step > 0 ? i < end : i > end; i += step) {
    array.Push(Value::Integer(i));
  }
  return call.context.Finish(array);
}

Status ParseSortArray(ExpressionParser& parser, Value arguments, Expression& call) {
  ASSIGN_OR_RETURN(const auto given, call.op->named.Read("$sortArray", arguments));
  RETURN_IF_ERROR(parser.Append(given[0], call));
  if (!ElementOrder::Parse(given[1])) {
    return Needs(given[1].is_object() ? 2942506 : 2942507, "$sortArray",
                 "1, -1 or an object of those as sortBy", given[1]);
  }
  call.arguments.push_back(Expression::Constant(given[1]));
  return {};
}

Result<Value> SortArray(const Call& call) {
  std::vector<Value> elements = Elements(call[0]);
  ElementOrder::Parse(call[1])->Sort(elements);
  return call.context.ArrayOf(elements);
}

// The arguments are useLongestLength, and then a pair of an input and its default for each input.
Status ParseZip(ExpressionParser& parser, Value arguments, Expression& call) {
  ASSIGN_OR_RETURN(const auto given, call.op->named.Read("$zip", arguments));
  const Value longest = given[2].exists() ? given[2] : Value::Boolean(false);
  if (!given[0].is_array()) return Needs(34461, "$zip", "an array of inputs", given[0]);
  if (given[1].exists() && !given[1].is_array()) {
    return Needs(34462, "$zip", "an array of defaults", given[1]);
  }
  if (!longest.is(Type::kBoolean)) return Needs(34463, "useLongestLength", "a boolean", longest);
  const std::vector<Value> inputs = Elements(given[0]);
  const std::vector<Value> defaults = Elements(given[1]);
  if (inputs.empty()) return Refuse(Code{34465}, "$zip needs at least one input");
  if (!defaults.empty() && !longest.boolean()) {
    return Refuse(Code{34466}, "$zip takes defaults only with useLongestLength");
  }
  if (!defaults.empty() && defaults.size() != inputs.size()) {
    return Refuse(Code{34467}, "$zip needs as many defaults as inputs");
  }
  RETURN_IF_ERROR(parser.Append(longest, call));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    RETURN_IF_ERROR(parser.Append(inputs[i], call));
    RETURN_IF_ERROR(parser.Append(defaults.empty() ? Value() : defaults[i], call));
  }
  return {};
}

Result<Value> ZipArrays(const Call& call) {
  std::vector<bson::FieldIterator> inputs;
  for (std::size_t i = 1; i < call.values.size(); i += 2) {
    if (call[i].is_nullish()) return Value::Null();
    if (!call[i].is_array()) return call.Needs(34468, "arrays", call[i]);
    inputs.push_back(call[i].begin());
  }
  const auto has_more = [](const bson::FieldIterator& input) { return input->value.exists(); };
  Builder rows(call.context.Buffer(), Type::kArray);
  while (call[0].boolean() ? std::ranges::any_of(inputs, has_more)
                           : std::ranges::all_of(inputs, has_more)) {
    rows.BeginArray();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      rows.Push(has_more(inputs[i]) ? inputs[i]->value : OrNull(call[2 + 2 * i]));
      ++inputs[i];
      RETURN_IF_ERROR(call.context.Room(rows.size()));
    }
    rows.End();
  }
  return call.context.Finish(rows);
}

// The elements of every argument, which must be arrays. Empty if one is null.
Result<std::optional<std::vector<Value>>> AllElements(const Call& call, int if_not_array) {
  std::vector<Value> all;
  std::size_t bytes = 0;
  for (const Value array : call.values) {
    if (array.is_nullish()) return std::nullopt;
    if (!array.is_array()) return call.Needs(if_not_array, "arrays", array);
    RETURN_IF_ERROR(call.context.Room(bytes += array.bytes().size()));
    for (const Field& element : array) all.push_back(element.value);
  }
  return all;
}

Result<Value> ConcatArrays(const Call& call) {
  ASSIGN_OR_RETURN(const auto all, AllElements(call, 28664));
  return all ? call.context.ArrayOf(*all) : Value::Null();
}

Result<Value> SetUnion(const Call& call) {
  ASSIGN_OR_RETURN(auto all, AllElements(call, 17043));
  return all ? call.context.ArrayOf(SortedSet(*std::move(all))) : Value::Null();
}

std::vector<Value> SetOf(Value array) { return SortedSet(Elements(array)); }

Result<Value> SetIntersection(const Call& call) {
  std::vector<Value> common = SetOf(call[0]);
  for (const Value array : call.values) {
    if (array.is_nullish()) return Value::Null();
    if (!array.is_array()) return call.Needs(17047, "arrays", array);
    const std::vector<Value> set = SetOf(array);
    std::erase_if(common, [&](Value v) { return !std::ranges::binary_search(set, v, Less); });
  }
  return call.context.ArrayOf(common);
}

Result<Value> SetDifference(const Call& call) {
  if (!call[1].is_array()) return call.Needs(17049, "two arrays", call[1]);
  StringMap<bool> seen;
  for (const Field& element : call[1]) seen.try_emplace(bson::Key(element.value));
  std::vector<Value> rest = Elements(call[0]);
  std::erase_if(rest, [&](Value value) { return !seen.try_emplace(bson::Key(value)).second; });
  return call.context.ArrayOf(rest);
}

Status CheckSetEquals(Expression& call) {
  if (call.arguments.size() >= 2) return {};
  return Refuse(Code{17045}, "$setEquals needs at least two arguments");
}

Result<Value> SetEquals(const Call& call) {
  if (!call[0].is_array()) return call.Needs(17044, "arrays", call[0]);
  const std::vector<Value> first = SetOf(call[0]);
  for (const Value array : call.values.subspan(1)) {
    if (!array.is_array()) return call.Needs(17044, "arrays", array);
    if (!std::ranges::equal(first, SetOf(array), bson::Equal)) return Value::Boolean(false);
  }
  return Value::Boolean(true);
}

Result<Value> SetIsSubset(const Call& call) {
  if (!call[0].is_array()) return call.Needs(17046, "two arrays", call[0]);
  if (!call[1].is_array()) return call.Needs(17042, "two arrays", call[1]);
  return Value::Boolean(std::ranges::includes(SetOf(call[1]), SetOf(call[0]), Less));
}

template <bool kDecisive, int kIfNotArray>
Result<Value> ElementsTrue(const Call& call) {
  if (!call[0].is_array()) return call.Needs(kIfNotArray, "an array", call[0]);
  for (const Field& element : call[0]) {
    if (element.value.truthy() == kDecisive) return Value::Boolean(kDecisive);
  }
  return Value::Boolean(!kDecisive);
}

Result<Value> Accumulate(const Call& call, std::span<const Value> values, std::size_t n) {
  const std::unique_ptr<Accumulator> accumulator = FindAccumulator(call.name())->make(n);
  std::size_t bytes = 0;
  for (const Value value : values) RETURN_IF_ERROR(accumulator->Add(value, "", bytes));
  ASSIGN_OR_RETURN(const Value result, accumulator->Finish(call.context));
  return call.context.Keep(result);
}

// Over the arguments, or the elements of the only one.
Result<Value> AccumulateArguments(const Call& call) {
  if (call.values.size() == 1 && call[0].is_array()) return Accumulate(call, Elements(call[0]), 0);
  return Accumulate(call, call.values, 0);
}

Result<Value> AccumulateSome(const Call& call) {
  ASSIGN_OR_RETURN(const std::size_t n, CountToKeep(call.name(), call[1]));
  if (!call[0].is_array()) return call.Needs(5788200, "an array", call[0]);
  return Accumulate(call, Elements(call[0]), n);
}

}  // namespace

Operators ArrayOperators() {
  constexpr auto kUntilNull = Operator::Mode::kUntilNull;
  constexpr std::size_t kAny = Operator::kAny;
  Operators operators = {
      {"[]", [](const Call& call) { return call.context.ArrayOf(call.values); }, 0, kAny},
      {"$isArray",
       [](const Call& call) -> Result<Value> { return Value::Boolean(call[0].is_array()); }, 1},
      {"$arrayElemAt", OfArray<ElementAt, 28689>, 2},
      {"$first", OfArray<EndElement<0>, 28689>, 1},
      {"$last", OfArray<EndElement<-1>, 28689>, 1},
      {"$size", SizeOfArray, 1},
      {"$in", IsIn, 2},
      {"$indexOfArray", IndexOfArray, 2, 4},
      {"$slice", SliceArray, 2, 3},
      {"$reverseArray", OfArray<ReverseArray, 34435>, 1},
      {"$range", RangeOfIntegers, 2, 3},
      {.name = "$sortArray",
       .function = OfArray<SortArray, 2942504>,
       .named = {2942500, 2942501, {{"input", 2942502}, {"sortBy", 2942503}}},
       .parse = ParseSortArray},
      {.name = "$zip",
       .function = ZipArrays,
       .named = {34460, 34464, {{"inputs", 34465}, {"defaults"}, {"useLongestLength"}}},
       .parse = ParseZip},
      {"$concatArrays", ConcatArrays, 0, kAny, kUntilNull},
      {"$setUnion", SetUnion, 0, kAny, kUntilNull},
      {"$setIntersection", SetIntersection, 0, kAny, kUntilNull},
      {"$setDifference", OfArray<SetDifference, 17048>, 2},
      {.name = "$setEquals", .function = SetEquals, .most = kAny, .prepare = CheckSetEquals},
      {"$setIsSubset", SetIsSubset, 2},
      {"$allElementsTrue", ElementsTrue<false, 17040>, 1},
      {"$anyElementTrue", ElementsTrue<true, 17041>, 1},
  };
  for (const char* name :
       {"$sum", "$avg", "$min", "$max", "$stdDevPop", "$stdDevSamp", "$mergeObjects"}) {
    operators.push_back({name, AccumulateArguments, 0, kAny});
  }
  for (const char* name : {"$firstN", "$lastN", "$minN", "$maxN"}) {
    operators.push_back(
        {.name = name, .function = AccumulateSome, .named = CountedParameters(name)});
  }
  return operators;
}

}  // namespace parallax::lang::mongo
