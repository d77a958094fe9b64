#include <array>

#include "lang/tsql/errors.h"
#include "lang/tsql/parser.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::Function;
using syntax::Form;
using syntax::TokenKind;
using Kind = ast::Expression::Kind;

enum Precedence : std::uint8_t { kOr, kAnd, kNot, kComparing, kAdding, kMultiplying };

constexpr auto kOperators = std::to_array<Parser::Operator>({
    {"OR", Form::kList, kOr, {Kind::kOr}},
    {"AND", Form::kList, kAnd, {Kind::kAnd}},
    {"NOT", Form::kPrefix, kNot, {Kind::kNot}},
    {"=", Form::kLeft, kComparing, {Kind::kComparison, Function::kEqual}},
    {"<>", Form::kLeft, kComparing, {Kind::kComparison, Function::kNotEqual}},
    {"!=", Form::kLeft, kComparing, {Kind::kComparison, Function::kNotEqual}},
    {"<", Form::kLeft, kComparing, {Kind::kComparison, Function::kLess}},
    {"<=", Form::kLeft, kComparing, {Kind::kComparison, Function::kLessOrEqual}},
    {"!>", Form::kLeft, kComparing, {Kind::kComparison, Function::kLessOrEqual}},
    {">", Form::kLeft, kComparing, {Kind::kComparison, Function::kGreater}},
    {">=", Form::kLeft, kComparing, {Kind::kComparison, Function::kGreaterOrEqual}},
    {"!<", Form::kLeft, kComparing, {Kind::kComparison, Function::kGreaterOrEqual}},
    {"IS NULL", Form::kMixed, kComparing, {Kind::kIsNull}},
    {"IS NOT NULL", Form::kMixed, kComparing, {.kind = Kind::kIsNull, .is_negated = true}},
    {"BETWEEN", Form::kMixed, kComparing, {Kind::kBetween}},
    {"NOT BETWEEN", Form::kMixed, kComparing, {.kind = Kind::kBetween, .is_negated = true}},
    {"LIKE", Form::kMixed, kComparing, {Kind::kLike}},
    {"NOT LIKE", Form::kMixed, kComparing, {.kind = Kind::kLike, .is_negated = true}},
    {"IN", Form::kMixed, kComparing, {Kind::kIn}},
    {"NOT IN", Form::kMixed, kComparing, {.kind = Kind::kIn, .is_negated = true}},
    {"+", Form::kLeft, kAdding, {Kind::kArithmetic, Function::kAdd}},
    {"-", Form::kLeft, kAdding, {Kind::kArithmetic, Function::kSubtract}},
    {"*", Form::kLeft, kMultiplying, {Kind::kArithmetic, Function::kMultiply}},
    {"/", Form::kLeft, kMultiplying, {Kind::kArithmetic, Function::kDivide}},
    {"%", Form::kLeft, kMultiplying, {Kind::kArithmetic, Function::kRemainder}},
    // In T-SQL a sign takes in the product after it: 8 / -2 * 2 is 8 / -(2 * 2).
    {"+", Form::kPrefix, kMultiplying, {Kind::kPlus}},
    {"-", Form::kPrefix, kMultiplying, {Kind::kMinus}},

    {"IS DISTINCT FROM", Form::kMixed, kMultiplying},
    {"IS NOT DISTINCT FROM", Form::kMixed, kMultiplying},
    {"COLLATE", Form::kMixed, kMultiplying},
    {"AT TIME ZONE", Form::kMixed, kMultiplying},
    {"OVER", Form::kMixed, kMultiplying},
    {"WITHIN GROUP", Form::kMixed, kMultiplying},
    {"&", Form::kMixed, kMultiplying},
    {"|", Form::kMixed, kMultiplying},
    {"^", Form::kMixed, kMultiplying},
    {"||", Form::kMixed, kMultiplying},
    {"<<", Form::kMixed, kMultiplying},
    {">>", Form::kMixed, kMultiplying},
    {"~", Form::kPrefix, kMultiplying},
});

}  // namespace

std::span<const Parser::Operator> Parser::operators() { return kOperators; }

Result<ast::Expression> Parser::Apply(const Operator& op, syntax::Position position,
                                      std::vector<Node> operands) {
  if (op.meaning.kind == Kind::kNull) {
    return At(position,
              NotSupported(op.phrase == "OVER" ? "a window function (OVER)"
                                               : std::format("the {} operator", op.phrase)));
  }
  Node node{.kind = op.meaning.kind,
            .position = position,
            .operands = std::move(operands),
            .function = op.meaning.function};
  if (op.form == Form::kMixed) RETURN_IF_ERROR(ParseRestOfPredicate(node));
  if (!op.meaning.is_negated) return node;
  Node negation{.kind = Kind::kNot, .position = position};
  negation.operands.push_back(std::move(node));
  return negation;
}

