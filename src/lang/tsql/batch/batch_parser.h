#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "lang/syntax/token_stream.h"
#include "lang/tsql/batch/batch.h"
#include "lang/tsql/parser.h"

namespace parallax::lang::tsql::batch {

// Reads one batch. Each Parse function of a statement starts after the words that chose it, and
// adds what it reads to `block`. Control of flow is in batch_parser.cc, variables and tables in
// data_parser.cc, and what concerns the metastore in definition_parser.cc.
class BatchParser {
 public:
  explicit BatchParser(syntax::TokenStream& tokens) : tokens_(tokens), names_(tokens) {}

  [[nodiscard]] Result<Batch> Parse();
  [[nodiscard]] Result<std::vector<Declaration>> ParseParameters();

 private:
  using Expressions = std::vector<ast::Expression>;
  using Reader = std::function<Status(Parser&, Expressions&)>;

  Status ParseBlock(Block& block);  // Up to END, or the end of the batch.
  Status ParseStatement(Block& block);
  Status ParseBody(Block& body);
  Status ParseBegin(Block& block);
  Status ParseIf(Block& block);
  Status ParseWhile(Block& block);
  Status ParseTry(Block& block);
  template <Command::Kind kKind>
  Status ParseCommand(Block& block);
  Result<std::optional<Values>> ParseOperandsOf(Command::Kind kind);
  Status ParseUse(Block& block);
  template <Transaction::Kind kKind>
  Status ParseTransaction(Block& block);
  Status ParseExecute(Block& block);
  Result<Execute> ParseCall();
  Status ParseArgument(Execute& call, Parser& parser, Expressions& values);

  Status ParseSelect(Block& block);
  Result<ast::Statement> ParseQuery();
  Status ParseDeclare(Block& block);
  Result<Declaration> ParseDeclaration();
  Result<std::shared_ptr<const TableShape>> ParseTableShape();
  Status ParseColumn(TableShape& shape);
  Status ParseKey(TableShape& shape, std::optional<std::size_t> column);
  Status ParseSet(Block& block);
  Status ParseSetOptions(Block& block);
  Status ParseAssignment(const syntax::Token& variable, Block& block);
  Status ParseInsert(Block& block);
  template <bool kIsUpdate>
  Status ParseChange(Block& block);
  Result<ast::Name> ParseTarget(std::string_view verb);

  template <Define::Verb kVerb>
  Status ParseDefinition(Block& block) {
    return ParseDefinition(kVerb, block);
  }
  Status ParseDefinition(Define::Verb verb, Block& block);
  Status ParseTemporaryTable(Define::Verb verb, Block& block);
  Status ParseDefinedName(Define& define);
  Status ParseDetails(Define& define, const syntax::Token& first);
  Status ParseView(Define& define, const syntax::Token& first);
  Status ParseExternalTable(Define& define);
  Status ParseUser(Define& define);
  Status ParseMembership(Block& block);
  Status ParseOptions(metastore::Entry& entry);
  Status ParseBracketedOptions(metastore::Entry& entry);
  template <Grant::Verb kVerb>
  Status ParseGrant(Block& block) {
    return ParseGrant(kVerb, block);
  }
  Status ParseGrant(Grant::Verb verb, Block& block);
  Status ParseSecurable(Grant& grant);

  // Makes a query of the expressions that `read` finds, with a parser of their own.
  Result<Values> ParseValues(const Reader& read);
  Result<Values> ParseValueList(std::size_t least, std::size_t most);
  Result<Values> ParseCondition();
  Result<std::int64_t> ParseInteger();
  Result<std::string> ParseVariable();
  static ast::Expression Word(const syntax::Token& token);  // As a string.
  bool SeesName() const;  // One that does not start the next statement.
  // The text from the start of `first` to the end of the last token that was read.
  std::string_view TextSince(const syntax::Token& first) const;
  void NoteUse(const ast::Name& variable);
  void NoteUses(const ast::Statement& query);

  template <typename What>
  Status Add(Block& block, Position position, What what) {
    block.push_back({position, std::move(what)});
    return {};
  }

  syntax::TokenStream& tokens_;
  Parser names_;  // For names and types, which need no query around them.
  Batch batch_;
  const syntax::Token* start_ = nullptr;  // Of the innermost statement that has been begun.
  StringMap<bool> known_;                 // By folded name: whether a variable was declared.
  std::size_t loops_ = 0;
  std::size_t handlers_ = 0;
};

}  // namespace parallax::lang::tsql::batch
