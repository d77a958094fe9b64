#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/text.h"
#include "lang/tsql/arithmetic.h"
#include "lang/tsql/collation.h"
#include "lang/tsql/comparison.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/functions.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::Call;
using plan::ExpressionPtr;
using plan::Function;
using plan::Integer;
using plan::Type;
using plan::TypeKind;

constexpr std::int64_t kAnyLength = std::numeric_limits<std::int32_t>::max();

constexpr Type kName = plan::NationalText(128);
constexpr Type kSoundex{.kind = TypeKind::kText, .length = 5};

// The type of text that is no longer than the first argument.
Type SameLength(const FunctionCall& call) {
  Type type = TextFrom(call.arguments);
  type.length = call.arguments[0]->type.length;
  if (type.length > LongestBounded(type)) type.length = 0;
  return type;
}

// An argument's value, if it is a constant.
std::int64_t AtMost(const ExpressionPtr& count) {
  const auto* value = std::get_if<std::int64_t>(&count->literal);
  return value != nullptr ? std::clamp<std::int64_t>(*value, 0, kAnyLength) : kAnyLength;
}

ExpressionPtr OrEmpty(const ExpressionPtr& text) {
  return Call(text->type, Function::kCoalesce, {text, plan::Text("")});
}

template <Function kFunction>
Lowered OnText(const FunctionCall& call) {
  return Call(SameLength(call), kFunction, call.arguments);
}

Lowered Length(const FunctionCall& call) {
  const ExpressionPtr& value = call.arguments[0];
  if (value->type.is(TypeKind::kBytes)) return Call(plan::kInt32, Function::kByteCount, {value});
  return Call(plan::kInt32, Function::kLength,
              {Call(plan::kText, Function::kTrimEnd, {value, plan::Text(" ")})});
}

Lowered Substring(const FunctionCall& call) {
  const Type& type = call.arguments[0]->type;
  if (type.is(TypeKind::kText)) return OnText<Function::kSubstring>(call);
  return Call({.kind = TypeKind::kBytes, .length = type.length}, Function::kSliceBytes,
              call.arguments);
}

template <Function... kEnds>
Lowered Trim(const FunctionCall& call) {
  const Type type = SameLength(call);
  ExpressionPtr characters = plan::Text(" ");
  if (call.arguments.size() > 1)
    characters = Call(type, Function::kCheckPattern, {call.arguments[1]});
  if (call.arguments.size() > 1 && type.collation <= plan::Collation::kCaseAndAccentInsensitive) {
    characters = Call(
        type, Function::kConcat,
        {Call(type, Function::kLower, {characters}), Call(type, Function::kUpper, {characters})});
  }
  ExpressionPtr text = call.arguments[0];
  ((text = Call(type, kEnds, {text, characters})), ...);
  return text;
}

// For kReplace and kTranslate.
template <Function kFunction>
Lowered Substitute(const FunctionCall& call) {
  const Type type = TextFrom(call.arguments);
  RETURN_IF_ERROR(CheckCollation(type));
  plan::Expressions arguments = call.arguments;
  arguments.push_back(plan::Option(type.collation));
  return Bounded(Call(type, kFunction, std::move(arguments)), kAnyLength, call.arguments);
}

Lowered Stuff(const FunctionCall& call) {
  plan::Expressions arguments = call.arguments;
  arguments[3] = OrEmpty(arguments[3]);
  return Bounded(Call(TextFrom(arguments), Function::kSplice, arguments),
                 arguments[0]->type.length + arguments[3]->type.length, arguments);
}

Lowered Replicate(const FunctionCall& call) {
  Type type = TextFrom(call.arguments);
  const std::int64_t length = call.arguments[0]->type.length;
  if (length > 0) {
    type.length = static_cast<int>(
        std::clamp<std::int64_t>(length * AtMost(call.arguments[1]), 1, LongestBounded(type)));
  }
  return Call(type, Function::kRepeat,
              {call.arguments[0], call.arguments[1], Integer(type.length)});
}