Status Parser::ParseRestOfPredicate(Node& predicate) {
  const auto add_operand = [&]() -> Status {
    ASSIGN_OR_RETURN(Node operand, syntax::ParseOperators(tokens_, *this, kAdding));
    predicate.operands.push_back(std::move(operand));
    return {};
  };
  if (predicate.kind == Kind::kIsNull) return {};
  if (predicate.kind == Kind::kLike) {
    RETURN_IF_ERROR(add_operand());
    return tokens_.Accept("ESCAPE") ? add_operand() : Status();
  }
  if (predicate.kind == Kind::kBetween) {
    RETURN_IF_ERROR(add_operand());
    RETURN_IF_ERROR(tokens_.Expect("AND"));
    return add_operand();
  }
  if (tokens_.Sees("( SELECT")) {
    RETURN_IF_ERROR(add_operand());
  } else {
    RETURN_IF_ERROR(tokens_.Expect("("));
    RETURN_IF_ERROR(ParseExpressions(predicate.operands));
    RETURN_IF_ERROR(tokens_.Expect(")"));
  }
  if (predicate.operands.size() == 2 && predicate.operands[1].kind == Kind::kSubquery) {
    predicate.kind = Kind::kInSubquery;
    predicate.query = std::move(predicate.operands[1].query);
    predicate.operands.pop_back();
  }
  return {};
}

Status Parser::ParseExpressions(std::vector<Node>& list) {
  do {
    ASSIGN_OR_RETURN(list.emplace_back(), ParseExpression());
  } while (tokens_.Accept(","));
  return {};
}

Result<ast::Expression> Parser::ParseOperand() {
  const syntax::Token& token = tokens_.Peek();
  Node node{.position = token.position};
  if (token.kind == TokenKind::kParameter) return ParseVariable();
  if (tokens_.Sees("ALL (") || tokens_.Sees("ANY (") || tokens_.Sees("SOME (")) {
    return At(token.position, NotSupported("comparison with ALL, ANY or SOME"));
  }
  if (tokens_.Sees("CASE")) return ParseCase();
  if (token.kind == TokenKind::kNumber || token.kind == TokenKind::kString) {
    node.kind = token.kind == TokenKind::kNumber ? Kind::kNumber : Kind::kString;
    node.type.is_national = AsciiLower(token.spelling[0]) == 'n';
    node.text = tokens_.Next().text;
  } else if (tokens_.Sees("( SELECT") || tokens_.Accept("EXISTS")) {
    node.kind = token.kind == TokenKind::kWord ? Kind::kExists : Kind::kSubquery;
    ASSIGN_OR_RETURN(node.query, ParseSubquery());
  } else if (tokens_.Accept("(")) {
    ASSIGN_OR_RETURN(node, ParseExpression());
    RETURN_IF_ERROR(tokens_.Expect(")"));
  } else if (tokens_.Accept("CURRENT_TIMESTAMP")) {
    node.kind = Kind::kCall;
    node.text = "GETDATE";
  } else if (tokens_.Sees("CURRENT_USER") || tokens_.Sees("SESSION_USER") ||
             tokens_.Sees("SYSTEM_USER")) {
    node.kind = Kind::kCall;
    node.text = tokens_.Next().text;
  } else if (tokens_.Sees("LEFT (") || tokens_.Sees("RIGHT (") ||
             (SeesIdentifier() && tokens_.Sees("(", 1))) {
    return ParseCall();
  } else if (!tokens_.Accept("NULL")) {
    if (token.kind == TokenKind::kSymbol || token.kind == TokenKind::kEnd) {
      return tokens_.Unexpected("an expression");
    }
    ASSIGN_OR_RETURN(node.name, ParseName());
    node.kind = tokens_.Accept(". *") ? Kind::kStar : Kind::kColumn;
    if (tokens_.Sees("(")) {
      return At(node.position, NotSupported(std::format("the function {}", node.name.ToString())));
    }
  }
  return node;
}

