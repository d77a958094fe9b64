#include "lang/kql/functions/builder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "base/format.h"
#include "engine/functions.h"
#include "routines/routine.h"

namespace parallax::lang::kql {
namespace {

using plan::OwnedValue;
using routines::Integer;

// A longer constant is left for the engine to make, which can be cancelled.
constexpr std::size_t kMostFoldedBytes = 256 * limits::kKibibyte;

// Requires that none is null.
OwnedValue FoldStrict(Function function, const Expressions& all) {
  const OwnedValue& a = all.front()->literal;
  const OwnedValue& b = all.back()->literal;
  const auto real = [](const OwnedValue& value) { return std::get<double>(value); };
  switch (function) {
    case Function::kNot: return !std::get<bool>(a);
    case Function::kEqual: return a == b;
    case Function::kLess: return a < b;
    case Function::kLessOrEqual: return a <= b;
    case Function::kGreater: return a > b;
    case Function::kGreaterOrEqual: return a >= b;
    case Function::kAdd: return real(a) + real(b);
    case Function::kSubtract: return real(a) - real(b);
    case Function::kMultiply: return real(a) * real(b);
    case Function::kFloor: return std::floor(real(a));
    case Function::kCeiling: return std::ceil(real(a));
    default: break;
  }
  std::vector<OwnedValue> values;
  for (const ExpressionPtr& each : all) values.push_back(each->literal);
  return engine::CallKernel(function, values, true).value_or(OwnedValue());
}

// In the engine's order, where NaN is the greatest number.
bool IsBelow(const ExpressionPtr& a, const ExpressionPtr& b) {
  const auto* real = std::get_if<double>(&b->literal);
  return a->literal < b->literal || (real != nullptr && std::isnan(*real));
}

OwnedValue Fold(Function function, const Expressions& all) {
  const auto literal = [](const ExpressionPtr& each) -> const OwnedValue& { return each->literal; };
  const bool has_null = std::ranges::any_of(all, &plan::Expression::is_null);
  Expressions known = all;
  std::erase_if(known, std::mem_fn(&plan::Expression::is_null));
  switch (function) {
    case Function::kIsNull: return has_null;
    case Function::kAnd:
    case Function::kOr: {
      const bool decider = function == Function::kOr;
      if (std::ranges::contains(all, OwnedValue(decider), literal)) return decider;
      return has_null ? OwnedValue() : !decider;
    }
    case Function::kIn:
      if (all[0]->is_null()) return {};
      return std::ranges::contains(std::span(all).subspan(1), all[0]->literal, literal);
    case Function::kCase:
      for (std::size_t i = 0; i + 1 < all.size(); i += 2) {
        if (all[i]->literal == OwnedValue(true)) return all[i + 1]->literal;
      }
      return all.back()->literal;
    case Function::kCoalesce: return known.empty() ? OwnedValue() : known[0]->literal;
    case Function::kLeast:
    case Function::kGreatest:
      if (known.empty()) return {};
      return (function == Function::kLeast ? std::ranges::min(known, IsBelow)
                                           : std::ranges::max(known, IsBelow))
          ->literal;
    default: return has_null ? OwnedValue() : FoldStrict(function, all);
  }
}

Result<ExpressionPtr> CallByNumber(Integer number, Type type, Expressions arguments) {
  if (std::ranges::all_of(arguments, IsLiteral)) {
    routines::Call call(number, arguments.size(), kMostFoldedBytes);
    std::ranges::transform(arguments, call.arguments().begin(),
                           [](const ExpressionPtr& each) { return plan::View(each->literal); });
    Result<OwnedValue> value = call.Run();
    if (value) return Constant(type, *std::move(value));
    if (value.error().code != ErrorCode::kTooLarge) return std::unexpected(value.error());
  }
  arguments.insert(arguments.begin(), plan::Integer(number));
  return plan::Call(PlanType(type), Function::kRoutine, std::move(arguments));
}

// Those of the plan's functions that mean the same as a routine, and are faster.
std::optional<Function> NativeTwin(std::string_view name) {
  if (name == "sqrt") return Function::kSqrt;
  if (name == "strlen") return Function::kLength;
  if (name == "tolower") return Function::kLower;
  if (name == "toupper") return Function::kUpper;
  if (name == "binary_and") return Function::kBitAnd;
  if (name == "binary_or") return Function::kBitOr;
  return name == "binary_xor" ? std::optional(Function::kBitXor) : std::nullopt;
}

}  // namespace

ExpressionPtr Make(Type type, Function function, Expressions arguments) {
  if (std::ranges::all_of(arguments, IsLiteral)) return Constant(type, Fold(function, arguments));
  constexpr std::array kMayFail = {Function::kAddTime,         Function::kCountTime,
                                   Function::kTruncateTime,    Function::kSqrt,
                                   Function::kDoubleToInteger, Function::kCheckRange};
  const bool may_fail = std::ranges::contains(kMayFail, function);
  return plan::Call(PlanType(type), function, std::move(arguments), may_fail);
}

Result<ExpressionPtr> CallRoutine(std::string_view name, Expressions arguments) {
  const routines::Entry& entry = *routines::FindRoutine(name);
  const std::string_view shown = name.substr(name.starts_with('$') ? 1 : 0);
  RETURN_IF_ERROR(CheckCount(shown, arguments.size(), entry.least_arguments, entry.most_arguments));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const routines::Parameter& parameter = entry.parameter(i);
    Result<ExpressionPtr> converted = parameter.kind == routines::Parameter::Kind::kText
                                          ? Convert(arguments[i], Type::kString)
                                          : ConvertImplicitly(arguments[i], parameter.type);
    if (!converted) {
      return WithContext(Formatted("argument {} of {}()", i + 1, shown), converted.error());
    }
    arguments[i] = *std::move(converted);
  }
  for (std::size_t i = arguments.size(); i < entry.parameters.size(); ++i) {
    const routines::Parameter& parameter = entry.parameters[i];
    if (parameter.fallback) arguments.push_back(Constant(parameter.type, *parameter.fallback));
  }
  if (const auto twin = NativeTwin(name); twin && !std::ranges::all_of(arguments, IsLiteral)) {
    return Make(entry.result, *twin, std::move(arguments));
  }
  return CallByNumber(entry.number, entry.result, std::move(arguments));
}

