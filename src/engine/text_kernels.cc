#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <span>

#include <utf8proc.h>

#include "base/limits.h"
#include "base/text.h"
#include "engine/kernels.h"
#include "plan/query_error.h"

namespace parallax::engine::kernels {
namespace {

using plan::Collation;
using plan::QueryError;
using Code = utf8proc_int32_t;

// Requires that `text` is not empty.
Text TakeCharacter(Text& text) {
  std::size_t size = 1;
  while (size < text.size() && IsUtf8Continuation(text[size])) ++size;
  const Text character = text.substr(0, size);
  text.remove_prefix(size);
  return character;
}

Code CodeOf(Text character) {
  Code code = static_cast<unsigned char>(character[0]);
  if (code >= 0x80) {
    utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(character.data()),
                     std::ssize(character), &code);
  }
  return code;
}

void AppendCode(std::string& text, Code code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

Text Skip(Text text, Integer characters) {
  for (; characters > 0 && !text.empty(); --characters) TakeCharacter(text);
  return text;
}

// Keeps the number of characters, though not always of bytes.
std::string Lower(Text text) {
  std::string lower;
  while (!text.empty()) AppendCode(lower, utf8proc_tolower(CodeOf(TakeCharacter(text))));
  return lower;
}

// Unlike Text::find, takes linear time.
std::size_t Search(Text text, Text sought) {
  const void* found = memmem(text.data(), text.size(), sought.data(), sought.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : Text::npos;
}

std::unexpected<Error> TextTooLong() {
  return Fail(ErrorCode::kTooLarge, "the query made a string longer than the limit of {} bytes",
              limits::kComputedTextBytes);
}

class LikeMatcher {
 public:
  LikeMatcher(Text escape, Collation collation) : escape_(escape), collation_(collation) {}

  // Backtracks only to the last '%', which is enough, and keeps the time within text * pattern.
  bool Matches(Text text, Text pattern, bool ignore_trailing_spaces) const {
    const std::size_t slack = ignore_trailing_spaces ? text.size() - TrimEnd(text, " ").size() : 0;
    std::optional<Text> after_wildcard;
    Text retry_from;
    while (!pattern.empty() || text.size() > slack) {
      if (pattern.starts_with('%') && escape_ != "%") {
        pattern.remove_prefix(1);
        if (pattern.empty()) return true;
        after_wildcard = pattern;
        retry_from = text;
      } else if (text.empty()) {
        return false;
      } else if (pattern.empty() || !TakeElement(pattern, TakeCharacter(text))) {
        if (!after_wildcard) return false;
        TakeCharacter(retry_from);
        text = retry_from;
        pattern = *after_wildcard;
      }
    }
    return true;
  }

 private:
  bool TakeElement(Text& pattern, Text character) const {
    const Text first = TakeCharacter(pattern);
    if (first == escape_) return !pattern.empty() && AreEqual(TakeCharacter(pattern), character);
    if (first == "[") return TakeClass(pattern, character);
    return first == "_" || AreEqual(first, character);
  }

  // A class that is empty or not closed matches nothing.
  bool TakeClass(Text& pattern, Text character) const {
    const bool is_negated = pattern.starts_with('^');
    if (is_negated) pattern.remove_prefix(1);
    const auto take_member = [&] {
      const Text member = TakeCharacter(pattern);
      return member == escape_ && !pattern.empty() ? TakeCharacter(pattern) : member;
    };
    bool is_member = false;
    while (!pattern.empty() && !pattern.starts_with(']')) {
      const Text low = take_member();
      if (pattern.size() >= 2 && pattern[0] == '-' && pattern[1] != ']') {
        pattern.remove_prefix(1);
        const Text high = take_member();
        is_member |= AreInOrder(low, character) && AreInOrder(character, high);
      } else {
        is_member |= AreEqual(low, character);
      }
    }
    if (pattern.empty()) return false;
    pattern.remove_prefix(1);
    return is_member != is_negated;
  }

  bool AreEqual(Text a, Text b) const {
    return a == b || (collation_ == Collation::kCaseInsensitive &&
                      utf8proc_tolower(CodeOf(a)) == utf8proc_tolower(CodeOf(b)));
  }

  bool AreInOrder(Text a, Text b) const {
    return collation_ == Collation::kBinary ? a <= b : DictionaryKey(a) <= DictionaryKey(b);
  }

  Text escape_;
  Collation collation_;
};

}  // namespace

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
  return Fail(ErrorCode::kTooLarge, "a LIKE pattern is longer than the limit of {} bytes",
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

Result<std::string> Replace(Text text, Text sought, Text replacement, Collation collation) {
  if (sought.empty()) return std::string(text);
  const bool folds = collation == Collation::kCaseInsensitive;
  const std::string lower_text = folds ? Lower(text) : "";
  const std::string lower_sought = folds ? Lower(sought) : "";
  Text searched = folds ? lower_text : text;
  if (folds) sought = lower_sought;
  // Takes from `text` the characters that stand for the next `bytes` of `searched`.
  const auto take = [&](std::size_t bytes) {
    const Text before = text;
    text = Skip(text, static_cast<Integer>(CountCharacters(searched.substr(0, bytes))));
    searched.remove_prefix(bytes);
    return before.substr(0, before.size() - text.size());
  };
  std::string result;
  for (std::size_t at = Search(searched, sought); at != Text::npos; at = Search(searched, sought)) {
    result.append(take(at)).append(replacement);
    take(sought.size());
    if (result.size() + text.size() > limits::kComputedTextBytes) return TextTooLong();
  }
  result += text;
  return result;
}

bool Like(Text text, Text pattern, Text escape, Collation collation, bool ignore_trailing_spaces) {
  return LikeMatcher(escape, collation).Matches(text, pattern, ignore_trailing_spaces);
}

std::string DictionaryKey(Text text) {
  const std::string lower = Lower(text);
  std::string key;
  for (Text rest = lower; !rest.empty();) {
    std::array<Code, 8> parts{};
    const auto count = utf8proc_decompose_char(CodeOf(TakeCharacter(rest)), parts.data(),
                                               parts.size(), UTF8PROC_DECOMPOSE, nullptr);
    for (const Code part : std::span(parts).first(std::clamp<Integer>(count, 0, parts.size()))) {
      const utf8proc_category_t category = utf8proc_category(part);
      if (category == UTF8PROC_CATEGORY_MN) continue;
      // Symbols come before digits, and digits before letters.
      const bool is_letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
      key += is_letter ? '3' : (category == UTF8PROC_CATEGORY_ND ? '2' : '1');
      AppendCode(key, part);
    }
  }
  return key + '0' + lower;
}

}  // namespace parallax::engine::kernels
