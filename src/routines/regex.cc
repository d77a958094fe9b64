#include "routines/regex.h"

#include <chrono>
#include <vector>

#include <re2/re2.h>

#include "base/limits.h"
#include "base/lru_cache.h"
#include "base/text.h"

namespace parallax::routines {
namespace {

constexpr std::size_t kPatternMemoryBytes = 2 * limits::kMebibyte;
// A match cannot be interrupted, and at worst takes a step per instruction for each byte.
constexpr std::size_t kMatchSteps = 4'000'000'000;
// Finding one match may take a pass over all the rest, but seldom does, so that is judged by time.
constexpr std::chrono::seconds kSearchTime(5);
constexpr std::size_t kMatchesBetweenLooks = 16;

std::unexpected<Error> TooComplex() {
  return Fail(ErrorCode::kExhausted, "the regular expression is too complex for so long a string");
}

}  // namespace

Result<Regex> Regex::Compile(std::string_view pattern) {
  thread_local LruCache<Regex> cache(32 * kPatternMemoryBytes);
  if (const Regex* known = cache.Find(pattern)) return *known;
  if (pattern.size() > 8 * limits::kLikePatternBytes) {
    return Fail(ErrorCode::kTooLarge, "a regular expression may have {} bytes",
                8 * limits::kLikePatternBytes);
  }
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(kPatternMemoryBytes);
  Regex regex;
  regex.compiled_ = std::make_shared<const RE2>(pattern, options);
  if (!regex.compiled_->ok()) {
    return Fail(ErrorCode::kInvalidArgument,
                "the regular expression '{}' is invalid or not supported: {}", Abbreviate(pattern),
                Abbreviate(regex.compiled_->error()));
  }
  cache.Put(pattern, regex, kPatternMemoryBytes);
  return regex;
}

int Regex::group_count() const { return compiled_->NumberOfCapturingGroups(); }

int Regex::FindGroup(std::string_view name) const {
  const auto found = compiled_->NamedCapturingGroups().find(std::string(name));
  return found == compiled_->NamedCapturingGroups().end() ? -1 : found->second;
}

Status Regex::CheckWork(std::size_t bytes) const {
  if (bytes * compiled_->ProgramSize() > kMatchSteps) return TooComplex();
  return {};
}

Result<bool> Regex::Matches(std::string_view text) const {
  RETURN_IF_ERROR(CheckWork(text.size()));
  return RE2::PartialMatch(text, *compiled_);
}

Result<bool> Regex::FindEach(std::string_view text, int groups,
                             const std::function<bool(Groups)>& visit) const {
  RETURN_IF_ERROR(CheckWork(text.size()));
  std::vector<absl::string_view> found(groups + 1);
  std::vector<std::string_view> views(found.size());
  std::chrono::steady_clock::time_point deadline;
  for (std::size_t from = 0, count = 1; from <= text.size(); ++count) {
    if (!compiled_->Match(text, from, text.size(), RE2::UNANCHORED, found.data(), groups + 1))
      break;
    for (std::size_t i = 0; i < found.size(); ++i) views[i] = {found[i].data(), found[i].size()};
    if (visit(views)) return true;
    from = views[0].end() - text.begin();
    if (views[0].empty()) ++from;
    while (from < text.size() && IsUtf8Continuation(text[from])) ++from;
    if (count % kMatchesBetweenLooks != 0) continue;
    const auto now = std::chrono::steady_clock::now();
    if (count == kMatchesBetweenLooks) deadline = now + kSearchTime;
    if (now > deadline) return TooComplex();
  }
  return false;
}

}  // namespace parallax::routines
