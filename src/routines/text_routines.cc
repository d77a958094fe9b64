// Strings, and regular expressions.

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/characters.h"
#include "base/format.h"
#include "base/text.h"
#include "routines/regex.h"
#include "routines/routine.h"

namespace parallax::routines {
namespace {

using Groups = Regex::Groups;

Integer Length(Text text) { return static_cast<Integer>(CountCharacters(text)); }
Text First(Text text, Integer count) {
  return text.substr(0, text.size() - Skip(text, count).size());
}

Out Substring(In a) {
  const Integer start = a.integer(1) < 0 ? a.integer(1) + Length(a.text(0)) : a.integer(1);
  const Text rest = Skip(a.text(0), start);
  return a.size() > 2 ? First(rest, a.integer(2)) : rest;
}

Out Concatenate(In a, std::size_t first, Text delimiter) {
  std::string text;
  for (std::size_t i = first; i < a.size(); ++i) {
    text.append(i == first ? "" : delimiter).append(a.text(i));
    RETURN_IF_ERROR(a.CheckSize(text.size()));
  }
  return text;
}

Out JoinArray(In a) {
  std::string text;
  Text delimiter;
  for (const Dynamic& element : a.array(0)) {
    text.append(std::exchange(delimiter, a.text(1))).append(element.ToString());
    RETURN_IF_ERROR(a.CheckSize(text.size()));
  }
  return text;
}

Out Repeat(In a) {
  const Integer count = a.text(0).empty() && a.text(2).empty() ? 0 : a.integer(1);
  RETURN_IF_ERROR(a.CheckSize(plan::Wide{count} * (a.text(0).size() + a.text(2).size())));
  std::string text;
  for (Integer i = 0; i < count; ++i) text.append(i == 0 ? "" : a.text(2)).append(a.text(0));
  return text;
}

// Takes off the start of `rest` as far as `delimiter`. After the last piece, `rest` is nothing.
Text TakePiece(std::optional<Text>& rest, Text delimiter) {
  const Text text = *std::exchange(rest, std::nullopt);
  const std::size_t end = delimiter.empty() ? Text::npos : Search(text, delimiter);
  if (end != Text::npos) rest = text.substr(end + delimiter.size());
  return text.substr(0, end);
}

Out SplitText(In a) {
  Array pieces;
  std::optional<Text> rest = a.text(0);
  for (Integer index = 0; rest; ++index) {
    const Text piece = TakePiece(rest, a.text(1));
    if (a.size() == 2 || index == a.integer(2)) pieces.emplace_back(piece);
    if (std::ssize(pieces) > kMostElements) {
      return Fail(ErrorCode::kTooLarge, "split() gives no more than {} pieces", kMostElements);
    }
  }
  return pieces;
}

Out ReplaceString(In a) {
  std::string text;
  for (std::optional<Text> rest = a.text(0); rest;) {
    text += TakePiece(rest, a.text(1));
    if (rest) text += a.text(2);
    RETURN_IF_ERROR(a.CheckSize(text.size()));
  }
  return text;
}

// Each lookup in turn takes its occurrences in what those before it have left.
Out ReplaceStrings(In a) {
  const Text source = a.text(0);
  std::map<std::size_t, std::pair<std::size_t, Text>> changes;  // From, to, and the new text.
  for (std::size_t i = 0; i < std::min(a.array(1).size(), a.array(2).size()); ++i) {
    const auto* lookup = a.array(1)[i].get<std::string>();
    const auto* rewrite = a.array(2)[i].get<std::string>();
    if (lookup == nullptr || lookup->empty()) continue;
    FindEach(source, *lookup, [&](std::size_t start) {
      const std::size_t end = start + lookup->size();
      const auto next = changes.lower_bound(end);
      if (next == changes.begin() || std::prev(next)->second.first <= start) {
        changes[start] = {end, rewrite != nullptr ? *rewrite : *lookup};
      }
      return false;
    });
  }
  std::string text;
  std::size_t copied = 0;
  for (const auto& [start, change] : changes) {
    text.append(source.substr(copied, start - copied)).append(change.second);
    RETURN_IF_ERROR(a.CheckSize(text.size()));
    copied = change.first;
  }
  return text.append(source.substr(copied));
}

// The last replacement serves for all characters after it.
Out Translate(In a) {
  std::unordered_map<Text, Text> replacements;
  Text replacement;
  for (Text from = a.text(0), to = a.text(1); !from.empty();) {
    if (!to.empty()) replacement = TakeCharacter(to);
    replacements.emplace(TakeCharacter(from), replacement);
  }
  std::string text;
  for (Text rest = a.text(2); !rest.empty();) {
    const Text character = TakeCharacter(rest);
    const auto found = replacements.find(character);
    text += found == replacements.end() ? character : found->second;
  }
  return text;
}

// (text, sought, start, length, occurrence). The length counts anew from each occurrence.
Out IndexOf(In a) {
  const Text text = a.text(0);
  const Integer start =
      a.integer(2) < 0 ? std::max<Integer>(a.integer(2) + Length(text), 0) : a.integer(2);
  Integer occurrence = a.integer(4);
  if (a.integer(3) < -1 || occurrence < 0) return {};
  if (a.text(1).empty()) return start <= Length(text) ? start : -1;
  const Text rest = Skip(text, start);
  const Integer most_distance = a.integer(3) - Length(a.text(1));
  Integer index = start;
  std::size_t last = 0;
  FindEach(rest, a.text(1), [&](std::size_t offset) {
    const Integer distance = Length(rest.substr(last, offset - last));
    if (a.integer(3) >= 0 && distance > most_distance) return true;
    index += distance;
    last = offset;
    return --occurrence <= 0;
  });
  return occurrence == 0 && a.integer(4) > 0 ? index : -1;
}

Out IndexOfRegex(In a) {
  ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(a.text(1)));
  Integer occurrence = a.integer(4);
  if (a.integer(2) < 0 || a.integer(3) < -1 || occurrence < 0) return {};
  const Text rest = Skip(a.text(0), a.integer(2));
  const Text range = a.integer(3) == -1 ? rest : First(rest, a.integer(3));
  Integer index = -1;
  RETURN_IF_ERROR(regex.FindEach(range, 0, [&](Groups groups) {
    if (--occurrence != 0) return occurrence < 0;
    index = a.integer(2) + Length({range.begin(), groups[0].begin()});
    return true;
  }));
  return index;
}

Out CountOf(In a) {
  Integer count = 0;
  const auto add = [&](auto /*match*/) { return ++count == 0; };
  if (a.text(2) == "regex") {
    ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(a.text(1)));
    RETURN_IF_ERROR(regex.FindEach(a.text(0), 0, add));
  } else if (a.text(2) != "normal") {
    return Fail(ErrorCode::kInvalidArgument, "the kind of countof() is 'normal' or 'regex'");
  } else if (!a.text(1).empty()) {
    FindEach(a.text(0), a.text(1), add);
  }
  return count;
}

