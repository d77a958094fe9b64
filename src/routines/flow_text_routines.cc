// The string functions of data flows that the plan and KQL lack, or have with another meaning.

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_map>

#include <unicode/normalizer2.h>
#include <zlib.h>

#include "base/characters.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "routines/regex.h"
#include "routines/routine.h"

namespace parallax::routines {
namespace {

// Of the product of two lengths, where each character of one string meets each of the other.
constexpr std::size_t kMostCharacterPairs = 100'000'000;

std::vector<Text> CharactersOf(Text text) {
  std::vector<Text> characters;
  while (!text.empty()) characters.push_back(TakeCharacter(text));
  return characters;
}

Status CheckPairs(In a) {
  if (a.text(0).size() * a.text(1).size() <= kMostCharacterPairs) return {};
  return Fail(ErrorCode::kTooLarge, "the strings are too long to measure their distance");
}

// (text, position, count). A negative position counts from the end, and 0 is as 1.
Out CutCharacters(In a) {
  const auto length = static_cast<Integer>(CountCharacters(a.text(0)));
  const Integer first = a.integer(1) < 0 ? length + a.integer(1) : std::max(a.integer(1), 1L) - 1;
  const Text rest = Skip(a.text(0), first);
  if (a.size() == 2) return rest;
  const Integer count = std::max<Integer>(a.integer(2), 0) + std::min<Integer>(first, 0);
  return rest.substr(0, rest.size() - Skip(rest, count).size());
}

// (text, length, padding)
template <bool kAtStart>
Out PadCharacters(In a) {
  const Text text = a.text(0);
  const Text kept = text.substr(0, text.size() - Skip(text, a.integer(1)).size());
  if (a.text(2).empty() || a.integer(1) < 0) return kept;
  RETURN_IF_ERROR(a.CheckSize(a.integer(1)));
  const std::vector<Text> pattern = CharactersOf(a.text(2));
  const std::size_t missing = a.integer(1) - CountCharacters(kept);
  std::string padding;
  for (std::size_t i = 0; i < missing; ++i) padding += pattern[i % pattern.size()];
  return kAtStart ? padding.append(kept) : padding.insert(0, kept);
}

Out CapitalizeWords(In a) {
  std::string text;
  bool starts_word = true;
  for (const Text character : CharactersOf(a.text(0))) {
    const Code code = CodeOf(character);
    AppendCode(text, starts_word ? utf8proc_totitle(code) : utf8proc_tolower(code));
    starts_word = TrimWhitespace(character).empty();
  }
  return text;
}

// (text, delimiter, count)
Out CutAtDelimiter(In a) {
  const Text text = a.text(0);
  const Integer count = a.integer(2);
  if (a.text(1).empty() || count == 0) return "";
  std::vector<std::size_t> places;
  FindEach(text, a.text(1), [&](std::size_t place) {
    places.push_back(place);
    return false;
  });
  if (count > std::ssize(places) || count < -std::ssize(places)) return text;
  return count > 0 ? text.substr(0, places[count - 1])
                   : text.substr(places[places.size() + count] + a.text(1).size());
}

// (text, characters, replacements). A character that has no replacement is dropped.
Out SwapCharacters(In a) {
  std::unordered_map<Text, Text> swaps;
  Text replacements = a.text(2);
  for (const Text character : CharactersOf(a.text(1))) {
    swaps.emplace(character, replacements.empty() ? Text() : TakeCharacter(replacements));
  }
  std::string text;
  for (const Text character : CharactersOf(a.text(0))) {
    const auto swap = swaps.find(character);
    text += swap == swaps.end() ? character : swap->second;
  }
  return text;
}

// (separator, JSON string or array of them...). Passes over nulls.
Out JoinPresent(In a) {
  std::string text;
  bool is_first = true;
  for (const Dynamic* piece : a.Flatten(1)) {
    if (piece->is_null()) continue;
    text.append(std::exchange(is_first, false) ? "" : a.text(0)).append(piece->ToString());
    RETURN_IF_ERROR(a.CheckSize(text.size()));
  }
  return text;
}

Out EditDistance(In a) {
  RETURN_IF_ERROR(CheckPairs(a));
  const std::vector<Text> to = CharactersOf(a.text(1));
  std::vector<Integer> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const Text character : CharactersOf(a.text(0))) {
    Integer diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const Integer swapped = diagonal + (character == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({swapped, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

Out JaroWinkler(In a) {
  RETURN_IF_ERROR(CheckPairs(a));
  if (a.text(0) == a.text(1)) return 1.0;
  const std::vector<Text> x = CharactersOf(a.text(0));
  const std::vector<Text> y = CharactersOf(a.text(1));
  const Integer reach = std::max<Integer>(std::max(std::ssize(x), std::ssize(y)) / 2 - 1, 0);
  std::vector<bool> is_taken(y.size());
  std::vector<Text> matched;
  for (Integer i = 0; i < std::ssize(x); ++i) {
    for (Integer j = std::max<Integer>(i - reach, 0); j <= i + reach && j < std::ssize(y); ++j) {
      if (is_taken[j] || x[i] != y[j]) continue;
      is_taken[j] = true;
      matched.push_back(x[i]);
      break;
    }
  }
  if (matched.empty()) return 0.0;
  double misplaced = 0;
  for (std::size_t j = 0, next = 0; j < y.size(); ++j) {
    if (is_taken[j] && y[j] != matched[next++]) ++misplaced;
  }
  const auto common = static_cast<double>(matched.size());
  const double jaro = (common / x.size() + common / y.size() + 1 - misplaced / 2 / common) / 3;
  const Integer prefix = std::min<Integer>(std::ranges::mismatch(x, y).in1 - x.begin(), 4);
  return jaro < 0.7 ? jaro : jaro + 0.1 * static_cast<double>(prefix) * (1 - jaro);
}

Out Decompose(In a) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getNFKDInstance(error);
  std::string text;
  return normalizer->normalize(icu::UnicodeString::fromUTF8(a.text(0)), error).toUTF8String(text);
}

Out MatchesRegex(In a) {
  ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(a.text(1)));
  return regex.Matches(a.text(0));
}

// (text, pattern, group). Empty if nothing matches.
Out ExtractGroup(In a) {
  ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(a.text(1)));
  if (a.integer(2) < 0 || a.integer(2) > regex.group_count()) return "";
  Text found;
  RETURN_IF_ERROR(regex.FindEach(a.text(0), static_cast<int>(a.integer(2)), [&](Regex::Groups all) {
    found = all.back();
    return true;
  }));
  return found;
}

// In `replacement`, $1 is a group, and a backslash takes the next character as it is.
void AppendReplacement(std::string& text, Text replacement, Regex::Groups groups) {
  for (std::size_t i = 0; i < replacement.size(); ++i) {
    const bool has_next = i + 1 < replacement.size();
    const std::size_t group = has_next ? replacement[i + 1] - '0' : groups.size();
    if (replacement[i] == '$' && group < std::min(groups.size(), 10UZ)) {
      text += groups[group];
      ++i;
    } else {
      text += replacement[replacement[i] == '\\' && has_next ? ++i : i];
    }
  }
}

Out ReplaceMatches(In a) {
  ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(a.text(1)));
  std::string text;
  const char* copied = a.text(0).begin();
  RETURN_IF_ERROR(regex.FindEach(a.text(0), regex.group_count(), [&](Regex::Groups groups) {
    text.append(std::exchange(copied, groups[0].end()), groups[0].begin());
    AppendReplacement(text, a.text(2), groups);
    return !a.CheckSize(text.size());
  }));
  return text.append(copied, a.text(0).end());
}

Out SplitAtMatches(In a) {
  ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(a.text(1)));
  const Text text = a.text(0);
  Array pieces;
  const char* start = text.begin();
  ASSIGN_OR_RETURN(const bool has_too_many, regex.FindEach(text, 0, [&](Regex::Groups groups) {
    const Text match = groups[0];
    if (match.end() == text.begin() || match.begin() == text.end()) return false;
    pieces.emplace_back(Text(std::exchange(start, match.end()), match.begin()));
    return std::ssize(pieces) >= kMostElements;
  }));
  if (has_too_many) {
    return Fail(ErrorCode::kTooLarge, "regexSplit() gives no more than {} pieces", kMostElements);
  }
  pieces.emplace_back(Text(start, text.end()));
  return pieces;
}

// (text, pattern), where % and _ are wildcards, unless they follow a backslash.
Out MatchesLike(In a) {
  std::string pattern = "(?s)^";
  bool is_escaped = false;
  for (const Text character : CharactersOf(a.text(1))) {
    const bool is_special = !std::exchange(is_escaped, false);
    if (is_special && character == "\\") {
      is_escaped = true;
    } else if (is_special && (character == "%" || character == "_")) {
      pattern += character == "%" ? ".*" : ".";
    } else {
      pattern.append(Text("\\^$.|?*+()[]{}").contains(character) ? "\\" : "").append(character);
    }
  }
  ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(pattern + "$"));
  return regex.Matches(a.text(0));
}

