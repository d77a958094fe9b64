#include "lang/tsql/functions.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/text.h"
#include "lang/tsql/collation.h"
#include "lang/tsql/comparison.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::Call;
using plan::ExpressionPtr;
using plan::Function;
using plan::Integer;
using plan::Type;
using plan::TypeKind;

constexpr std::size_t kMostArguments = 254;
constexpr int kLongestSpelling = 50;  // Of a number, a time or a UUID.

// --- Logic.

Lowered Coalesce(const FunctionCall& call) {
  const Type type = CommonType(call.arguments);
  if (type.is(TypeKind::kNull)) return QueryError(4127, "COALESCE needs something besides NULL");
  ASSIGN_OR_RETURN(plan::Expressions arguments, ConvertAll(call.arguments, type));
  return Call(type, Function::kCoalesce, std::move(arguments));
}

// Unlike COALESCE, keeps the type of its first argument.
Lowered IsNull(const FunctionCall& call) {
  const ExpressionPtr& value = call.arguments[0];
  if (value->type.is(TypeKind::kNull)) return call.arguments[1];
  ASSIGN_OR_RETURN(ExpressionPtr fallback, ConvertImplicitly(call.arguments[1], value->type));
  Type type = fallback->type;
  type.is_json &= call.arguments[1]->type.is_json;
  return Call(type, Function::kCoalesce, {value, std::move(fallback)});
}

Lowered NullIf(const FunctionCall& call) {
  const ExpressionPtr& value = call.arguments[0];
  if (value->type.is(TypeKind::kNull)) {
    if (value->kind != plan::Expression::Kind::kLiteral) return value;
    return QueryError(4151, "NULLIF cannot start with NULL");
  }
  ASSIGN_OR_RETURN(ExpressionPtr is_equal, Compare(Function::kEqual, value, call.arguments[1]));
  return Call(value->type, Function::kCase, {std::move(is_equal), plan::Null(value->type), value});
}

Lowered ChooseByIndex(const FunctionCall& call) {
  if (CommonType(std::span(call.arguments).subspan(1)).is(TypeKind::kNull))
    return call.arguments[1];
  plan::Expressions branches;
  for (std::int64_t i = 1; i < std::ssize(call.arguments); ++i) {
    branches.push_back(plan::Test(Function::kEqual, {call.arguments[0], Integer(i)}));
    branches.push_back(call.arguments[i]);
  }
  branches.push_back(plan::Null({}));
  return Choose(std::move(branches));
}

template <Function kExtreme>
Lowered Extreme(const FunctionCall& call) {
  const Type type = CommonType(call.arguments);
  RETURN_IF_ERROR(CheckCollation(type));
  ASSIGN_OR_RETURN(const plan::Expressions values, ConvertAll(call.arguments, type));
  plan::Expressions keys = values;
  std::ranges::transform(keys, keys.begin(), OrderKey);
  ExpressionPtr best = Call(keys[0]->type, kExtreme, keys);
  if (keys == values) return best;
  plan::Expressions branches;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    branches.push_back(plan::Test(Function::kEqual, {keys[i], best}));
    branches.push_back(values[i]);
  }
  branches.push_back(plan::Null(type));
  return Call(type, Function::kCase, std::move(branches));
}

// --- Values of any type.

Lowered DataLength(const FunctionCall& call) {
  return Call(plan::kInt32, Function::kVariantSize, {AsVariant(call.arguments[0])});
}

Lowered VariantProperty(const FunctionCall& call) {
  return Call(plan::kVariant, Function::kVariantProperty,
              {AsVariant(call.arguments[0]), call.arguments[1]});
}

Lowered HashBytes(const FunctionCall& call) {
  const Type& type = call.arguments[1]->type;
  if (type.kind > TypeKind::kText) return call.WrongType(1);
  ASSIGN_OR_RETURN(const ExpressionPtr bytes, Convert(call.arguments[1], plan::kBytes));
  return Call({.kind = TypeKind::kBytes, .length = LongestBounded(plan::kBytes)}, Function::kHash,
              {call.arguments[0], bytes});
}

template <bool kFollowsCollation>
Lowered Checksum(const FunctionCall& call) {
  const ExpressionPtr for_null = AsVariant(
      plan::Literal(plan::kInt32, std::int64_t{std::numeric_limits<std::int32_t>::max()}));
  ExpressionPtr sum = Integer(0);
  for (const ExpressionPtr& argument : call.arguments) {
    const ExpressionPtr value = AsVariant(kFollowsCollation ? EqualityKey(argument) : argument);
    sum = Call(plan::kInt32, Function::kChecksum,
               {sum, Call(plan::kVariant, Function::kCoalesce, {value, for_null})});
  }
  return sum;
}

