#include "lang/mongo/regex.h"

#include <array>
#include <cstdint>
#include <string>

#include <pcre2.h>

#include "base/text.h"
#include "lang/mongo/limits.h"

namespace parallax::lang::mongo {
namespace {

std::string PcreMessage(int error) {
  std::array<char, 256> text{};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(text.data()), text.size());
  return text.data();
}

pcre2_match_context* SearchLimits() {
  static pcre2_match_context* const context = [] {
    pcre2_match_context* made = pcre2_match_context_create(nullptr);
    pcre2_set_heap_limit(made, kMostValueBytes / limits::kKibibyte);
    return made;
  }();
  return context;
}

}  // namespace

Result<Regex> Regex::Compile(std::string_view pattern, std::string_view flags, Code bad_pattern) {
  // \C matches one byte, and so could split a character.
  std::uint32_t options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C;
  for (const char flag : flags) {
    switch (flag) {
      case 'i': options |= PCRE2_CASELESS; break;
      case 'm': options |= PCRE2_MULTILINE; break;
      case 's': options |= PCRE2_DOTALL; break;
      case 'x': options |= PCRE2_EXTENDED; break;
      case 'u': break;
      default: return Refuse(Code{51108}, "Invalid flag in regex options: {}", Abbreviate(flags));
    }
  }
  if (pattern.size() > kMostPatternBytes) {
    return Refuse(bad_pattern, "Regular expression is longer than {} bytes", kMostPatternBytes);
  }
  int error = 0;
  std::size_t offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                                   options, &error, &offset, nullptr);
  if (code == nullptr) {
    return Refuse(bad_pattern, "Regular expression is invalid: {}", PcreMessage(error));
  }
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // If it cannot, the pattern is interpreted.
  Regex regex;
  regex.code_.reset(code, pcre2_code_free);
  return regex;
}

Result<bool> Regex::Search(std::string_view text, std::size_t start, Groups* groups) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free);
  const auto search = [&](std::uint32_t options) {
    return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), start,
                       options | PCRE2_NO_UTF_CHECK, match.get(), SearchLimits());
  };
  int found = search(0);
  if (found == PCRE2_ERROR_JIT_STACKLIMIT) found = search(PCRE2_NO_JIT);
  if (found == PCRE2_ERROR_NOMATCH) return false;
  if (found < 0) {
    return Refuse(Code{51156}, "A regular expression could not be run: {}", PcreMessage(found));
  }
  if (groups == nullptr) return true;

  groups->assign(pcre2_get_ovector_count(match.get()), std::nullopt);
  const std::size_t* ends = pcre2_get_ovector_pointer(match.get());
  for (int i = 0; i < found; ++i, ends += 2) {
    if (ends[0] != PCRE2_UNSET) (*groups)[i] = text.substr(ends[0], ends[1] - ends[0]);
  }
  return true;
}

}  // namespace parallax::lang::mongo
