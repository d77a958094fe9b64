#include <algorithm>
#include <array>

#include "lang/tsql/parser.h"

namespace parallax::lang::tsql {
namespace {

using syntax::TokenKind;

// SQL Server reserves these. Here they can name a column, but they are no alias without AS.
constexpr auto kStatementWords = std::to_array<std::string_view>(
    {"alter",    "backup",   "begin",   "break",      "checkpoint", "close",     "commit",
     "continue", "create",   "dbcc",    "deallocate", "declare",    "delete",    "deny",
     "drop",     "exec",     "execute", "fetch",      "goto",       "grant",     "if",
     "insert",   "kill",     "merge",   "open",       "print",      "raiserror", "reconfigure",
     "restore",  "return",   "revert",  "revoke",     "rollback",   "save",      "set",
     "shutdown", "truncate", "update",  "use",        "waitfor",    "while"});
static_assert(std::ranges::is_sorted(kStatementWords));

constexpr std::string_view kCompoundOperators = "+-*/%&|^";

bool IsCompoundOperator(const syntax::Token& token) {
  return token.kind == TokenKind::kSymbol && token.spelling.size() == 1 &&
         kCompoundOperators.contains(token.spelling);
}

}  // namespace

bool Parser::SeesStatement() const {
  const syntax::Token& token = tokens_.Peek();
  return token.kind == TokenKind::kWord &&
         std::ranges::binary_search(kStatementWords, std::string_view(AsciiLower(token.text)));
}

bool Parser::SeesAssignment() const {
  return tokens_.Peek().kind == TokenKind::kParameter &&
         tokens_.Sees("=", IsCompoundOperator(tokens_.Peek(1)) ? 2 : 1);
}

ast::Expression Parser::ParseVariable() {
  const syntax::Token& token = tokens_.Next();
  statement_.variables.push_back({token.position, {token.text}});
  return VariableOf(token);
}

ast::Expression Parser::VariableOf(const syntax::Token& token) {
  return {.kind = Node::Kind::kVariable, .position = token.position, .text = token.text};
}

Result<ast::Expression> Parser::ParseAssignedValue(Node target) {
  const syntax::Token* sign = IsCompoundOperator(tokens_.Peek()) ? &tokens_.Next() : nullptr;
  RETURN_IF_ERROR(tokens_.Expect("="));
  if (sign == nullptr) return ParseExpression();
  if (target.kind == Node::Kind::kVariable)
    statement_.variables.push_back({target.position, {target.text}});
  std::vector<Node> operands;
  operands.push_back(std::move(target));
  ASSIGN_OR_RETURN(operands.emplace_back(), ParseExpression());
  const auto op = std::ranges::find_if(operators(), [&](const Operator& candidate) {
    return candidate.phrase == sign->spelling && candidate.form != syntax::Form::kPrefix;
  });
  return Apply(*op, sign->position, std::move(operands));
}

Result<ast::SelectItem> Parser::ParseAssignment() {
  const syntax::Token& variable = tokens_.Next();
  const std::size_t first_read = statement_.variables.size();
  ast::SelectItem item{.alias = variable.text};
  ASSIGN_OR_RETURN(item.value, ParseAssignedValue(VariableOf(variable)));
  ast::Assignment& assignment =
      statement_.assignments.emplace_back(ast::Name{variable.position, {variable.text}});
  for (const ast::Name& read : std::span(statement_.variables).subspan(first_read)) {
    assignment.reads.push_back(read.parts[0]);
  }
  return item;
}

}  // namespace parallax::lang::tsql
