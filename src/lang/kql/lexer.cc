#include "lang/kql/lexer.h"

#include <array>
#include <utility>
#include <vector>

namespace parallax::lang::kql {
namespace {

using syntax::Escapes;
using syntax::Token;
using syntax::TokenKind;

constexpr syntax::Quoting String(std::string_view open, Escapes escapes) {
  return {open, open.substr(open.size() - 1), TokenKind::kString, escapes};
}

// An 'h' marks a string that is to be kept out of logs.
constexpr auto kQuotings = std::to_array<syntax::Quoting>({
    {"```", "```"},
    {"~~~", "~~~"},
    String("'", Escapes::kBackslash),
    String("\"", Escapes::kBackslash),
    String("h'", Escapes::kBackslash),
    String("h\"", Escapes::kBackslash),
    String("H'", Escapes::kBackslash),
    String("H\"", Escapes::kBackslash),
    String("@'", Escapes::kDoubled),
    String("@\"", Escapes::kDoubled),
    String("h@'", Escapes::kDoubled),
    String("h@\"", Escapes::kDoubled),
    String("H@'", Escapes::kDoubled),
    String("H@\"", Escapes::kDoubled),
});

constexpr auto kSymbols = std::to_array<std::string_view>(
    {"(",  ")",  "[",  "]",  "{", "}",  ",", ";",  ":", ".", "..", "|", "<|", "=", "=>", "==",
     "!=", "<>", "=~", "!~", "<", "<=", ">", ">=", "+", "-", "*",  "/", "%",  "!", "~"});

constexpr syntax::Dialect kDialect{.quotings = kQuotings,
                                   .symbols = kSymbols,
                                   .line_comment = "//",
                                   .parameter_marks = "$",
                                   .number_suffixes = true};

}  // namespace

Result<syntax::TokenStream> Tokenize(std::string_view text) {
  ASSIGN_OR_RETURN(std::vector<Token> tokens, syntax::Tokenize(text, kDialect));
  return syntax::TokenStream(std::move(tokens), kDialect);
}

bool SeesName(const syntax::TokenStream& tokens, std::size_t ahead) {
  const TokenKind kind = tokens.Peek(ahead).kind;
  return kind == TokenKind::kWord || kind == TokenKind::kParameter ||
         (tokens.Sees("[", ahead) && tokens.Peek(ahead + 1).kind == TokenKind::kString &&
          tokens.Sees("]", ahead + 2));
}

Result<std::string> ParseName(syntax::TokenStream& tokens) {
  if (!SeesName(tokens)) return tokens.Unexpected("a name");
  const bool is_quoted = tokens.Accept("[");
  std::string name = tokens.Next().text;
  if (is_quoted) tokens.Next();
  return name;
}

std::string QuoteName(std::string_view name) {
  std::string quoted = "['";
  for (const char c : name) {
    if (c == '\'' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + "']";
}

Result<std::string> ParseString(syntax::TokenStream& tokens) {
  if (tokens.Peek().kind != TokenKind::kString) return tokens.Unexpected("a string");
  std::string text;
  while (tokens.Peek().kind == TokenKind::kString) text += tokens.Next().text;
  return text;
}

std::string_view TextBetween(const Token& first, const Token& last) {
  return {first.spelling.begin(), last.spelling.end()};
}

}  // namespace parallax::lang::kql
