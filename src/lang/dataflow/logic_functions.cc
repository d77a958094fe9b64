// Comparing and choosing.

#include <array>

#include "base/text.h"
#include "lang/dataflow/functions.h"

namespace parallax::lang::dataflow {
namespace {

Value Truth(Function function, Expressions arguments) {
  return Make({Kind::kBoolean}, function, std::move(arguments));
}

Status PrepareToOrder(Call& call) {
  ASSIGN_OR_RETURN(const Type type, ConvertToCompare(call.values));
  return CheckOrdered(type);
}

template <Function kFunction>
Bound TestEquality(Call& call) {
  RETURN_IF_ERROR(ConvertToCompare(call.values));
  const Value test = Truth(kFunction, {KeyOf(call.values[0]), KeyOf(call.values[1])});
  return kFunction == Function::kIsDistinct ? Truth(Function::kNot, {test.expression}) : test;
}

template <Function kFunction>
Bound TestOrder(Call& call) {
  RETURN_IF_ERROR(PrepareToOrder(call));
  return Truth(kFunction, call.From(0));
}

Bound EqualsIgnoringCase(Call& call) {
  return Truth(Function::kEqual, {plan::Call(plan::kText, Function::kLower, {call[0]}),
                                  plan::Call(plan::kText, Function::kLower, {call[1]})});
}

Bound IsBetween(Call& call) {
  RETURN_IF_ERROR(PrepareToOrder(call));
  return Truth(Function::kAnd, {plan::Test(Function::kGreaterOrEqual, {call[0], call[1]}),
                                plan::Test(Function::kLessOrEqual, {call[0], call[2]})});
}

Bound CompareValues(Call& call) {
  RETURN_IF_ERROR(PrepareToOrder(call));
  const auto count = [&](Function test) {
    return plan::Call(plan::kInt32, Function::kCast, {plan::Test(test, call.From(0))});
  };
  return Make({Kind::kInteger}, Function::kSubtract,
              {count(Function::kGreater), count(Function::kLess)});
}

template <Function kFunction>
Bound PickExtreme(Call& call) {
  RETURN_IF_ERROR(PrepareToOrder(call));
  return Make(call.type(0), kFunction, call.From(0));
}

Bound FirstPresent(Call& call) {
  ASSIGN_OR_RETURN(const Type type, ConvertToCommon(call.values));
  return Make(type, Function::kCoalesce, call.From(0));
}

// (condition, result, condition, result... [, otherwise])
Bound ChooseCase(Call& call) {
  if (call.size() % 2 == 0) call.values.push_back(Constant({}, {}));
  Values results;
  for (std::size_t i = 1; i < call.size(); i += 2) results.push_back(call.values[i]);
  results.push_back(call.values.back());
  ASSIGN_OR_RETURN(const Type type, ConvertToCommon(results));
  Expressions arguments;
  for (std::size_t i = 0; i + 1 < results.size(); ++i) {
    ASSIGN_OR_RETURN(const Value condition, Coerce(call.values[2 * i], Kind::kBoolean));
    arguments.append_range(std::array{condition.expression, results[i].expression});
  }
  arguments.push_back(results.back().expression);
  return Make(type, Function::kCase, std::move(arguments));
}

Bound MatchesType(Call& call) {
  ASSIGN_OR_RETURN(const std::string family, call.Known<std::string>(1));
  const std::string_view names = family == "number" ? "byte short integer long decimal float double"
                                 : family == "integral"   ? "byte short integer long"
                                 : family == "fractional" ? "decimal float double"
                                 : family == "datetime"   ? "date timestamp"
                                                          : std::string_view(family);
  Expressions arguments{call[0]};
  for (const std::string_view name : Split(names, ' ')) arguments.push_back(plan::Text(name));
  return Truth(Function::kIn, std::move(arguments));
}

constexpr auto kLogicFunctions = std::to_array<Builtin>({
    {"===", "xx", TestEquality<Function::kIsDistinct>},
    {"and", "bb*", ByFunction<Kind::kBoolean, Function::kAnd>},
    {"between", "xxx", IsBetween},
    {"case", "bx*", ChooseCase},
    {"coalesce", "x*", FirstPresent},
    {"compare", "xx", CompareValues},
    {"equals", "xx", TestEquality<Function::kEqual>},
    {"equalsIgnoreCase", "ss", EqualsIgnoringCase},
    {"false", "", [](Call&) -> Bound { return Constant({Kind::kBoolean}, false); }},
    {"greater", "xx", TestOrder<Function::kGreater>},
    {"greaterOrEqual", "xx", TestOrder<Function::kGreaterOrEqual>},
    {"greatest", "x*", PickExtreme<Function::kGreatest>},
    {"iif", "bx|x", ChooseCase},
    {"iifNull", "x*", FirstPresent},
    {"isNan", "d", ByRoutine<Kind::kBoolean>, "isnan"},
    {"isNull", "x", ByFunction<Kind::kBoolean, Function::kIsNull>},
    {"least", "x*", PickExtreme<Function::kLeast>},
    {"lesser", "xx", TestOrder<Function::kLess>},
    {"lesserOrEqual", "xx", TestOrder<Function::kLessOrEqual>},
    {"not", "b", ByFunction<Kind::kBoolean, Function::kNot>},
    {"notEquals", "xx", TestEquality<Function::kNotEqual>},
    {"null", "", [](Call&) -> Bound { return Constant({}, {}); }},
    {"or", "bb*", ByFunction<Kind::kBoolean, Function::kOr>},
    {"true", "", [](Call&) -> Bound { return Constant({Kind::kBoolean}, true); }},
    {"typeMatch", "ss", MatchesType},
    {"xor", "bb", ByFunction<Kind::kBoolean, Function::kNotEqual>},
});

}  // namespace

std::span<const Builtin> LogicFunctions() { return kLogicFunctions; }

}  // namespace parallax::lang::dataflow