constexpr auto kXmlEntities = std::to_array<std::pair<Text, Text>>(
    {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&apos;"}});

// (text, format)
template <bool kEscapes>
Out ChangeEscapes(In a) {
  if (a.text(1) == "json") {
    if (kEscapes) return plan::EscapeJson(a.text(0));
    const std::string quoted = Formatted("\"{}\"", a.text(0));
    const Result<plan::JsonItem> item = plan::ParseJson(quoted);
    return item ? Dynamic(item->Text()) : Dynamic();
  }
  if (a.text(1) != "xml") {
    return Fail(ErrorCode::kUnsupported, "the escapes of '{}' are not supported: use json or xml",
                Abbreviate(a.text(1)));
  }
  std::string text;
  for (Text rest = a.text(0); !rest.empty();) {
    std::pair<Text, Text> change(rest.substr(0, 1), rest.substr(0, 1));
    for (const auto& [plain, entity] : kXmlEntities) {
      if (!rest.starts_with(kEscapes ? plain : entity)) continue;
      change = kEscapes ? std::pair(plain, entity) : std::pair(entity, plain);
    }
    text += change.second;
    rest.remove_prefix(change.first.size());
  }
  return text;
}

// (text, the digest's length in bits)
Out DigestOfBits(In a) {
  constexpr auto kAlgorithms = std::to_array<std::pair<Integer, const char*>>({{128, "MD5"},
                                                                               {160, "SHA1"},
                                                                               {224, "SHA224"},
                                                                               {256, "SHA256"},
                                                                               {384, "SHA384"},
                                                                               {512, "SHA512"}});
  for (const auto& [bits, name] : kAlgorithms) {
    if (bits == a.integer(1)) return AsciiLower(EncodeHex(Digest(name, a.text(0))));
  }
  return {};
}

Out CyclicChecksum(In a) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(a.text(0).data()), a.text(0).size());
}

