#include <algorithm>
#include <array>

#include "base/format.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/functions.h"
#include "lang/tsql/parser.h"
#include "lang/tsql/rowset.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::Function;
using syntax::Form;
using syntax::TokenKind;
using Kind = ast::Expression::Kind;

enum Precedence : std::uint8_t { kOr, kAnd, kNot, kComparing, kAdding, kMultiplying, kTightest };

constexpr auto kOperators = std::to_array<Parser::Operator>({
    {"OR", Form::kList, kOr, {Kind::kOr}},
    {"AND", Form::kList, kAnd, {Kind::kAnd}},
    {"NOT", Form::kPrefix, kNot, {Kind::kNot}},
    {"=", Form::kLeft, kComparing, {Kind::kComparison, Function::kEqual}},
    {"<>", Form::kLeft, kComparing, {Kind::kComparison, Function::kNotEqual}},
    {"!=", Form::kLeft, kComparing, {Kind::kComparison, Function::kNotEqual}},
    {"< >", Form::kLeft, kComparing, {Kind::kComparison, Function::kNotEqual}},
    {"< =", Form::kLeft, kComparing, {Kind::kComparison, Function::kLessOrEqual}},
    {"> =", Form::kLeft, kComparing, {Kind::kComparison, Function::kGreaterOrEqual}},
    {"<", Form::kLeft, kComparing, {Kind::kComparison, Function::kLess}},
    {"<=", Form::kLeft, kComparing, {Kind::kComparison, Function::kLessOrEqual}},
    {"!>", Form::kLeft, kComparing, {Kind::kComparison, Function::kLessOrEqual}},
    {">", Form::kLeft, kComparing, {Kind::kComparison, Function::kGreater}},
    {">=", Form::kLeft, kComparing, {Kind::kComparison, Function::kGreaterOrEqual}},
    {"!<", Form::kLeft, kComparing, {Kind::kComparison, Function::kGreaterOrEqual}},
    {"IS NULL", Form::kMixed, kComparing, {Kind::kIsNull}},
    {"IS NOT NULL", Form::kMixed, kComparing, {.kind = Kind::kIsNull, .is_negated = true}},
    {"IS DISTINCT FROM", Form::kLeft, kComparing, {Kind::kComparison, Function::kIsDistinct}},
    {"IS NOT DISTINCT FROM",
     Form::kLeft,
     kComparing,
     {Kind::kComparison, Function::kIsDistinct, true}},
    {"BETWEEN", Form::kMixed, kComparing, {Kind::kBetween}},
    {"NOT BETWEEN", Form::kMixed, kComparing, {.kind = Kind::kBetween, .is_negated = true}},
    {"LIKE", Form::kMixed, kComparing, {Kind::kLike}},
    {"NOT LIKE", Form::kMixed, kComparing, {.kind = Kind::kLike, .is_negated = true}},
    {"IN", Form::kMixed, kComparing, {Kind::kIn}},
    {"NOT IN", Form::kMixed, kComparing, {.kind = Kind::kIn, .is_negated = true}},
    {"+", Form::kLeft, kAdding, {Kind::kArithmetic, Function::kAdd}},
    {"-", Form::kLeft, kAdding, {Kind::kArithmetic, Function::kSubtract}},
    {"&", Form::kLeft, kAdding, {Kind::kArithmetic, Function::kBitAnd}},
    {"|", Form::kLeft, kAdding, {Kind::kArithmetic, Function::kBitOr}},
    {"^", Form::kLeft, kAdding, {Kind::kArithmetic, Function::kBitXor}},
    {"*", Form::kLeft, kMultiplying, {Kind::kArithmetic, Function::kMultiply}},
    {"/", Form::kLeft, kMultiplying, {Kind::kArithmetic, Function::kDivide}},
    {"%", Form::kLeft, kMultiplying, {Kind::kArithmetic, Function::kRemainder}},
    // In T-SQL a sign takes in the product after it: 8 / -2 * 2 is 8 / -(2 * 2).
    {"+", Form::kPrefix, kMultiplying, {Kind::kPlus}},
    {"-", Form::kPrefix, kMultiplying, {Kind::kMinus}},
    // Each of these is a call of the function that has its name.
    {"<<", Form::kLeft, kAdding, {Kind::kCall}},
    {">>", Form::kLeft, kAdding, {Kind::kCall}},
    {"~", Form::kPrefix, kTightest, {Kind::kCall}},
    {"AT TIME ZONE", Form::kLeft, kTightest, {Kind::kCall}},
    {"COLLATE", Form::kMixed, kTightest, {Kind::kCall}},

    {"||", Form::kMixed, kMultiplying},
});

