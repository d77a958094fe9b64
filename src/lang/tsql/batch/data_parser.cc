#include <algorithm>
#include <array>
#include <utility>

#include "base/limits.h"
#include "lang/tsql/batch/batch_parser.h"
#include "lang/tsql/errors.h"

namespace parallax::lang::tsql::batch {
namespace {

using syntax::TokenKind;

constexpr std::size_t kMostInsertedRows = 1000;  // In one VALUES clause, as in SQL Server.

constexpr auto kIsolationLevels = std::to_array<std::string_view>(
    {"READ COMMITTED", "READ UNCOMMITTED", "REPEATABLE READ", "SNAPSHOT", "SERIALIZABLE"});

// Null unless the query is one plain SELECT.
const ast::Select* OnlySelect(const ast::Statement& query) {
  return query.query->terms.size() == 1 ? query.query->terms[0].select.get() : nullptr;
}

Status CheckAssignments(const ast::Statement& query) {
  if (query.assignments.empty()) return {};
  const ast::Select* select = OnlySelect(query);
  const auto assigns = [](const ast::SelectItem& item, const ast::Assignment& assignment) {
    return item.alias == assignment.variable.parts[0];
  };
  if (select != nullptr && !query.is_explained &&
      std::ranges::equal(select->items, query.assignments, assigns)) {
    return {};
  }
  return At(query.assignments[0].variable.position,
            QueryError(141, "a SELECT that assigns to variables cannot also give rows"));
}

}  // namespace

Result<ast::Statement> BatchParser::ParseQuery() {
  Parser parser(tokens_);
  RETURN_IF_ERROR(parser.ParseStatement());
  RETURN_IF_ERROR(CheckAssignments(parser.statement()));
  NoteUses(parser.statement());
  return std::move(parser.statement());
}

Status BatchParser::ParseSelect(Block& block) {
  ASSIGN_OR_RETURN(ast::Statement query, ParseQuery());
  const ast::Select* select = OnlySelect(query);
  const bool has_tables = select == nullptr || !select->IsOneRow();
  return Add(block, start_->position, Select{std::move(query), has_tables});
}

Status BatchParser::ParseDeclare(Block& block) {
  if (tokens_.Sees("CURSOR", 1)) return At(tokens_.position(), NotSupported("a cursor"));
  do {
    const syntax::Token& name = tokens_.Peek();
    ASSIGN_OR_RETURN(Declaration variable, ParseDeclaration());
    if (!variable.table && tokens_.Sees("=")) RETURN_IF_ERROR(ParseAssignment(name, block));
    batch_.variables.push_back(std::move(variable));
  } while (tokens_.Accept(","));
  return {};
}

Result<Declaration> BatchParser::ParseDeclaration() {
  Declaration variable{tokens_.position(), tokens_.Peek().text};
  if (tokens_.Peek().kind != TokenKind::kParameter || variable.name.starts_with("@@") ||
      variable.name == "@") {
    return tokens_.Unexpected("the name of a variable, such as @total");
  }
  tokens_.Next();
  if (const auto [known, is_new] = known_.emplace(FoldCase(variable.name), true); !is_new) {
    return At(variable.position,
              known->second ? QueryError(134, "{} has been declared already", variable.name)
                            : QueryError(137, "{} is used before it is declared", variable.name));
  }
  if (known_.size() > limits::kSqlVariables) {
    return At(variable.position, Fail(ErrorCode::kTooLarge, "there are more than {} variables",
                                      limits::kSqlVariables));
  }
  tokens_.Accept("AS");
  if (tokens_.Accept("TABLE")) {
    ASSIGN_OR_RETURN(variable.table, ParseTableShape());
  } else {
    ASSIGN_OR_RETURN(variable.type, names_.ParseType(1));
  }
  return variable;
}

Result<std::vector<Declaration>> BatchParser::ParseParameters() {
  std::vector<Declaration> parameters;
  start_ = &tokens_.Peek();
  while (tokens_.Peek().kind != TokenKind::kEnd) {
    if (!parameters.empty()) RETURN_IF_ERROR(tokens_.Expect(","));
    if (tokens_.Sees("READONLY", 2) || tokens_.Sees("READONLY", 4) || tokens_.Sees("TABLE", 1)) {
      return At(tokens_.position(), NotSupported("a table-valued parameter"));
    }
    ASSIGN_OR_RETURN(parameters.emplace_back(), ParseDeclaration());
    if (tokens_.Accept("=")) {
      ASSIGN_OR_RETURN(parameters.back().default_value, ParseValueList(1, 1));
    }
    parameters.back().is_output = tokens_.Accept("OUTPUT") || tokens_.Accept("OUT");
  }
  return parameters;
}

Result<std::shared_ptr<const TableShape>> BatchParser::ParseTableShape() {
  TableShape shape;
  RETURN_IF_ERROR(tokens_.Expect("("));
  do {
    RETURN_IF_ERROR(names_.Refuse({"CONSTRAINT", "CHECK", "FOREIGN KEY", "INDEX"}));
    const bool is_key = tokens_.Sees("PRIMARY KEY") || tokens_.Sees("UNIQUE");
    RETURN_IF_ERROR(is_key ? ParseKey(shape, std::nullopt) : ParseColumn(shape));
  } while (tokens_.Accept(","));
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return std::make_shared<const TableShape>(std::move(shape));
}

Status BatchParser::ParseColumn(TableShape& shape) {
  const Position position = tokens_.position();
  ASSIGN_OR_RETURN(std::string name, names_.ParseIdentifier());
  if (FindColumn(shape, name)) {
    return At(position, QueryError(2705, "two columns are named '{}'", Abbreviate(name)));
  }
  if (shape.columns.size() == limits::kSqlTableColumns) {
    return At(position, QueryError(1702, "a table has at most {} columns", shape.columns.size()));
  }
  if (tokens_.Sees("AS")) return At(position, NotSupported("a computed column"));
  Column& column = shape.columns.emplace_back(std::move(name));
  ASSIGN_OR_RETURN(column.type, names_.ParseType(1));
  while (true) {
    if (tokens_.Accept("NOT NULL")) {
      column.is_nullable = false;
    } else if (tokens_.Sees("PRIMARY KEY") || tokens_.Sees("UNIQUE")) {
      RETURN_IF_ERROR(ParseKey(shape, shape.columns.size() - 1));
    } else if (tokens_.Accept("DEFAULT")) {
      ASSIGN_OR_RETURN(column.default_value, ParseValueList(1, 1));
    } else if (column.type.is_integer() && tokens_.Accept("IDENTITY")) {
      Column::Identity& identity = column.identity.emplace(Column::Identity());
      column.is_nullable = false;
      if (!tokens_.Accept("(")) continue;
      ASSIGN_OR_RETURN(identity.first, ParseInteger());
      RETURN_IF_ERROR(tokens_.Expect(","));
      ASSIGN_OR_RETURN(identity.step, ParseInteger());
      RETURN_IF_ERROR(tokens_.Expect(")"));
    } else if (!tokens_.Accept("NULL") && !tokens_.Accept("COLLATE DATABASE_DEFAULT")) {
      return names_.Refuse({"COLLATE", "CONSTRAINT", "CHECK", "REFERENCES", "INDEX"});
    }
  }
}

Status BatchParser::ParseKey(TableShape& shape, std::optional<std::size_t> column) {
  const Position position = tokens_.position();
  const bool is_primary = tokens_.Accept("PRIMARY KEY") || !tokens_.Accept("UNIQUE");
  if (!tokens_.Accept("CLUSTERED")) tokens_.Accept("NONCLUSTERED");
  if (shape.keys.size() == limits::kUniqueKeys) {
    return At(position,
              Fail(ErrorCode::kTooLarge, "a table has at most {} keys", limits::kUniqueKeys));
  }
  std::vector<std::size_t>& key = shape.keys.emplace_back();
  if (column) {
    key.push_back(*column);
  } else {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, names_.ParseColumnNames());
    if (names.empty()) return tokens_.Unexpected("the columns of the key");
    for (const std::string& name : names) {
      const std::optional<std::size_t> found = FindColumn(shape, name);
      if (!found || std::ranges::contains(key, *found)) {
        return At(position, QueryError(1911, "the key cannot have the column '{}'", name));
      }
      key.push_back(*found);
    }
  }
  for (const std::size_t i : key) shape.columns[i].is_nullable &= !is_primary;
  return {};
}