Result<int> CheckGroup(const Regex& regex, Integer group) {
  if (group >= 0 && group <= regex.group_count()) return static_cast<int>(group);
  return Fail(ErrorCode::kInvalidArgument, "the regular expression has no such group");
}

Out Extract(In a) {
  ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(a.text(0)));
  ASSIGN_OR_RETURN(const int group, CheckGroup(regex, a.integer(1)));
  Text found;
  RETURN_IF_ERROR(regex.FindEach(a.text(2), group, [&](Groups groups) {
    found = groups.back();
    return true;
  }));
  return found;
}

// (regex, text, the groups by number or name, or else all)
Out ExtractAll(In a) {
  ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(a.text(0)));
  std::vector<int> wanted(a.size() > 2 ? 0 : regex.group_count());
  std::ranges::iota(wanted, 1);
  for (const Dynamic* group : a.Flatten(2)) {
    const auto* number = group->get<Integer>();
    ASSIGN_OR_RETURN(
        wanted.emplace_back(),
        CheckGroup(regex, number != nullptr ? *number : regex.FindGroup(group->ToString())));
  }
  if (wanted.empty()) {
    return Fail(ErrorCode::kInvalidArgument, "extract_all() needs a group in its expression");
  }
  Array matches;
  std::size_t bytes = 0;
  RETURN_IF_ERROR(regex.FindEach(a.text(1), regex.group_count(), [&](Groups groups) {
    Array row;
    for (const int group : wanted) {
      bytes += groups[group].size() + 3;
      if (a.CheckSize(bytes)) row.emplace_back(groups[group]);
    }
    matches.push_back(row.size() == 1 ? std::move(row[0]) : Dynamic(std::move(row)));
    return !a.CheckSize(bytes);
  }));
  RETURN_IF_ERROR(a.CheckSize(bytes));
  return matches.empty() ? Dynamic() : Dynamic(std::move(matches));
}

