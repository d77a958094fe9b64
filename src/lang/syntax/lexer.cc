#include "lang/syntax/lexer.h"

#include <array>
#include <charconv>
#include <optional>

#include <utf8proc.h>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"

namespace parallax::lang::syntax {
namespace {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsHexDigit(char c) {
  return IsDigit(c) || (AsciiLower(c) >= 'a' && AsciiLower(c) <= 'f');
}

class Lexer {
 public:
  Lexer(std::string_view text, const Dialect& dialect) : rest_(text), dialect_(dialect) {}

  Result<Token> Next() {
    RETURN_IF_ERROR(SkipBlanks());
    Token token{.position = position_};
    const std::string_view start = rest_;
    if (const Quoting* quoting = FindQuoting()) {
      token.kind = quoting->kind;
      ASSIGN_OR_RETURN(token.text, Locate(token.position, ReadQuoted(*quoting)));
      token.spelling = start.substr(0, start.size() - rest_.size());
    } else {
      ASSIGN_OR_RETURN(token.kind, Locate(token.position, ReadBare()));
      token.text = token.spelling = start.substr(0, start.size() - rest_.size());
    }
    return token;
  }

 private:
  struct Character {
    std::size_t bytes = 1;
    utf8proc_category_t category = UTF8PROC_CATEGORY_CN;
  };

  char Peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

  Character PeekCharacter() const {
    utf8proc_int32_t code = 0;
    const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(rest_.data()),
                                        std::ssize(rest_), &code);
    if (bytes <= 0) return {};
    return {static_cast<std::size_t>(bytes), utf8proc_category(code)};
  }

  void Advance(std::size_t bytes = 1) {
    for (const char c : rest_.substr(0, bytes)) {
      if (c == '\n') {
        position_ = {position_.line + 1, 1};
      } else if (!IsUtf8Continuation(c)) {
        ++position_.column;
      }
    }
    rest_.remove_prefix(bytes);
  }

  bool Accept(std::string_view text) {
    if (text.empty() || !rest_.starts_with(text)) return false;
    Advance(text.size());
    return true;
  }

  std::unexpected<Error> Malformed(std::string message) const {
    return std::unexpected(
        Error{ErrorCode::kInvalidArgument, std::move(message), dialect_.syntax_error_number});
  }

  Status SkipBlanks() {
    while (!rest_.empty()) {
      const Position start = position_;
      if (const Character next = PeekCharacter();
          next.category == UTF8PROC_CATEGORY_ZS || (Peek() >= '\t' && Peek() <= '\r')) {
        Advance(next.bytes);
      } else if (Accept(dialect_.line_comment)) {
        while (!rest_.empty() && Peek() != '\n' && Peek() != '\r') Advance();
      } else if (dialect_.block_comments != BlockComments::kNone && Accept("/*")) {
        RETURN_IF_ERROR(Locate(start, SkipBlockComment()));
      } else if (!Accept("\uFEFF")) {  // Editors on Windows start files with it.
        break;
      }
    }
    return {};
  }

  Status SkipBlockComment() {
    for (std::size_t open = 1; open > 0;) {
      if (rest_.empty()) return Malformed("the comment has no closing */");
      if (Accept("*/")) {
        --open;
      } else if (dialect_.block_comments == BlockComments::kNested && Accept("/*")) {
        ++open;
      } else {
        Advance();
      }
    }
    return {};
  }

  const Quoting* FindQuoting() const {
    for (const Quoting& quoting : dialect_.quotings) {
      if (rest_.starts_with(quoting.open)) return &quoting;
    }
    return nullptr;
  }

  Result<std::string> ReadQuoted(const Quoting& quoting) {
    Advance(quoting.open.size());
    std::string text;
    while (!rest_.empty()) {
      if (Accept(quoting.close)) {
        if (quoting.escapes != Escapes::kDoubled || !Accept(quoting.close)) return text;
        text += quoting.close;
      } else if (quoting.escapes == Escapes::kBackslash && Accept("\\")) {
        RETURN_IF_ERROR(ReadEscape(text));
      } else {
        text += Peek();
        Advance();
      }
    }
    return Malformed(Formatted("the quotation has no closing {}", quoting.close));
  }

