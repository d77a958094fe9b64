#include "lang/dataflow/functions.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace parallax::lang::dataflow {
namespace {

struct KnownFunction {
  const Builtin* builtin = nullptr;
  bool is_aggregate = false;
  bool has_condition = false;  // As sumIf has, before the arguments of sum.
};

const KnownFunction* FindFunction(std::string_view name) {
  static const StringMap<KnownFunction> kFunctions = [] {
    StringMap<KnownFunction> all;
    for (const auto family : {ArrayFunctions, ColumnFunctions, ConversionFunctions, LogicFunctions,
                              NumberFunctions, TextFunctions, TimeFunctions}) {
      for (const Builtin& each : family()) all[AsciiLower(each.name)] = {&each};
    }
    for (const Builtin& each : AggregateFunctions()) {
      all[AsciiLower(each.name)] = {&each, true};
      all[AsciiLower(each.name) + "if"] = {&each, true, true};
    }
    return all;
  }();
  const auto found = kFunctions.find(AsciiLower(name));
  return found == kFunctions.end() ? nullptr : &found->second;
}

Bound AsParameter(const Value& value, char letter) {
  switch (letter) {
    case 's': return Coerce(value, Kind::kString);
    case 'i': return Coerce(value, Kind::kLong);
    case 'b': return Coerce(value, Kind::kBoolean);
    case 'y': return Coerce(value, Kind::kBinary);
    case 'd': return Coerce(value, Kind::kDouble);
    case 'n': return value.type.is_number() ? value : Coerce(value, Kind::kDouble);
    case 't': return value.type.is_time() ? value : Coerce(value, Kind::kTimestamp);
    case 'a': return AsArray(value);
    case 'm':
      if (value.type.is_json() && !value.type.is(Kind::kArray) && !value.type.is(Kind::kMap)) {
        return Convert(value, MapOf({Kind::kString}, {Kind::kAny}));
      }
      return value.type.is(Kind::kMap) ? value
                                       : Coerce(value, Kind::kMap).transform([](const Value&) {
                                           return Constant(MapOf({Kind::kString}, {}), {});
                                         });
    default: return value;
  }
}

Status CheckArgumentCount(const Node& node, std::size_t least, std::size_t most) {
  const std::size_t given = node.children.size();
  if (given >= least && given <= most) return {};
  const std::string range = least == most   ? std::to_string(least)
                            : given < least ? Formatted("at least {}", least)
                                            : Formatted("at most {}", most);
  return Invalid("{}() takes {} argument{}, but is given {}", node.text, range,
                 (given < least ? least : most) == 1 ? "" : "s", given);
}

Result<Values> BindArguments(Binder& binder, const Node& node, std::string letters) {
  const bool repeats = letters.ends_with('*');
  if (repeats) letters.pop_back();
  const std::size_t least = std::min(letters.find('|'), letters.size());
  std::erase(letters, '|');
  RETURN_IF_ERROR(CheckArgumentCount(node, least, repeats ? SIZE_MAX : letters.size()));
  Values values;
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    const char letter = letters[std::min(i, letters.size() - 1)];
    const Node& child = node.children[i];
    ASSIGN_OR_RETURN(Value value, letter == '_' ? Constant({}, {}) : binder.Bind(child));
    const bool spreads =
        value.is_spread && repeats && i + 1 >= letters.size() && !value.parts->empty();
    Fields parts = spreads ? *value.parts : Fields(1);
    if (!spreads) parts[0].value = std::move(value);
    for (const Field& part : parts) {
      const Bound argument = AsParameter(part.value, letter);
      if (!argument) {
        return InvalidAt(child, "argument {} of {}(): {}", i + 1, node.text,
                         argument.error().message);
      }
      values.push_back(*argument);
    }
  }
  return values;
}

Bound BindAggregateCall(Binder& binder, const Node& node, const KnownFunction& known) {
  if (binder.aggregation == nullptr || binder.loop_depth > 0) {
    return Invalid(
        "{}() belongs in an aggregate, a pivot or a window, and in no other aggregate or loop",
        node.text);
  }
  Call call{binder, *known.builtin, node.children, {}, std::exchange(binder.aggregation, nullptr)};
  ASSIGN_OR_RETURN(call.values, BindArguments(binder, node,
                                              Formatted("{}{}", known.has_condition ? "b" : "",
                                                        call.builtin.parameters)));
  binder.aggregation = call.aggregation;
  call.condition = call.aggregation->filter;
  if (known.has_condition) {
    call.condition =
        call.condition ? plan::Test(Function::kAnd, {call.condition, call[0]}) : call[0];
    call.values.erase(call.values.begin());
    call.nodes = call.nodes.subspan(1);
  }
  for (const Value& each : call.values) {
    RETURN_IF_ERROR(binder.planner().CountTerms(each.expression->terms));
  }
  return call.builtin.bind(call);
}

}  // namespace

Expressions Call::From(std::size_t first) const {
  Expressions expressions;
  for (std::size_t i = first; i < size(); ++i) expressions.push_back((*this)[i]);
  return expressions;
}

Result<plan::OwnedValue> Call::Evaluate(std::size_t index) {
  const Status status = binder.planner().Evaluate(std::span(&values[index], 1));
  if (!status) {
    return WithContext(Formatted("argument {} of {}()", index + 1, builtin.name), status.error());
  }
  if ((*this)[index]->is_null())
    return Invalid("argument {} of {}() is null", index + 1, builtin.name);
  return (*this)[index]->literal;
}

Bound BindCall(Binder& binder, const Node& node) {
  const KnownFunction* known = FindFunction(node.text);
  if (known == nullptr) {
    return Fail(ErrorCode::kUnsupported, "the function '{}' is unknown or not supported",
                Abbreviate(node.text));
  }
  if (known->is_aggregate) return BindAggregateCall(binder, node, *known);
  Call call{binder, *known->builtin, node.children};
  ASSIGN_OR_RETURN(call.values, BindArguments(binder, node, std::string(call.builtin.parameters)));
  return call.builtin.bind(call);
}

Value MakeSpread(Fields parts) {
  Values values;
  for (const Field& each : parts) values.push_back(each.value);
  Value array = MakeArray(std::move(values));
  array.parts = std::make_shared<const Fields>(std::move(parts));
  array.is_spread = true;
  return array;
}

Bound CastEach(const Value& value, const Type& type, const Expressions& format) {
  if (!value.is_spread) return Cast(value, type, format);
  Fields parts = *value.parts;
  for (Field& each : parts) {
    ASSIGN_OR_RETURN(each.value, Cast(each.value, type, format));
  }
  return MakeSpread(std::move(parts));
}

}  // namespace parallax::lang::dataflow