constexpr auto kOwnFunctions = std::to_array<ScalarFunction>({
    {"BINARY_CHECKSUM", "a*", 1, Checksum<false>},
    {"CHECKSUM", "a*", 1, Checksum<true>},
    {"CHOOSE", "ia*", 2, ChooseByIndex},
    {"COALESCE", "a*", 2, Coalesce},
    {"DATALENGTH", "a", 1, DataLength},
    {"GREATEST", "a*", 1, Extreme<Function::kGreatest>},
    {"HASHBYTES", "ta", 2, HashBytes},
    {"IIF", "aaa", 3, nullptr},  // With three arguments, the parser has made it a CASE.
    {"ISNULL", "aa", 2, IsNull},
    {"LEAST", "a*", 1, Extreme<Function::kLeast>},
    {"NEWID", "", 0, Direct<plan::kUuid, Function::kNewUuid>},
    {"NULLIF", "aa", 2, NullIf},
    {"SQL_VARIANT_PROPERTY", "at", 2, VariantProperty},
    {"{fn IFNULL}", "aa", 2, IsNull},
    {"{fn OCTET_LENGTH}", "a", 1, DataLength},
});

Lowered AsText(const ExpressionPtr& value) {
  if (value->type.is(TypeKind::kText)) return value;
  ASSIGN_OR_RETURN(const ExpressionPtr text, ConvertImplicitly(value, plan::kText));
  Type type = plan::kText;
  type.length = value->type.is(TypeKind::kBytes) ? value->type.length : kLongestSpelling;
  return plan::Retype(type, text);
}

// The small types of number give way to the usual one of their family.
Lowered AsNumber(const ExpressionPtr& value) {
  const Type& type = value->type;
  if (type.is(TypeKind::kInt64) || type.is(TypeKind::kDecimal)) return value;
  if (type.is(TypeKind::kNull) || type.is_integer()) return Convert(value, plan::kInt32);
  return ConvertImplicitly(value, type.is_money() ? plan::kMoney : plan::kDouble);
}

Lowered ConvertArgument(char parameter, const ExpressionPtr& argument) {
  switch (parameter) {
    case 's': return argument->type.is(TypeKind::kBytes) ? argument : AsText(argument);
    case 't': return AsText(argument);
    case 'i': return ConvertImplicitly(argument, plan::kInt64);
    case 'c': {
      ASSIGN_OR_RETURN(const ExpressionPtr count, ConvertImplicitly(argument, plan::kInt64));
      return Call(plan::kInt64, Function::kCheckCount, {count});
    }
    case 'f': return ConvertImplicitly(argument, plan::kDouble);
    case 'n': return AsNumber(argument);
    default: return argument;
  }
}

}  // namespace

std::unexpected<Error> FunctionCall::WrongType(std::size_t index) const {
  return QueryError(8116, "{} cannot take {} as argument {}", name,
                    TypeName(arguments[index]->type), index + 1);
}

const ScalarFunction* FindScalarFunction(std::string_view name) {
  static const auto kByName = [] {
    StringMap<const ScalarFunction*> by_name;
    for (const std::span<const ScalarFunction> family :
         {std::span<const ScalarFunction>(kOwnFunctions), DateFunctions(), JsonFunctions(),
          NumberFunctions(), TextFunctions()}) {
      for (const ScalarFunction& function : family) by_name[AsciiLower(function.name)] = &function;
    }
    return by_name;
  }();
  const auto found = kByName.find(AsciiLower(name));
  return found == kByName.end() ? nullptr : found->second;
}

Lowered CallScalar(const ScalarFunction& function, FunctionCall call) {
  std::string_view parameters = function.parameters;
  plan::Expressions& arguments = call.arguments;
  const std::size_t most = parameters.ends_with('*') ? kMostArguments : parameters.size();
  if (parameters.ends_with('*')) parameters.remove_suffix(1);
  if (arguments.size() < function.required || arguments.size() > most) {
    if (most == function.required) {
      return QueryError(174, "{} takes {} argument{}", function.name, most, most == 1 ? "" : "s");
    }
    return QueryError(189, "{} takes {} to {} arguments", function.name, function.required, most);
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const char parameter = parameters[std::min(i, parameters.size() - 1)];
    ASSIGN_OR_RETURN(arguments[i], ConvertArgument(parameter, arguments[i]));
  }
  call.name = function.name;
  return function.lower(call);
}

Lowered Choose(plan::Expressions branches) {
  const auto is_result = [&](std::size_t i) { return i % 2 == 1 || i + 1 == branches.size(); };
  plan::Expressions results;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    if (is_result(i)) results.push_back(branches[i]);
  }
  const Type type = CommonType(results);
  if (type.is(TypeKind::kNull)) return QueryError(8133, "CASE needs some result besides NULL");
  for (std::size_t i = 0; i < branches.size(); ++i) {
    if (!is_result(i)) continue;
    ASSIGN_OR_RETURN(branches[i], ConvertImplicitly(branches[i], type));
  }
  return Call(type, Function::kCase, std::move(branches));
}

}  // namespace parallax::lang::tsql
