#include "lang/kql/functions/operators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "document/value.h"
#include "lang/kql/functions/builder.h"
#include "routines/kernels.h"

namespace parallax::lang::kql {
namespace {

using routines::Place;

template <typename T>
using Named = std::pair<std::string_view, T>;

ExpressionPtr Logic(Function function, Expressions arguments) {
  return Make(Type::kBool, function, std::move(arguments));
}

ExpressionPtr OrFalse(ExpressionPtr condition) {
  return Logic(Function::kCoalesce, {std::move(condition), plan::Boolean(false)});
}

std::unexpected<Error> Mismatch(std::string_view spelling, Type a, Type b) {
  return Fail(ErrorCode::kInvalidArgument,
              "'{}' cannot take values of the types {} and {}; convert one of them", spelling,
              TypeName(a), TypeName(b));
}

// --- Arithmetic.

Result<ExpressionPtr> CalculateNumbers(char operation, Type type, ExpressionPtr a,
                                       ExpressionPtr b) {
  using enum plan::Function;
  constexpr std::string_view kOperations = "+-*/%";
  constexpr std::array kOnIntegers = {kWrappingAdd, kWrappingSubtract, kWrappingMultiply, kQuotient,
                                      kModulo};
  constexpr std::array kOnReals = {kAdd, kSubtract, kMultiply, kIeeeDivide};
  a = Convert(std::move(a), type);
  b = Convert(std::move(b), type);
  if (type == Type::kDecimal) return CallRoutine("$decimal", {plan::Text({&operation, 1}), a, b});
  if (type != Type::kReal) return Make(type, kOnIntegers[kOperations.find(operation)], {a, b});
  if (operation == '%') return CallRoutine("$modulo", {a, b});
  return Make(type, kOnReals[kOperations.find(operation)], {a, b});
}

// Requires that `a` is a datetime or a timespan.
Result<ExpressionPtr> CalculateTimes(char operation, const ExpressionPtr& a,
                                     const ExpressionPtr& b) {
  const Type left = TypeOf(a);
  const Type right = TypeOf(b);
  const bool is_sum = operation == '+' || operation == '-';
  if (left == Type::kDateTime && right == Type::kTimeSpan && is_sum) {
    ASSIGN_OR_RETURN(ExpressionPtr span, operation == '+' ? b : BindOperator("-", {b}));
    return Make(left, Function::kShiftTime, {a, std::move(span)});
  }
  if (right == Type::kTimeSpan && operation == '/') return CalculateNumbers('/', Type::kReal, a, b);
  if ((right == Type::kTimeSpan && operation != '*') || (right == left && operation == '-')) {
    return CalculateNumbers(operation, Type::kTimeSpan, a, b);
  }
  if (left != Type::kTimeSpan || !IsNumber(right) || is_sum || operation == '%') {
    return Mismatch({&operation, 1}, left, right);
  }
  ASSIGN_OR_RETURN(ExpressionPtr ticks,
                   CalculateNumbers(operation, IsInteger(right) ? left : Type::kReal, a, b));
  return Convert(std::move(ticks), left);
}

// A dynamic whose type is not known takes that which suits the other operand.
ExpressionPtr AsOperand(const ExpressionPtr& value, char operation, Type other) {
  if (TypeOf(value) != Type::kDynamic) return value;
  if (const Type held = TypeOf(Unwrap(value)); IsNumber(held) || IsTime(held)) return Unwrap(value);
  if (!IsTime(other)) {
    if (HoldsReals(value)) return Convert(value, Type::kReal);
    return Convert(value, IsNumber(other) ? other : Type::kLong);
  }
  if (operation == '*' || operation == '/') return Convert(value, Type::kReal);
  return Convert(value, operation == '-' ? other : Type::kTimeSpan);
}

// Whether these are two dynamics, and only each row can tell if both are integers.
bool VaryByRow(const ExpressionPtr& a, const ExpressionPtr& b) {
  if (TypeOf(a) != Type::kDynamic || TypeOf(b) != Type::kDynamic) return false;
  const auto [low, high] = std::minmax({TypeOf(Unwrap(a)), TypeOf(Unwrap(b))});
  return high == Type::kDynamic && (low == high || IsInteger(low)) &&
         !(HoldsReals(a) && HoldsReals(b));
}

Result<ExpressionPtr> ApplySign(char sign, const ExpressionPtr& operand) {
  const ExpressionPtr value = AsNumber(operand);
  const Type type = TypeOf(value);
  if (!IsNumber(type) && type != Type::kTimeSpan) return WrongType(Formatted("'{}'", sign), value);
  return sign == '+' ? value : Calculate('*', value, plan::Integer(-1));
}

// --- Comparison.

// What a dynamic is taken for beside `other`. A number need not be whole.
ExpressionPtr AsComparand(const ExpressionPtr& value, const ExpressionPtr& other) {
  if (TypeOf(value) != Type::kDynamic) return value;
  const Type type = TypeOf(other);
  if (type == Type::kDynamic) return OrEmpty(Unwrap(value));
  const bool is_exact = document::FitsDouble(ConstantInteger(other).value_or(0));
  return IsNumber(type) && is_exact ? AsNumber(value) : Convert(value, type);
}

std::optional<Type> ComparedAs(Type a, Type b) {
  const auto [low, high] = std::minmax(a, b);
  if (high == Type::kDynamic) return std::nullopt;
  if (low == high || high <= Type::kReal) return high;
  return low == Type::kString ? std::optional(high) : std::nullopt;
}

bool MayBeNan(const ExpressionPtr& value) {
  const auto* real = std::get_if<double>(&value->literal);
  if (IsLiteral(value)) return real != nullptr && std::isnan(*real);
  return TypeOf(value) == Type::kReal && value->type.is_ieee;
}

// The engine takes NaN for the greatest number, and for equal to itself.
ExpressionPtr CompareAlike(Function function, const ExpressionPtr& a, const ExpressionPtr& b) {
  const bool is_less = function == Function::kLess || function == Function::kLessOrEqual;
  const bool is_equal = function == Function::kEqual;
  const ExpressionPtr& greater = is_less || (is_equal && IsLiteral(b)) ? b : a;
  ExpressionPtr comparison = Logic(function, {a, b});
  if (!MayBeNan(greater)) return comparison;
  const ExpressionPtr infinity = Constant(Type::kReal, std::numeric_limits<double>::infinity());
  return Logic(Function::kAnd,
               {std::move(comparison), Logic(Function::kLessOrEqual, {greater, infinity})});
}

Result<ExpressionPtr> Compare(std::string_view spelling, Function function,
                              const ExpressionPtr& left, const ExpressionPtr& right) {
  ExpressionPtr a = AsComparand(left, right);
  ExpressionPtr b = AsComparand(right, a);
  a = AsComparand(a, b);
  const std::optional<Type> type = ComparedAs(TypeOf(a), TypeOf(b));
  if (!type) return Mismatch(spelling, TypeOf(a), TypeOf(b));
  a = Convert(std::move(a), *type);
  b = Convert(std::move(b), *type);
  ExpressionPtr comparison = CompareAlike(function, a, b);
  if (function != Function::kEqual || type == Type::kString) return comparison;
  // A null equals no value, and only beside another null is the answer unknown.
  const auto is_known = [](const ExpressionPtr& side) {
    return IsLiteral(side) && !side->is_null();
  };
  if (is_known(a) || is_known(b)) return OrFalse(std::move(comparison));
  const ExpressionPtr are_null =
      Logic(Function::kIsNull, {Make(*type, Function::kCoalesce, {a, b})});
  return Logic(Function::kCoalesce,
               {std::move(comparison),
                Logic(Function::kCase, {are_null, Absent(Type::kBool), plan::Boolean(false)})});
}

Result<ExpressionPtr> Between(const Expressions& operands) {
  ExpressionPtr end = operands[2];
  if (TypeOf(operands[1]) == Type::kDateTime && TypeOf(end) == Type::kTimeSpan) {
    ASSIGN_OR_RETURN(end, Calculate('+', operands[1], end));
  }
  ASSIGN_OR_RETURN(ExpressionPtr low,
                   Compare("between", Function::kGreaterOrEqual, operands[0], operands[1]));
  ASSIGN_OR_RETURN(ExpressionPtr high,
                   Compare("between", Function::kLessOrEqual, operands[0], end));
  return Logic(Function::kAnd, {std::move(low), std::move(high)});
}

// The operands after the first, with constant arrays opened. Nothing if another may be an array.
std::optional<Expressions> ListOf(const Expressions& operands) {
  Expressions list;
  for (const ExpressionPtr& each : std::span(operands).subspan(1)) {
    if (TypeOf(Unwrap(each)) == Type::kDynamic && !IsLiteral(each)) return std::nullopt;
    list.append_range(ConstantElements(each));
  }
  return list;
}

Result<ExpressionPtr> Lowered(ExpressionPtr value) {
  return CallRoutine("tolower", {std::move(value)});
}

// The type in which `value` is compared with all of a list.
Type ListType(const ExpressionPtr& value, const Expressions& list) {
  Type type = TypeOf(value);
  if (type == Type::kDynamic) {
    const Type common = list.empty() ? type : CommonType(list).value_or(type);
    if (common == Type::kDynamic) return Type::kString;
    type = IsNumber(common) ? TypeOf(AsComparand(value, list[0])) : common;
  }
  for (const ExpressionPtr& each : list) {
    if (IsNumber(type) && IsNumber(TypeOf(each))) type = std::max(type, TypeOf(each));
  }
  return type;
}

Result<ExpressionPtr> IsIn(Expressions operands, bool ignores_case) {
  const ExpressionPtr value = ignores_case ? Convert(operands[0], Type::kString) : operands[0];
  std::optional<Expressions> list = ListOf(operands);
  if (!list) {
    operands[0] = plan::Boolean(ignores_case);
    operands.insert(operands.begin(), value);
    return CallRoutine("$in", std::move(operands));
  }
  for (const ExpressionPtr& each : operands) {
    const auto [low, high] = std::minmax({TypeOf(value), TypeOf(each)});
    if (ignores_case || high == Type::kDynamic || ComparedAs(low, high)) continue;
    return Mismatch("in", TypeOf(value), TypeOf(each));
  }
  std::erase_if(*list,
                [](const auto& each) { return each->is_null() && TypeOf(each) == Type::kDynamic; });
  if (list->empty()) return plan::Boolean(false);
  const Type type = ListType(value, *list);
  list->insert(list->begin(), value);
  for (ExpressionPtr& each : *list) {
    // One that came from an array is spelled as it was there.
    if (type == Type::kString && TypeOf(each) == Type::kBool) each = Convert(each, Type::kDynamic);
    ASSIGN_OR_RETURN(each, ignores_case ? Lowered(each) : Convert(each, type));
  }
  return OrFalse(Logic(Function::kIn, *std::move(list)));
}

// --- Strings.

constexpr auto kPlaces = std::to_array<Named<Place>>({
    {"contains", Place::kAnywhere},
    {"startswith", Place::kStart},
    {"endswith", Place::kEnd},
    {"has", Place::kTerms},
    {"hasprefix", Place::kStartOfTerm},
    {"hassuffix", Place::kEndOfTerm},
});

std::optional<Place> PlaceOf(std::string_view spelling) {
  if (spelling.ends_with("_cs")) spelling.remove_suffix(3);
  const auto* found = std::ranges::find(kPlaces, spelling, &Named<Place>::first);
  return found != kPlaces.end() ? std::optional(found->second) : std::nullopt;
}

ExpressionPtr Match(const ExpressionPtr& text, const ExpressionPtr& sought, Place place,
                    bool ignores_case) {
  return Logic(Function::kMatchText, {Convert(text, Type::kString), Convert(sought, Type::kString),
                                      plan::Option(place), plan::Boolean(ignores_case)});
}

Result<ExpressionPtr> HasTerms(const Expressions& operands, bool needs_all) {
  constexpr std::size_t kMostWrittenOut = 8;
  std::optional<Expressions> list = ListOf(operands);
  const std::string_view routine = needs_all ? "$has_all" : "$has_any";
  if (!list) return CallRoutine(routine, operands);
  if (!needs_all) std::erase_if(*list, std::mem_fn(&plan::Expression::is_null));
  if (list->empty() || list->size() > kMostWrittenOut) {
    // Each argument costs something for each row.
    ASSIGN_OR_RETURN(ExpressionPtr array, CallRoutine("pack_array", *std::move(list)));
    return CallRoutine(routine, {operands[0], std::move(array)});
  }
  for (ExpressionPtr& each : *list) each = Match(operands[0], each, Place::kTerms, true);
  return Logic(needs_all ? Function::kAnd : Function::kOr, *std::move(list));
}

// --- Conditions.

// The engine has faster loops for LIKE, and skips files by a prefix.
ExpressionPtr PreferLike(const ExpressionPtr& test) {
  using namespace std::string_view_literals;
  if (!IsCall(test, Function::kMatchText)) return test;
  const Expressions& given = test->arguments;
  const std::optional<std::string> sought = ConstantString(given[1]);
  const auto place = static_cast<Place>(std::get<std::int64_t>(given[2]->literal));
  if (!sought || sought->find_first_of("%_\0"sv) != std::string::npos || place > Place::kEnd ||
      std::get<bool>(given[3]->literal)) {
    return test;
  }
  const std::string pattern = Formatted("{}{}{}", place == Place::kStart ? "" : "%", *sought,
                                        place == Place::kEnd ? "" : "%");
  return plan::Test(Function::kSimpleLike, {given[0], plan::Text(pattern)});
}

ExpressionPtr Simplify(const ExpressionPtr& condition) {
  Expressions arguments = condition->arguments;
  const auto is_false_or_null = [](const ExpressionPtr& value) {
    return IsLiteral(value) && value->literal != plan::OwnedValue(true);
  };
  if (IsCall(condition, Function::kAnd) || IsCall(condition, Function::kOr)) {
    for (ExpressionPtr& each : arguments) each = Simplify(each);
    return Logic(condition->function, std::move(arguments));
  }
  if (IsCall(condition, Function::kCoalesce) && arguments.size() == 2) {
    const Expressions& choice = arguments[1]->arguments;
    const bool is_never_true = is_false_or_null(arguments[1]) ||
                               (IsCall(arguments[1], Function::kCase) && choice.size() == 3 &&
                                is_false_or_null(choice[1]) && is_false_or_null(choice[2]));
    return is_never_true ? Simplify(arguments[0]) : condition;
  }
  constexpr std::array kTests = {Function::kEqual, Function::kGreater, Function::kIn,
                                 Function::kMatchText};
  if (condition->kind != plan::Expression::Kind::kCall ||
      !std::ranges::contains(kTests, condition->function)) {
    return condition;
  }
  // If it is false of the empty string, a null need not be made into that.
  const ExpressionPtr stored = MaybeNull(std::exchange(arguments[0], plan::Text("")));
  if (stored == condition->arguments[0]) return condition;
  if (!is_false_or_null(Logic(condition->function, arguments))) return condition;
  arguments[0] = stored;
  return PreferLike(Logic(condition->function, std::move(arguments)));
}

Result<ExpressionPtr> BindPositive(std::string_view spelling, Expressions operands) {
  constexpr auto kComparisons = std::to_array<Named<Function>>({
      {"==", Function::kEqual},
      {"<", Function::kLess},
      {"<=", Function::kLessOrEqual},
      {">", Function::kGreater},
      {">=", Function::kGreaterOrEqual},
  });
  if (const auto* found = std::ranges::find(kComparisons, spelling, &Named<Function>::first);
      found != kComparisons.end()) {
    return Compare(spelling, found->second, operands[0], operands[1]);
  }
  if (spelling == "and" || spelling == "or") {
    for (ExpressionPtr& each : operands) {
      if (!ConvertImplicitly(each, Type::kBool))
        return WrongType(Formatted("'{}'", spelling), each);
      each = Convert(each, Type::kBool);
    }
    return Logic(spelling == "or" ? Function::kOr : Function::kAnd, std::move(operands));
  }
  if (spelling.size() == 1) {
    return operands.size() == 1 ? ApplySign(spelling[0], operands[0])
                                : Calculate(spelling[0], operands[0], operands[1]);
  }
  if (spelling == "=~") {
    for (ExpressionPtr& each : operands) {
      ASSIGN_OR_RETURN(each, Lowered(each));
    }
    return Logic(Function::kEqual, std::move(operands));
  }
  if (spelling == "between") return Between(operands);
  if (spelling == "in" || spelling == "in~") return IsIn(std::move(operands), spelling == "in~");
  if (spelling == "has_any" || spelling == "has_all")
    return HasTerms(operands, spelling == "has_all");
  if (spelling == "matches regex") return CallRoutine("$matches", std::move(operands));
  if (const std::optional<Place> place = PlaceOf(spelling)) {
    return Match(operands[0], operands[1], *place, !spelling.ends_with("_cs"));
  }
  return Fail(ErrorCode::kUnsupported, "the operator '{}' is not supported", Abbreviate(spelling));
}

}  // namespace

Result<ExpressionPtr> Calculate(char operation, ExpressionPtr a, ExpressionPtr b) {
  if (VaryByRow(a, b)) return CallRoutine("$calculate", {plan::Text({&operation, 1}), a, b});
  a = AsOperand(a, operation, TypeOf(Unwrap(b)));
  b = AsOperand(b, operation, TypeOf(a));
  const bool is_backward = (operation == '*' && TypeOf(b) == Type::kTimeSpan) ||
                           (operation == '+' && TypeOf(b) == Type::kDateTime);
  if (is_backward) std::swap(a, b);
  if (IsTime(TypeOf(a))) return CalculateTimes(operation, a, b);
  const Type type = std::max({TypeOf(a), TypeOf(b), Type::kLong});
  if (!IsNumber(type)) return Mismatch({&operation, 1}, TypeOf(a), TypeOf(b));
  return CalculateNumbers(operation, type, std::move(a), std::move(b));
}

Result<ExpressionPtr> BindOperator(std::string_view spelling, Expressions operands) {
  const bool is_negated = spelling.starts_with('!') || spelling == "<>";
  if (!is_negated) return BindPositive(spelling, std::move(operands));
  const std::string_view positive = spelling == "!~"       ? "=~"
                                    : spelling.size() == 2 ? "=="
                                                           : spelling.substr(1);
  return BindPositive(positive, std::move(operands)).transform(Not);
}

bool IsStringOperator(std::string_view spelling) {
  return PlaceOf(spelling.substr(spelling.starts_with('!') ? 1 : 0)).has_value();
}

Result<Term> BindAccess(const Term& value, const ExpressionPtr& key) {
  if (TypeOf(value.value) != Type::kDynamic) {
    return Fail(
        ErrorCode::kInvalidArgument,
        "a value of the type {} has no properties or elements; use parse_json() on JSON text",
        TypeName(TypeOf(value.value)));
  }
  const Type type = TypeOf(key);
  if (type != Type::kString && type != Type::kDynamic && !IsNumber(type)) {
    return WrongType("an index", key);
  }
  Expressions found;
  if (!IsNumber(type)) {
    ASSIGN_OR_RETURN(found.emplace_back(), CallRoutine("$member", {value.value, key}));
  }
  if (type != Type::kString) {
    ASSIGN_OR_RETURN(found.emplace_back(), CallRoutine("$element", {value.value, key}));
  }
  const std::string step = ConstantString(Convert(key, Type::kString)).value_or("");
  return Term{found.size() == 1 ? found[0] : Make(Type::kDynamic, Function::kCoalesce, found),
              value.name.empty() || step.empty() ? "" : Formatted("{}_{}", value.name, step)};
}

Result<ExpressionPtr> AsCondition(const ExpressionPtr& predicate) {
  const Result<ExpressionPtr> condition = ConvertImplicitly(predicate, Type::kBool);
  return condition ? Result<ExpressionPtr>(Simplify(*condition))
                   : WrongType("a condition", predicate);
}

ExpressionPtr ExpandedElements(ExpressionPtr value, bool properties_as_arrays) {
  // It takes any type, and fails only on a limit.
  return *CallRoutine("$expand", {std::move(value), plan::Boolean(properties_as_arrays)});
}

}  // namespace parallax::lang::kql