// \0 to \9 in the rewrite stand for groups, and \\ for a backslash.
Out ReplaceRegex(In a) {
  ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(a.text(1)));
  const Text source = a.text(0);
  const Text rewrite = a.text(2);
  std::string text;
  std::size_t copied = 0;
  RETURN_IF_ERROR(regex.FindEach(source, std::min(regex.group_count(), 9), [&](Groups groups) {
    const std::size_t start = groups[0].begin() - source.begin();
    if (groups[0].empty() && start == copied && copied > 0) return false;
    text += source.substr(copied, start - copied);
    copied = start + groups[0].size();
    for (std::size_t i = 0; i < rewrite.size() && a.CheckSize(text.size()); ++i) {
      const char next = rewrite[i] == '\\' && i + 1 < rewrite.size() ? rewrite[i + 1] : ' ';
      if (next < '0' || next > '9') {
        text += rewrite[next == '\\' ? ++i : i];
      } else if (const std::size_t group = rewrite[++i] - '0'; group < groups.size()) {
        text += groups[group];
      }
    }
    return !a.CheckSize(text.size());
  }));
  return text.append(source.substr(copied));
}

// Removes one match at each end that is named.
Out Trim(In a, bool at_start, bool at_end) {
  RETURN_IF_ERROR(Regex::Compile(a.text(0)));
  Text text = a.text(1);
  for (const bool is_start : {true, false}) {
    if (!(is_start ? at_start : at_end)) continue;
    ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(Formatted("{}(?:{}){}", is_start ? "^" : "",
                                                                 a.text(0), is_start ? "" : "$")));
    RETURN_IF_ERROR(regex.FindEach(text, 0, [&](Groups groups) {
      is_start ? text.remove_prefix(groups[0].size()) : text.remove_suffix(groups[0].size());
      return true;
    }));
  }
  return text;
}

Out Upper(In a) {
  std::string text;
  for (Text rest = a.text(0); !rest.empty();) {
    AppendCode(text, utf8proc_toupper(CodeOf(TakeCharacter(rest))));
  }
  return text;
}

Out ToCodes(In a) {
  RETURN_IF_ERROR(a.CheckSize(plan::Wide{4} * a.text(0).size()));
  Array codes;
  for (Text rest = a.text(0); !rest.empty();) codes.emplace_back(CodeOf(TakeCharacter(rest)));
  return codes;
}

Out FromCodes(In a) {
  std::string text;
  for (const Dynamic* value : a.Flatten(0)) {
    const auto* code = value->get<Integer>();
    if (code == nullptr || !std::in_range<Code>(*code)) return {};
    if (!utf8proc_codepoint_valid(static_cast<Code>(*code))) return {};
    AppendCode(text, static_cast<Code>(*code));
  }
  return text;
}

// Of the first term that the text has, or else lacks; or -1.
Integer FindTerm(In a, bool is_present) {
  const std::vector<const Dynamic*> terms = a.Flatten(1);
  const auto found = std::ranges::find(terms, is_present, [&](const Dynamic* term) {
    return MatchText(a.text(0), term->ToString(), Place::kTerms, true);
  });
  return found == terms.end() ? -1 : found - terms.begin();
}

// The list of has_any, so that a row tries only the phrases that share a term with it.
class Phrases {
 public:
  explicit Phrases(In a) {
    for (const Dynamic* each : a.Flatten(1)) {
      if (each->is_null()) continue;
      std::string phrase = Lower(each->ToString());
      // The term with the fewest phrases so far, since those of a list often share some.
      std::vector<std::string>* fewest = &by_term_[""];
      for (bool is_first = true; const Text term : TermsOf(phrase)) {
        std::vector<std::string>& sharing = by_term_[std::string(term)];
        if (std::exchange(is_first, false) || sharing.size() < fewest->size()) fewest = &sharing;
      }
      fewest->push_back(std::move(phrase));
    }
  }

