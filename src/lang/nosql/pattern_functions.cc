#include <array>
#include <vector>

#include <re2/re2.h>

#include "base/format.h"
#include "base/limits.h"
#include "lang/nosql/functions.h"

namespace parallax::lang::nosql {
namespace {

constexpr std::size_t kCachedPatterns = 32;
constexpr std::int64_t kPatternMemoryBytes = 2 * limits::kMebibyte;
// A match cannot be interrupted, and at worst takes a step per instruction for each byte.
constexpr std::size_t kMatchSteps = 4'000'000'000;

Result<std::string> LikeToRegex(std::string_view pattern, std::string_view escape) {
  if (CountCharacters(escape) > 1) {
    return Fail(ErrorCode::kInvalidArgument, "ESCAPE takes one character");
  }
  std::string regex = "(?s)^";
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (!escape.empty() && pattern.substr(at).starts_with(escape)) {
      at += escape.size();
      if (at == pattern.size()) {
        return Fail(ErrorCode::kInvalidArgument, "the LIKE pattern ends with its escape character");
      }
      regex += RE2::QuoteMeta(pattern.substr(at, 1));
    } else if (pattern[at] == '%' || pattern[at] == '_') {
      regex += pattern[at] == '%' ? ".*" : ".";
    } else if (const std::size_t end = pattern[at] == '[' ? pattern.find(']', at + 2) : 0;
               end != 0 && end != std::string_view::npos) {
      const std::size_t first = at + 1;
      regex += '[';
      while (++at < end) {
        const bool is_special =
            pattern[at] == '-' || (pattern[at] == '^' && at == first && at + 1 < end);
        regex += is_special ? std::string(1, pattern[at]) : RE2::QuoteMeta(pattern.substr(at, 1));
      }
      regex += ']';
    } else {
      regex += RE2::QuoteMeta(pattern.substr(at, 1));
    }
  }
  return regex + '$';
}

Result<std::string> WithModifiers(std::string_view pattern, std::string_view modifiers) {
  if (modifiers.find_first_not_of("imsx") != std::string_view::npos) {
    return Fail(ErrorCode::kInvalidArgument,
                "the modifiers of a regular expression are i, m, s and x");
  }
  std::string regex;
  for (const char flag : {'i', 'm', 's'}) {
    if (modifiers.contains(flag)) regex += Formatted("(?{})", flag);
  }
  const bool drops_spaces = modifiers.contains('x');
  bool is_escaped = false;
  bool is_in_class = false;
  for (const char c : pattern) {
    if (!is_escaped && (c == '[' || c == ']')) is_in_class = c == '[';
    const bool is_space = c == ' ' || (c >= '\t' && c <= '\r');
    if (!(drops_spaces && is_space) || is_escaped || is_in_class) regex += c;
    is_escaped = !is_escaped && c == '\\';
  }
  return regex;
}

using Translate = Result<std::string> (*)(std::string_view pattern, std::string_view option);

Result<std::shared_ptr<const RE2>> Compile(const Arguments& a, Translate translate,
                                           std::string_view option) {
  if (a[1].string().size() > limits::kLikePatternBytes) {
    return Fail(ErrorCode::kInvalidArgument, "a pattern may have {} bytes",
                limits::kLikePatternBytes);
  }
  ASSIGN_OR_RETURN(const std::string regex, translate(a[1].string(), option));
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(kPatternMemoryBytes);
  auto compiled = std::make_shared<const RE2>(regex, options);
  if (!compiled->ok()) {
    return Fail(ErrorCode::kInvalidArgument, "the pattern '{}' is invalid or not supported: {}",
                Abbreviate(a[1].string()), Abbreviate(compiled->error()));
  }
  a.context.Spend(limits::kMebibyte);  // Compiling is slow enough to be worth a look at the clock.
  return compiled;
}

// The second argument, compiled. Null once the context has failed. Valid until the next call.
const RE2* PatternOf(const Arguments& a, Translate translate, std::string_view option) {
  std::string key(1, translate == LikeToRegex ? 'L' : 'R');
  key.append(option).append("\xFF").append(a[1].string());
  auto& cache = a.context.patterns;
  auto found = cache.find(key);
  if (found == cache.end()) {
    auto compiled = Compile(a, translate, option);
    if (!compiled) {
      a.context.Fail(std::unexpected(compiled.error()));
      return nullptr;
    }
    if (cache.size() == kCachedPatterns) cache.erase(cache.begin());
    found = cache.emplace(std::move(key), *std::move(compiled)).first;
  }
  const std::size_t steps = a[0].string().size() * found->second->ProgramSize();
  if (steps > kMatchSteps)
    a.context.Fail(Fail(ErrorCode::kExhausted, "the pattern is too complex for so long a string"));
  return a.context.Spend(steps) ? found->second.get() : nullptr;
}

template <Translate kTranslate>
Value Match(const Arguments& a) {
  const RE2* regex = PatternOf(a, kTranslate, a[2].string());
  return regex != nullptr ? Value::Boolean(RE2::PartialMatch(a[0].string(), *regex)) : Value();
}

// Gives `visit` one group of each match in turn, until it returns false. The group's data is null
// if it took no part in the match.
template <typename Visit>
void ForEachMatch(const Arguments& a, const RE2& regex, int group, const Visit& visit) {
  const std::string_view text = a[0].string().empty() ? "" : a[0].string();
  std::vector<absl::string_view> groups(group + 1);
  // Finding one match may take a pass over all the rest.
  for (std::size_t from = 0; from <= text.size() && a.context.Spend(text.size() - from);) {
    if (!regex.Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), group + 1)) return;
    const std::string_view match(groups.back().data(), groups.back().size());
    // \B and \C can match inside a character.
    const auto is_inside = [&](const char* at) {
      return at != nullptr && at != text.data() + text.size() && IsUtf8Continuation(*at);
    };
    if (!is_inside(match.begin()) && !is_inside(match.end()) && !visit(match)) return;
    from = groups[0].data() + groups[0].size() - text.data();
    if (!groups[0].empty()) continue;
    ++from;
    while (from < text.size() && IsUtf8Continuation(text[from])) ++from;
  }
}