constexpr auto kCallsWithoutBrackets = std::to_array<std::string_view>(
    {"CURRENT_DATE", "CURRENT_TIMESTAMP", "CURRENT_USER", "SESSION_USER", "SYSTEM_USER"});

constexpr auto kTrims = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"LEADING", "LTRIM"}, {"TRAILING", "RTRIM"}, {"BOTH", "TRIM"}});

constexpr auto kLongTypeNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"BINARY VARYING", "varbinary"},
    {"CHAR VARYING", "varchar"},
    {"CHARACTER VARYING", "varchar"},
    {"DOUBLE PRECISION", "float"},
    {"NATIONAL CHAR VARYING", "nvarchar"},
    {"NATIONAL CHARACTER VARYING", "nvarchar"},
    {"NATIONAL CHAR", "nchar"},
    {"NATIONAL CHARACTER", "nchar"},
    {"NATIONAL TEXT", "ntext"},
    {"NCHAR VARYING", "nvarchar"},
});

// For {fn CONVERT(value, type)}.
constexpr auto kOdbcTypes = std::to_array<std::pair<std::string_view, plan::Type>>({
    {"SQL_BIGINT", plan::kInt64},
    {"SQL_BIT", plan::kBoolean},
    {"SQL_CHAR", plan::kText},
    {"SQL_DATE", plan::kDate},
    {"SQL_DOUBLE", plan::kDouble},
    {"SQL_FLOAT", plan::kDouble},
    {"SQL_GUID", plan::kUuid},
    {"SQL_INTEGER", plan::kInt32},
    {"SQL_REAL", plan::kReal},
    {"SQL_SMALLINT", plan::kInt16},
    {"SQL_TIME", plan::kTimeOfDay},
    {"SQL_TIMESTAMP", plan::kCoarseTime},
    {"SQL_TINYINT", plan::kUint8},
    {"SQL_VARBINARY", plan::kBytes},
    {"SQL_VARCHAR", plan::kText},
    {"SQL_WCHAR", plan::NationalText()},
    {"SQL_WVARCHAR", plan::NationalText()},
});

// What the first of the table's phrases to come next stands for. Null if none does.
template <typename Meaning, std::size_t kSize>
const Meaning* AcceptOneOf(syntax::TokenStream& tokens,
                           const std::array<std::pair<std::string_view, Meaning>, kSize>& table) {
  for (const auto& [phrase, meaning] : table) {
    if (tokens.Accept(phrase)) return &meaning;
  }
  return nullptr;
}

ast::Expression StringNode(syntax::Position position, std::string text) {
  return {.kind = Kind::kString, .position = position, .text = std::move(text)};
}

// After the currency symbol.
Result<std::string> ParseMoney(syntax::TokenStream& tokens) {
  const bool is_negative = !tokens.Accept("+") && tokens.Accept("-");
  if (tokens.Peek().kind != TokenKind::kNumber) return tokens.Unexpected("an amount of money");
  return Formatted("${}{}", is_negative ? "-" : "", tokens.Next().text);
}

}  // namespace

std::span<const Parser::Operator> Parser::operators() { return kOperators; }