constexpr auto kFlowTextRoutines = std::to_array<Routine>({
    {"$flow_substring", "string, long, long? -> text", CutCharacters},
    {"$flow_lpad", "string, long, string -> text", PadCharacters<true>},
    {"$flow_rpad", "string, long, string -> text", PadCharacters<false>},
    {"$flow_init_cap", "string -> text", CapitalizeWords},
    {"$flow_substring_index", "string, string, long -> text", CutAtDelimiter},
    {"$flow_translate", "string, string, string -> text", SwapCharacters},
    {"$flow_join", "string, dynamic... -> text", JoinPresent},
    {"$flow_levenshtein", "string, string -> long", EditDistance},
    {"$flow_jaro_winkler", "string, string -> real", JaroWinkler},
    {"$flow_normalize", "string -> text", Decompose},
    {"$flow_matches", "string, string -> bool", MatchesRegex},
    {"$flow_extract", "string, string, long=1 -> text", ExtractGroup},
    {"$flow_replace", "string, string, string -> text", ReplaceMatches},
    {"$flow_split", "string, string -> dynamic", SplitAtMatches},
    {"$flow_like", "string, string -> bool", MatchesLike},
    {"$flow_escape", "string, string -> text", ChangeEscapes<true>},
    {"$flow_unescape", "string, string -> text", ChangeEscapes<false>},
    {"$flow_digest", "string, long -> text", DigestOfBits},
    {"$flow_crc32", "string -> long", CyclicChecksum},
});

}  // namespace

std::span<const Routine> FlowTextRoutines() { return kFlowTextRoutines; }

}  // namespace parallax::routines
