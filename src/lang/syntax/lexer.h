#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/syntax/position.h"

namespace parallax::lang::syntax {

enum class TokenKind : std::uint8_t {
  kEnd,
  kWord,  // A keyword or a bare name. Only the parser knows which.
  kQuotedName,
  kString,
  kNumber,  // Decimal or, after 0x, hexadecimal. Never signed.
  kParameter,
  kSymbol,
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  Position position;
  std::string_view spelling;  // As written, in the query's own text.
  std::string text;           // Without quotes or escapes.
};

enum class Escapes : std::uint8_t {
  kNone,
  kDoubled,    // The closing mark, twice, stands for itself.
  kBackslash,  // As in JSON, and also \'.
};

struct Quoting {
  std::string_view open;  // May start with a letter, as N' does.
  std::string_view close;
  TokenKind kind = TokenKind::kString;
  Escapes escapes = Escapes::kNone;
};

enum class BlockComments : std::uint8_t { kNone, kFlat, kNested };

// What sets one language's tokens apart from another's.
struct Dialect {
  std::span<const Quoting> quotings;          // The first that matches is taken.
  std::span<const std::string_view> symbols;  // The longest that matches is taken.
  std::string_view line_comment;
  BlockComments block_comments = BlockComments::kNone;
  std::string_view parameter_marks;   // Characters that start a parameter.
  std::string_view word_marks;        // Allowed inside a word, beside letters, digits and '_'.
  std::string_view first_word_marks;  // Those of them that can start one.
  bool keywords_ignore_case = false;
  bool bare_decimal_points = false;  // Whether .5 and 5. are numbers.
  bool loose_numbers = false;        // Whether 5e is a number, and 5a a number and a word.
  bool number_suffixes = false;      // Whether 30d is one number token, or an error.
  int syntax_error_number = 0;       // For Error::number.
  int too_deep_error_number = 0;
};

// The last token is always kEnd. Refuses text longer than kQueryBytes. Requires valid UTF-8.
[[nodiscard]] Result<std::vector<Token>> Tokenize(std::string_view text, const Dialect& dialect);

}  // namespace parallax::lang::syntax
