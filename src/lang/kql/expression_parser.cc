#include <array>
#include <utility>

#include "base/text.h"
#include "lang/kql/declarations.h"
#include "lang/kql/errors.h"
#include "lang/kql/functions/operators.h"
#include "lang/kql/lexer.h"
#include "lang/kql/parser.h"

namespace parallax::lang::kql {
namespace {

using syntax::Form;
using syntax::TokenKind;
using Kind = ast::Node::Kind;

enum Precedence : std::uint8_t {
  kOr = 1,
  kAnd,
  kEquality,
  kRelation,
  kSum,
  kProduct,
  kMatch,
  kSign,
  kAccess,
};

#define STRING_OPERATOR(name) \
  {name, Form::kLeft, kMatch, name}, { "! " name, Form::kLeft, kMatch, "!" name }
#define CASED_OPERATOR(name) STRING_OPERATOR(name), STRING_OPERATOR(name "_cs")

// The last is only for `search`.
constexpr auto kOperators = std::to_array<Parser::Operator>({
    {"-", Form::kPrefix, kSign, "-"},
    {"+", Form::kPrefix, kSign, "+"},
    {".", Form::kMixed, kAccess, "."},
    {"[", Form::kMixed, kAccess, "["},
    {"or", Form::kList, kOr, "or"},
    {"and", Form::kList, kAnd, "and"},
    {"==", Form::kLeft, kEquality, "=="},
    {"!=", Form::kLeft, kEquality, "!="},
    {"<>", Form::kLeft, kEquality, "!="},
    {"in ~", Form::kMixed, kEquality, "in~"},
    {"in", Form::kMixed, kEquality, "in"},
    {"! in ~", Form::kMixed, kEquality, "!in~"},
    {"! in", Form::kMixed, kEquality, "!in"},
    {"has_any", Form::kMixed, kEquality, "has_any"},
    {"has_all", Form::kMixed, kEquality, "has_all"},
    {"between", Form::kMixed, kEquality, "between"},
    {"! between", Form::kMixed, kEquality, "!between"},
    {"<", Form::kLeft, kRelation, "<"},
    {"<=", Form::kLeft, kRelation, "<="},
    {">", Form::kLeft, kRelation, ">"},
    {">=", Form::kLeft, kRelation, ">="},
    {"+", Form::kLeft, kSum, "+"},
    {"-", Form::kLeft, kSum, "-"},
    {"*", Form::kLeft, kProduct, "*"},
    {"/", Form::kLeft, kProduct, "/"},
    {"%", Form::kLeft, kProduct, "%"},
    {"=~", Form::kLeft, kMatch, "=~"},
    {"!~", Form::kLeft, kMatch, "!~"},
    {"matches regex", Form::kLeft, kMatch, "matches regex"},
    CASED_OPERATOR("has"),
    CASED_OPERATOR("hasprefix"),
    CASED_OPERATOR("hassuffix"),
    CASED_OPERATOR("contains"),
    CASED_OPERATOR("startswith"),
    CASED_OPERATOR("endswith"),
    {"containscs", Form::kLeft, kMatch, "contains_cs"},
    {"notcontains", Form::kLeft, kMatch, "!contains"},
    {"notcontainscs", Form::kLeft, kMatch, "!contains_cs"},
    {":", Form::kLeft, kMatch, ":"},
});

#undef CASED_OPERATOR
#undef STRING_OPERATOR

// In 1e5 and 0x1F, the letters are part of the number.
Type TypeOfNumber(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) return Type::kLong;
  if (!text.ends_with('.') && (text.back() < '0' || text.back() > '9')) return Type::kTimeSpan;
  return text.find_first_of(".eE") == std::string_view::npos ? Type::kLong : Type::kReal;
}

std::string JsonOf(plan::ExpressionPtr constant) {
  constant = Convert(std::move(constant), Type::kDynamic);
  return constant->is_null() ? "null" : std::get<std::string>(constant->literal);
}

}  // namespace

std::span<const Parser::Operator> Parser::operators() const {
  return std::span(kOperators).first(kOperators.size() - (is_in_search_ ? 0 : 1));
}

Result<ast::NodePtr> Parser::ParseExpression() { return syntax::ParseOperators(tokens_, *this); }

