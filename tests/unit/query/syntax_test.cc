#include <array>
#include <string>

#include <gtest/gtest.h>

#include "lang/syntax/precedence.h"

namespace parallax::lang::syntax {
namespace {

// Unlike T-SQL in every setting, which has tests of its own.
constexpr auto kQuotings = std::to_array<Quoting>({
    {"@'", "'", TokenKind::kString, Escapes::kNone},
    {"'", "'", TokenKind::kString, Escapes::kBackslash},
});
constexpr auto kSymbols =
    std::to_array<std::string_view>({"-", "*", "?", "??", "!", "(", ")", ".."});
constexpr Dialect kDialect{.quotings = kQuotings,
                           .symbols = kSymbols,
                           .line_comment = "//",
                           .parameter_marks = "$",
                           .number_suffixes = true};

std::string Texts(std::string_view query) {
  const auto tokens = Tokenize(query, kDialect);
  if (!tokens) return tokens.error().message;
  std::string texts;
  for (const Token& token : *tokens) texts += token.text + "|";
  return texts;
}

// Writes each node in brackets, with its operator first.
struct Grammar {
  using Node = std::string;

  static std::span<const Operator<int>> operators() {
    static constexpr auto kOperators = std::to_array<Operator<int>>({{"or", Form::kList, 1},
                                                                     {"??", Form::kRight, 2},
                                                                     {"-", Form::kLeft, 3},
                                                                     {"*", Form::kLeft, 4},
                                                                     {"-", Form::kPrefix, 5},
                                                                     {"!", Form::kMixed, 6}});
    return kOperators;
  }

  Result<Node> ParseOperand() {
    if (!tokens.Accept("(")) return tokens.Next().text;
    ASSIGN_OR_RETURN(Node inner, ParseOperators(tokens, *this));
    RETURN_IF_ERROR(tokens.Expect(")"));
    return inner;
  }

  static Result<Node> Apply(const Operator<int>& op, Position, const std::vector<Node>& operands) {
    std::string node = "(" + std::string(op.phrase);
    for (const Node& operand : operands) node += " " + operand;
    return node + ")";
  }

  TokenStream tokens;
};

Result<std::string> Parse(std::string_view query) {
  Grammar grammar{TokenStream(*Tokenize(query, kDialect), kDialect)};
  return ParseOperators(grammar.tokens, grammar);
}

std::string Repeat(std::string_view text, std::size_t times) {
  std::string repeated;
  while (times-- > 0) repeated += text;
  return repeated;
}

TEST(Lexer, FollowsTheDialect) {
  EXPECT_EQ(Texts("größe???$p 1..2.5e-3 30d // rest"), "größe|??|?|$p|1|..|2.5e-3|30d||");
  EXPECT_EQ(Texts(R"('a\'\n\u00e9\ud83d\ude00' @'\n')"), "a'\né😀|\\n||");
}

TEST(Lexer, ReportsLineAndColumnInCharacters) {
  EXPECT_EQ(Texts("a\n'é' #"), "unexpected character '#' (line 2, column 5)");
  EXPECT_EQ(Texts(R"( '\ud83d')"), "invalid escape in the string (line 1, column 2)");
}

TEST(Precedence, GroupsByLevelAndForm) {
  EXPECT_EQ(Parse("a - b - c * -d!"), "(- (- a b) (* c (- (! d))))");
  EXPECT_EQ(Parse("a ?? b ?? c or d or (e or f)"), "(or (?? a (?? b c)) d (or e f))");
  EXPECT_EQ(Parse("a OR b"), "a");
}

TEST(Precedence, BoundsTheHeightOfTheTreeAndNotItsWidth) {
  EXPECT_TRUE(Parse("a" + Repeat(" or a", 50'000)));
  EXPECT_TRUE(Parse("a" + Repeat(" - a", 250)));
  const std::string chains_within_chains =
      Repeat("(", 20) + "a" + Repeat(Repeat("-a", 20) + ")", 20);
  for (const std::string& query :
       {"a" + Repeat("-a", 50'000), Repeat("(", 50'000), Repeat("-", 50'000),
        "a" + Repeat("!", 50'000), chains_within_chains}) {
    const auto tree = Parse(query);
    ASSERT_FALSE(tree);
    EXPECT_EQ(tree.error().code, ErrorCode::kTooLarge);
  }
}

}  // namespace
}  // namespace parallax::lang::syntax
