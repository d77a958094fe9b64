#include "lang/tsql/batch/batch_parser.h"

#include <array>
#include <memory>
#include <utility>

#include "lang/tsql/errors.h"

namespace parallax::lang::tsql::batch {
namespace {

using syntax::TokenKind;
using CommandKind = Command::Kind;

constexpr std::size_t kMostSubstitutions = 20;  // Of RAISERROR.

ast::Expression Number(const char* spelling) {
  return {.kind = ast::Expression::Kind::kNumber, .text = spelling};
}

}  // namespace

Result<Batch> BatchParser::Parse() {
  for (std::size_t i = 0; !batch_.double_quote && tokens_.Peek(i).kind != TokenKind::kEnd; ++i) {
    if (tokens_.Peek(i).spelling.starts_with('"')) batch_.double_quote = tokens_.Peek(i).position;
  }
  // The first statement can call a procedure without saying EXEC.
  if (SeesName() && !tokens_.Sees("EXPLAIN") && !tokens_.Sees(":", 1)) {
    start_ = &tokens_.Peek();
    RETURN_IF_ERROR(ParseExecute(batch_.statements));
  }
  RETURN_IF_ERROR(ParseBlock(batch_.statements));
  if (tokens_.Peek().kind != TokenKind::kEnd) return tokens_.Unexpected("a statement");
  return std::move(batch_);
}

Status BatchParser::ParseBlock(Block& block) {
  while (!tokens_.Sees("END") && tokens_.Peek().kind != TokenKind::kEnd) {
    if (!tokens_.Accept(";")) RETURN_IF_ERROR(ParseStatement(block));
  }
  return {};
}

Status BatchParser::ParseStatement(Block& block) {
  using Verb = Define::Verb;
  using Transacting = Transaction::Kind;
  using Rule = std::pair<std::string_view, Status (BatchParser::*)(Block&)>;
  static constexpr auto kRules = std::to_array<Rule>({
      {"DECLARE", &BatchParser::ParseDeclare},
      {"SET", &BatchParser::ParseSet},
      {"IF", &BatchParser::ParseIf},
      {"WHILE", &BatchParser::ParseWhile},
      {"BEGIN TRY", &BatchParser::ParseTry},
      {"BEGIN TRAN", &BatchParser::ParseTransaction<Transacting::kBegin>},
      {"BEGIN TRANSACTION", &BatchParser::ParseTransaction<Transacting::kBegin>},
      {"BEGIN", &BatchParser::ParseBegin},
      {"COMMIT", &BatchParser::ParseTransaction<Transacting::kCommit>},
      {"ROLLBACK", &BatchParser::ParseTransaction<Transacting::kRollback>},
      {"SAVE", &BatchParser::ParseTransaction<Transacting::kSave>},
      {"BREAK", &BatchParser::ParseCommand<CommandKind::kBreak>},
      {"CONTINUE", &BatchParser::ParseCommand<CommandKind::kContinue>},
      {"RETURN", &BatchParser::ParseCommand<CommandKind::kReturn>},
      {"PRINT", &BatchParser::ParseCommand<CommandKind::kPrint>},
      {"THROW", &BatchParser::ParseCommand<CommandKind::kThrow>},
      {"RAISERROR", &BatchParser::ParseCommand<CommandKind::kRaiseError>},
      {"WAITFOR DELAY", &BatchParser::ParseCommand<CommandKind::kWait>},
      {"KILL", &BatchParser::ParseCommand<CommandKind::kKill>},
      {"USE", &BatchParser::ParseUse},
      {"EXEC", &BatchParser::ParseExecute},
      {"EXECUTE", &BatchParser::ParseExecute},
      {"INSERT", &BatchParser::ParseInsert},
      {"UPDATE", &BatchParser::ParseChange<true>},
      {"DELETE", &BatchParser::ParseChange<false>},
      {"CREATE OR ALTER", &BatchParser::ParseDefinition<Verb::kCreateOrAlter>},
      {"CREATE", &BatchParser::ParseDefinition<Verb::kCreate>},
      {"ALTER ROLE", &BatchParser::ParseMembership},
      {"ALTER", &BatchParser::ParseDefinition<Verb::kAlter>},
      {"DROP", &BatchParser::ParseDefinition<Verb::kDrop>},
      {"GRANT", &BatchParser::ParseGrant<Grant::Verb::kGrant>},
      {"DENY", &BatchParser::ParseGrant<Grant::Verb::kDeny>},
      {"REVOKE", &BatchParser::ParseGrant<Grant::Verb::kRevoke>},
  });
  start_ = &tokens_.Peek();
  for (const std::string_view word : {"SELECT", "WITH", "(", "EXPLAIN"}) {
    if (tokens_.Sees(word)) return ParseSelect(block);
  }
  RETURN_IF_ERROR(names_.Refuse({"BEGIN DISTRIBUTED", "EXEC AS", "EXECUTE AS", "WAITFOR TIME",
                                 "UPDATE STATISTICS", "BULK INSERT", "INSERT BULK", "COPY INTO"}));
  for (const auto& [phrase, parse] : kRules) {
    if (tokens_.Accept(phrase)) return (this->*parse)(block);
  }
  if (names_.SeesStatement()) return At(start_->position, NotSupported(AsciiUpper(start_->text)));
  if (SeesName() && tokens_.Sees(":", 1)) return At(start_->position, NotSupported("a label"));
  return tokens_.Unexpected("a statement");
}

Status BatchParser::ParseBody(Block& body) {
  RETURN_IF_ERROR(tokens_.Nested([&] { return ParseStatement(body); }));
  tokens_.Accept(";");
  return {};
}

// BEGIN and END only group, so their statements join the block around them.
Status BatchParser::ParseBegin(Block& block) {
  RETURN_IF_ERROR(tokens_.Nested([&] { return ParseBlock(block); }));
  return tokens_.Expect("END");
}

Status BatchParser::ParseIf(Block& block) {
  const Position position = start_->position;
  If branch;
  ASSIGN_OR_RETURN(branch.condition, ParseCondition());
  RETURN_IF_ERROR(ParseBody(branch.then));
  if (tokens_.Accept("ELSE")) RETURN_IF_ERROR(ParseBody(branch.otherwise));
  return Add(block, position, std::move(branch));
}

Status BatchParser::ParseWhile(Block& block) {
  const Position position = start_->position;
  While loop;
  ASSIGN_OR_RETURN(loop.condition, ParseCondition());
  ++loops_;
  RETURN_IF_ERROR(ParseBody(loop.body));
  --loops_;
  return Add(block, position, std::move(loop));
}

Status BatchParser::ParseTry(Block& block) {
  const Position position = start_->position;
  Try attempt;
  RETURN_IF_ERROR(ParseBegin(attempt.body));
  RETURN_IF_ERROR(tokens_.Expect("TRY"));
  RETURN_IF_ERROR(tokens_.Expect("BEGIN CATCH"));
  ++handlers_;
  RETURN_IF_ERROR(ParseBegin(attempt.handler));
  --handlers_;
  RETURN_IF_ERROR(tokens_.Expect("CATCH"));
  return Add(block, position, std::move(attempt));
}

template <CommandKind kKind>
Status BatchParser::ParseCommand(Block& block) {
  ASSIGN_OR_RETURN(std::optional<Values> values, ParseOperandsOf(kKind));
  return Add(block, start_->position, Command{kKind, std::move(values)});
}

Result<std::optional<Values>> BatchParser::ParseOperandsOf(CommandKind kind) {
  const TokenKind next = tokens_.Peek().kind;
  const bool sees_value = next == TokenKind::kNumber || next == TokenKind::kParameter;
  switch (kind) {
    case CommandKind::kBreak:
    case CommandKind::kContinue:
      if (loops_ > 0) return std::nullopt;
      return At(start_->position, QueryError(kind == CommandKind::kBreak ? 135 : 136,
                                             "{} must be inside a WHILE", start_->text));
    case CommandKind::kReturn:
      if (sees_value || tokens_.Sees("(") || tokens_.Sees("-") || tokens_.Sees("CASE") ||
          (SeesName() && tokens_.Sees("(", 1))) {
        return ParseValueList(1, 1);
      }
      return std::nullopt;
    case CommandKind::kThrow:
      if (sees_value) return ParseValueList(3, 3);
      if (handlers_ > 0) return std::nullopt;
      return At(start_->position, QueryError(10704, "THROW alone must be inside a CATCH block"));
    case CommandKind::kRaiseError: {
      RETURN_IF_ERROR(tokens_.Expect("("));
      ASSIGN_OR_RETURN(Values values, ParseValueList(3, 3 + kMostSubstitutions));
      RETURN_IF_ERROR(tokens_.Expect(")"));
      tokens_.Accept("WITH NOWAIT");
      RETURN_IF_ERROR(names_.Refuse({"WITH LOG", "WITH SETERROR"}));
      return values;
    }
    default: return ParseValueList(1, 1);
  }
}

Status BatchParser::ParseUse(Block& block) {
  ASSIGN_OR_RETURN(std::string database, names_.ParseIdentifier());
  return Add(block, start_->position, Use{std::move(database)});
}

template <Transaction::Kind kKind>
Status BatchParser::ParseTransaction(Block& block) {
  Transaction transaction{kKind};
  if (kKind == Transaction::Kind::kBegin || tokens_.Accept("TRAN") ||
      tokens_.Accept("TRANSACTION")) {
    if (SeesName()) transaction.name = tokens_.Next().text;
  } else {
    tokens_.Accept("WORK");
  }
  if (kKind == Transaction::Kind::kSave && transaction.name.empty()) {
    return tokens_.Unexpected("TRANSACTION and the name of a savepoint");
  }
  return Add(block, start_->position, std::move(transaction));
}

Status BatchParser::ParseExecute(Block& block) {
  ASSIGN_OR_RETURN(Execute call, ParseCall());
  return Add(block, start_->position, std::move(call));
}

Result<Execute> BatchParser::ParseCall() {
  Execute call{.is_text = tokens_.Accept("(")};
  if (call.is_text) {
    ASSIGN_OR_RETURN(call.values, ParseValues([&](Parser& parser, Expressions& pieces) -> Status {
                       do {
                         ASSIGN_OR_RETURN(pieces.emplace_back(), parser.ParseOperand());
                       } while (tokens_.Accept("+"));
                       return tokens_.Expect(")");
                     }));
    RETURN_IF_ERROR(names_.Refuse({"AT", "AS", "WITH RESULT SETS"}));
    return call;
  }
  if (tokens_.Peek().kind == TokenKind::kParameter && tokens_.Sees("=", 1)) {
    ASSIGN_OR_RETURN(call.status_variable, ParseVariable());
    tokens_.Next();
  }
  if (tokens_.Peek().kind == TokenKind::kParameter) {
    ASSIGN_OR_RETURN(call.procedure.parts.emplace_back(), ParseVariable());
  } else {
    ASSIGN_OR_RETURN(call.procedure, names_.ParseName());
  }
  const TokenKind next = tokens_.Peek().kind;
  if (next == TokenKind::kNumber || next == TokenKind::kString || next == TokenKind::kParameter ||
      SeesName() || tokens_.Sees("NULL") || tokens_.Sees("-")) {
    ASSIGN_OR_RETURN(call.values, ParseValues([&](Parser& parser, Expressions& values) -> Status {
                       do {
                         RETURN_IF_ERROR(ParseArgument(call, parser, values));
                       } while (tokens_.Accept(","));
                       return {};
                     }));
  }
  tokens_.Accept("WITH RECOMPILE");
  RETURN_IF_ERROR(names_.Refuse({"WITH RESULT SETS"}));
  return call;
}

Status BatchParser::ParseArgument(Execute& call, Parser& parser, Expressions& values) {
  Execute::Argument& argument = call.arguments.emplace_back();
  if (tokens_.Peek().kind == TokenKind::kParameter && tokens_.Sees("=", 1)) {
    argument.name = tokens_.Next().text;
    tokens_.Next();
  }
  argument.is_default = tokens_.Accept("DEFAULT");
  if (argument.is_default) {
    values.emplace_back();
  } else if (SeesName() && !tokens_.Sees("(", 1)) {
    values.push_back(Word(tokens_.Next()));
  } else {
    ASSIGN_OR_RETURN(values.emplace_back(), parser.ParseExpression());
  }
  if (!tokens_.Accept("OUTPUT") && !tokens_.Accept("OUT")) return {};
  if (values.back().kind != ast::Expression::Kind::kVariable) {
    return At(values.back().position, QueryError(179, "OUTPUT needs a variable"));
  }
  argument.output = values.back().text;
  return {};
}

Result<Values> BatchParser::ParseValues(const Reader& read) {
  Parser parser(tokens_);
  Expressions values;
  RETURN_IF_ERROR(read(parser, values));
  auto select = std::make_unique<ast::Select>();
  for (ast::Expression& value : values) select->items.push_back({std::move(value)});
  Values& query = parser.statement();
  query.query = std::make_unique<ast::Query>();
  query.query->terms.push_back({.position = start_->position, .select = std::move(select)});
  NoteUses(query);
  return std::move(query);
}

Result<Values> BatchParser::ParseValueList(std::size_t least, std::size_t most) {
  return ParseValues([&](Parser& parser, Expressions& values) -> Status {
    do {
      ASSIGN_OR_RETURN(values.emplace_back(), parser.ParseExpression());
    } while (values.size() < most && tokens_.Accept(","));
    return values.size() < least ? tokens_.Expect(",") : Status();
  });
}

Result<Values> BatchParser::ParseCondition() {
  return ParseValues([&](Parser& parser, Expressions& values) -> Status {
    ast::Expression& choice = values.emplace_back(ast::Expression::Kind::kCase, tokens_.position());
    ASSIGN_OR_RETURN(choice.operands.emplace_back(), parser.ParseExpression());
    choice.operands.push_back(Number("1"));
    choice.operands.push_back(Number("0"));
    return {};
  });
}

Result<std::int64_t> BatchParser::ParseInteger() {
  const bool is_negative = tokens_.Accept("-");
  const std::optional<std::int64_t> number = ParseNumber<std::int64_t>(tokens_.Peek().spelling);
  if (!number) return tokens_.Unexpected("a whole number");
  tokens_.Next();
  return is_negative ? -*number : *number;
}

Result<std::string> BatchParser::ParseVariable() {
  const syntax::Token& token = tokens_.Peek();
  if (token.kind != TokenKind::kParameter || token.text.starts_with("@@")) {
    return tokens_.Unexpected("a variable");
  }
  NoteUse({token.position, {token.text}});
  return tokens_.Next().text;
}

ast::Expression BatchParser::Word(const syntax::Token& token) {
  return {.kind = ast::Expression::Kind::kString,
          .position = token.position,
          .text = token.text,
          .type = plan::NationalText()};
}

bool BatchParser::SeesName() const {
  return names_.SeesIdentifier() && !names_.SeesStatement() && !tokens_.Sees("THROW");
}

std::string_view BatchParser::TextSince(const syntax::Token& first) const {
  return {first.spelling.begin(), tokens_.Previous().spelling.end()};
}

void BatchParser::NoteUse(const ast::Name& variable) {
  const std::string& name = variable.parts[0];
  if (!name.starts_with("@@") && known_.emplace(FoldCase(name), false).second) {
    batch_.parameters.push_back(variable);
  }
}

void BatchParser::NoteUses(const ast::Statement& query) {
  for (const ast::Assignment& assignment : query.assignments) NoteUse(assignment.variable);
  for (const ast::Name& variable : query.variables) NoteUse(variable);
}

}  // namespace parallax::lang::tsql::batch