Lowered Space(const FunctionCall& call) {
  const ExpressionPtr space = plan::Literal({.kind = TypeKind::kText, .length = 1}, " ");
  return Replicate({call.name, {space, call.arguments[0]}});
}

Lowered CharIndex(const FunctionCall& call) {
  const Type type = TextFrom(call.arguments);
  RETURN_IF_ERROR(CheckCollation(type));
  return Call(plan::kInt32, Function::kFind,
              {Fold(call.arguments[1], type.collation), Fold(call.arguments[0], type.collation),
               call.arguments.size() > 2 ? call.arguments[2] : Integer(1)});
}

Lowered PatIndex(const FunctionCall& call) {
  return FindPattern(call.arguments[1], call.arguments[0]);
}

// Joins by halves, so that many pieces do not make a deep plan.
ExpressionPtr JoinHalves(const Type& type, std::span<const ExpressionPtr> pieces) {
  if (pieces.size() == 1) return OrEmpty(pieces[0]);
  const std::size_t half = pieces.size() / 2;
  return Call(type, Function::kConcat,
              {JoinHalves(type, pieces.first(half)), JoinHalves(type, pieces.subspan(half))});
}

std::int64_t TotalLength(std::span<const ExpressionPtr> pieces) {
  std::int64_t length = 0;
  for (const ExpressionPtr& piece : pieces) length += piece->type.length;
  return length;
}

Lowered Concat(const FunctionCall& call) {
  return Bounded(JoinHalves(TextFrom(call.arguments), call.arguments), TotalLength(call.arguments),
                 call.arguments);
}

Lowered ConcatWithSeparator(const FunctionCall& call) {
  const ExpressionPtr& separator = call.arguments[0];
  const std::span pieces = std::span(call.arguments).subspan(1);
  return Bounded(JoinText(TextFrom(call.arguments), OrEmpty(separator), pieces),
                 TotalLength(pieces) + (std::ssize(pieces) - 1) * separator->type.length,
                 call.arguments);
}

Lowered Plus(const FunctionCall& call) {
  return Arithmetic(Function::kAdd, call.arguments[0], call.arguments[1]);
}

template <bool kIsUnicode>
Lowered FirstCode(const FunctionCall& call) {
  return Call(plan::kInt32, Function::kFirstCode, {call.arguments[0], plan::Boolean(kIsUnicode)});
}

template <bool kIsUnicode>
Lowered Character(const FunctionCall& call) {
  // A character past U+FFFF takes two of a client's code units.
  return Call({.kind = TypeKind::kText, .length = kIsUnicode ? 2 : 1, .is_national = kIsUnicode},
              Function::kCharacter, {call.arguments[0], plan::Boolean(kIsUnicode)});
}

Lowered BindQuoteName(const FunctionCall& call) {
  return Call(plan::NationalText(2 * kName.length + 2), Function::kQuoteName,
              {call.arguments[0], call.arguments.size() > 1 ? call.arguments[1] : plan::Text("[")});
}

Lowered Str(const FunctionCall& call) {
  const plan::Expressions& arguments = call.arguments;
  const ExpressionPtr length = arguments.size() > 1 ? arguments[1] : Integer(10);
  Type type = plan::kText;
  type.length = static_cast<int>(std::clamp<std::int64_t>(AtMost(length), 1, LongestBounded(type)));
  return Call(type, Function::kDoubleToFixed,
              {arguments[0], length, arguments.size() > 2 ? arguments[2] : Integer(0)});
}

Lowered Format(const FunctionCall& call) {
  const Type& type = call.arguments[0]->type;
  if (!type.is_number() && !type.is_temporal() && !type.is(TypeKind::kNull))
    return call.WrongType(0);
  ExpressionPtr value = call.arguments[0];
  if (type.is(TypeKind::kCoarseTime)) value = FitTime(value, {.kind = TypeKind::kTime, .scale = 3});
  const ExpressionPtr culture =
      call.arguments.size() > 2 ? OrEmpty(call.arguments[2]) : plan::Text("en-US");
  return Bounded(Call(plan::NationalText(), Function::kFormat,
                      {AsVariant(value), OrEmpty(call.arguments[1]), culture}),
                 kAnyLength, {});
}