Result<ast::Expression> Parser::Apply(const Operator& op, syntax::Position position,
                                      std::vector<Node> operands) {
  if (op.meaning.kind == Kind::kNull) {
    return At(position, NotSupported(Formatted("the {} operator", op.phrase)));
  }
  Node node{.kind = op.meaning.kind,
            .position = position,
            .operands = std::move(operands),
            .function = op.meaning.function};
  if (node.kind == Kind::kCall) node.text = op.phrase;
  if (op.phrase == "COLLATE") {
    ASSIGN_OR_RETURN(std::string name, ParseIdentifier());
    node.operands.push_back(StringNode(position, std::move(name)));
  } else if (op.form == Form::kMixed) {
    RETURN_IF_ERROR(ParseRestOfPredicate(node));
  }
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
    if (!tokens_.Accept("{ ESCAPE")) return tokens_.Accept("ESCAPE") ? add_operand() : Status();
    RETURN_IF_ERROR(add_operand());
    return tokens_.Expect("}");
  }
  if (predicate.kind == Kind::kBetween) {
    RETURN_IF_ERROR(add_operand());
    RETURN_IF_ERROR(tokens_.Expect("AND"));
    return add_operand();
  }
  if (SeesSubquery()) {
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
    node.kind = tokens_.Sees("ALL") ? Kind::kAll : Kind::kAny;
    tokens_.Next();
    ASSIGN_OR_RETURN(node.query, ParseSubquery());
    return node;
  }
  if (tokens_.Sees("CASE")) return ParseCase();
  if (tokens_.Sees("{")) return ParseEscape();
  if (token.kind == TokenKind::kNumber || token.kind == TokenKind::kString) {
    node.kind = token.kind == TokenKind::kNumber ? Kind::kNumber : Kind::kString;
    node.type.is_national = AsciiLower(token.spelling[0]) == 'n';
    node.text = tokens_.Next().text;
  } else if (SeesSubquery() || tokens_.Accept("EXISTS")) {
    node.kind = token.kind == TokenKind::kWord ? Kind::kExists : Kind::kSubquery;
    ASSIGN_OR_RETURN(node.query, ParseSubquery());
  } else if (tokens_.Accept("(")) {
    ASSIGN_OR_RETURN(node, ParseExpression());
    RETURN_IF_ERROR(tokens_.Expect(")"));
  } else if (tokens_.Accept("$") || tokens_.Accept("£") || tokens_.Accept("€") ||
             tokens_.Accept("¥")) {
    node.kind = Kind::kNumber;
    ASSIGN_OR_RETURN(node.text, ParseMoney(tokens_));
  } else if (!tokens_.Sees("(", 1) &&
             std::ranges::any_of(kCallsWithoutBrackets,
                                 [&](std::string_view name) { return tokens_.Sees(name); })) {
    node.kind = Kind::kCall;
    node.text = tokens_.Next().text;
  } else if (tokens_.Sees("LEFT (") || tokens_.Sees("RIGHT (") ||
             (SeesIdentifier() && tokens_.Sees("(", 1) && !IsFileFunction(token.text))) {
    return ParseCall();
  } else if (!tokens_.Accept("NULL")) {
    if (token.kind == TokenKind::kSymbol || token.kind == TokenKind::kEnd) {
      return tokens_.Unexpected("an expression");
    }
    ASSIGN_OR_RETURN(node.name, ParseName());
    node.kind = tokens_.Accept(". *") ? Kind::kStar : Kind::kColumn;
    if (tokens_.Sees("(") && IsFileFunction(node.name.parts.back())) {
      RETURN_IF_ERROR(ParseFileFunction(tokens_, node.name));
    } else if (tokens_.Sees("(")) {
      return At(node.position, NotSupported(Formatted("the function {}", node.name.ToString())));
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
  const bool is_parse = tokens_.Sees("PARSE") || tokens_.Sees("TRY_PARSE");
  const bool is_cast = tokens_.Sees("CAST") || tokens_.Sees("TRY_CAST") || is_parse;
  const bool is_convert = tokens_.Sees("CONVERT") || tokens_.Sees("TRY_CONVERT");
  const bool builds_json = tokens_.Sees("JSON_OBJECT") || tokens_.Sees("JSON_ARRAY");
  call.text = tokens_.Next().text;
  tokens_.Next();
  if (is_cast || is_convert) {
    RETURN_IF_ERROR(ParseConversion(call, is_convert));
  } else {
    RETURN_IF_ERROR(builds_json ? ParseJsonArguments(call) : ParseArguments(call));
  }
  RETURN_IF_ERROR(tokens_.Expect(")"));
  if (call.kind == Kind::kCall) RETURN_IF_ERROR(ParseCallClauses(call));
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
  if (is_trim && !tokens_.Sees(")", 1)) {
    if (const std::string_view* name = AcceptOneOf(tokens_, kTrims)) call.text = *name;
  }
  if (!is_trim || !tokens_.Sees("FROM")) RETURN_IF_ERROR(ParseExpressions(call.operands));
  if (is_trim && call.operands.size() > 1) return tokens_.Unexpected("TRIM(characters FROM text)");
  if (is_trim && tokens_.Accept("FROM")) {
    ASSIGN_OR_RETURN(Node text, ParseExpression());
    call.operands.insert(call.operands.begin(), std::move(text));
  }
  return {};
}

Status Parser::ParseJsonArguments(Node& call) {
  const bool has_keys = EqualsIgnoreAsciiCase(call.text, "JSON_OBJECT");
  if (!tokens_.Sees(")") && !tokens_.Sees("ON NULL", 1)) {
    do {
      ASSIGN_OR_RETURN(call.operands.emplace_back(), ParseExpression());
      if (!has_keys) continue;
      RETURN_IF_ERROR(tokens_.Expect(":"));
      ASSIGN_OR_RETURN(call.operands.emplace_back(), ParseExpression());
    } while (tokens_.Accept(","));
  }
  for (const std::string_view clause : {"NULL ON NULL", "ABSENT ON NULL"}) {
    if (tokens_.Accept(clause)) call.text.append(" ").append(clause);
  }
  return {};
}

// One of ODBC's, in braces.
Result<ast::Expression> Parser::ParseEscape() {
  Node node{.kind = Kind::kCast, .position = tokens_.Next().position, .type = plan::kCoarseTime};
  if (tokens_.Accept("FN CONVERT (")) {
    ASSIGN_OR_RETURN(node.operands.emplace_back(), ParseExpression());
    RETURN_IF_ERROR(tokens_.Expect(","));
    const plan::Type* type = AcceptOneOf(tokens_, kOdbcTypes);
    if (type == nullptr) return tokens_.Unexpected("a type such as SQL_INTEGER");
    node.type = *type;
    RETURN_IF_ERROR(tokens_.Expect(")"));
  } else if (tokens_.Accept("FN")) {
    const std::string name = Formatted("{{fn {}}}", tokens_.Peek().text);
    if (!tokens_.Sees("(", 1)) return tokens_.Unexpected("a function");
    ASSIGN_OR_RETURN(node, ParseCall());
    if (FindScalarFunction(name) != nullptr) node.text = name;
  } else if (tokens_.Peek(1).kind != TokenKind::kString) {
    return tokens_.Unexpected("fn, or else d, t, ts or guid and a string");
  } else {
    if (tokens_.Accept("GUID")) {
      node.type = plan::kUuid;
    } else if (tokens_.Accept("T")) {
      node = {.kind = Kind::kCall, .position = node.position, .text = "{t}"};
    } else if (!tokens_.Accept("D") && !tokens_.Accept("TS")) {
      return tokens_.Unexpected("d, t, ts or guid");
    }
    node.operands.push_back(StringNode(node.position, tokens_.Next().text));
    // This style makes the order of a date the same under any DATEFORMAT.
    if (node.kind == Kind::kCast) node.operands.push_back({.kind = Kind::kNumber, .text = "121"});
  }
  RETURN_IF_ERROR(tokens_.Expect("}"));
  return node;
}

// PARSE has its culture where CONVERT has its style.
Status Parser::ParseConversion(Node& cast, bool type_comes_first) {
  cast.kind = Kind::kCast;
  cast.text = AsciiLower(cast.text);
  cast.is_try = cast.text.starts_with("try_");
  if (type_comes_first) {
    ASSIGN_OR_RETURN(cast.type, ParseType());
    RETURN_IF_ERROR(tokens_.Expect(","));
  }
  ASSIGN_OR_RETURN(cast.operands.emplace_back(), ParseExpression());
  if (!type_comes_first) {
    RETURN_IF_ERROR(tokens_.Expect("AS"));
    ASSIGN_OR_RETURN(cast.type, ParseType());
  }
  if (type_comes_first ? tokens_.Accept(",")
                       : cast.text.ends_with("parse") && tokens_.Accept("USING")) {
    ASSIGN_OR_RETURN(cast.operands.emplace_back(), ParseExpression());
  }
  return {};
}

Result<plan::Type> Parser::ParseType(int default_length) {
  const syntax::Position position = tokens_.position();
  std::string name;
  if (const std::string_view* short_name = AcceptOneOf(tokens_, kLongTypeNames)) {
    name = *short_name;
  } else {
    ASSIGN_OR_RETURN(name, ParseIdentifier());
    if (EqualsIgnoreAsciiCase(name, "sys") && tokens_.Accept(".")) {
      ASSIGN_OR_RETURN(name, ParseIdentifier());
    }
  }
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
  return Locate(position, FindType(name, sizes, default_length));
}

}  // namespace parallax::lang::tsql