template <bool kAll>
Value Extract(const Arguments& a) {
  const RE2* regex = PatternOf(a, WithModifiers, a[2].string());
  const std::int64_t group = a[3].integer().value_or(0);
  if (regex == nullptr || group < 0 || group > regex->NumberOfCapturingGroups()) return {};
  Value::Builder found(Kind::kArray);
  ForEachMatch(a, *regex, static_cast<int>(group), [&](std::string_view match) {
    if (match.data() != nullptr) found.Add(Value::String(std::string(match)));
    return kAll;
  });
  return kAll ? found.Finish() : found.Finish().Element(0);
}

template <bool kAll>
Value ReplaceMatches(const Arguments& a) {
  const RE2* regex = PatternOf(a, WithModifiers, a[3].string());
  if (regex == nullptr) return {};
  std::string_view rest = a[0].string();
  std::string text;
  ForEachMatch(a, *regex, 0, [&](std::string_view match) {
    const std::size_t before = rest.empty() ? 0 : match.data() - rest.data();
    text.append(rest.substr(0, before)).append(a[2].string());
    rest.remove_prefix(before + match.size());
    return kAll && a.context.Allow(text.size());
  });
  return Value::String(std::move(text.append(rest)));
}

constexpr auto kPatternFunctions = std::to_array<Function>({
    {"LIKE", "ss|s", Match<LikeToRegex>},
    {"RegexExtract", "ss|si", Extract<false>},
    {"RegexExtractAll", "ss|si", Extract<true>},
    {"RegexMatch", "ss|s", Match<WithModifiers>},
    {"RegexReplace", "sss|s", ReplaceMatches<false>},
    {"RegexReplaceAll", "sss|s", ReplaceMatches<true>},
});

}  // namespace

std::span<const Function> PatternFunctions() { return kPatternFunctions; }

}  // namespace parallax::lang::nosql
