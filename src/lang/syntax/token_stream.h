#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "base/result.h"
#include "lang/syntax/lexer.h"

namespace parallax::lang::syntax {

// A parser's place in a query. It also keeps the tree being built within kQueryDepth, so that
// whatever walks or destroys that tree may recurse.
//
// A `phrase` is one or more keywords or symbols with a space between them, such as "ORDER BY".
// Quoted tokens never match one.
class TokenStream {
 public:
  // `tokens` are as Tokenize gives them. `dialect` must outlive the stream.
  TokenStream(std::vector<Token> tokens, const Dialect& dialect)
      : tokens_(std::move(tokens)), dialect_(dialect) {}

  // Both give kEnd for ever once the tokens run out.
  const Token& Peek(std::size_t ahead = 0) const;
  const Token& Next();
  const Token& Previous() const;  // Requires that Next has been called.
  // Moves past `count` tokens, and gives them as a stream of their own.
  TokenStream Take(std::size_t count);
  Position position() const { return Peek().position; }

  bool Sees(std::string_view phrase, std::size_t ahead = 0) const;
  bool Accept(std::string_view phrase);
  [[nodiscard]] Status Expect(std::string_view phrase);

  // A syntax error at the next token. `expected` completes "expected ...".
  [[nodiscard]] std::unexpected<Error> Unexpected(std::string_view expected) const;

  // Calls `parse`, which gives a Result, for a subtree. Every recursion must pass through here.
  template <typename Parse>
  [[nodiscard]] std::invoke_result_t<Parse> Nested(Parse parse) {
    if (depth_ == limits::kQueryDepth) return TooDeep();
    const std::size_t tallest_sibling = std::exchange(height_, 0);
    ++depth_;
    auto subtree = parse();
    --depth_;
    height_ = std::max(tallest_sibling, height_ + 1);
    return subtree;
  }

  // For loops that grow a tree from the left: says that all of the current subtree so far is about
  // to become the child of a new node.
  [[nodiscard]] Status Deepen();

 private:
  // How many tokens `phrase` covers, or 0 if it is not there.
  std::size_t Match(std::string_view phrase, std::size_t ahead) const;
  std::unexpected<Error> TooDeep() const;

  std::vector<Token> tokens_;
  const Dialect& dialect_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;   // Levels above the current subtree.
  std::size_t height_ = 0;  // Levels in it so far.
};

}  // namespace parallax::lang::syntax
