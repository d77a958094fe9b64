#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/kql/ast.h"
#include "lang/syntax/precedence.h"
#include "lang/syntax/token_stream.h"

namespace parallax::lang::kql {

// Refuses too long a list of things that are searched one by one, as names and columns are.
[[nodiscard]] Status CheckLength(std::size_t count, std::string_view what,
                                 syntax::Position position);

// Statements are in parser.cc, scalars in expression_parser.cc, and tabular operators in
// operator_parser.cc. Trees are no deeper than kQueryDepth.
class Parser {
 public:
  using Node = ast::NodePtr;

  explicit Parser(syntax::TokenStream& tokens) : tokens_(tokens) {}

  // Up to the end of the text.
  [[nodiscard]] Result<std::vector<ast::Statement>> ParseQuery();
  [[nodiscard]] Result<std::vector<ast::Parameter>> ParseParameters();
  [[nodiscard]] Status ParseBody(ast::Function& function);
  [[nodiscard]] Result<Node> ParseExpression();

  // For syntax::ParseOperators.
  using Operator = syntax::Operator<std::string_view>;
  std::span<const Operator> operators() const;
  [[nodiscard]] Result<Node> ParseOperand();
  [[nodiscard]] Result<Node> Apply(const Operator& op, syntax::Position position,
                                   std::vector<Node> operands);

 private:
  struct Syntax;

  // Calls `parse`, which gives a Status, for each of one or more things with commas between them.
  template <typename Parse>
  Status ParseList(Parse parse) {
    std::size_t count = 0;
    do {
      RETURN_IF_ERROR(CheckLength(++count, "items in the list", tokens_.position()));
      RETURN_IF_ERROR(parse());
    } while (tokens_.Accept(","));
    return {};
  }

  // The same for any number of things in brackets, of which the last may have a comma too.
  template <typename Parse>
  Status ParseBracketed(std::string_view open, std::string_view close, Parse parse) {
    RETURN_IF_ERROR(tokens_.Expect(open));
    while (!tokens_.Accept(close)) {
      RETURN_IF_ERROR(parse());
      if (!tokens_.Accept(",")) return tokens_.Expect(close);
    }
    return {};
  }

  // Whether no space comes before the token that is so far ahead, which must be 1 or more.
  bool Touches(std::size_t ahead) const;
  // Whether a name comes next, and then `symbol`.
  bool SeesNameAnd(std::string_view symbol, std::size_t ahead = 0) const;

  // parser.cc
  Result<ast::Statement> ParseStatement();
  Result<Node> ParseDefinition();
  Status ParseSetting(ast::Statement& statement);
  Result<ast::Parameter> ParseParameter();

  // expression_parser.cc
  Result<Node> ParsePrimary();
  Result<Node> ParseReference();
  Result<Node> ParsePattern();
  Result<Node> ParseInDatabase(bool may_be_pattern);
  Result<Node> ParseArgument();
  Result<plan::ExpressionPtr> ParseConstant();  // Null if none comes next.
  Result<plan::ExpressionPtr> ParseNumber();
  Result<plan::ExpressionPtr> ParseTypedLiteral(Type type);
  Status ParseJson(std::string& json);

  // operator_parser.cc
  Result<Node> ParsePipeline();
  bool SeesSource() const;
  bool SeesEndOfOperation() const;
  Result<ast::Operation> ParseOperation(bool is_source);
  std::string ParseHyphenated();
  Status ParseOptions(std::string_view allowed, ast::Operation& operation);
  Result<ast::Item> ParseItem();
  Status ParseDirection(ast::Item& item);
  Status ParseItems(std::vector<ast::Item>& items);
  Status ParseAfter(std::string_view keyword, Node& value);
  Status ParseProperties(ast::Operation& operation);
  Status ParseSubquery(ast::Operation& operation);

  Status ParseGetSchema(ast::Operation& operation);
  Status ParseSubject(ast::Operation& operation);
  Status ParseCount(ast::Operation& operation);
  Status ParseAlias(ast::Operation& operation);
  Status ParseOptionalAlias(ast::Operation& operation);
  Status ParseColumns(ast::Operation& operation);
  Status ParseOptionalColumns(ast::Operation& operation);
  Status ParsePatterns(ast::Operation& operation);
  Status ParseSort(ast::Operation& operation);
  Status ParseTop(ast::Operation& operation);
  Status ParseCountOf(ast::Operation& operation);
  Status ParseTopNested(ast::Operation& operation);
  Status ParseSummarize(ast::Operation& operation);
  Status ParseMakeSeries(ast::Operation& operation);
  Status ParseJoin(ast::Operation& operation);
  Status ParseTables(ast::Operation& operation);
  Status ParseSearch(ast::Operation& operation);
  Status ParseExpansion(ast::Operation& operation);
  Status ParseApply(ast::Operation& operation);
  Status ParsePartition(ast::Operation& operation);
  Status ParseTextPattern(ast::Operation& operation);
  Status ParseKeyValues(ast::Operation& operation);
  Status ParseEvaluate(ast::Operation& operation);
  Status ParseRender(ast::Operation& operation);
  Status ParseRange(ast::Operation& operation);
  Status ParseDataTable(ast::Operation& operation);

  syntax::TokenStream& tokens_;
  bool is_in_search_ = false;
};

}  // namespace parallax::lang::kql