Result<ast::Expression> Parser::ParseCase() {
  Node node{.kind = Kind::kCase, .position = tokens_.Next().position};
  if (!tokens_.Sees("WHEN")) {
    node.kind = Kind::kSimpleCase;
    ASSIGN_OR_RETURN(node.operands.emplace_back(), ParseExpression());
  }
  RETURN_IF_ERROR(tokens_.Expect("WHEN"));
  do {
    ASSIGN_OR_RETURN(node.operands.emplace_back(), ParseExpression());
    RETURN_IF_ERROR(tokens_.Expect("THEN"));
    ASSIGN_OR_RETURN(node.operands.emplace_back(), ParseExpression());
  } while (tokens_.Accept("WHEN"));
  node.operands.emplace_back();
  if (tokens_.Accept("ELSE")) {
    ASSIGN_OR_RETURN(node.operands.back(), ParseExpression());
  }
  RETURN_IF_ERROR(tokens_.Expect("END"));
  return node;
}

Result<ast::Expression> Parser::ParseCall() {
  Node call{.kind = Kind::kCall, .position = tokens_.position()};
  const bool is_cast = tokens_.Sees("CAST") || tokens_.Sees("TRY_CAST");
  const bool is_convert = tokens_.Sees("CONVERT") || tokens_.Sees("TRY_CONVERT");
  call.is_try = tokens_.Sees("TRY_CAST") || tokens_.Sees("TRY_CONVERT");
  RETURN_IF_ERROR(Refuse({"PARSE", "TRY_PARSE", "JSON_OBJECT"}));  // Their syntax is their own.
  call.text = tokens_.Next().text;
  tokens_.Next();
  RETURN_IF_ERROR(is_cast || is_convert ? ParseConversion(call, is_convert) : ParseArguments(call));
  RETURN_IF_ERROR(tokens_.Expect(")"));
  if (EqualsIgnoreAsciiCase(call.text, "IIF") && call.operands.size() == 3) call.kind = Kind::kCase;
  return call;
}

Status Parser::ParseArguments(Node& call) {
  if (tokens_.Sees(")")) return {};
  if (tokens_.Sees("*")) {
    call.operands.push_back({.kind = Kind::kStar, .position = tokens_.Next().position});
    return {};
  }
  call.is_distinct = !tokens_.Accept("ALL") && tokens_.Accept("DISTINCT");
  const bool is_trim = EqualsIgnoreAsciiCase(call.text, "TRIM");
  if (is_trim) RETURN_IF_ERROR(Refuse({"LEADING", "TRAILING", "BOTH"}));
  RETURN_IF_ERROR(ParseExpressions(call.operands));
  if (is_trim && call.operands.size() > 1) return tokens_.Unexpected("TRIM(characters FROM text)");
  if (is_trim && tokens_.Accept("FROM")) {
    ASSIGN_OR_RETURN(Node text, ParseExpression());
    call.operands.insert(call.operands.begin(), std::move(text));
  }
  return {};
}

Status Parser::ParseConversion(Node& cast, bool type_comes_first) {
  cast.kind = Kind::kCast;
  if (type_comes_first) {
    ASSIGN_OR_RETURN(cast.type, ParseType());
    RETURN_IF_ERROR(tokens_.Expect(","));
  }
  ASSIGN_OR_RETURN(cast.operands.emplace_back(), ParseExpression());
  if (!type_comes_first) {
    RETURN_IF_ERROR(tokens_.Expect("AS"));
    ASSIGN_OR_RETURN(cast.type, ParseType());
  } else if (tokens_.Accept(",")) {
    ASSIGN_OR_RETURN(cast.operands.emplace_back(), ParseExpression());
  }
  return {};
}

Result<plan::Type> Parser::ParseType(int default_length) {
  const syntax::Position position = tokens_.position();
  if (tokens_.Accept("DOUBLE PRECISION")) return plan::kDouble;
  ASSIGN_OR_RETURN(const std::string name, ParseIdentifier());
  std::vector<int> sizes;
  if (tokens_.Accept("( MAX )")) {
    sizes.push_back(kMaxSize);
  } else if (tokens_.Accept("(")) {
    do {
      const std::optional<int> size = ParseNumber<int>(tokens_.Peek().spelling);
      if (!size) return tokens_.Unexpected("a size");
      sizes.push_back(*size);
      tokens_.Next();
    } while (tokens_.Accept(","));
    RETURN_IF_ERROR(tokens_.Expect(")"));
  }
  ASSIGN_OR_RETURN(plan::Type type, Locate(position, FindType(name, sizes)));
  if (sizes.empty() && type.length == 30) type.length = default_length;
  return type;
}

}  // namespace parallax::lang::tsql
