#include "lang/nosql/words.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include <libstemmer.h>
#include <utf8proc.h>

#include "base/characters.h"

namespace parallax::lang::nosql {
namespace {

constexpr std::size_t kKeptTerms = 256;
constexpr std::size_t kLongestStemmedBytes = 256;  // What is longer is no word of a language.

constexpr auto kStopWords = std::to_array<std::string_view>(
    {"a",   "an",    "and",  "are",   "as",    "at",   "be",   "but", "by",  "for",  "if",
     "in",  "into",  "is",   "it",    "no",    "not",  "of",   "on",  "or",  "such", "that",
     "the", "their", "then", "there", "these", "they", "this", "to",  "was", "will", "with"});
static_assert(std::ranges::is_sorted(kStopWords));

constexpr Code kSoftHyphen = 0xAD;

// In one case, and with each accent joined to its letter. That takes time quadratic in the accents.
std::string Normalized(std::string_view word) {
  if (std::ranges::all_of(word, [](unsigned char c) { return c < 0x80; })) return AsciiLower(word);
  if (word.size() > kLongestStemmedBytes) return FoldCase(word);
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(word.data()), std::ssize(word), &mapped,
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                                     UTF8PROC_IGNORE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  std::string normalized(reinterpret_cast<const char*>(mapped), std::max<std::ptrdiff_t>(size, 0));
  // İ folds to an i with a second dot.
  constexpr std::string_view kDottedI = "i\u0307";
  for (auto at = normalized.find(kDottedI); at != std::string::npos; at = normalized.find(kDottedI))
    normalized.replace(at, kDottedI.size(), "i");
  return normalized;
}

// The bytes in the run of letters, marks and digits that `text` starts with.
std::size_t WordBytes(std::string_view text) {
  std::size_t bytes = 0;
  while (!text.empty()) {
    const std::string_view character = TakeCharacter(text);
    const Code code = CodeOf(character);
    const utf8proc_category_t category = utf8proc_category(code);
    const bool belongs = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
    if (!belongs && code != kSoftHyphen) break;
    bytes += character.size();
  }
  return bytes;
}

void SkipPossessive(std::string_view& text) {
  for (const std::string_view ending : {"'s", "'S", "’s", "’S"}) {
    if (text.starts_with(ending) && WordBytes(text.substr(ending.size())) == 0)
      return text.remove_prefix(ending.size());
  }
}

}  // namespace

Result<std::size_t> FindTextLanguage(std::string_view name) {
  std::string known;
  for (std::size_t i = 0; i < kTextLanguages.size(); ++i) {
    if (EqualsIgnoreAsciiCase(name, kTextLanguages[i])) return i;
    known.append(i > 0 ? ", " : "").append(kTextLanguages[i]);
  }
  return Fail(ErrorCode::kUnsupported, "the full-text language '{}' is not supported: use {}",
              Abbreviate(name), known);
}

WordFinder::WordFinder(std::size_t language)
    : is_english_(kTextLanguages[language].starts_with("en")),
      stemmer_(sb_stemmer_new(std::string(kTextLanguages[language].substr(0, 2)).c_str(), nullptr),
               sb_stemmer_delete) {}

const Words& WordFinder::InText(std::string_view text) {
  if (text != text_) {
    text_ = text;
    text_words_ = Find(text);
  }
  return text_words_;
}

const Words& WordFinder::InTerm(std::string_view term) {
  if (const auto kept = terms_.find(term); kept != terms_.end()) return kept->second;
  if (terms_.size() == kKeptTerms || term.size() > kLongestStemmedBytes) terms_.clear();
  return terms_.emplace(term, Find(term)).first->second;
}

Words WordFinder::Find(std::string_view text) const {
  Words words;
  while (!text.empty()) {
    const std::size_t bytes = WordBytes(text);
    const std::string word = Normalized(text.substr(0, bytes));
    text = bytes == 0 ? Skip(text, 1) : text.substr(bytes);
    if (word.empty()) continue;
    if (is_english_) SkipPossessive(text);
    if (is_english_ && std::ranges::binary_search(kStopWords, word)) continue;
    if (word.size() > kLongestStemmedBytes) {
      words.emplace_back(word);
      continue;
    }
    const sb_symbol* stem =
        sb_stemmer_stem(stemmer_.get(), reinterpret_cast<const sb_symbol*>(word.data()),
                        static_cast<int>(word.size()));
    words.emplace_back(reinterpret_cast<const char*>(stem), sb_stemmer_length(stemmer_.get()));
  }
  return words;
}

// With so few edits, trying each kind at each difference is quicker than a table.
bool AreWithinEdits(std::string_view a, std::string_view b, int edits) {
  if (edits == 0) return a == b;
  while (!a.empty() && !b.empty()) {
    std::string_view rest_of_a = a;
    std::string_view rest_of_b = b;
    if (TakeCharacter(rest_of_a) != TakeCharacter(rest_of_b)) {
      return AreWithinEdits(rest_of_a, rest_of_b, edits - 1) ||
             AreWithinEdits(rest_of_a, b, edits - 1) || AreWithinEdits(a, rest_of_b, edits - 1);
    }
    a = rest_of_a;
    b = rest_of_b;
  }
  return std::cmp_less_equal(CountCharacters(a.empty() ? b : a), edits);
}

}  // namespace parallax::lang::nosql
