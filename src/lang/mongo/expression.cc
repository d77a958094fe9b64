#include "lang/mongo/expression.h"

#include <array>

#include "base/text.h"
#include "lang/mongo/operator.h"
#include "lang/mongo/path_walk.h"

namespace parallax::lang::mongo {
namespace {

// A path goes through an array by mapping its objects, and drops what it does not find there.
void MapPath(Value array, Steps steps, Builder& out) {
  for (const auto& [name, element] : array) {
    Value value = element;
    Steps rest = steps;
    for (; !rest.empty() && value.is_object(); rest = rest.subspan(1)) value = value[rest.front()];
    if (rest.empty()) {
      out.Push(value);
    } else if (value.is_array() && element.is_object()) {
      MapPath(value, rest, out.BeginArray());
      out.End();
    }
  }
}

Result<Value> FollowPath(Value value, Steps steps, Context& context) {
  for (; !steps.empty() && value.is_object(); steps = steps.subspan(1)) value = value[steps[0]];
  if (steps.empty()) return value;
  if (!value.is_array()) return Value();
  Builder mapped(context.Buffer(), Type::kArray);
  MapPath(value, steps, mapped);
  return context.Finish(mapped);
}

Result<Value> EvaluateObject(const Expression& expression, Context& context) {
  Builder object(context.Buffer());
  const Context::Mark mark = context.mark();
  for (std::size_t i = 0; i < expression.arguments.size(); ++i) {
    ASSIGN_OR_RETURN(const Value value, Evaluate(expression.arguments[i], context));
    object.Add(expression.path[i], value);
    RETURN_IF_ERROR(context.EndTurn(mark, object.size()));
  }
  context.Rewind(mark);
  return context.Finish(object);
}

Result<Value> EvaluateCall(const Expression& call, Context& context) {
  const Operator& op = *call.op;
  if (op.mode == Operator::Mode::kLazy) return op.function({call, context, {}});

  std::array<Value, 4> few;
  std::vector<Value> many(call.arguments.size() > few.size() ? call.arguments.size() : 0);
  Value* const values = many.empty() ? few.data() : many.data();
  std::size_t count = 0;
  for (const Expression& argument : call.arguments) {
    ASSIGN_OR_RETURN(const Value value, Evaluate(argument, context));
    values[count++] = value;
    if (count == op.lazy_from || (op.mode == Operator::Mode::kUntilNull && value.is_nullish()))
      break;
  }
  return op.function({call, context, {values, count}});
}

}  // namespace

Expression Expression::Constant(Value value) {
  if (value.bytes().empty()) return {.kind = Kind::kConstant, .constant = value};
  auto owner = std::make_shared<const OwnedValue>(value);
  return {.kind = Kind::kConstant, .constant = owner->get(), .owner_of_constant = owner};
}

Result<Value> Evaluate(const Expression& expression, Context& context) {
  switch (expression.kind) {
    case Expression::Kind::kRootPath: return FollowPath(context.root(), expression.path, context);
    case Expression::Kind::kLocalPath:
      return FollowPath(context.local(expression.slot), expression.path, context);
    case Expression::Kind::kObject: return EvaluateObject(expression, context);
    case Expression::Kind::kCall: return EvaluateCall(expression, context);
    default: return expression.constant;
  }
}

bool Call::has_null() const {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].is_nullish() && has(i)) return true;
  }
  return false;
}

std::string_view Call::name() const { return expression.op->name; }

Result<std::pair<std::size_t, std::size_t>> Call::SearchRange(int if_not_whole) const {
  std::array<std::size_t, 2> ends = {0, Operator::kAny};
  for (std::size_t i = 2; has(i); ++i) {
    const std::optional<std::int32_t> end = WholeInt32(values[i]);
    if (!end) return Needs(if_not_whole, "a whole number as an index", values[i]);
    if (*end < 0) return Needs(if_not_whole + 1, "an index that is not negative", values[i]);
    ends[i - 2] = *end;
  }
  return std::pair(ends[0], ends[1]);
}

std::unexpected<Error> Call::Needs(int code, std::string_view wanted, Value given) const {
  return mongo::Needs(code, name(), wanted, given);
}

const Operator* FindOperator(std::string_view name) {
  static const StringMap<Operator> operators = [] {
    StringMap<Operator> all;
    for (const auto family : {ArrayOperators, ControlOperators, ConversionOperators, DateOperators,
                              NumberOperators, ObjectOperators, TextOperators}) {
      for (const Operator& op : family()) all.emplace(op.name, op);
    }
    return all;
  }();
  const auto found = operators.find(name);
  return found != operators.end() ? &found->second : nullptr;
}

}  // namespace parallax::lang::mongo
