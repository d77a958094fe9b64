#include "lang/tsql/functions.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "lang/tsql/arithmetic.h"
#include "lang/tsql/comparison.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/date_functions.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::Call;
using plan::Collation;
using plan::ExpressionPtr;
using plan::Function;
using plan::Integer;
using plan::Option;
using plan::Rounding;
using plan::TimePart;
using plan::Type;
using plan::TypeKind;
using Lowered = Result<ExpressionPtr>;

constexpr std::size_t kMostArguments = 254;

// --- Nulls.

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
  ASSIGN_OR_RETURN(ExpressionPtr fallback, Convert(call.arguments[1], value->type));
  const Type type = fallback->type;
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

// --- Text.

template <Function kFunction>
Lowered OnText(const FunctionCall& call) {
  return Call(TextFrom(call.arguments), kFunction, call.arguments);
}

Lowered Length(const FunctionCall& call) {
  return Call(plan::kInt32, Function::kLength,
              {Call(plan::kText, Function::kTrimEnd, {call.arguments[0], plan::Text(" ")})});
}

template <Function... kEnds>
Lowered Trim(const FunctionCall& call) {
  const Type type = TextFrom(call.arguments);
  ExpressionPtr characters = call.arguments.size() > 1 ? call.arguments[1] : plan::Text(" ");
  if (call.arguments.size() > 1 && type.collation == Collation::kCaseInsensitive) {
    characters = Call(
        type, Function::kConcat,
        {Call(type, Function::kLower, {characters}), Call(type, Function::kUpper, {characters})});
  }
  ExpressionPtr text = call.arguments[0];
  ((text = Call(type, kEnds, {text, characters})), ...);
  return text;
}

Lowered Replace(const FunctionCall& call) {
  const Type type = TextFrom(call.arguments);
  plan::Expressions arguments = call.arguments;
  arguments.push_back(Option(type.collation));
  return Call(type, Function::kReplace, std::move(arguments));
}

Lowered CharIndex(const FunctionCall& call) {
  const Type type = TextFrom(call.arguments);
  const auto fold = [&](const ExpressionPtr& text) {
    return type.collation == Collation::kBinary ? text : Call(type, Function::kLower, {text});
  };
  return Call(plan::kInt32, Function::kFind,
              {fold(call.arguments[1]), fold(call.arguments[0]),
               call.arguments.size() > 2 ? call.arguments[2] : Integer(1)});
}

// Joins by halves, so that many pieces do not make a deep plan.
ExpressionPtr Join(const Type& type, std::span<const ExpressionPtr> pieces) {
  if (pieces.size() == 1) return Call(type, Function::kCoalesce, {pieces[0], plan::Text("")});
  const std::size_t half = pieces.size() / 2;
  return Call(type, Function::kConcat,
              {Join(type, pieces.first(half)), Join(type, pieces.subspan(half))});
}

Lowered Concat(const FunctionCall& call) { return Join(TextFrom(call.arguments), call.arguments); }

// --- Numbers.

template <Function kFunction>
Lowered OnFloat(const FunctionCall& call) {
  return Call(plan::kDouble, kFunction, call.arguments);
}

Lowered Abs(const FunctionCall& call) {
  const Type& type = call.arguments[0]->type;
  const ExpressionPtr result = Call(type, Function::kAbs, call.arguments);
  return type.is_integer() ? Narrow(result, type) : result;
}

Lowered Sign(const FunctionCall& call) {
  return Convert(Call(plan::kInt32, Function::kSign, call.arguments), call.arguments[0]->type);
}

template <Function kFunction, Rounding kRounding>
Lowered Whole(const FunctionCall& call) {
  const ExpressionPtr& value = call.arguments[0];
  if (value->type.is_integer()) return value;
  if (value->type.is(TypeKind::kDouble)) return Call(plan::kDouble, kFunction, {value});
  return RoundDecimal(value, Integer(0), Option(kRounding),
                      plan::Decimal(value->type.precision, 0));
}

Lowered Round(const FunctionCall& call) {
  const ExpressionPtr& value = call.arguments[0];
  ExpressionPtr rounding = Option(Rounding::kHalfAwayFromZero);
  if (call.arguments.size() > 2) {
    const ExpressionPtr truncates =
        Call(plan::kBoolean, Function::kNotEqual, {call.arguments[2], Integer(0)});
    rounding =
        Call(plan::kInt64, Function::kCase, {truncates, Option(Rounding::kTowardZero), rounding});
  }
  if (value->type.is(TypeKind::kDouble)) {
    return Call(plan::kDouble, Function::kRoundDouble, {value, call.arguments[1], rounding});
  }
  const Type type = value->type.is_integer() ? plan::Decimal(plan::kMaxPrecision, 0) : value->type;
  ASSIGN_OR_RETURN(const ExpressionPtr decimal, Convert(value, type));
  return Convert(RoundDecimal(decimal, call.arguments[1], rounding, type), value->type);
}

// Computed as a float, and converted back to the type of the base.
Lowered Power(const FunctionCall& call) {
  Type type = call.arguments[0]->type;
  if (type.is(TypeKind::kDecimal)) type.precision = plan::kMaxPrecision;
  ASSIGN_OR_RETURN(plan::Expressions arguments, ConvertAll(call.arguments, plan::kDouble));
  return Convert(Call(plan::kDouble, Function::kPower, std::move(arguments)), type);
}

Lowered Square(const FunctionCall& call) {
  return Call(plan::kDouble, Function::kPower,
              {call.arguments[0], plan::Literal(plan::kDouble, 2.0)});
}

