#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "base/characters.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/kernels.h"
#include "plan/query_error.h"

namespace parallax::engine::kernels {
namespace {

using plan::Collation;

bool IgnoresCase(Collation collation) { return collation <= Collation::kCaseAndAccentInsensitive; }

bool IgnoresAccents(Collation collation) {
  return collation == Collation::kCaseAndAccentInsensitive ||
         collation == Collation::kAccentInsensitive;
}

Code WithoutAccents(Code code) {
  if (code < 0x80) return code;
  std::array<Code, 8> parts{};
  const auto count =
      utf8proc_decompose_char(code, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, nullptr);
  const bool has_accent = count > 1 && count <= std::ssize(parts) &&
                          utf8proc_category(parts[1]) == UTF8PROC_CATEGORY_MN;
  return has_accent ? parts[0] : code;
}

Code FoldCharacter(Text character, Collation collation) {
  Code code = CodeOf(character);
  if (IgnoresCase(collation)) code = utf8proc_tolower(code);
  return IgnoresAccents(collation) ? WithoutAccents(code) : code;
}

class LikeMatcher {
 public:
  LikeMatcher(Text escape, Collation collation) : escape_(escape), collation_(collation) {}

  // Gives the text from where the match starts, once any '%' that opens the pattern has had its
  // share. Backtracks only to the last '%', which is enough, and keeps the time within text *
  // pattern.
  Result<std::optional<Text>> Match(Text text, Text pattern, bool ignore_trailing_spaces) const {
    const std::size_t slack = ignore_trailing_spaces ? text.size() - TrimEnd(text, " ").size() : 0;
    const std::size_t after_opening = TrimStart(pattern, "%").size();
    std::optional<Text> after_wildcard;
    Text retry_from;
    Text start = text;
    std::size_t compared_bytes = 0;  // Of the pattern, in attempts that failed.
    while (!pattern.empty() || text.size() > slack) {
      if (pattern.starts_with('%') && escape_ != "%") {
        pattern.remove_prefix(1);
        if (pattern.empty()) return start;
        after_wildcard = pattern;
        retry_from = text;
      } else if (text.empty()) {
        return std::nullopt;
      } else if (pattern.empty() || !TakeElement(pattern, TakeCharacter(text))) {
        if (!after_wildcard) return std::nullopt;
        compared_bytes += after_wildcard->size() - pattern.size();
        if (compared_bytes > kMostComparedBytes)
          return Fail(ErrorCode::kExhausted, "the pattern is too complex for so long a string");
        TakeCharacter(retry_from);
        text = retry_from;
        pattern = *after_wildcard;
        if (pattern.size() == after_opening) start = text;
      }
    }
    return start;
  }

 private:
  // A match cannot be interrupted.
  static constexpr std::size_t kMostComparedBytes = 100'000'000;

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
    return a == b || (collation_ < Collation::kCaseSensitive &&
                      FoldCharacter(a, collation_) == FoldCharacter(b, collation_));
  }

  bool AreInOrder(Text a, Text b) const {
    if (collation_ == Collation::kBinary) return a <= b;
    return DictionaryKey(a, collation_) <= DictionaryKey(b, collation_);
  }

  Text escape_;
  Collation collation_;
};

}  // namespace

std::string Fold(Text text, Collation collation) {
  std::string folded;
  while (!text.empty()) AppendCode(folded, FoldCharacter(TakeCharacter(text), collation));
  return folded;
}

std::string DictionaryKey(Text text, Collation collation) {
  std::string letters;
  std::string accents;
  std::string cases;
  while (!text.empty()) {
    const Code code = CodeOf(TakeCharacter(text));
    const Code lower = utf8proc_tolower(code);
    const Code letter = WithoutAccents(lower);
    const utf8proc_category_t category = utf8proc_category(letter);
    // Symbols come before digits, and digits before letters.
    const bool is_letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
    letters += is_letter ? '3' : (category == UTF8PROC_CATEGORY_ND ? '2' : '1');
    AppendCode(letters, letter);
    if (!IgnoresAccents(collation)) AppendCode(accents, lower);
    if (!IgnoresCase(collation)) cases += code == lower ? 'a' : 'b';
  }
  return letters + '0' + accents + cases;
}

Result<std::string> Replace(Text text, Text sought, Text replacement, Collation collation) {
  if (sought.empty()) return std::string(text);
  const bool folds = collation < Collation::kCaseSensitive;
  const std::string folded_text = folds ? Fold(text, collation) : "";
  const std::string folded_sought = folds ? Fold(sought, collation) : "";
  Text searched = folds ? folded_text : text;
  if (folds) sought = folded_sought;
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

Result<std::string> Translate(Text text, Text characters, Text replacements, Collation collation) {
  if (CountCharacters(characters) != CountCharacters(replacements)) {
    return plan::QueryError(9828, "TRANSLATE needs as many replacements as characters to replace");
  }
  using Entry = std::pair<Code, Text>;
  std::vector<Entry> table;
  while (!characters.empty()) {
    table.emplace_back(FoldCharacter(TakeCharacter(characters), collation),
                       TakeCharacter(replacements));
  }
  std::ranges::stable_sort(table, {}, &Entry::first);  // A character's first mention counts.
  std::string result;
  while (!text.empty()) {
    const Text character = TakeCharacter(text);
    const Code code = FoldCharacter(character, collation);
    const auto found = std::ranges::lower_bound(table, code, {}, &Entry::first);
    result += found != table.end() && found->first == code ? found->second : character;
  }
  return result;
}

Result<Text> CheckEscape(Text escape) {
  if (CountCharacters(escape) == 1) return escape;
  return plan::QueryError(506, "ESCAPE needs exactly one character");
}

Result<bool> Like(Text text, Text pattern, Text escape, Collation collation,
                  bool ignore_trailing_spaces) {
  ASSIGN_OR_RETURN(const auto start,
                   LikeMatcher(escape, collation).Match(text, pattern, ignore_trailing_spaces));
  return start.has_value();
}

Result<Integer> FindPattern(Text text, Text pattern, Collation collation,
                            bool ignore_trailing_spaces) {
  ASSIGN_OR_RETURN(const auto start,
                   LikeMatcher("", collation).Match(text, pattern, ignore_trailing_spaces));
  if (!start) return 0;
  return 1 + static_cast<Integer>(CountCharacters(text.substr(0, text.size() - start->size())));
}

}  // namespace parallax::engine::kernels
