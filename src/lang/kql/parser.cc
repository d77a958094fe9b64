#include "lang/kql/parser.h"

#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "lang/kql/declarations.h"
#include "lang/kql/errors.h"
#include "lang/kql/lexer.h"

namespace parallax::lang::kql {
namespace {

using syntax::TokenKind;
using StatementKind = ast::Statement::Kind;

// Calls `parse`, and gives the text that it went over.
template <typename Parse>
Result<std::string> TextOf(syntax::TokenStream& tokens, Parse parse) {
  const syntax::Token& first = tokens.Peek();
  RETURN_IF_ERROR(parse());
  return std::string(TextBetween(first, *std::prev(&tokens.Peek())));
}

}  // namespace

Status CheckLength(std::size_t count, std::string_view what, syntax::Position position) {
  constexpr std::size_t kLongestList = limits::kResultColumns;
  if (count <= kLongestList) return {};
  return At(position, Fail(ErrorCode::kTooLarge, "there are more than {} {}", kLongestList, what));
}

Result<plan::Type> ParseType(syntax::TokenStream& tokens) {
  const std::optional<Type> type = FindType(tokens.Peek().text);
  if (!type) return tokens.Unexpected("a type");
  tokens.Next();
  return PlanType(*type);
}

Result<std::vector<Column>> ParseSchema(syntax::TokenStream& tokens, bool* has_star) {
  std::vector<Column> columns;
  std::set<std::string> names;
  RETURN_IF_ERROR(tokens.Expect("("));
  do {
    const syntax::Position position = tokens.position();
    if (!columns.empty() && tokens.Sees(")")) break;
    if (has_star != nullptr && tokens.Accept("*")) {
      *has_star = true;
      continue;
    }
    Column& column = columns.emplace_back();
    RETURN_IF_ERROR(CheckLength(columns.size(), "columns", position));
    ASSIGN_OR_RETURN(column.name, ParseName(tokens));
    RETURN_IF_ERROR(tokens.Expect(":"));
    ASSIGN_OR_RETURN(column.type, ParseType(tokens));
    if (!names.insert(column.name).second) {
      return At(position, Invalid("there are two columns named '{}'", Abbreviate(column.name)));
    }
  } while (tokens.Accept(","));
  RETURN_IF_ERROR(tokens.Expect(")"));
  return columns;
}

Result<StoredFunction> ParseFunction(syntax::TokenStream& tokens) {
  ASSIGN_OR_RETURN(std::string parameters,
                   TextOf(tokens, [&] { return Parser(tokens).ParseParameters(); }));
  ASSIGN_OR_RETURN(StoredFunction function, ParseView(tokens));
  function.parameters = std::move(parameters);
  return function;
}

Result<StoredFunction> ParseView(syntax::TokenStream& tokens) {
  ast::Function function;
  ASSIGN_OR_RETURN(std::string body,
                   TextOf(tokens, [&] { return Parser(tokens).ParseBody(function); }));
  return StoredFunction{.body = std::move(body)};
}

bool Parser::Touches(std::size_t ahead) const {
  return tokens_.Peek(ahead - 1).spelling.end() == tokens_.Peek(ahead).spelling.begin();
}

bool Parser::SeesNameAnd(std::string_view symbol, std::size_t ahead) const {
  return SeesName(tokens_, ahead) &&
         tokens_.Sees(symbol, ahead + (tokens_.Sees("[", ahead) ? 3 : 1));
}

Result<std::vector<ast::Statement>> Parser::ParseQuery() {
  std::vector<ast::Statement> statements;
  while (tokens_.Peek().kind != TokenKind::kEnd) {
    if (tokens_.Accept(";")) continue;
    ASSIGN_OR_RETURN(statements.emplace_back(), ParseStatement());
    RETURN_IF_ERROR(CheckLength(statements.size(), "statements", statements.back().position));
    if (tokens_.Peek().kind != TokenKind::kEnd && !tokens_.Sees(";")) {
      return tokens_.Unexpected("'|', ';' or the end of the query");
    }
  }
  return statements;
}

Result<ast::Statement> Parser::ParseStatement() {
  ast::Statement statement{.position = tokens_.position()};
  for (const std::string_view phrase : {"declare pattern", "alias database", "restrict access"}) {
    if (tokens_.Sees(phrase)) return At(statement.position, NotSupported(phrase));
  }
  if (SeesName(tokens_, 1) && tokens_.Accept("let")) {
    statement.kind = StatementKind::kLet;
    ASSIGN_OR_RETURN(statement.name, ParseName(tokens_));
    RETURN_IF_ERROR(tokens_.Expect("="));
    ASSIGN_OR_RETURN(statement.value, ParseDefinition());
  } else if (SeesName(tokens_, 1) && tokens_.Accept("set")) {
    RETURN_IF_ERROR(ParseSetting(statement));
  } else if (tokens_.Accept("declare query_parameters")) {
    statement.kind = StatementKind::kDeclare;
    ASSIGN_OR_RETURN(statement.parameters, ParseParameters());
  } else {
    ASSIGN_OR_RETURN(statement.value, ParsePipeline());
  }
  return statement;
}

Result<ast::NodePtr> Parser::ParseDefinition() {
  const syntax::Position position = tokens_.position();
  auto function = std::make_shared<ast::Function>();
  function->is_view = tokens_.Sees("view (") && tokens_.Accept("view");
  if (!tokens_.Sees("( )") && !(tokens_.Sees("(") && SeesNameAnd(":", 1))) return ParsePipeline();
  ASSIGN_OR_RETURN(function->parameters, ParseParameters());
  RETURN_IF_ERROR(tokens_.Nested([&] { return ParseBody(*function); }));
  return ast::Make(
      {.kind = ast::Node::Kind::kFunction, .position = position, .function = std::move(function)});
}

Status Parser::ParseSetting(ast::Statement& statement) {
  statement.kind = StatementKind::kSet;
  ASSIGN_OR_RETURN(statement.name, ParseName(tokens_));
  statement.setting = "true";
  if (!tokens_.Accept("=")) return {};
  ASSIGN_OR_RETURN(const plan::ExpressionPtr value, ParseConstant());
  if (value == nullptr) {
    ASSIGN_OR_RETURN(statement.setting, ParseName(tokens_));
  } else {
    statement.setting = ConstantString(Convert(value, Type::kString)).value_or("");
    if (TypeOf(value) == Type::kBool) statement.setting = AsciiLower(statement.setting);
  }
  return {};
}

Result<std::vector<ast::Parameter>> Parser::ParseParameters() {
  std::vector<ast::Parameter> parameters;
  std::set<std::string> names;
  RETURN_IF_ERROR(ParseBracketed("(", ")", [&]() -> Status {
    const syntax::Position position = tokens_.position();
    ASSIGN_OR_RETURN(parameters.emplace_back(), ParseParameter());
    if (const std::string& name = parameters.back().name; !names.insert(name).second) {
      return At(position, Invalid("there are two parameters named '{}'", Abbreviate(name)));
    }
    return CheckLength(parameters.size(), "parameters", position);
  }));
  return parameters;
}

Result<ast::Parameter> Parser::ParseParameter() {
  ast::Parameter parameter;
  ASSIGN_OR_RETURN(parameter.name, ParseName(tokens_));
  RETURN_IF_ERROR(tokens_.Expect(":"));
  if (tokens_.Sees("(")) {
    bool has_star = false;
    ASSIGN_OR_RETURN(parameter.columns, ParseSchema(tokens_, &has_star));
    return parameter;
  }
  ASSIGN_OR_RETURN(const plan::Type type, ParseType(tokens_));
  parameter.type = routines::TypeOf(type);
  if (tokens_.Sees("=")) RETURN_IF_ERROR(ParseAfter("=", parameter.fallback));
  return parameter;
}

Status Parser::ParseBody(ast::Function& function) {
  RETURN_IF_ERROR(tokens_.Expect("{"));
  while (function.result == nullptr) {
    ASSIGN_OR_RETURN(ast::Statement statement, ParseStatement());
    const syntax::Position position = statement.position;
    if (statement.kind == StatementKind::kExpression) {
      function.result = std::move(statement.value);
    } else if (statement.kind == StatementKind::kLet) {
      function.lets.push_back(std::move(statement));
      RETURN_IF_ERROR(CheckLength(function.lets.size(), "statements", position));
      RETURN_IF_ERROR(tokens_.Expect(";"));
    } else {
      return At(position, NotSupported("set or declare inside a function"));
    }
  }
  tokens_.Accept(";");
  return tokens_.Expect("}");
}

}  // namespace parallax::lang::kql
