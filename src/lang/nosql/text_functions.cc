// Lengths and places count Unicode code points.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <unordered_set>

#include <utf8proc.h>

#include "lang/nosql/functions.h"

namespace parallax::lang::nosql {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

Value Text(std::string_view text) { return Value::String(std::string(text)); }

// Unlike string_view::find, takes linear time whatever the text.
std::size_t Find(std::string_view text, std::string_view part) {
  if (part.empty()) return 0;
  const void* found = memmem(text.data(), text.size(), part.data(), part.size());
  return found == nullptr ? kNotFound : static_cast<const char*>(found) - text.data();
}

std::size_t FindLast(std::string_view text, std::string_view part) {
  const std::size_t found =
      Find(std::string(text.rbegin(), text.rend()), std::string(part.rbegin(), part.rend()));
  return found == kNotFound ? kNotFound : text.size() - found - part.size();
}

// The start of `text`, up to so many characters.
std::string_view Left(std::string_view text, double characters) {
  std::size_t end = 0;
  while (end < text.size() && characters >= 1) {
    --characters;
    do ++end;
    while (end < text.size() && IsUtf8Continuation(text[end]));
  }
  return text.substr(0, end);
}

std::string_view After(std::string_view text, double characters) {
  return text.substr(Left(text, characters).size());
}

std::string_view LastCharacter(std::string_view text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && IsUtf8Continuation(text[start])) --start;
  return text.substr(start);
}

double Length(std::string_view text) { return static_cast<double>(CountCharacters(text)); }

template <auto kMap>
std::string Mapped(std::string_view rest) {
  std::string mapped;
  while (!rest.empty()) {
    utf8proc_int32_t code = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(rest.data()),
                                       std::ssize(rest), &code);
    if (size <= 0) return mapped.append(rest);
    std::array<utf8proc_uint8_t, 4> bytes{};
    mapped.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(kMap(code), bytes.data()));
    rest.remove_prefix(size);
  }
  return mapped;
}

template <auto kMap>
Value MapCase(const Arguments& a) {
  return Value::String(Mapped<kMap>(a[0].string()));
}

// One character for one, as Cosmos maps case. utf8proc alone would give ß a capital.
utf8proc_int32_t ToUpper(utf8proc_int32_t code) {
  return code == U'ß' ? code : utf8proc_toupper(code);
}

std::string Fold(std::string_view text) {
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  return is_ascii ? AsciiLower(text) : Mapped<utf8proc_tolower>(Mapped<ToUpper>(text));
}

bool Contains(std::string_view text, std::string_view part) {
  return Find(text, part) != kNotFound;
}
bool StartsWith(std::string_view text, std::string_view part) { return text.starts_with(part); }
bool EndsWith(std::string_view text, std::string_view part) { return text.ends_with(part); }
bool Equals(std::string_view text, std::string_view other) { return text == other; }

// The third argument asks to ignore case.
template <auto kTest>
Value Matches(const Arguments& a) {
  return Value::Boolean(a[2].is_true() ? kTest(Fold(a[0].string()), Fold(a[1].string()))
                                       : kTest(a[0].string(), a[1].string()));
}

template <bool kAny, bool kIgnoresCase>
Value ContainsSeveral(const Arguments& a) {
  const auto prepare = [](const Value& value) {
    return kIgnoresCase ? Fold(value.string()) : std::string(value.string());
  };
  const std::string text = prepare(a[0]);
  Verdict verdict(kAny);
  for (const Value& part : a.values.subspan(1)) {
    const bool is_text = part.is(Kind::kString);
    if (!verdict.Add(is_text ? Value::Boolean(Contains(text, prepare(part))) : Value())) break;
    if (!a.context.Spend(text.size())) break;
  }
  return verdict.result();
}

Value Concat(const Arguments& a) {
  std::string text;
  for (const Value& part : a.values) {
    if (!a.context.Allow(text.size() + part.string().size())) return {};
    text += part.string();
  }
  return Value::String(std::move(text));
}

Value IndexOf(const Arguments& a) {
  const std::string_view text = a[0].string();
  const std::size_t start = Left(text, a[2].number()).size();
  const std::size_t found = Find(text.substr(start), a[1].string());
  return Value::Number(found == kNotFound ? -1 : Length(text.substr(0, start + found)));
}

// The match must end at or before the character that the third argument names.
Value LastIndexOf(const Arguments& a) {
  const std::string_view part = a[1].string();
  const std::string_view text =
      a.size() > 2 ? Left(a[0].string(), a[2].number() + 1) : a[0].string();
  const std::size_t found = FindLast(text, part);
  return Value::Number(found == kNotFound ? -1 : Length(text.substr(0, found)));
}

// What is on one side of a separator. Empty if there is no separator.
template <auto kFind, bool kAfter>
Value Beside(const Arguments& a) {
  const std::string_view text = a[0].string();
  const std::size_t found = kFind(text, a[1].string());
  if (found == kNotFound) return Text("");
  return Text(kAfter ? text.substr(found + a[1].string().size()) : text.substr(0, found));
}