Status BatchParser::ParseSet(Block& block) {
  if (tokens_.Peek().kind != TokenKind::kParameter) return ParseSetOptions(block);
  const syntax::Token& variable = tokens_.Peek();
  RETURN_IF_ERROR(ParseVariable());
  return ParseAssignment(variable, block);
}

Status BatchParser::ParseAssignment(const syntax::Token& variable, Block& block) {
  ASSIGN_OR_RETURN(Values query, ParseValues([&](Parser& parser, Expressions& values) -> Status {
                     ASSIGN_OR_RETURN(values.emplace_back(),
                                      parser.ParseAssignedValue(Parser::VariableOf(variable)));
                     return {};
                   }));
  query.assignments.push_back({{variable.position, {variable.text}}});
  return Add(block, start_->position, Select{std::move(query), false});
}

Status BatchParser::ParseSetOptions(Block& block) {
  if (tokens_.Accept("TRANSACTION ISOLATION LEVEL")) {
    for (const std::string_view level : kIsolationLevels) {
      if (!tokens_.Accept(level)) continue;
      return Add(block, start_->position,
                 SetOption{"TRANSACTION ISOLATION LEVEL", std::string(level)});
    }
    return tokens_.Unexpected("an isolation level");
  }
  const std::string prefix = tokens_.Accept("STATISTICS") ? "STATISTICS " : "";
  std::vector<std::string> names;
  do {
    if (tokens_.Peek().kind != TokenKind::kWord) return tokens_.Unexpected("an option");
    names.push_back(prefix + AsciiUpper(tokens_.Next().text));
  } while (tokens_.Accept(","));
  if (tokens_.Sees("ON") || tokens_.Sees("OFF")) {
    const std::string word = AsciiUpper(tokens_.Next().text);
    for (std::string& name : names) block.emplace_back(start_->position, SetOption{name, word});
    return {};
  }
  if (names.size() > 1) return tokens_.Unexpected("ON or OFF");
  if (names[0] == "IDENTITY_INSERT") return At(start_->position, NotSupported(names[0]));
  const auto read_word = [&](Parser& /*parser*/, Expressions& values) {
    values.push_back(Word(tokens_.Next()));
    return Status();
  };
  ASSIGN_OR_RETURN(Values value, SeesName() ? ParseValues(read_word) : ParseValueList(1, 1));
  return Add(block, start_->position, SetOption{names[0], "", std::move(value)});
}