  bool HasAnyIn(Text text) const {
    const std::string lower = Lower(text);
    std::vector<Text> terms = TermsOf(lower);
    terms.emplace_back();
    std::ranges::sort(terms);
    terms.erase(std::ranges::unique(terms).begin(), terms.end());
    const auto matches = [&](Text phrase) {
      return MatchText(lower, phrase, Place::kTerms, false);
    };
    return std::ranges::any_of(terms, [&](Text term) {
      const auto found = by_term_.find(term);
      return found != by_term_.end() && std::ranges::any_of(found->second, matches);
    });
  }

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> by_term_;  // Or by "", with none.
};

Out QuoteRegex(In a) {
  std::string text;
  for (const char c : a.text(0)) {
    if (Text(R"(\.+*?()|[]{}^$#&-~)").contains(c)) text += '\\';
    text += c;
  }
  return text;
}

bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }

constexpr auto kTextRoutines = std::to_array<Routine>({
    {"strlen", "string -> long", [](In a) -> Out { return Length(a.text(0)); }},
    {"string_size", "string -> long", [](In a) -> Out { return a.text(0).size(); }},
    {"tolower", "text -> string", [](In a) -> Out { return Lower(a.text(0)); }},
    {"toupper", "text -> string", Upper},
    {"substring", "text, long, long? -> string", Substring},
    {"strcat", "text, text... -> string", [](In a) { return Concatenate(a, 0, ""); }},
    {"strcat_delim", "string, text, text... -> string",
     [](In a) { return Concatenate(a, 1, a.text(0)); }},
    {"strcat_array", "array, text -> string", JoinArray},
    {"strrep", "text, long, text= -> string", Repeat},
    {"strcmp", "string, string -> long",
     [](In a) -> Out { return std::clamp(a.text(0).compare(a.text(1)), -1, 1); }},
    {"split", "text, string, long? -> dynamic", SplitText},
    {"replace_string", "string, string, string -> string", ReplaceString},
    {"replace_strings", "string, array, array -> string", ReplaceStrings},
    {"translate", "string, string, string -> string", Translate},
    {"indexof", "text, text, long=0, long=-1, long=1 -> long", IndexOf},
    {"countof", "string, string, string=normal -> long", CountOf},
    {"isascii", "text -> bool",
     [](In a) -> Out { return std::ranges::all_of(a.text(0), IsAscii); }},
    // Text is checked as it comes in.
    {"isutf8", "text -> bool", [](In /*text*/) -> Out { return true; }},
    {"unicode_codepoints_from_string", "string -> dynamic", ToCodes},
    {"unicode_codepoints_to_string", "dynamic, dynamic... -> string", FromCodes},
    {"has_any_index", "string, array -> long", [](In a) -> Out { return FindTerm(a, true); }},
    {"$has_any", "text, dynamic... -> bool",
     [](In a) -> Out { return a.Derived<Phrases>().HasAnyIn(a.text(0)); }},
    {"$has_all", "text, dynamic... -> bool", [](In a) -> Out { return FindTerm(a, false) < 0; }},
    {"$matches", "text, string -> bool",
     [](In a) -> Out {
       return Regex::Compile(a.text(1)).and_then(
           [&](const Regex& regex) { return regex.Matches(a.text(0)); });
     }},
    {"$extract", "string, long, string -> string", Extract},
    {"$extract_all", "string, string, array? -> dynamic", ExtractAll},
    {"indexof_regex", "text, string, long=0, long=-1, long=1 -> long", IndexOfRegex},
    {"replace_regex", "string, string, string -> string", ReplaceRegex},
    {"regex_quote", "string -> string", QuoteRegex},
    {"trim", "string, string -> string", [](In a) { return Trim(a, true, true); }},
    {"trim_start", "string, string -> string", [](In a) { return Trim(a, true, false); }},
    {"trim_end", "string, string -> string", [](In a) { return Trim(a, false, true); }},
});

}  // namespace

std::span<const Routine> TextRoutines() { return kTextRoutines; }

}  // namespace parallax::routines
