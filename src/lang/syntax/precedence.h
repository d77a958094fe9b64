#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "lang/syntax/token_stream.h"

namespace parallax::lang::syntax {

enum class Form : std::uint8_t {
  kPrefix,
  kLeft,   // a - b - c is (a - b) - c.
  kRight,  // a ?? b ?? c is a ?? (b ?? c).
  kList,   // a OR b OR c is one node, so a run of any length adds one level.
  kMixed,  // Follows an operand, and the grammar reads the rest: BETWEEN, IS NULL, a[i], c ? a : b.
};

template <typename Meaning>
struct Operator {
  std::string_view phrase;
  Form form = Form::kLeft;
  int precedence = 0;  // Higher binds tighter.
  Meaning meaning{};
};

// Parses an expression whose operators have at least `min_precedence`. The grammar supplies:
//
//   using Node = ...;
//   operators()     A range of Operator. The first whose phrase matches is taken.
//   ParseOperand()  Gives Result<Node>: a literal, a name, a call, something in brackets.
//   Apply(const Operator&, Position, std::vector<Node> operands)
//                   Gives Result<Node>. For kMixed it gets the left operand alone.
template <typename Grammar>
[[nodiscard]] Result<typename Grammar::Node> ParseOperators(TokenStream& tokens, Grammar& grammar,
                                                            int min_precedence = 0) {
  using Node = Grammar::Node;
  const auto find = [&](bool prefix) {
    const auto& operators = grammar.operators();
    const auto found = std::ranges::find_if(operators, [&](const auto& candidate) {
      return (candidate.form == Form::kPrefix) == prefix && tokens.Sees(candidate.phrase);
    });
    return found == std::ranges::end(operators) ? nullptr : &*found;
  };
  const auto apply = [&](const auto& op, std::vector<Node> operands) -> Result<Node> {
    const Position position = tokens.position();
    tokens.Accept(op.phrase);
    if (op.form != Form::kMixed) {
      const int tighter = op.form == Form::kLeft || op.form == Form::kList ? 1 : 0;
      do {
        ASSIGN_OR_RETURN(operands.emplace_back(),
                         ParseOperators(tokens, grammar, op.precedence + tighter));
      } while (op.form == Form::kList && tokens.Accept(op.phrase));
    }
    return grammar.Apply(op, position, std::move(operands));
  };
  return tokens.Nested([&]() -> Result<Node> {
    const auto* op = find(true);
    ASSIGN_OR_RETURN(Node left, op ? apply(*op, {}) : grammar.ParseOperand());
    while ((op = find(false)) && op->precedence >= min_precedence) {
      RETURN_IF_ERROR(tokens.Deepen());
      std::vector<Node> operands;
      operands.push_back(std::move(left));
      ASSIGN_OR_RETURN(left, apply(*op, std::move(operands)));
    }
    return left;
  });
}

}  // namespace parallax::lang::syntax