Lowered Log(const FunctionCall& call) {
  const auto log = [&](std::size_t i) {
    return Call(plan::kDouble, Function::kLog, {call.arguments[i]});
  };
  return call.arguments.size() == 1 ? log(0) : Arithmetic(Function::kDivide, log(0), log(1));
}

// --- Dates.

template <TimePart kPart>
Lowered OnePart(const FunctionCall& call) {
  return DatePart({call.name, {Option(kPart), call.arguments[0]}});
}

template <const Type& kType>
Lowered Now(const FunctionCall& call) {
  return FitTime(Integer(call.now), kType);
}

Lowered DateDiff(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr count, DateDiffBig(call));
  return Narrow(count, plan::kInt32);
}

Lowered DateFromParts(const FunctionCall& call) {
  return Call(plan::kDate, Function::kMakeDate, call.arguments);
}

constexpr auto kFunctions = std::to_array<ScalarFunction>({
    {"ABS", "n", 1, Abs},
    {"CEILING", "n", 1, Whole<Function::kCeiling, Rounding::kUp>},
    {"CHARINDEX", "tti", 2, CharIndex},
    {"COALESCE", "a*", 2, Coalesce},
    {"CONCAT", "t*", 2, Concat},
    {"DATEADD", "pia", 3, DateAdd},
    {"DATEDIFF", "paa", 3, DateDiff},
    {"DATEDIFF_BIG", "paa", 3, DateDiffBig},
    {"DATEFROMPARTS", "iii", 3, DateFromParts},
    {"DATEPART", "pa", 2, DatePart},
    {"DATETRUNC", "pa", 2, DateTrunc},
    {"DAY", "a", 1, OnePart<TimePart::kDay>},
    {"EOMONTH", "ai", 1, EndOfMonth},
    {"EXP", "f", 1, OnFloat<Function::kExp>},
    {"FLOOR", "n", 1, Whole<Function::kFloor, Rounding::kDown>},
    {"GETDATE", "", 0, Now<plan::kCoarseTime>},
    {"GETUTCDATE", "", 0, Now<plan::kCoarseTime>},
    {"IIF", "aaa", 3, nullptr},  // With three arguments, the parser has made it a CASE.
    {"ISNULL", "aa", 2, IsNull},
    {"LEFT", "tc", 2, OnText<Function::kLeft>},
    {"LEN", "t", 1, Length},
    {"LOG", "ff", 1, Log},
    {"LOG10", "f", 1, OnFloat<Function::kLog10>},
    {"LOWER", "t", 1, OnText<Function::kLower>},
    {"LTRIM", "tt", 1, Trim<Function::kTrimStart>},
    {"MONTH", "a", 1, OnePart<TimePart::kMonth>},
    {"NULLIF", "aa", 2, NullIf},
    {"POWER", "nf", 2, Power},
    {"REPLACE", "ttt", 3, Replace},
    {"REVERSE", "t", 1, OnText<Function::kReverse>},
    {"RIGHT", "tc", 2, OnText<Function::kRight>},
    {"ROUND", "nii", 2, Round},
    {"RTRIM", "tt", 1, Trim<Function::kTrimEnd>},
    {"SIGN", "n", 1, Sign},
    {"SQRT", "f", 1, OnFloat<Function::kSqrt>},
    {"SQUARE", "f", 1, Square},
    {"SUBSTRING", "tic", 3, OnText<Function::kSubstring>},
    {"SYSDATETIME", "", 0, Now<plan::kTime>},
    {"SYSUTCDATETIME", "", 0, Now<plan::kTime>},
    {"TRIM", "tt", 1, Trim<Function::kTrimStart, Function::kTrimEnd>},
    {"UPPER", "t", 1, OnText<Function::kUpper>},
    {"YEAR", "a", 1, OnePart<TimePart::kYear>},
});

Lowered ConvertArgument(char parameter, const ExpressionPtr& argument) {
  const Type& type = argument->type;
  switch (parameter) {
    case 't': return type.is(TypeKind::kText) ? argument : Convert(argument, plan::kText);
    case 'i': return Convert(argument, plan::kInt64);
    case 'c': {
      ASSIGN_OR_RETURN(const ExpressionPtr count, Convert(argument, plan::kInt64));
      return Call(plan::kInt64, Function::kCheckCount, {count});
    }
    case 'f': return Convert(argument, plan::kDouble);
    case 'p': return FindDatePart(std::get<std::string>(argument->literal));
    case 'n':
      if (type.is(TypeKind::kNull) || (type.is_integer() && !type.is(TypeKind::kInt64))) {
        return Convert(argument, plan::kInt32);
      }
      return type.is_number() ? argument : Convert(argument, plan::kDouble);
    default: return argument;
  }
}

}  // namespace

const ScalarFunction* FindScalarFunction(std::string_view name) {
  const auto* found = std::ranges::find_if(kFunctions, [&](const ScalarFunction& function) {
    return EqualsIgnoreAsciiCase(function.name, name);
  });
  return found == kFunctions.end() ? nullptr : found;
}

Lowered CallScalar(const ScalarFunction& function, plan::Expressions arguments, plan::Ticks now) {
  std::string_view parameters = function.parameters;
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
  return function.lower({function.name, std::move(arguments), now});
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
    ASSIGN_OR_RETURN(branches[i], Convert(branches[i], type));
  }
  return Call(type, Function::kCase, std::move(branches));
}

}  // namespace parallax::lang::tsql
