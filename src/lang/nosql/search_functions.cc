// Full-text search. The functions whose names start with _ are for the queries in a plan.
#include <array>
#include <cmath>
#include <utility>

#include "lang/nosql/functions.h"
#include "lang/nosql/words.h"

namespace parallax::lang::nosql {
namespace {

constexpr std::int64_t kMostEdits = 2;
// BM25's usual constants, k1 and b.
constexpr double kSaturation = 1.2;
constexpr double kLengthWeight = 0.75;

// The words of a call's first argument, searched for terms.
class Searched {
 public:
  Searched(const Arguments& a, std::size_t language)
      : context_(a.context),
        finder_(FinderOf(a.context, language)),
        words_(finder_.InText(a[0].string())) {}

  std::size_t size() const { return words_.size(); }

  // How often the words of `term`, which is text or {"term": text, "distance": edits}, come in a
  // row. Empty if it has no words.
  std::optional<std::size_t> Count(const Value& term) {
    const Value text = term.is(Kind::kObject) ? term.Property("term") : term;
    const Value distance = term.Property("distance");
    const std::int64_t edits = distance.is_defined() ? distance.integer().value_or(-1) : 0;
    if (!text.is(Kind::kString) || edits < 0 || edits > kMostEdits) {
      context_.Fail(Fail(ErrorCode::kInvalidArgument,
                         R"(a search term is a string, or {{"term": "...", "distance": 0 to {}}})",
                         kMostEdits));
      return std::nullopt;
    }
    const Words& phrase = finder_.InTerm(text.string());
    if (phrase.empty()) return std::nullopt;
    std::size_t count = 0;
    for (std::size_t start = 0; start + phrase.size() <= words_.size() && context_.ok(); ++start) {
      std::size_t matched = 0;
      while (matched < phrase.size() && context_.Spend() &&
             AreWithinEdits(phrase[matched], words_[start + matched], static_cast<int>(edits))) {
        ++matched;
      }
      if (matched == phrase.size()) ++count;
    }
    return count;
  }

 private:
  static WordFinder& FinderOf(Context& context, std::size_t language) {
    context.word_finders.resize(kTextLanguages.size());
    auto& finder = context.word_finders[language];
    if (!finder) finder = std::make_shared<WordFinder>(language);
    return *finder;
  }

  Context& context_;
  WordFinder& finder_;
  const Words& words_;
};

// A term with no words is passed over, and nothing matches a search that has only those.
Value ContainsPhrases(const Arguments& a, std::size_t language, bool needs_all) {
  Searched text(a, language);
  bool has_one = false;
  for (const Value& term : a.values.subspan(1)) {
    const std::optional<std::size_t> count = text.Count(term);
    if (count == 0 && needs_all) return Value::Boolean(false);
    has_one = has_one || count > 0;
  }
  return Value::Boolean(has_one);
}

// BM25, of (text, terms, documents, words in all of them, documents with each term).
Value Score(const Arguments& a, std::size_t language) {
  Searched text(a, language);
  const double documents = a[2].number();
  const double words = a[3].number();
  const double relative_length =
      words > 0 ? static_cast<double>(text.size()) * documents / words : 1;
  const double damping = kSaturation * (1 - kLengthWeight + kLengthWeight * relative_length);
  double score = 0;
  std::size_t index = 0;
  a[1].ForEach([&](std::string_view /*name*/, const Value& term) {
    const double hits = a[4].Element(index++).number();
    const auto count = static_cast<double>(text.Count(term).value_or(0));
    const double rarity = std::log(1 + (documents - hits + 0.5) / (hits + 0.5));
    score += rarity * count * (kSaturation + 1) / (count + damping);
    return a.context.ok();
  });
  return Value::Number(score);
}

template <std::size_t kLanguage>
constexpr auto kSearchFunctions = std::to_array<Function>({
    {"FullTextContains", "sd",
     [](const Arguments& a) { return ContainsPhrases(a, kLanguage, true); }},
    {"FullTextContainsAll", "sd*",
     [](const Arguments& a) { return ContainsPhrases(a, kLanguage, true); }},
    {"FullTextContainsAny", "sd*",
     [](const Arguments& a) { return ContainsPhrases(a, kLanguage, false); }},
    {"FullTextScore", "??*", nullptr},  // The binder takes these two apart.
    {"RRF", "??*", nullptr},
    {"_FullTextScore", "sanna", [](const Arguments& a) { return Score(a, kLanguage); }},
    {"_FullTextWordCount", "s",
     [](const Arguments& a) {
       return Value::Integer(static_cast<std::int64_t>(Searched(a, kLanguage).size()));
     }},
    {"_Score", "n", [](const Arguments& a) { return a[0]; }},
});

}  // namespace

std::span<const Function> SearchFunctions(std::size_t language) {
  static constexpr auto kByLanguage = []<std::size_t... kEach>(std::index_sequence<kEach...>) {
    return std::array{std::span<const Function>(kSearchFunctions<kEach>)...};
  }(std::make_index_sequence<kTextLanguages.size()>());
  return kByLanguage[language];
}

}  // namespace parallax::lang::nosql