Result<ast::NodePtr> Parser::Apply(const Operator& op, syntax::Position position,
                                   std::vector<Node> operands) {
  const Kind kind = op.precedence == kAccess ? Kind::kAccess : Kind::kOperator;
  if (op.meaning == "." && !tokens_.Accept("[")) {
    ASSIGN_OR_RETURN(const std::string key, ParseName(tokens_));
    operands.push_back(ast::Make({.position = position, .literal = plan::Text(key)}));
  } else if (kind == Kind::kAccess) {
    ASSIGN_OR_RETURN(operands.emplace_back(), ParseExpression());
    RETURN_IF_ERROR(tokens_.Expect("]"));
  } else if (op.meaning.ends_with("between")) {
    RETURN_IF_ERROR(ParseAfter("(", operands.emplace_back()));
    RETURN_IF_ERROR(ParseAfter("..", operands.emplace_back()));
    RETURN_IF_ERROR(tokens_.Expect(")"));
  } else if (op.form == Form::kMixed) {
    RETURN_IF_ERROR(ParseBracketed("(", ")", [&]() -> Status {
      ASSIGN_OR_RETURN(operands.emplace_back(), ParsePipeline());
      return {};
    }));
  }
  return ast::Make({kind, position, std::string(op.meaning), std::move(operands)});
}

Result<ast::NodePtr> Parser::ParseOperand() {
  const syntax::Position position = tokens_.position();
  ASSIGN_OR_RETURN(plan::ExpressionPtr constant, ParseConstant());
  if (constant != nullptr) return ast::Make({.position = position, .literal = std::move(constant)});
  if (tokens_.Accept("*")) return ast::Make({Kind::kPattern, position, "*"});
  return ParsePrimary();
}

Result<ast::NodePtr> Parser::ParsePrimary() {
  const syntax::Position position = tokens_.position();
  if (tokens_.Accept("(")) {
    ASSIGN_OR_RETURN(Node inner, ParsePipeline());
    RETURN_IF_ERROR(tokens_.Expect(")"));
    return inner;
  }
  if (tokens_.Sees("datatable (")) {
    ast::Node pipeline{Kind::kPipeline, position};
    ASSIGN_OR_RETURN(pipeline.operations.emplace_back(), ParseOperation(true));
    return ast::Make(std::move(pipeline));
  }
  if (tokens_.Sees("cluster (")) return At(position, NotSupported("cluster()"));
  if (tokens_.Sees("database (")) return ParseInDatabase(false);
  return ParseReference();
}

Result<ast::NodePtr> Parser::ParseReference() {
  if (!SeesName(tokens_)) return tokens_.Unexpected("an expression");
  ast::Node node{Kind::kName, tokens_.position()};
  ASSIGN_OR_RETURN(node.text, ParseName(tokens_));
  if (tokens_.Sees("(")) {
    node.kind = Kind::kCall;
    RETURN_IF_ERROR(ParseBracketed("(", ")", [&]() -> Status {
      ASSIGN_OR_RETURN(node.operands.emplace_back(), ParseArgument());
      return {};
    }));
  }
  return ast::Make(std::move(node));
}

Result<ast::NodePtr> Parser::ParsePattern() {
  const auto is_part = [&](std::size_t ahead) {
    const TokenKind kind = tokens_.Peek(ahead).kind;
    return kind == TokenKind::kWord || kind == TokenKind::kNumber || tokens_.Sees("*", ahead);
  };
  std::size_t parts = 0;
  ast::Node pattern{Kind::kPattern, tokens_.position()};
  while (is_part(parts) && (parts == 0 || Touches(parts))) {
    pattern.text += tokens_.Peek(parts++).text;
  }
  if (!pattern.text.contains('*')) {
    return tokens_.Sees("database (") ? ParseInDatabase(true) : ParsePrimary();
  }
  while (parts-- > 0) tokens_.Next();
  return ast::Make(std::move(pattern));
}

Result<ast::NodePtr> Parser::ParseInDatabase(bool may_be_pattern) {
  Node database;
  tokens_.Next();
  if (!tokens_.Accept("( )")) {
    RETURN_IF_ERROR(ParseAfter("(", database));
    RETURN_IF_ERROR(tokens_.Expect(")"));
  }
  RETURN_IF_ERROR(tokens_.Expect("."));
  if (tokens_.Sees("(") || tokens_.Sees("database (") || tokens_.Sees("datatable (")) {
    return tokens_.Unexpected("the name of a table or a function");
  }
  ASSIGN_OR_RETURN(const Node member, may_be_pattern ? ParsePattern() : ParseReference());
  ast::Node qualified = *member;
  qualified.database =
      database ? database : ast::Make({.position = member->position, .literal = plan::Text("")});
  return ast::Make(std::move(qualified));
}

