#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/characters.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/unicode.h"
#include "engine/kernels.h"
#include "plan/query_error.h"

namespace parallax::engine::kernels {
namespace {

using plan::QueryError;

constexpr std::size_t kLongestName = 128;

// Takes one part of a dotted name, up to its dot. Empty if it is malformed.
std::optional<std::string> TakeNamePart(Text& name) {
  if (!name.starts_with('[') && !name.starts_with('"')) {
    const Text part = name.substr(0, name.find_first_of(".[]\""));
    name.remove_prefix(part.size());
    return std::string(part);
  }
  const char close = name[0] == '[' ? ']' : '"';
  std::string part;
  for (name.remove_prefix(1); !name.empty(); name.remove_prefix(1)) {
    if (name[0] == close) {
      name.remove_prefix(1);
      if (!name.starts_with(close)) return part;
    }
    part += name[0];
  }
  return std::nullopt;
}

}  // namespace

std::unexpected<Error> TextTooLong() {
  return Fail(ErrorCode::kTooLarge, "the query made a string longer than the limit of {} bytes",
              limits::kComputedTextBytes);
}

Text TrimStart(Text text, Text characters) {
  for (Text rest = text; !rest.empty() && characters.contains(TakeCharacter(rest));) text = rest;
  return text;
}

Text TrimEnd(Text text, Text characters) {
  while (!text.empty()) {
    std::size_t last = text.size() - 1;
    while (last > 0 && IsUtf8Continuation(text[last])) --last;
    if (!characters.contains(text.substr(last))) break;
    text = text.substr(0, last);
  }
  return text;
}

Result<std::string> Concat(Text a, Text b) {
  if (a.size() + b.size() > limits::kComputedTextBytes) return TextTooLong();
  std::string text;
  text.reserve(a.size() + b.size());
  text.append(a).append(b);
  return text;
}

std::string Pad(Text text, Integer length) {
  const Integer missing = length - static_cast<Integer>(CountCharacters(text));
  return std::string(text).append(std::max<Integer>(missing, 0), ' ');
}

std::string Reverse(Text text) {
  std::string reversed(text.size(), '\0');
  while (!text.empty()) {
    const Text character = TakeCharacter(text);
    character.copy(&reversed[text.size()], character.size());
  }
  return reversed;
}

Result<Integer> CheckCount(Integer count) {
  if (count >= 0) return count;
  return QueryError(537, "the length given to LEFT, RIGHT or SUBSTRING is negative");
}

Result<Text> CheckPattern(Text pattern) {
  if (pattern.size() <= limits::kLikePatternBytes) return pattern;
  return Fail(ErrorCode::kTooLarge, "a pattern is longer than the limit of {} bytes",
              limits::kLikePatternBytes);
}

Text Left(Text text, Integer count) { return Substring(text, 1, count); }

Text Right(Text text, Integer count) {
  return Skip(text, static_cast<Integer>(CountCharacters(text)) - count);
}

Text Substring(Text text, Integer position, Integer count) {
  // Positions before the first use up some of the count.
  if (position < 1) count = std::max<Integer>(count + position, 1) - 1;
  const Text rest = Skip(text, std::max<Integer>(position, 1) - 1);
  return rest.substr(0, rest.size() - Skip(rest, count).size());
}

Integer Find(Text text, Text sought, Integer position) {
  position = std::max<Integer>(position, 1);
  const Text rest = Skip(text, position - 1);
  const std::size_t offset = Search(rest, sought);
  if (sought.empty() || offset == Text::npos) return 0;
  return position + static_cast<Integer>(CountCharacters(rest.substr(0, offset)));
}

Result<std::optional<std::string>> Splice(Text text, Integer position, Integer count,
                                          Text replacement) {
  if (position < 1 || count < 0) return std::nullopt;
  const Text rest = Skip(text, position - 1);
  if (rest.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(const std::string start,
                   Concat(text.substr(0, text.size() - rest.size()), replacement));
  return Concat(start, Skip(rest, count));
}

Result<std::optional<std::string>> Repeat(Text text, Integer count, Integer most_characters) {
  if (count < 0) return std::nullopt;
  if (text.empty()) return "";
  if (most_characters > 0) {
    count = std::min(count, most_characters / static_cast<Integer>(CountCharacters(text)));
  }
  if (std::cmp_greater(count, limits::kComputedTextBytes / text.size())) return TextTooLong();
  std::string repeated;
  repeated.reserve(text.size() * count);
  for (Integer i = 0; i < count; ++i) repeated += text;
  return repeated;
}

std::optional<Integer> FirstCode(Text text, bool is_unicode) {
  if (text.empty()) return std::nullopt;
  const Text character = TakeCharacter(text);
  if (is_unicode || character.size() == 1) return CodeOf(character);
  static const std::string kUpperHalf = [] {
    std::string bytes;
    for (int byte = 0x80; byte <= 0xFF; ++byte) bytes += static_cast<char>(byte);
    return DecodeWindows1252(bytes);
  }();
  const Integer position = Find(kUpperHalf, character, 1);
  return position > 0 ? 0x7F + position : '?';
}

Result<std::optional<std::string>> Character(Integer code, bool is_unicode) {
  if (code < 0 || code > (is_unicode ? 0x10FFFF : 0xFF)) return std::nullopt;
  if (code >= 0xD800 && code <= 0xDFFF) {
    return Fail(ErrorCode::kUnsupported,
                "half of a surrogate pair is not supported; give NCHAR the whole code point");
  }
  if (!is_unicode && code >= 0x80)
    return DecodeWindows1252(std::string(1, static_cast<char>(code)));
  std::string text;
  AppendCode(text, static_cast<Code>(code));
  return text;
}

std::string Soundex(Text text) {
  // For a to z. A vowel (0) lets the same code come again after it, but h and w (-) do not.
  constexpr Text kCodes = "0123012-02245501262301-202";
  std::string key;
  char previous = '0';
  for (const char c : text) {
    const char letter = AsciiLower(c);
    if (letter < 'a' || letter > 'z') break;
    const char code = kCodes[letter - 'a'];
    if (key.empty()) {
      key += static_cast<char>(letter - 'a' + 'A');
    } else if (code > '0' && code != previous) {
      key += code;
    }
    if (code != '-') previous = code;
  }
  key.resize(4, '0');
  return key;
}

// The first letters count for one, and the digits for the longest run that the two share.
Integer SoundexLikeness(Text a, Text b) {
  const std::string first = Soundex(a);
  const std::string second = Soundex(b);
  const Integer letter = first[0] == second[0] ? 1 : 0;
  const Text digits = Text(second).substr(1);
  if (first.contains(digits)) return letter + 3;
  if (first.contains(digits.substr(1)) || first.contains(digits.substr(0, 2))) return letter + 2;
  return letter + std::ranges::count_if(digits, [&](char digit) { return first.contains(digit); });
}

std::optional<std::string> QuoteName(Text name, Text mark) {
  constexpr Text kPairs = "[]''\"\"()<>{}``";
  const std::size_t at = mark.empty() ? 0 : kPairs.find(mark[0]);
  if (at == Text::npos || CountCharacters(name) > kLongestName) return std::nullopt;
  const char close = kPairs[at / 2 * 2 + 1];
  std::string quoted(1, kPairs[at / 2 * 2]);
  for (const char c : name) quoted.append(c == close ? 2 : 1, c);
  return quoted + close;
}

std::optional<std::string> NamePart(Text name, Integer position) {
  constexpr std::size_t kMostParts = 4;
  std::vector<std::string> parts;
  while (true) {
    std::optional<std::string> part = TakeNamePart(name);
    if (!part || CountCharacters(*part) > kLongestName || parts.size() == kMostParts) {
      return std::nullopt;
    }
    parts.push_back(*std::move(part));
    if (name.empty()) break;
    if (!name.starts_with('.')) return std::nullopt;
    name.remove_prefix(1);
  }
  if (position < 1 || position > std::ssize(parts) || parts.back().empty()) return std::nullopt;
  const std::string& part = parts[parts.size() - position];
  return part.empty() ? std::nullopt : std::optional(part);
}

}  // namespace parallax::engine::kernels