Result<ast::Name> BatchParser::ParseTarget(std::string_view verb) {
  const syntax::Token& token = tokens_.Peek();
  if (token.kind == TokenKind::kParameter || token.text.starts_with('#')) {
    return ast::Name{token.position, {tokens_.Next().text}};
  }
  return At(start_->position,
            Fail(ErrorCode::kUnsupported,
                 "{} is not supported, except on a table variable or a temporary table: documents "
                 "are written through the document API",
                 verb));
}

Status BatchParser::ParseInsert(Block& block) {
  Insert insert;
  tokens_.Accept("INTO");
  ASSIGN_OR_RETURN(insert.table, ParseTarget("INSERT"));
  if (!tokens_.Sees("( SELECT")) {
    ASSIGN_OR_RETURN(insert.columns, names_.ParseColumnNames());
  }
  RETURN_IF_ERROR(names_.Refuse({"OUTPUT", "DEFAULT VALUES"}));
  if (tokens_.Accept("EXEC") || tokens_.Accept("EXECUTE")) {
    ASSIGN_OR_RETURN(insert.source, ParseCall());
  } else if (tokens_.Accept("VALUES")) {
    auto& rows = std::get<std::vector<Values>>(insert.source);
    do {
      if (rows.size() == kMostInsertedRows) {
        return At(tokens_.position(), QueryError(10738, "VALUES has over {} rows", rows.size()));
      }
      RETURN_IF_ERROR(tokens_.Expect("("));
      ASSIGN_OR_RETURN(rows.emplace_back(), ParseValueList(1, limits::kSqlTableColumns));
      RETURN_IF_ERROR(tokens_.Expect(")"));
    } while (tokens_.Accept(","));
  } else {
    ASSIGN_OR_RETURN(ast::Statement query, ParseQuery());
    if (!query.assignments.empty() || query.is_explained) {
      return At(start_->position, QueryError(199, "INSERT needs a query that gives rows"));
    }
    insert.source = Select{std::move(query)};
  }
  return Add(block, start_->position, std::move(insert));
}

template <bool kIsUpdate>
Status BatchParser::ParseChange(Block& block) {
  Change change;
  if (!kIsUpdate) tokens_.Accept("FROM");
  ASSIGN_OR_RETURN(change.table, ParseTarget(kIsUpdate ? "UPDATE" : "DELETE"));
  if (kIsUpdate) RETURN_IF_ERROR(tokens_.Expect("SET"));
  std::optional<ast::Expression> condition;
  const auto read = [&](Parser& parser, Expressions& values) -> Status {
    parser.statement().tables.push_back({change.table});
    values.push_back({.kind = ast::Expression::Kind::kColumn,
                      .name = {start_->position, {std::string(Change::kRowNumber)}}});
    for (bool has_more = kIsUpdate; has_more; has_more = tokens_.Accept(",")) {
      const Position position = tokens_.position();
      ASSIGN_OR_RETURN(const std::string column, names_.ParseIdentifier());
      change.columns.push_back(column);
      ASSIGN_OR_RETURN(values.emplace_back(),
                       parser.ParseAssignedValue({.kind = ast::Expression::Kind::kColumn,
                                                  .position = position,
                                                  .name = {position, {column}}}));
    }
    RETURN_IF_ERROR(names_.Refuse({"OUTPUT", "FROM"}));
    if (tokens_.Accept("WHERE")) {
      ASSIGN_OR_RETURN(condition, parser.ParseExpression());
    }
    return {};
  };
  ASSIGN_OR_RETURN(change.query, ParseValues(read));
  ast::Select& select = *change.query.query->terms[0].select;
  select.from.push_back({.position = change.table.position});
  select.where = std::move(condition);
  return Add(block, start_->position, std::move(change));
}
template Status BatchParser::ParseChange<false>(Block&);
template Status BatchParser::ParseChange<true>(Block&);

}  // namespace parallax::lang::tsql::batch
