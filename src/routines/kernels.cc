#include "routines/kernels.h"

#include <vector>

#include "base/characters.h"
#include "base/text.h"

namespace parallax::routines {
namespace {

// The result is valid until `buffer` changes.
Text LowerInto(std::string& buffer, Text text) {
  unsigned char all_bits = 0;
  buffer.resize_and_overwrite(text.size(), [&](char* out, std::size_t /*capacity*/) {
    for (const char c : text) {
      all_bits |= c;
      *out++ = AsciiLower(c);
    }
    return text.size();
  });
  if (all_bits < 0x80) return buffer;
  buffer.clear();
  while (!text.empty()) AppendCode(buffer, utf8proc_tolower(CodeOf(TakeCharacter(text))));
  return buffer;
}

bool StartsWithTermCharacter(Text text) {
  const utf8proc_category_t category = utf8proc_category(CodeOf(TakeCharacter(text)));
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
         (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO);
}

bool IsInsideTerm(Text text, std::size_t offset) {
  if (offset == 0 || offset == text.size()) return false;
  std::size_t before = offset - 1;
  while (before > 0 && IsUtf8Continuation(text[before])) --before;
  return StartsWithTermCharacter(text.substr(before)) &&
         StartsWithTermCharacter(text.substr(offset));
}

// Knuth, Morris and Pratt's search, which does not start afresh after an occurrence.
bool FindEachLong(Text text, Text sought, const std::function<bool(std::size_t)>& visit) {
  std::vector<std::size_t> borders(sought.size());
  const auto extend = [&](std::size_t matched, char c) {
    while (matched > 0 && (matched == sought.size() || sought[matched] != c)) {
      matched = borders[matched - 1];
    }
    return sought[matched] == c ? matched + 1 : 0;
  };
  for (std::size_t i = 1; i < sought.size(); ++i) borders[i] = extend(borders[i - 1], sought[i]);
  for (std::size_t i = 0, matched = 0; i < text.size(); ++i) {
    matched = extend(matched, text[i]);
    if (matched == sought.size() && visit(i + 1 - matched)) return true;
  }
  return false;
}

}  // namespace

std::string Lower(Text text) {
  std::string lower;
  LowerInto(lower, text);
  return lower;
}

bool FindEach(Text text, Text sought, const std::function<bool(std::size_t)>& visit) {
  constexpr std::size_t kLong = 64;
  if (sought.size() > text.size()) return false;
  if (sought.size() >= kLong) return FindEachLong(text, sought, visit);
  for (std::size_t from = 0;; ++from) {
    const std::size_t found = Search(text.substr(from), sought);
    if (found == Text::npos) return false;
    from += found;
    if (visit(from)) return true;
  }
}

std::vector<Text> TermsOf(Text text) {
  std::vector<Text> terms;
  for (bool was_in_term = false; !text.empty();) {
    const Text character = TakeCharacter(text);
    const bool is_in_term = StartsWithTermCharacter(character);
    if (is_in_term && !was_in_term) terms.push_back(character);
    if (is_in_term) terms.back() = Text(terms.back().begin(), character.end());
    was_in_term = is_in_term;
  }
  return terms;
}

bool MatchText(Text text, Text sought, Place place, bool ignores_case) {
  if (sought.empty()) return true;
  if (ignores_case) {
    thread_local std::string lower_text;
    thread_local std::string lower_sought;
    text = LowerInto(lower_text, text);
    sought = LowerInto(lower_sought, sought);
  }
  if (place == Place::kStart) return text.starts_with(sought);
  if (place == Place::kEnd) return text.ends_with(sought);
  if (Search(text, sought) == Text::npos) return false;
  return place == Place::kAnywhere || FindEach(text, sought, [&](std::size_t start) {
           return (place == Place::kEndOfTerm || !IsInsideTerm(text, start)) &&
                  (place == Place::kStartOfTerm || !IsInsideTerm(text, start + sought.size()));
         });
}

}  // namespace parallax::routines
