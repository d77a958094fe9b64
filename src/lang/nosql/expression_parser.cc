#include <array>
#include <charconv>
#include <limits>

#include "lang/nosql/grammar.h"

namespace parallax::lang::nosql {
namespace {

using enum syntax::Form;
using syntax::At;
using syntax::TokenKind;
using Op = Expression::Op;

constexpr int kComparison = 6;
constexpr int kAccess = 14;

constexpr auto kGrammarOperators = std::to_array<Grammar::Operator>({
    {".", kMixed, kAccess, {Op::kProperty}},
    {"[", kMixed, kAccess, {Op::kIndex}},
    {"-", kPrefix, 13, {.function = "unary -"}},
    {"+", kPrefix, 13, {.function = "unary +"}},
    {"~", kPrefix, 13},
    {"*", kLeft, 12},
    {"/", kLeft, 12},
    {"%", kLeft, 12},
    {"+", kLeft, 11},
    {"-", kLeft, 11},
    {"||", kList, 11, {.function = "CONCAT"}},
    {"<<", kLeft, 10},
    {">>", kLeft, 10},
    {">>>", kLeft, 10},
    {"&", kLeft, 9},
    {"^", kLeft, 8},
    {"|", kLeft, 7},
    {"=", kLeft, kComparison},
    {"!=", kLeft, kComparison},
    {"<>", kLeft, kComparison, {.function = "!="}},
    {"<", kLeft, kComparison},
    {"<=", kLeft, kComparison},
    {">", kLeft, kComparison},
    {">=", kLeft, kComparison},
    {"IN", kMixed, kComparison},
    {"BETWEEN", kMixed, kComparison},
    {"LIKE", kMixed, kComparison},
    {"NOT IN", kMixed, kComparison, {.function = "IN"}},
    {"NOT BETWEEN", kMixed, kComparison, {.function = "BETWEEN"}},
    {"NOT LIKE", kMixed, kComparison, {.function = "LIKE"}},
    {"NOT", kPrefix, 5},
    {"AND", kList, 4, {Op::kAnd}},
    {"OR", kList, 3, {Op::kOr}},
    {"??", kList, 2, {Op::kCoalesce}},
    {"?", kMixed, 1, {Op::kConditional}},
});

constexpr auto kSubqueries = std::to_array<std::pair<std::string_view, Op>>({
    {"( SELECT", Op::kOnlyRow},
    {"EXISTS (", Op::kAnyRow},
    {"ARRAY (", Op::kAllRows},
    {"FIRST (", Op::kFirstRow},
    {"LAST (", Op::kLastRow},
});

std::optional<Value> NamedConstant(const syntax::Token& word) {
  const std::string lower = AsciiLower(word.spelling);
  if (lower == "true" || lower == "false") return Value::Boolean(lower == "true");
  if (lower == "null") return Value::Null();
  if (lower == "undefined") return Value();
  if (word.spelling == "NaN") return Value::Number(std::numeric_limits<double>::quiet_NaN());
  if (word.spelling == "Infinity") return Value::Number(std::numeric_limits<double>::infinity());
  return std::nullopt;
}

std::optional<Value> NumberOf(std::string_view text) {
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  std::int64_t integer = 0;
  const auto [end, error] = std::from_chars(text.begin() + (is_hexadecimal ? 2 : 0), text.end(),
                                            integer, is_hexadecimal ? 16 : 10);
  if (error == std::errc() && end == text.end()) return Value::Integer(integer);
  return ParseNumber<double>(text).transform(Value::Number);
}

// The function that `call.name` stands for.
Status Resolve(Expression& call) {
  const std::string name = AsciiLower(std::exchange(call.name, {}));
  if (const auto aggregate = FindAggregate(name)) {
    call.op = Op::kAggregate;
    call.aggregate = *aggregate;
    return Function{call.text, "?"}.CheckCount(call.operands.size());
  }
  if (name == "iif") {
    call.op = Op::kConditional;
    return Function{call.text, "???"}.CheckCount(call.operands.size());
  }
  call.op = Op::kCall;
  call.function = FindFunction(name == "_try_array_contains" ? "array_contains" : name);
  if (call.function == nullptr)
    return Fail(ErrorCode::kInvalidArgument, "there is no function {}", Abbreviate(call.text));
  return call.function->CheckCount(call.operands.size());
}

}  // namespace

std::span<const Grammar::Operator> Grammar::operators() { return kGrammarOperators; }

Result<Expression> Grammar::ParseExpression(int min_precedence) {
  const char* start = tokens_.Peek().spelling.data();
  const syntax::Position position = tokens_.position();
  ASSIGN_OR_RETURN(Expression expression, syntax::ParseOperators(tokens_, *this, min_precedence));
  expression.text = TextFrom(start);
  if (expression.op != Op::kCall) expression.position = position;
  return expression;
}

Result<Expression> Grammar::ParseAccess() { return ParseExpression(kAccess); }

Result<Expression> Grammar::Apply(const Operator& op, syntax::Position position,
                                  std::vector<Expression> operands) {
  Expression node{.op = op.meaning.op, .position = position, .operands = std::move(operands)};
  if (node.op == Op::kCall)
    node.function = FindFunction(op.meaning.function.empty() ? op.phrase : op.meaning.function);
  if (op.form == kMixed) RETURN_IF_ERROR(ParseRest(op, node));
  if (!op.phrase.starts_with("NOT ")) return node;
  Expression negation{.op = Op::kCall, .position = position, .function = FindFunction("NOT")};
  negation.operands.push_back(std::move(node));
  return negation;
}

Status Grammar::ParseRest(const Operator& op, Expression& into) {
  const auto operand = [&](int min_precedence) -> Status {
    ASSIGN_OR_RETURN(into.operands.emplace_back(), ParseExpression(min_precedence));
    return {};
  };
  if (into.op == Op::kProperty) {
    if (tokens_.Peek().kind != TokenKind::kWord) return tokens_.Unexpected("a property name");
    into.name = tokens_.Next().text;
    return {};
  }
  if (into.op == Op::kIndex) {
    if (tokens_.Peek().kind == TokenKind::kString && tokens_.Sees("]", 1)) {
      into.op = Op::kProperty;
      into.name = tokens_.Next().text;
    } else {
      RETURN_IF_ERROR(operand(0));
    }
    return tokens_.Expect("]");
  }
  if (into.calls("IN")) {
    RETURN_IF_ERROR(tokens_.Expect("("));
    if (tokens_.Sees(")")) return tokens_.Unexpected("an expression");
    return ParseList(")", into);
  }
  const bool is_conditional = into.op == Op::kConditional;
  const int precedence = is_conditional ? op.precedence : op.precedence + 1;
  RETURN_IF_ERROR(operand(precedence));
  if (into.calls("LIKE")) return tokens_.Accept("ESCAPE") ? operand(precedence) : Status();
  RETURN_IF_ERROR(tokens_.Expect(is_conditional ? ":" : "AND"));
  return operand(precedence);
}

Status Grammar::ParseList(std::string_view close, Expression& into) {
  if (tokens_.Accept(close)) return {};
  do {
    ASSIGN_OR_RETURN(into.operands.emplace_back(), ParseExpression());
  } while (tokens_.Accept(","));
  return tokens_.Expect(close);
}

Result<Expression> Grammar::ParseOperand() {
  const syntax::Token& first = tokens_.Peek();
  Expression node{.position = first.position};
  const auto* subquery =
      std::ranges::find_if(kSubqueries, [&](const auto& form) { return tokens_.Sees(form.first); });
  if (subquery != kSubqueries.end()) {
    RETURN_IF_ERROR(ParseSubquery(subquery->second, node));
  } else if (tokens_.Accept("(")) {
    ASSIGN_OR_RETURN(node, ParseExpression());
    RETURN_IF_ERROR(tokens_.Expect(")"));
  } else if (tokens_.Accept("[")) {
    node.op = Op::kArray;
    RETURN_IF_ERROR(ParseList("]", node));
  } else if (tokens_.Accept("{")) {
    RETURN_IF_ERROR(ParseObject(node));
  } else if (tokens_.Sees("udf .") || (SeesName() && tokens_.Sees("(", 1))) {
    RETURN_IF_ERROR(ParseCall(node));
  } else if (SeesName() && !NamedConstant(first)) {
    node.op = Op::kName;
    node.name = tokens_.Next().text;
  } else {
    ASSIGN_OR_RETURN(node.constant, ParseLiteral());
  }
  node.text = TextFrom(first.spelling.begin());
  return node;
}

Result<Value> Grammar::ParseLiteral() {
  const syntax::Token& token = tokens_.Peek();
  std::optional<Value> value = NamedConstant(token);
  if (token.kind == TokenKind::kString) {
    value = Value::String(token.text);
  } else if (token.kind == TokenKind::kNumber) {
    value = NumberOf(token.text);
    if (!value) return tokens_.Unexpected("a number that a double can hold");
  } else if (token.kind == TokenKind::kParameter) {
    const auto found = parameters_.find(token.text);
    if (found == parameters_.end()) {
      return At(token.position, Fail(ErrorCode::kInvalidArgument, "the parameter {} was not given",
                                     Abbreviate(token.text)));
    }
    value = found->second;
  }
  if (!value) return tokens_.Unexpected("an expression");
  tokens_.Next();
  return *std::move(value);
}

Status Grammar::ParseObject(Expression& into) {
  into.op = Op::kObject;
  if (tokens_.Accept("}")) return {};
  do {
    const TokenKind kind = tokens_.Peek().kind;
    if (kind != TokenKind::kWord && kind != TokenKind::kString)
      return tokens_.Unexpected("a property name");
    into.keys.push_back(tokens_.Next().text);
    RETURN_IF_ERROR(tokens_.Expect(":"));
    ASSIGN_OR_RETURN(into.operands.emplace_back(), ParseExpression());
  } while (tokens_.Accept(","));
  RETURN_IF_ERROR(tokens_.Expect("}"));
  return CheckKeysDiffer(into);
}

Status Grammar::ParseCall(Expression& into) {
  const bool is_users = tokens_.Accept("udf .");
  if (tokens_.Peek().kind != TokenKind::kWord) return tokens_.Unexpected("the name of a function");
  into.op = Op::kUserCall;
  into.text = tokens_.Next().spelling;
  into.name = into.text;
  RETURN_IF_ERROR(tokens_.Expect("("));
  RETURN_IF_ERROR(ParseList(")", into));
  return is_users ? Status() : syntax::Locate(into.position, Resolve(into));
}

Status Grammar::ParseSubquery(Op op, Expression& into) {
  into.op = op;
  if (op != Op::kOnlyRow) tokens_.Next();
  tokens_.Next();
  ASSIGN_OR_RETURN(Select select, tokens_.Nested([&] { return ParseSelect(); }));
  into.subquery = std::make_unique<Select>(std::move(select));
  return tokens_.Expect(")");
}

}  // namespace parallax::lang::nosql
