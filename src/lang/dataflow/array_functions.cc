// Arrays and maps, and the functions that work out an expression for each of their elements.

#include <algorithm>
#include <array>

#include "base/format.h"
#include "lang/dataflow/functions.h"

namespace parallax::lang::dataflow {
namespace {

// Of an array that sort() orders by comparing every pair.
constexpr std::int64_t kMostComparedElements = 1000;

Bound BindForElements(Call& call, std::size_t argument, const Loop& loop) {
  return call.binder.BindInLoop(call.nodes[argument],
                                {{"#item", loop.element()}, {"#index", loop.position()}});
}

Result<ExpressionPtr> BindElementTest(Call& call, const Loop& loop) {
  ASSIGN_OR_RETURN(const Value value, BindForElements(call, 1, loop));
  ASSIGN_OR_RETURN(const Value test, Place(call.nodes[1].position, Coerce(value, Kind::kBoolean)));
  return test.expression;
}

Loop LoopOverFirst(const Call& call) { return call.binder.planner().NewLoop(call.values[0]); }

Value SizeOf(const Value& array) {
  return CallRoutine({Kind::kInteger}, "$flow_size", {array.expression});
}

Value AnyElement(const Value& array, const Loop& loop, ExpressionPtr test) {
  const ExpressionPtr marks = loop.Join(plan::When(std::move(test), plan::Text("1")));
  return When(plan::IsNotNull(array.expression), {plan::IsNotNull(marks), {Kind::kBoolean}});
}

Bound MapElements(Call& call) {
  const Loop loop = LoopOverFirst(call);
  ASSIGN_OR_RETURN(const ExpressionPtr test,
                   call.size() > 2 ? BindElementTest(call, loop) : nullptr);
  ASSIGN_OR_RETURN(const Value value, BindForElements(call, call.size() - 1, loop));
  return loop.Gather(value, test);
}

Bound MapNumbers(Call& call) {
  call.values[0] = CallRoutine(ArrayOf({Kind::kInteger}), "$flow_range", {call[0]});
  return MapElements(call);
}

Bound FilterElements(Call& call) {
  const Loop loop = LoopOverFirst(call);
  ASSIGN_OR_RETURN(const ExpressionPtr test, BindElementTest(call, loop));
  return Convert(loop.Gather({loop.json(), {Kind::kAny}}, test), call.type(0));
}

Bound FindElement(Call& call) {
  ASSIGN_OR_RETURN(const Value passed, FilterElements(call));
  return ElementAt(passed, plan::Integer(1), passed.type.element());
}

Bound ContainsElement(Call& call) {
  const Loop loop = LoopOverFirst(call);
  ASSIGN_OR_RETURN(const ExpressionPtr test, BindElementTest(call, loop));
  return AnyElement(call.values[0], loop, test);
}

Bound IsInArray(Call& call) {
  const Value& array = call.values[0];
  const bool is_listed = array.parts && !array.parts->empty();
  const Loop loop = LoopOverFirst(call);
  Values values{call.values[1]};
  if (is_listed) {
    std::ranges::transform(*array.parts, std::back_inserter(values), &Field::value);
  } else {
    values.push_back(loop.element());
  }
  RETURN_IF_ERROR(ConvertToCompare(values));
  Expressions keys;
  std::ranges::transform(values, std::back_inserter(keys), KeyOf);
  Value test = Make({Kind::kBoolean}, Function::kIn, std::move(keys));
  if (is_listed) return test;
  return When(plan::IsNotNull(call[1]), AnyElement(array, loop, test.expression));
}

// (array, first value, next value from #acc and #item, result from #result)
Bound ReduceElements(Call& call) {
  constexpr int kMostRounds = 3;
  constexpr std::size_t kTermsInRound = 100;  // Rounds multiply when loops nest.
  const Loop loop = LoopOverFirst(call);
  const ExpressionPtr before = call.binder.planner().NewColumn({Kind::kAny}).expression;
  Type type = call.type(1);
  Value next;
  // The accumulator widens to hold what is added to it. A decimal would do so for ever.
  for (int round = 0; round < kMostRounds; ++round) {
    RETURN_IF_ERROR(call.binder.planner().CountTerms(kTermsInRound));
    ASSIGN_OR_RETURN(next, call.binder.BindInLoop(call.nodes[2], {{"#acc", FromJson(before, type)},
                                                                  {"#item", loop.element()}}));
    Type wider = Unify(type, next.type);
    if (wider.is(Kind::kDecimal)) wider.precision = plan::kMaxPrecision;
    if (std::exchange(type, wider) == wider) break;
  }
  const ExpressionPtr json =
      plan::Call(plan::kText, Function::kReduceElements,
                 {call[0], loop.json(), before, ToJsonOrNull(next), ToJsonOrNull(call.values[1])});
  Value result = When(plan::IsNotNull(call[0]), FromJson(json, type));
  if (call.size() < 4) return result;
  return call.binder.BindWith(call.nodes[3], {{"#result", result}});
}

// Whether `b` is `a` with #item2 for each #item1, and no other mention of either.
bool AreMirrored(const Node& a, const Node& b) {
  if (a.is(Node::Form::kVariable) && a.text.starts_with("#item")) {
    return a.text == "#item1" && b.is(a.form) && b.text == "#item2";
  }
  return a.form == b.form && a.text == b.text && a.stream == b.stream && a.type == b.type &&
         a.literal == b.literal && std::ranges::equal(a.children, b.children, AreMirrored);
}

// An element's key is the number of those that come before it.
Bound SortByEveryPair(Call& call) {
  Value& array = call.values[0];
  const ExpressionPtr is_long = plan::Test(
      Function::kGreater, {SizeOf(array).expression, plan::Integer(kMostComparedElements)});
  array.expression = plan::Checked(
      array.expression, plan::Test(Function::kNot, {IsTrue(is_long)}), 0,
      Formatted("sort() takes {} elements, unless it is by compare(f(#item1), f(#item2))",
                kMostComparedElements));
  const Loop first = LoopOverFirst(call);
  const Loop second = LoopOverFirst(call);
  ASSIGN_OR_RETURN(Value sign,
                   call.binder.BindInLoop(
                       call.nodes[1], {{"#item1", first.element()}, {"#item2", second.element()}}));
  ASSIGN_OR_RETURN(sign, Coerce(sign, Kind::kDouble));
  const ExpressionPtr is_after =
      plan::Test(Function::kGreater, {sign.expression, plan::Literal(plan::kDouble, 0.0)});
  const Value keys = first.Gather(SizeOf(second.Gather(StringConstant(""), is_after)));
  return CallRoutine(array.type, "$flow_sort", {array.expression, keys.expression});
}

// compare(f(#item1), f(#item2)), or the reverse, shows each element's key.
Bound SortElements(Call& call) {
  const std::vector<Node>& sides = call.nodes[1].children;
  if (!call.nodes[1].is_call("compare") || sides.size() != 2) return SortByEveryPair(call);
  const bool is_descending = AreMirrored(sides[1], sides[0]);
  if (!is_descending && !AreMirrored(sides[0], sides[1])) return SortByEveryPair(call);
  const Loop loop = LoopOverFirst(call);
  ASSIGN_OR_RETURN(Value key, call.binder.BindInLoop(sides[is_descending ? 1 : 0],
                                                     {{"#item1", loop.element()}}));
  RETURN_IF_ERROR(CheckOrdered(key.type));
  if (key.type.is_time()) key.type = {Kind::kLong};
  return CallRoutine(call.type(0), "$flow_sort",
                     {call[0], loop.Gather(key).expression, plan::Boolean(is_descending)});
}

// The values that an expression of #key and #value gives for a map; or a map of its keys to them.
template <bool kGivesMap>
Bound MapEntries(Call& call) {
  const Type& type = call.type(0);
  const Loop loop = call.binder.planner().NewLoop(
      CallRoutine(ArrayOf(ArrayOf({Kind::kAny})), "$flow_entries", {call[0]}));
  const Value key = ElementAt(loop.element(), plan::Integer(1), type.members[0].type);
  const Value old = ElementAt(loop.element(), plan::Integer(2), type.element());
  ASSIGN_OR_RETURN(const Value value,
                   call.binder.BindInLoop(call.nodes[1], {{"#key", key}, {"#value", old}}));
  if (!kGivesMap) return loop.Gather(value);
  return CallRoutine(MapOf(key.type, value.type), "$flow_zip",
                     {loop.Gather(key).expression, loop.Gather(value).expression});
}

Bound ZipToMap(const Value& keys, const Value& values) {
  const auto or_string = [](const Type& array) {
    return array.element().is(Kind::kNull) ? Type{Kind::kString} : array.element();
  };
  if (keys.type.element().is_json()) return Invalid("the keys of a map must be of one scalar type");
  return CallRoutine(MapOf(or_string(keys.type), or_string(values.type)), "$flow_zip",
                     {keys.expression, values.expression});
}

Bound Associate(Call& call) {
  if (call.size() % 2 != 0) return Invalid("associate() takes a value after each key");
  std::array<Values, 2> sides;
  for (std::size_t i = 0; i < call.size(); ++i) sides[i % 2].push_back(call.values[i]);
  return ZipToMap(MakeArray(sides[0]), MakeArray(sides[1]));
}

Bound ReadAt(Call& call) {
  const Type& type = call.type(0);
  if (type.is(Kind::kMap) || (!type.is(Kind::kArray) && call.type(1).is(Kind::kString))) {
    if (type.is(Kind::kNull)) return call.values[0];
    if (!type.is_json()) return AsArray(call.values[0]);
    return ValueAtKey(call.values[0], Convert(call.values[1], {Kind::kString}).expression,
                      type.is(Kind::kMap) ? type.element() : Type{Kind::kAny});
  }
  ASSIGN_OR_RETURN(const Value array, AsArray(call.values[0]));
  ASSIGN_OR_RETURN(const Value position, Coerce(call.values[1], Kind::kLong));
  return ElementAt(array, position.expression, array.type.element());
}

Bound CountElements(Call& call) {
  if (call.type(0).is(Kind::kMap)) return SizeOf(call.values[0]);
  return AsArray(call.values[0]).transform(SizeOf);
}

Bound SliceArray(Call& call) { return CallRoutine(call.type(0), "$flow_slice", call.From(0)); }

Bound CombineArrays(Call& call) {
  ASSIGN_OR_RETURN(const Type type, ConvertToCommon(call.values));
  return CallRoutine(type, call.builtin.routine, call.From(0));
}

// (array... [, whether to flatten every level])
Bound FlattenArrays(Call& call) {
  bool is_deep = false;
  if (call.size() > 1 && call.values.back().type.is(Kind::kBoolean)) {
    ASSIGN_OR_RETURN(is_deep, call.Known<bool>(call.size() - 1));
    call.values.pop_back();
  }
  const Value array = call.size() == 1 ? call.values[0] : MakeArray(call.values);
  Type type = array.type;
  std::int64_t levels = 0;
  for (; type.element().is(Kind::kArray) && (is_deep || levels == 0); ++levels) {
    type = Type(type.element());
  }
  if (type.element().is(Kind::kAny)) levels = is_deep ? INT64_MAX : 1;
  return CallRoutine(type, "$flow_flatten", {array.expression, plan::Integer(levels)});
}

Bound UnfoldArray(Call& call) {
  if (!call.binder.may_unfold || call.binder.loop_depth > 0) {
    return Invalid("unfold() belongs in a derive, and in no loop");
  }
  return call.binder.planner().Unroll(call.binder.stream(), call.values[0], true);
}

constexpr auto kArrayFunctions = std::to_array<Builtin>({
    {"array", "|x*", [](Call& call) -> Bound { return MakeArray(call.values); }},
    {"associate", "|x*", Associate},
    {"at", "xx", ReadAt},
    {"contains", "a_", ContainsElement},
    {"distinct", "a", CombineArrays, "$flow_union"},
    {"except", "aa", CombineArrays, "$flow_except"},
    {"filter", "a_", FilterElements},
    {"find", "a_", FindElement},
    {"flatten", "a|x*", FlattenArrays},
    {"in", "ax", IsInArray},
    {"intersect", "aa", CombineArrays, "$flow_intersect"},
    {"keyValues", "aa", [](Call& call) { return ZipToMap(call.values[0], call.values[1]); }},
    {"map", "a_", MapElements},
    {"mapAssociation", "m_", MapEntries<false>},
    {"mapIf", "a__", MapElements},
    {"mapIndex", "a_", MapElements},
    {"mapLoop", "i_", MapNumbers},
    {"reassociate", "m_", MapEntries<true>},
    {"reduce", "ax_|_", ReduceElements},
    {"size", "x", CountElements},
    {"slice", "ai|i", SliceArray},
    {"sort", "a_", SortElements},
    {"unfold", "a", UnfoldArray},
    {"union", "aa", CombineArrays, "$flow_union"},
});

}  // namespace

std::span<const Builtin> ArrayFunctions() { return kArrayFunctions; }

}  // namespace parallax::lang::dataflow