  Status ReadEscape(std::string& text) {
    constexpr std::string_view kLetters = "'\"\\/bfnrt";
    constexpr std::string_view kMeanings = "'\"\\/\b\f\n\r\t";
    if (const std::size_t index = kLetters.find(Peek()); index != std::string_view::npos) {
      text += kMeanings[index];
      Advance();
      return {};
    }
    std::optional<utf8proc_int32_t> code = ReadCodeUnit("u");
    if (code && *code >= 0xD800 && *code < 0xDC00) {
      const utf8proc_int32_t low = ReadCodeUnit("\\u").value_or(0) - 0xDC00;
      if (low >= 0 && low < 0x400) code = 0x10000 + ((*code - 0xD800) << 10) + low;
    }
    if (!code || !utf8proc_codepoint_valid(*code)) return Malformed("invalid escape in the string");
    std::array<utf8proc_uint8_t, 4> bytes{};
    text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(*code, bytes.data()));
    return {};
  }

  std::optional<utf8proc_int32_t> ReadCodeUnit(std::string_view prefix) {
    if (!Accept(prefix) || rest_.size() < 4) return std::nullopt;
    std::uint16_t unit = 0;
    const char* end = rest_.begin() + 4;
    if (std::from_chars(rest_.begin(), end, unit, 16).ptr != end) return std::nullopt;
    Advance(4);
    return unit;
  }

  Result<TokenKind> ReadBare() {
    if (rest_.empty()) return TokenKind::kEnd;
    if (IsDigit(Peek()) || (dialect_.bare_decimal_points && Peek() == '.' && IsDigit(Peek(1)))) {
      SkipNumber();
      if (dialect_.loose_numbers) return TokenKind::kNumber;
      if (AtLetter() && !dialect_.number_suffixes) return Malformed("a letter follows the number");
      SkipWord();
      return TokenKind::kNumber;
    }
    if (AtLetter() || dialect_.first_word_marks.contains(Peek())) {
      SkipWord();
      return TokenKind::kWord;
    }
    if (dialect_.parameter_marks.contains(Peek())) {
      Advance();
      SkipWord();
      return TokenKind::kParameter;
    }
    std::string_view longest;
    for (const std::string_view symbol : dialect_.symbols) {
      if (symbol.size() > longest.size() && rest_.starts_with(symbol)) longest = symbol;
    }
    if (Accept(longest)) return TokenKind::kSymbol;
    const Character next = PeekCharacter();
    if (next.category == UTF8PROC_CATEGORY_CC) return Malformed("unexpected control character");
    return Malformed(Formatted("unexpected character '{}'", rest_.substr(0, next.bytes)));
  }

  // Combining marks count as letters.
  bool AtLetter() const {
    const utf8proc_category_t category = PeekCharacter().category;
    return Peek() == '_' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ME);
  }

  void SkipWord() {
    while (AtLetter() || IsDigit(Peek()) || dialect_.word_marks.contains(Peek())) {
      Advance(PeekCharacter().bytes);
    }
  }

  void SkipDigits() {
    while (IsDigit(Peek())) Advance();
  }

  void SkipNumber() {
    if (Accept("0x") || Accept("0X")) {
      while (IsHexDigit(Peek())) Advance();
      return;
    }
    SkipDigits();
    if ((dialect_.bare_decimal_points || IsDigit(Peek(1))) && Accept(".")) SkipDigits();
    const std::size_t sign = Peek(1) == '+' || Peek(1) == '-' ? 1 : 0;
    if (AsciiLower(Peek()) == 'e' && (dialect_.loose_numbers || IsDigit(Peek(1 + sign)))) {
      Advance(1 + sign);
      SkipDigits();
    }
  }

  std::string_view rest_;
  const Dialect& dialect_;
  Position position_;
};

}  // namespace

Result<std::vector<Token>> Tokenize(std::string_view text, const Dialect& dialect) {
  if (text.size() > limits::kQueryBytes) {
    return Fail(ErrorCode::kTooLarge, "the query is {} bytes long; the limit is {}", text.size(),
                limits::kQueryBytes);
  }
  Lexer lexer(text, dialect);
  std::vector<Token> tokens;
  do {
    ASSIGN_OR_RETURN(tokens.emplace_back(), lexer.Next());
  } while (tokens.back().kind != TokenKind::kEnd);
  return tokens;
}

}  // namespace parallax::lang::syntax
