#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"

struct sb_stemmer;

namespace parallax::lang::nosql {

// As a fullTextPolicy names them. A language is an index here, and the first is the default.
inline constexpr auto kTextLanguages = std::to_array<std::string_view>(
    {"en-US", "de-DE", "es-ES", "fr-FR", "it-IT", "pt-BR", "pt-PT"});
[[nodiscard]] Result<std::size_t> FindTextLanguage(std::string_view name);

using Words = std::vector<std::string>;

// Turns text into what a search compares: runs of letters and digits, in one case, cut to their
// stems, and without the commonest English words. Not thread-safe.
class WordFinder {
 public:
  explicit WordFinder(std::size_t language);

  // A query asks about each document several times running, so the last answer is kept.
  const Words& InText(std::string_view text);
  // And it asks about the same few terms for every document. Valid until the next call.
  const Words& InTerm(std::string_view term);

 private:
  Words Find(std::string_view text) const;

  bool is_english_;
  std::unique_ptr<sb_stemmer, void (*)(sb_stemmer*)> stemmer_;
  std::string text_;
  Words text_words_;
  StringMap<Words> terms_;
};

// Whether at most `edits` characters have to be added, dropped or changed to make one the other.
bool AreWithinEdits(std::string_view a, std::string_view b, int edits);

}  // namespace parallax::lang::nosql
