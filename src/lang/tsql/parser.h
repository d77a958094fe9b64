#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "lang/syntax/precedence.h"
#include "lang/syntax/token_stream.h"
#include "lang/tsql/ast.h"

namespace parallax::lang::tsql {

// Reads one statement. Queries are in parser.cc, and expressions in expression_parser.cc.
class Parser {
 public:
  [[nodiscard]] static Result<ast::Statement> Parse(std::string_view text);

  // For parsers of what surrounds a query, which share its tokens. They must outlive this.
  [[nodiscard]] static Result<syntax::TokenStream> Tokenize(std::string_view text);
  explicit Parser(syntax::TokenStream& tokens) : tokens_(tokens) {}
  Result<ast::Expression> ParseExpression() { return syntax::ParseOperators(tokens_, *this); }
  // Text and bytes with no size get `default_length`: 30 in CAST, but 1 in a declaration.
  Result<plan::Type> ParseType(int default_length = 30);
  // The tables that have been mentioned so far, which the indexes in a parsed tree refer to.
  ast::Statement& statement() { return statement_; }
  // Reads a query, with any WITH before it and OPTION after it, into statement().
  Status ParseStatement();
  Result<ast::Expression> ParseAssignedValue(ast::Expression target);  // "= 1" or "+= 1".
  static Status CheckOrderIsUsed(const ast::Query& query);  // As in a subquery or a view.
  static ast::Expression VariableOf(const syntax::Token& token);
  bool SeesAssignment() const;  // "@a =" or "@a +=".
  bool SeesStatement() const;   // A reserved word that starts one.

  bool SeesIdentifier(std::size_t ahead = 0) const;
  Result<std::string> ParseIdentifier();
  Result<ast::Name> ParseName();
  Result<std::vector<std::string>> ParseColumnNames();
  // Fails, naming it, if one of `phrases` is next.
  Status Refuse(std::initializer_list<std::string_view> phrases) const;

  // The grammar that syntax::ParseOperators asks for.
  struct Meaning {
    ast::Expression::Kind kind = ast::Expression::Kind::kNull;  // kNull for one that is refused.
    plan::Function function = plan::Function::kAdd;
    bool is_negated = false;
  };
  using Node = ast::Expression;
  using Operator = syntax::Operator<Meaning>;
  static std::span<const Operator> operators();
  Result<Node> ParseOperand();
  Result<Node> Apply(const Operator& op, syntax::Position position, std::vector<Node> operands);

 private:
  Status ParseCommonTable();
  Result<std::unique_ptr<ast::Query>> ParseQuery();
  Result<std::unique_ptr<ast::Query>> ParseSubquery();
  Status ParseTerms(ast::Query& query);
  Result<std::vector<ast::OrderItem>> ParseOrder();
  Status ParseOffset(ast::Query& query);
  Result<ast::ForJson> ParseForJson();
  Result<ast::Top> ParseTop();
  Result<std::unique_ptr<ast::Select>> ParseSelect();
  Result<ast::SelectItem> ParseSelectItem();

  // In grouping_parser.cc.
  Status ParseGroupBy(ast::Select& select);
  Result<ast::GroupingSets> ParseGroupingElement(ast::Select& select);
  Result<std::vector<std::size_t>> ParseGroupingKeys(ast::Select& select);
  Status ParseWindowClause(ast::Select& select);
  Status ParseCallClauses(Node& call);
  Result<ast::Window> ParseWindow();
  Result<plan::Frame> ParseFrame();

  // In from_parser.cc.
  Result<ast::TableSource> ParseJoins();
  Result<ast::TableSource> ParseTable();
  Result<ast::TableSource> ParseNamedTable();
  Result<ast::TableSource> ParseDerivedTable();
  bool SeesDerivedTable() const;
  bool SeesSubquery() const;  // And not an expression in brackets.
  Status ParseTableFunction(ast::TableSource& source);
  Result<ast::JsonColumn> ParseJsonColumn();
  Result<ast::TableSource> ParseRotation(ast::TableSource input);
  Status ParseTableHints();
  Status ParseOptions();
  Status ParseOption();

  Status ParseExpressions(std::vector<Node>& list);
  Status ParseRestOfPredicate(Node& predicate);
  Result<Node> ParseCase();
  Result<Node> ParseCall();
  Status ParseArguments(Node& call);
  Status ParseConversion(Node& cast, bool type_comes_first);
  Result<Node> ParseEscape();
  Status ParseJsonArguments(Node& call);

  Result<std::optional<std::string>> ParseAlias();

  // In variable_parser.cc.
  Node ParseVariable();
  Result<ast::SelectItem> ParseAssignment();

  syntax::TokenStream& tokens_;
  ast::Statement statement_;
  StringMap<std::size_t> common_tables_;  // By folded name.
  std::size_t recursive_mentions_ = 0;
};

}  // namespace parallax::lang::tsql
