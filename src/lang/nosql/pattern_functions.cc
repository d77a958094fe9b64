#include <array>

#include <re2/re2.h>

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
    return Fail(ErrorCode::kInvalidArgument, "the modifiers of RegexMatch are i, m, s and x");
  }
  std::string regex;
  for (const char flag : {'i', 'm', 's'}) {
    if (modifiers.contains(flag)) regex += std::format("(?{})", flag);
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

Result<std::shared_ptr<const RE2>> Compile(const Arguments& a, Translate translate) {
  if (a[1].string().size() > limits::kLikePatternBytes) {
    return Fail(ErrorCode::kInvalidArgument, "a pattern may have {} bytes",
                limits::kLikePatternBytes);
  }
  ASSIGN_OR_RETURN(const std::string regex, translate(a[1].string(), a[2].string()));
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

template <Translate kTranslate, char kTag>
Value Match(const Arguments& a) {
  std::string key(1, kTag);
  key.append(a[2].string()).append("\xFF").append(a[1].string());
  auto& cache = a.context.patterns;
  auto found = cache.find(key);
  if (found == cache.end()) {
    auto compiled = Compile(a, kTranslate);
    if (!compiled) return a.context.Fail(std::unexpected(compiled.error()));
    if (cache.size() == kCachedPatterns) cache.erase(cache.begin());
    found = cache.emplace(std::move(key), *std::move(compiled)).first;
  }
  const RE2& regex = *found->second;
  const std::size_t steps = a[0].string().size() * regex.ProgramSize();
  if (steps > kMatchSteps) {
    return a.context.Fail(
        Fail(ErrorCode::kExhausted, "the pattern is too complex for so long a string"));
  }
  a.context.Spend(steps);
  return Value::Boolean(RE2::PartialMatch(a[0].string(), regex));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"LIKE", "ss|s", Match<LikeToRegex, 'L'>},
    {"RegexMatch", "ss|s", Match<WithModifiers, 'R'>},
});

}  // namespace

std::span<const Function> PatternFunctions() { return kFunctions; }

}  // namespace parallax::lang::nosql
