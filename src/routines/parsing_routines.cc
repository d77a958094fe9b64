// URLs, file paths, versions, command lines, CSV records and key-value pairs.

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "routines/regex.h"
#include "routines/routine.h"

namespace parallax::routines {
namespace {

// Takes off and gives what comes after the first `mark`, which is dropped.
Text CutAfter(Text& text, Text mark) {
  const std::size_t at = text.find(mark);
  const Text after = at == Text::npos ? "" : text.substr(at + mark.size());
  text = text.substr(0, at);
  return after;
}

// Takes off and gives what comes before the mark of `size` bytes that is `at`, if there is one.
Text CutBefore(Text& text, std::size_t at, std::size_t size = 1) {
  if (at == Text::npos) return "";
  return std::exchange(text, text.substr(at + size)).substr(0, at);
}

// Strings by key. Of a key that is repeated, the first value stays.
class Pairs {
 public:
  void Add(Text key, Text value) {
    if (!key.empty() && seen_.emplace(key).second) bag_.emplace_back(key, value);
  }
  Bag Take() { return std::move(bag_); }

 private:
  std::unordered_set<std::string> seen_;
  Bag bag_;
};

Bag ParseQuery(Text query) {
  Pairs pairs;
  for (Text key : Split(query, '&')) {
    if (!key.contains('=')) continue;
    const Text value = CutAfter(key, "=");
    const std::optional<std::string> decoded = DecodePercent(value);
    pairs.Add(key, decoded && document::IsValidUtf8(*decoded) ? *decoded : value);
  }
  return pairs.Take();
}

// All the parts are empty unless it is absolute.
Out ParseUrl(In a) {
  Text host = a.text(0).contains("://") ? a.text(0) : "";
  const Text scheme = CutBefore(host, host.find("://"), 3);
  const Text fragment = CutAfter(host, "#");
  const Text query = CutAfter(host, "?");
  const Text path = host.substr(std::min(host.find('/'), host.size()));
  host.remove_suffix(path.size());
  Text user = CutBefore(host, host.rfind('@'));
  const Text password = CutAfter(user, ":");
  Text port;
  if (host.contains(':') && !host.ends_with(']')) {
    port = host;
    host = CutBefore(port, port.rfind(':'));
  }
  return Bag{{"Scheme", scheme},
             {"Host", host},
             {"Port", port},
             {"Path", path},
             {"Username", user},
             {"Password", password},
             {"Query Parameters", ParseQuery(query)},
             {"Fragment", fragment}};
}

Out ParsePath(In a) {
  Text file = a.text(0);
  const Text scheme = CutBefore(file, file.find("://"), 3);
  if (file.starts_with(R"(\\?\)")) file.remove_prefix(4);
  const Text root = file.find(':') == 1 ? file.substr(0, 2) : "";
  const Text folder = CutBefore(file, file.find_last_of("/\\"));
  const Text stream = CutAfter(file, ":");
  const auto last_piece = [](Text text, Text marks) {
    return text.substr(text.find_last_of(marks) + 1);
  };
  return Bag{{"Scheme", scheme},
             {"RootPath", root},
             {"DirectoryPath", folder},
             {"DirectoryName", last_piece(folder, "/\\")},
             {"Filename", file},
             {"Extension", file.contains('.') ? last_piece(file, ".") : ""},
             {"AlternateDataStreamName", stream}};
}

Out ParseVersion(In a) {
  const std::vector<Text> parts = Split(a.text(0), '.');
  if (parts.size() > 4) return {};
  std::string digits;
  for (std::size_t i = 0; i < 4; ++i) {
    const auto part = i < parts.size() ? ParseNumber<std::uint32_t>(parts[i]) : 0;
    if (!part || *part > 99'999'999) return {};
    digits += Formatted("{:08}", *part);
  }
  return digits;
}

// Only the first record.
Out ParseCsv(In a) {
  const Text text = a.text(0);
  std::vector<std::string> fields(1);
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size() && (is_quoted || !Text("\r\n").contains(text[i])); ++i) {
    if (is_quoted && text.substr(i, 2) == "\"\"") {
      fields.back() += text[i++];
    } else if (text[i] == '"' && (is_quoted || fields.back().empty())) {
      is_quoted = !is_quoted;
    } else if (text[i] == ',' && !is_quoted) {
      RETURN_IF_ERROR(a.CheckSize(plan::Wide{8} * fields.size()));
      fields.emplace_back();
    } else {
      fields.back() += text[i];
    }
  }
  return Array(fields.begin(), fields.end());
}

// Backslashes are special only before a quote.
Out ParseCommandLine(In a) {
  if (a.text(1) != "windows") {
    return Fail(ErrorCode::kInvalidArgument,
                "the parser of parse_command_line() must be 'windows'");
  }
  Array words;
  std::optional<std::string> word;
  bool is_quoted = false;
  std::size_t backslashes = 0;
  for (const char c : a.text(0)) {
    const std::size_t before = std::exchange(backslashes, c == '\\' ? backslashes + 1 : 0);
    if ((c == ' ' || c == '\t') && !is_quoted) {
      if (word) words.emplace_back(std::exchange(word, std::nullopt));
      continue;
    }
    if (!word) word.emplace();
    if (c == '"') word->resize(word->size() - (before + 1) / 2);
    if (c == '"' && before % 2 == 0) {
      is_quoted = !is_quoted;
    } else {
      *word += c;
    }
  }
  if (word) words.emplace_back(word);
  return words;
}

// What parse-kv does. Its options are the properties of a bag.
class PairReader {
 public:
  PairReader(Text text, const Bag& options) : rest_(text), options_(options) {}

