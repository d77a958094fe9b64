// Comparisons, logic, branches, variables, and the operators that loop over an array.

#include <functional>

#include "lang/mongo/operator.h"

namespace parallax::lang::mongo {
namespace {

template <typename Holds>
Result<Value> Comparison(const Call& call) {
  const std::weak_ordering order = bson::Compare(call[0], call[1]);
  return Value::Boolean(Holds()(std::is_gt(order) - std::is_lt(order), 0));
}

Result<Value> ThreeWay(const Call& call) {
  const std::weak_ordering order = bson::Compare(call[0], call[1]);
  return Value::Int32(std::is_gt(order) - std::is_lt(order));
}

// $and stops at false, and $or at true.
template <bool kDecisive>
Result<Value> Connective(const Call& call) {
  for (const Expression& argument : call.expression.arguments) {
    ASSIGN_OR_RETURN(const Value value, Evaluate(argument, call.context));
    if (value.truthy() == kDecisive) return Value::Boolean(kDecisive);
  }
  return Value::Boolean(!kDecisive);
}

// Pairs of a condition and a result, and then the default, which may be absent.
Result<Value> Branch(const Call& call) {
  const std::size_t last = call.expression.arguments.size() - 1;
  for (std::size_t i = 0; i < last; i += 2) {
    ASSIGN_OR_RETURN(const Value condition, call.Evaluate(i));
    if (condition.truthy()) return call.Evaluate(i + 1);
  }
  if (call.has(last)) return call.Evaluate(last);
  return Refuse(Code{40066}, "$switch found no matching branch, and has no default");
}

Status ParseCond(ExpressionParser& parser, Value arguments, Expression& call) {
  return arguments.is_object() ? parser.ParseNamed(arguments, call)
                               : parser.ParseListed(arguments, call);
}

Status ParseSwitch(ExpressionParser& parser, Value arguments, Expression& call) {
  static const Parameters kSwitch{40060, 40067, {{"branches", 40068}, {"default"}}};
  static const Parameters kBranch{40062, 40063, {{"case", 40064}, {"then", 40065}}};
  ASSIGN_OR_RETURN(const auto given, kSwitch.Read("$switch", arguments));
  if (!given[0].is_array()) return Needs(40061, "$switch", "an array of branches", given[0]);
  if (given[0].empty()) return Refuse(Code{40068}, "$switch needs at least one branch");
  for (const Field& branch : given[0]) {
    ASSIGN_OR_RETURN(const auto parts, kBranch.Read("A branch of $switch", branch.value));
    for (const Value part : parts) RETURN_IF_ERROR(parser.Append(part, call));
  }
  return parser.Append(given[1], call);
}

Result<Value> IfNull(const Call& call) {
  for (std::size_t i = 0;; ++i) {
    ASSIGN_OR_RETURN(const Value value, call.Evaluate(i));
    if (!value.is_nullish() || !call.has(i + 1)) return value;
  }
}

Status CheckIfNull(Expression& call) {
  if (call.arguments.size() >= 2) return {};
  return Refuse(Code{1257300}, "$ifNull needs at least two arguments");
}

Status ParseLiteral(ExpressionParser& /*parser*/, Value value, Expression& call) {
  call.arguments.push_back(Expression::Constant(value));
  return {};
}

Status ParseRand(ExpressionParser& /*parser*/, Value arguments, Expression& /*call*/) {
  if (!arguments.is_object() && !arguments.is_array()) {
    return Needs(10065, "$rand", "an empty object", arguments);
  }
  return arguments.empty() ? Status() : Refuse(Code{3040501}, "$rand takes no arguments");
}

Result<Value> Rand(const Call& /*call*/) { return Value::Double(RandomFraction()); }

// Appends `body` to the arguments, with variables of these names in scope.
Status AppendBody(ExpressionParser& parser, std::span<const std::string_view> names, Value body,
                  Expression& call) {
  call.slot = parser.next_slot();
  for (const std::string_view name : names) parser.Declare(name);
  RETURN_IF_ERROR(parser.Append(body, call));
  parser.Forget(call.slot);
  return {};
}

Status ParseLet(ExpressionParser& parser, Value arguments, Expression& call) {
  static const Parameters kLet{16874, 16875, {{"vars", 16876}, {"in", 16877}}};
  ASSIGN_OR_RETURN(const auto given, kLet.Read("$let", arguments));
  if (!given[0].is_object()) return Needs(10065, "$let", "an object of variables", given[0]);
  std::vector<std::string_view> names;
  for (const auto& [name, source] : given[0]) {
    RETURN_IF_ERROR(CheckVariableName(name));
    names.push_back(name);
    RETURN_IF_ERROR(parser.Append(source, call));
  }
  return AppendBody(parser, names, given[1], call);
}

Result<Value> Let(const Call& call) {
  // A value may use the same slots for variables of its own, so none is bound until all are known.
  std::vector<Value> values(call.expression.arguments.size() - 1);
  for (std::size_t i = 0; i < values.size(); ++i) {
    ASSIGN_OR_RETURN(values[i], call.Evaluate(i));
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    call.context.Bind(call.expression.slot + i, values[i]);
  }
  return call.Evaluate(values.size());
}

// The arguments of a loop, in the order of its parameters. Those that name variables are absent.
enum LoopArgument : std::uint8_t {
  kLoopInput,
  kLoopExtra,  // $filter's limit, or $reduce's initial value.
  kLoopBody,
  kLoopElementName,
  kLoopIndexName,
  kLoopValueName,
};

Status ParseLoop(ExpressionParser& parser, Value arguments, Expression& call) {
  ASSIGN_OR_RETURN(const auto given, call.op->named.Read(call.op->name, arguments));
  RETURN_IF_ERROR(parser.Append(given[kLoopInput], call));
  RETURN_IF_ERROR(parser.Append(given[kLoopExtra], call));
  for (const Value name : std::span(given).subspan(kLoopElementName)) {
    if (name.exists()) RETURN_IF_ERROR(CheckVariableName(name.string()));
  }
  const auto name = [&](std::size_t parameter, std::string_view usual) {
    return given[parameter].exists() ? given[parameter].string() : usual;
  };
  std::vector names = {name(kLoopElementName, "this"), name(kLoopIndexName, "IDX")};
  if (given.size() > kLoopValueName) names.push_back(name(kLoopValueName, "value"));
  return AppendBody(parser, names, given[kLoopBody], call);
}

Result<Value> EvaluateBody(const Call& call, Value element, std::int32_t index) {
  call.context.Bind(call.expression.slot, element);
  call.context.Bind(call.expression.slot + 1, Value::Int32(index));
  return call.Evaluate(kLoopBody);
}

// Makes an array of what `choose` gives for each element and its body's value, until it has `most`.
template <typename Choose>
Result<Value> CollectFromLoop(const Call& call, Value input, std::int64_t most, Choose choose) {
  Builder array(call.context.Buffer(), Type::kArray);
  const Context::Mark mark = call.context.mark();
  std::int32_t index = 0;
  for (const auto& [name, element] : input) {
    ASSIGN_OR_RETURN(const Value value, EvaluateBody(call, element, index++));
    const Value chosen = choose(element, value);
    array.Push(chosen);
    RETURN_IF_ERROR(call.context.EndTurn(mark, array.size()));
    if (chosen.exists() && --most == 0) break;
  }
  call.context.Rewind(mark);
  return call.context.Finish(array);
}

Result<Value> MapArray(const Call& call) {
  ASSIGN_OR_RETURN(const Value input, call.Evaluate(kLoopInput));
  if (input.is_nullish()) return Value::Null();
  if (!input.is_array()) return call.Needs(16883, "an array", input);
  return CollectFromLoop(call, input, 0, [](Value, Value value) { return OrNull(value); });
}

Result<Value> FilterArray(const Call& call) {
  ASSIGN_OR_RETURN(const Value input, call.Evaluate(kLoopInput));
  if (input.is_nullish()) return Value::Null();
  if (!input.is_array()) return call.Needs(28651, "an array", input);
  if (input.empty()) return input;
  ASSIGN_OR_RETURN(const Value limit, call.Evaluate(kLoopExtra));
  const std::optional<std::int32_t> most = WholeInt32(limit);
  if (!limit.is_nullish() && !most) return call.Needs(327391, "a 32-bit integer limit", limit);
  if (most && *most < 1) return call.Needs(327392, "a limit above 0", limit);
  return CollectFromLoop(call, input, most.value_or(0), [](Value element, Value test) {
    return test.truthy() ? element : Value();
  });
}

Result<Value> ReduceArray(const Call& call) {
  ASSIGN_OR_RETURN(const Value input, call.Evaluate(kLoopInput));
  if (input.is_nullish()) return Value::Null();
  if (!input.is_array()) return call.Needs(40080, "an array", input);
  ASSIGN_OR_RETURN(const Value initial, call.Evaluate(kLoopExtra));
  OwnedValue total(initial);
  const Context::Mark mark = call.context.mark();
  std::int32_t index = 0;
  for (const auto& [name, element] : input) {
    call.context.Bind(call.expression.slot + 2, total.get());
    ASSIGN_OR_RETURN(const Value value, EvaluateBody(call, element, index++));
    total.Set(value);
    RETURN_IF_ERROR(call.context.EndTurn(mark, value.bytes().size()));
  }
  call.context.Rewind(mark);
  return call.context.Keep(total.get());
}

}  // namespace

Operators ControlOperators() {
  constexpr auto kLazy = Operator::Mode::kLazy;
  constexpr std::size_t kAny = Operator::kAny;
  return {
      {"$eq", Comparison<std::equal_to<>>, 2},
      {"$ne", Comparison<std::not_equal_to<>>, 2},
      {"$gt", Comparison<std::greater<>>, 2},
      {"$gte", Comparison<std::greater_equal<>>, 2},
      {"$lt", Comparison<std::less<>>, 2},
      {"$lte", Comparison<std::less_equal<>>, 2},
      {"$cmp", ThreeWay, 2},
      {"$and", Connective<false>, 0, kAny, kLazy},
      {"$or", Connective<true>, 0, kAny, kLazy},
      {"$not", [](const Call& call) -> Result<Value> { return Value::Boolean(!call[0].truthy()); },
       1},
      {"$cond",
       Branch,
       3,
       3,
       kLazy,
       {0, 17083, {{"if", 17080}, {"then", 17081}, {"else", 17082}}},
       ParseCond},
      {.name = "$switch", .function = Branch, .mode = kLazy, .parse = ParseSwitch},
      {.name = "$ifNull", .function = IfNull, .most = kAny, .mode = kLazy, .prepare = CheckIfNull},
      {.name = "$literal",
       .function = [](const Call& call) -> Result<Value> { return call[0]; },
       .parse = ParseLiteral},
      {.name = "$rand", .function = Rand, .parse = ParseRand},
      {.name = "$let", .function = Let, .mode = kLazy, .parse = ParseLet},
      {.name = "$map",
       .function = MapArray,
       .mode = kLazy,
       .named = {16878, 16879, {{"input", 16880}, {}, {"in", 16882}, {"as"}, {"arrayIndexAs"}}},
       .parse = ParseLoop},
      {.name = "$filter",
       .function = FilterArray,
       .mode = kLazy,
       .named = {28646,
                 28647,
                 {{"input", 28648}, {"limit"}, {"cond", 28650}, {"as"}, {"arrayIndexAs"}}},
       .parse = ParseLoop},
      {.name = "$reduce",
       .function = ReduceArray,
       .mode = kLazy,
       .named = {40075,
                 40076,
                 {{"input", 40077},
                  {"initialValue", 40078},
                  {"in", 40079},
                  {"as"},
                  {"arrayIndexAs"},
                  {"valueAs"}}},
       .parse = ParseLoop},
  };
}

}  // namespace parallax::lang::mongo