Result<ast::NodePtr> Parser::ParseArgument() {
  if (!SeesNameAnd("=")) return ParsePipeline();
  ast::Node named{Kind::kNamed, tokens_.position()};
  ASSIGN_OR_RETURN(named.text, ParseName(tokens_));
  tokens_.Next();
  ASSIGN_OR_RETURN(named.operands.emplace_back(), ParsePipeline());
  return ast::Make(std::move(named));
}

Result<plan::ExpressionPtr> Parser::ParseConstant() {
  const syntax::Token& token = tokens_.Peek();
  if (token.kind == TokenKind::kNumber) return ParseNumber();
  if (token.kind == TokenKind::kString) return ParseString(tokens_).transform(plan::Text);
  if (token.kind != TokenKind::kWord) return nullptr;
  for (const std::string_view word : {"true", "True", "TRUE", "false", "False", "FALSE"}) {
    if (tokens_.Accept(word)) return plan::Boolean(word.size() == 4);
  }
  if (!tokens_.Sees("(", 1)) return nullptr;
  if (tokens_.Accept("typeof (")) {
    ASSIGN_OR_RETURN(const plan::Type type, ParseType(tokens_));
    RETURN_IF_ERROR(tokens_.Expect(")"));
    return Absent(routines::TypeOf(type));
  }
  const std::optional<Type> type = FindType(token.text);
  if (!type || type == Type::kString) return nullptr;
  return ParseTypedLiteral(*type);
}

Result<plan::ExpressionPtr> Parser::ParseNumber() {
  const bool ends_in_point = tokens_.Sees(".", 1) && Touches(1);
  const syntax::Token& number = tokens_.Next();
  const std::string text = number.text + (ends_in_point ? tokens_.Next().text + "0" : "");
  return Locate(number.position, ParseLiteral(TypeOfNumber(text), text));
}

Result<plan::ExpressionPtr> Parser::ParseTypedLiteral(Type type) {
  const syntax::Position position = tokens_.Next().position;
  tokens_.Next();
  std::string text;
  if (type == Type::kDynamic) {
    RETURN_IF_ERROR(tokens_.Nested([&] { return ParseJson(text); }));
  } else if (tokens_.Peek().kind == TokenKind::kString) {
    ASSIGN_OR_RETURN(text, ParseString(tokens_));
  } else {
    const syntax::Token& first = tokens_.Peek();
    const syntax::Token* last = nullptr;
    while (!tokens_.Sees(")") && tokens_.Peek().kind != TokenKind::kEnd) last = &tokens_.Next();
    text = last == nullptr ? "null" : TextBetween(first, *last);
  }
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return Locate(position, ParseLiteral(type, text));
}

// JSON in which any KQL literal may stand for a value.
Status Parser::ParseJson(std::string& json) {
  const bool is_bag = tokens_.Sees("{");
  if (is_bag || tokens_.Sees("[")) {
    const std::string_view close = is_bag ? "}" : "]";
    json += is_bag ? '{' : '[';
    std::string_view separator;
    RETURN_IF_ERROR(ParseBracketed(is_bag ? "{" : "[", close, [&]() -> Status {
      json += std::exchange(separator, ",");
      if (is_bag) {
        ASSIGN_OR_RETURN(const std::string key, ParseString(tokens_));
        RETURN_IF_ERROR(tokens_.Expect(":"));
        json += JsonOf(plan::Text(key)) + ":";
      }
      return tokens_.Nested([&] { return ParseJson(json); });
    }));
    json += close;
    return {};
  }
  if (tokens_.Accept("null")) {
    json += "null";
    return {};
  }
  const syntax::Position position = tokens_.position();
  const bool is_negative = tokens_.Accept("-");
  ASSIGN_OR_RETURN(plan::ExpressionPtr value, ParseConstant());
  if (value == nullptr) return tokens_.Unexpected("a literal");
  if (is_negative) {
    ASSIGN_OR_RETURN(value, Locate(position, BindOperator("-", {value})));
  }
  json += JsonOf(value);
  return {};
}

}  // namespace parallax::lang::kql