Lowered StringEscape(const FunctionCall& call) {
  const auto* rules = std::get_if<std::string>(&call.arguments[1]->literal);
  if (rules == nullptr || !EqualsIgnoreAsciiCase(*rules, "json")) {
    return QueryError(13622, "the second argument of STRING_ESCAPE must be 'json'");
  }
  return Call(plan::NationalText(), Function::kEscapeJson, {call.arguments[0]});
}

constexpr auto kTextFunctions = std::to_array<ScalarFunction>({
    {"ASCII", "t", 1, FirstCode<false>},
    {"CHAR", "i", 1, Character<false>},
    {"CHARINDEX", "tti", 2, CharIndex},
    {"CONCAT", "t*", 2, Concat},
    {"CONCAT_WS", "t*", 3, ConcatWithSeparator},
    {"DIFFERENCE", "tt", 2, Direct<plan::kInt32, Function::kSoundexLikeness>},
    {"FORMAT", "att", 2, Format},
    {"LEFT", "tc", 2, OnText<Function::kLeft>},
    {"LEN", "s", 1, Length},
    {"LOWER", "t", 1, OnText<Function::kLower>},
    {"LTRIM", "tt", 1, Trim<Function::kTrimStart>},
    {"NCHAR", "i", 1, Character<true>},
    {"PARSENAME", "ti", 2, Direct<kName, Function::kNamePart>},
    {"PATINDEX", "tt", 2, PatIndex},
    {"QUOTENAME", "tt", 1, BindQuoteName},
    {"REPLACE", "ttt", 3, Substitute<Function::kReplace>},
    {"REPLICATE", "ti", 2, Replicate},
    {"REVERSE", "t", 1, OnText<Function::kReverse>},
    {"RIGHT", "tc", 2, OnText<Function::kRight>},
    {"RTRIM", "tt", 1, Trim<Function::kTrimEnd>},
    {"SOUNDEX", "t", 1, Direct<kSoundex, Function::kSoundex>},
    {"SPACE", "i", 1, Space},
    {"STR", "fii", 1, Str},
    {"STRING_ESCAPE", "tt", 2, StringEscape},
    {"STUFF", "tiit", 4, Stuff},
    {"SUBSTRING", "sic", 3, Substring},
    {"TRANSLATE", "ttt", 3, Substitute<Function::kTranslate>},
    {"TRIM", "tt", 1, Trim<Function::kTrimStart, Function::kTrimEnd>},
    {"UNICODE", "t", 1, FirstCode<true>},
    {"UPPER", "t", 1, OnText<Function::kUpper>},
    {"{fn CHAR_LENGTH}", "s", 1, Length},
    {"{fn CHARACTER_LENGTH}", "s", 1, Length},
    {"{fn CONCAT}", "tt", 2, Plus},
    {"{fn INSERT}", "tiit", 4, Stuff},
    {"{fn LCASE}", "t", 1, OnText<Function::kLower>},
    {"{fn LENGTH}", "s", 1, Length},
    {"{fn LOCATE}", "tti", 2, CharIndex},
    {"{fn REPEAT}", "ti", 2, Replicate},
    {"{fn UCASE}", "t", 1, OnText<Function::kUpper>},
});

}  // namespace

std::span<const ScalarFunction> TextFunctions() { return kTextFunctions; }

// Each piece gets a separator before it, and then the first is dropped.
ExpressionPtr JoinText(const Type& type, const ExpressionPtr& separator,
                       std::span<const ExpressionPtr> pieces) {
  if (pieces.empty()) return plan::Literal(type, "");
  plan::Expressions prefixed;
  for (const ExpressionPtr& piece : pieces)
    prefixed.push_back(Call(type, Function::kConcat, {separator, piece}));
  const ExpressionPtr start =
      Call(plan::kInt64, Function::kAdd,
           {Call(plan::kInt64, Function::kLength, {separator}), Integer(1)});
  return Call(type, Function::kSubstring, {JoinHalves(type, prefixed), start, Integer(kAnyLength)});
}

}  // namespace parallax::lang::tsql