ExpressionPtr CallConversion(ExpressionPtr value, Type type) {
  const Type from = TypeOf(value);
  // A conversion fails only on a limit, which is left for the engine to meet.
  return *CallByNumber(routines::kConversion, type,
                       {std::move(value), plan::Option(from), plan::Option(type)});
}

ExpressionPtr Unwrap(const ExpressionPtr& value) {
  const bool is_wrapped = IsCall(value, Function::kRoutine) && TypeOf(value) == Type::kDynamic &&
                          ConstantInteger(value->arguments[0]) == routines::kConversion;
  return is_wrapped ? value->arguments[1] : value;
}

bool HoldsReals(const ExpressionPtr& value) {
  const auto is_real = [](const ExpressionPtr& each) {
    return TypeOf(Unwrap(each)) == Type::kReal;
  };
  return is_real(value) ||
         (IsCall(value, Function::kCoalesce) && std::ranges::any_of(value->arguments, is_real));
}

ExpressionPtr MaybeNull(const ExpressionPtr& value) {
  const bool is_wrapped = IsCall(value, Function::kCoalesce) && value->arguments.size() == 2 &&
                          ConstantString(value->arguments[1]) == "";
  return is_wrapped ? value->arguments[0] : value;
}

ExpressionPtr AsNumber(const ExpressionPtr& value) {
  if (TypeOf(value) != Type::kDynamic) return value;
  return IsNumber(TypeOf(Unwrap(value))) ? Unwrap(value) : Convert(value, Type::kReal);
}

ExpressionPtr IsNotEmpty(const ExpressionPtr& value) {
  const ExpressionPtr held = Unwrap(value);
  if (TypeOf(held) != Type::kString && TypeOf(held) != Type::kDynamic) {
    return Not(Make(Type::kBool, Function::kIsNull, {held}));
  }
  return Make(Type::kBool, Function::kGreater, {Convert(value, Type::kString), plan::Text("")});
}

std::unexpected<Error> WrongType(std::string_view what, const ExpressionPtr& value) {
  return Fail(ErrorCode::kInvalidArgument, "{} cannot take a value of the type {}", what,
              TypeName(TypeOf(value)));
}

Status CheckCount(std::string_view name, std::size_t count, std::size_t least, std::size_t most) {
  if (count >= least && count <= most) return {};
  const std::string range = most == kUnlimited ? " or more"
                            : most > least     ? Formatted(" to {}", most)
                                               : "";
  return Fail(ErrorCode::kInvalidArgument, "{}() takes {}{} argument{}, and not {}", name, least,
              range, most == 1 ? "" : "s", count);
}

}  // namespace parallax::lang::kql