  Out Read() {
    if (const std::vector<std::string> pattern = Option("regex"); !pattern.empty()) {
      RETURN_IF_ERROR(ReadMatches(pattern[0]));
    } else if (pair_mark_.empty() || value_mark_.empty()) {
      ReadWords();
    } else {
      ReadDelimited();
    }
    return pairs_.Take();
  }

 private:
  std::vector<std::string> Option(Text name) const {
    const auto found = std::ranges::find(options_, name, &Bag::value_type::first);
    if (found == options_.end()) return {};
    const auto* list = found->second.get<Array>();
    std::vector<std::string> values;
    for (const Dynamic& value : list != nullptr ? *list : Array(1, found->second)) {
      if (std::string text = value.ToString(); !text.empty()) values.push_back(std::move(text));
    }
    return values;
  }

  std::string OneOption(Text name) const { return Option(name).empty() ? "" : Option(name)[0]; }

  Status ReadMatches(Text pattern) {
    ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(pattern));
    if (regex.group_count() != 2) {
      return Fail(ErrorCode::kInvalidArgument, "the regex of parse-kv must have two groups");
    }
    RETURN_IF_ERROR(regex.FindEach(rest_, 2, [&](Regex::Groups groups) {
      pairs_.Add(TrimWhitespace(groups[1]), TrimWhitespace(groups[2]));
      return false;
    }));
    return {};
  }

  // Nothing unless a quote is next.
  std::optional<std::string> TakeQuoted() {
    const auto quote = std::ranges::find_if(quotes_, [&](Text marks) {
      return rest_.starts_with(marks.front()) && static_cast<unsigned char>(marks.back()) < 0x80 &&
             static_cast<unsigned char>(marks.front()) < 0x80;
    });
    if (quote == quotes_.end()) return std::nullopt;
    std::string text;
    std::size_t at = 1;
    for (; at < rest_.size() && rest_[at] != quote->back(); ++at) {
      if (std::ranges::contains(escapes_, rest_.substr(at, 1)) && at + 1 < rest_.size()) ++at;
      text += rest_[at];
    }
    rest_.remove_prefix(std::min(at + 1, rest_.size()));
    return text;
  }

  // Up to the first byte where `is_end` holds of the rest.
  std::string Take(const std::function<bool(Text)>& is_end) {
    while (rest_.starts_with(' ') && !is_end(rest_)) rest_.remove_prefix(1);
    const std::optional<std::string> quoted = TakeQuoted();
    std::size_t size = 0;
    while (size < rest_.size() && !is_end(rest_.substr(size))) ++size;
    return quoted.value_or(std::string(TrimWhitespace(CutBefore(rest_, size, 0))));
  }

  // True where a pair's mark is followed by a key.
  bool StartsPair(Text text) const {
    const Text after = text.substr(pair_mark_.size());
    return after.substr(0, after.find(pair_mark_)).contains(value_mark_);
  }

  void ReadDelimited() {
    const bool is_greedy = OneOption("greedy") == "true";
    while (!rest_.empty()) {
      const std::string key = Take(
          [&](Text text) { return text.starts_with(value_mark_) || text.starts_with(pair_mark_); });
      if (rest_.starts_with(value_mark_)) {
        rest_.remove_prefix(value_mark_.size());
        pairs_.Add(key, Take([&](Text text) {
                     return text.starts_with(pair_mark_) && (!is_greedy || StartsPair(text));
                   }));
      }
      rest_.remove_prefix(std::min(pair_mark_.size(), rest_.size()));
    }
  }

  // With no delimiters, a key's value is the word after it.
  void ReadWords() {
    const auto is_gap = [](Text text) {
      const auto byte = static_cast<unsigned char>(text[0]);
      return byte < 0x80 && std::isalnum(byte) == 0;
    };
    const std::vector<std::string> keys = Option("keys");
    for (std::string key; !rest_.empty();) {
      std::optional<std::string> word = TakeQuoted();
      if (!word && is_gap(rest_)) {
        rest_.remove_prefix(1);
        continue;
      }
      if (!word) word = Take(is_gap);
      pairs_.Add(key, *word);
      key = key.empty() && std::ranges::contains(keys, *word) ? *word : "";
    }
  }

  Text rest_;
  const Bag& options_;
  const std::string pair_mark_ = OneOption("pair_delimiter");
  const std::string value_mark_ = OneOption("kv_delimiter");
  const std::vector<std::string> quotes_ = Option("quote");
  const std::vector<std::string> escapes_ = Option("escape");
  Pairs pairs_;
};

constexpr auto kParsingRoutines = std::to_array<Routine>({
    {"parse_url", "string -> dynamic", ParseUrl},
    {"parse_urlquery", "string -> dynamic",
     [](In a) -> Out {
       return Bag(1, {"Query Parameters", ParseQuery(a.text(0).substr(a.text(0).find('?') + 1))});
     }},
    {"parse_path", "string -> dynamic", ParsePath},
    {"parse_version", "string -> decimal", ParseVersion},
    {"parse_csv", "string -> dynamic", ParseCsv},
    {"parse_command_line", "string, string -> dynamic", ParseCommandLine},
    {"$parse_kv", "text, bag -> dynamic",
     [](In a) { return PairReader(a.text(0), a.bag(1)).Read(); }},
});

}  // namespace

std::span<const Routine> ParsingRoutines() { return kParsingRoutines; }

}  // namespace parallax::routines