// Calls `visit` with each piece of `text` between separators, until it returns false.
template <typename Visit>
void ForEachPiece(std::string_view text, std::string_view separator, const Visit& visit) {
  while (true) {
    const std::size_t end = separator.empty() ? kNotFound : Find(text, separator);
    if (!visit(text.substr(0, end), end == kNotFound) || end == kNotFound) return;
    text.remove_prefix(end + separator.size());
  }
}

Value Replace(const Arguments& a) {
  std::string text;
  ForEachPiece(a[0].string(), a[1].string(), [&](std::string_view piece, bool is_last) {
    text.append(piece).append(is_last ? "" : a[2].string());
    return a.context.Allow(text.size());
  });
  return Value::String(std::move(text));
}

Value SplitText(const Arguments& a) {
  Value::Builder pieces(Kind::kArray);
  ForEachPiece(a[0].string(), a[1].string(), [&](std::string_view piece, bool /*is_last*/) {
    pieces.Add(Text(piece));
    return a.context.Spend();
  });
  return pieces.Finish();
}

Value JoinText(const Arguments& a) {
  std::string text;
  std::string_view separator;
  const bool is_text = a[0].ForEach([&](std::string_view, const Value& piece) {
    text.append(std::exchange(separator, a[1].string())).append(piece.string());
    return piece.is(Kind::kString) && a.context.Allow(text.size());
  });
  return is_text ? Value::String(std::move(text)) : Value();
}

Value Replicate(const Arguments& a) {
  constexpr double kMostCharacters = 10'000;  // Cosmos gives undefined for more.
  const double count = std::trunc(a[1].number());
  if (!(count >= 0 && count * Length(a[0].string()) <= kMostCharacters)) return {};
  std::string text;
  for (int i = 0; i < count && !a[0].string().empty(); ++i) text += a[0].string();
  return Value::String(std::move(text));
}

Value Reverse(const Arguments& a) {
  std::string reversed;
  for (std::string_view rest = a[0].string(); !rest.empty();) {
    const std::string_view last = LastCharacter(rest);
    reversed += last;
    rest.remove_suffix(last.size());
  }
  return Value::String(std::move(reversed));
}

Value Right(const Arguments& a) {
  return Text(After(a[0].string(), Length(a[0].string()) - std::trunc(a[1].number())));
}

Value Substring(const Arguments& a) {
  const std::string_view rest = After(a[0].string(), a[1].number());
  return Text(a.size() > 2 ? Left(rest, a[2].number()) : rest);
}

// The second argument is a set of characters.
template <bool kStart, bool kEnd>
Value Trim(const Arguments& a) {
  std::unordered_set<std::string_view> unwanted;
  for (auto rest = a.size() > 1 ? a[1].string() : " \t\n\v\f\r"; !rest.empty();) {
    unwanted.insert(Left(rest, 1));
    rest = After(rest, 1);
  }
  std::string_view text = a[0].string();
  while (kStart && unwanted.contains(Left(text, 1))) text = After(text, 1);
  while (kEnd && !text.empty() && unwanted.contains(LastCharacter(text))) {
    text.remove_suffix(LastCharacter(text).size());
  }
  return Text(text);
}

constexpr auto kTextFunctions = std::to_array<Function>({
    {"CONCAT", "ss*", Concat},
    {"CONTAINS", "ss|b", Matches<Contains>},
    {"CONTAINS_ALL_CI", "s?*", ContainsSeveral<false, true>},
    {"CONTAINS_ALL_CS", "s?*", ContainsSeveral<false, false>},
    {"CONTAINS_ANY_CI", "s?*", ContainsSeveral<true, true>},
    {"CONTAINS_ANY_CS", "s?*", ContainsSeveral<true, false>},
    {"ENDSWITH", "ss|b", Matches<EndsWith>},
    {"INDEX_OF", "ss|n", IndexOf},
    {"LastIndexOf", "ss|n", LastIndexOf},
    {"LastSubstringAfter", "ss", Beside<FindLast, true>},
    {"LastSubstringBefore", "ss", Beside<FindLast, false>},
    {"LEFT", "sn", [](const Arguments& a) { return Text(Left(a[0].string(), a[1].number())); }},
    {"LENGTH", "s", [](const Arguments& a) { return Value::Number(Length(a[0].string())); }},
    {"LOWER", "s", MapCase<utf8proc_tolower>},
    {"LTRIM", "s|s", Trim<true, false>},
    {"REPLACE", "sss", Replace},
    {"REPLICATE", "sn", Replicate},
    {"REVERSE", "s", Reverse},
    {"RIGHT", "sn", Right},
    {"RTRIM", "s|s", Trim<false, true>},
    {"STARTSWITH", "ss|b", Matches<StartsWith>},
    {"StringEquals", "ss|b", Matches<Equals>},
    {"StringJoin", "as", JoinText},
    {"StringSplit", "ss", SplitText},
    {"SUBSTRING", "sn|n", Substring},
    {"SubstringAfter", "ss", Beside<Find, true>},
    {"SubstringBefore", "ss", Beside<Find, false>},
    {"TRIM", "s|s", Trim<true, true>},
    {"UPPER", "s", MapCase<ToUpper>},
});

}  // namespace

std::span<const Function> TextFunctions() { return kTextFunctions; }

}  // namespace parallax::lang::nosql
