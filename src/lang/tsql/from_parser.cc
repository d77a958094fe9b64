// FROM clauses, and hints.

#include <algorithm>
#include <array>
#include <chrono>
#include <sstream>

#include "base/format.h"
#include "base/text.h"
#include "lang/tsql/collation.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/parser.h"
#include "lang/tsql/rowset.h"

namespace parallax::lang::tsql {
namespace {

using syntax::TokenKind;
using SourceKind = ast::TableSource::Kind;
using Phrases = std::span<const std::string_view>;

constexpr auto kJoins = std::to_array<std::pair<std::string_view, plan::JoinKind>>({
    {"INNER", plan::JoinKind::kInner},
    {"LEFT OUTER", plan::JoinKind::kLeft},
    {"LEFT", plan::JoinKind::kLeft},
    {"RIGHT OUTER", plan::JoinKind::kRight},
    {"RIGHT", plan::JoinKind::kRight},
    {"FULL OUTER", plan::JoinKind::kFull},
    {"FULL", plan::JoinKind::kFull},
    {"CROSS", plan::JoinKind::kCross},
});

// These hints are about locks, which a snapshot never takes, or about how to run a query and not
// what it gives. So they are ignored, along with their arguments.
constexpr auto kJoinHints = std::to_array<std::string_view>(
    {"LOOP", "HASH", "MERGE", "REMOTE", "REDUCE", "REPLICATE", "REDISTRIBUTE"});
constexpr auto kTableHints = std::to_array<std::string_view>(
    {"NOLOCK",         "READUNCOMMITTED", "READCOMMITTED", "READCOMMITTEDLOCK",
     "REPEATABLEREAD", "SERIALIZABLE",    "SNAPSHOT",      "HOLDLOCK",
     "NOWAIT",         "READPAST",        "ROWLOCK",       "PAGLOCK",
     "TABLOCK",        "TABLOCKX",        "UPDLOCK",       "XLOCK",
     "NOEXPAND",       "FORCESCAN",       "FORCESEEK",     "INDEX"});
constexpr auto kQueryHints =
    std::to_array<std::string_view>({"RECOMPILE",
                                     "MAXDOP",
                                     "FAST",
                                     "LABEL",
                                     "HASH GROUP",
                                     "ORDER GROUP",
                                     "HASH JOIN",
                                     "LOOP JOIN",
                                     "MERGE JOIN",
                                     "HASH UNION",
                                     "MERGE UNION",
                                     "CONCAT UNION",
                                     "FORCE ORDER",
                                     "EXPAND VIEWS",
                                     "KEEP PLAN",
                                     "KEEPFIXED PLAN",
                                     "ROBUST PLAN",
                                     "OPTIMIZE FOR UNKNOWN",
                                     "OPTIMIZE FOR",
                                     "USE HINT",
                                     "TABLE HINT",
                                     "MAX_GRANT_PERCENT",
                                     "MIN_GRANT_PERCENT",
                                     "NO_PERFORMANCE_SPOOL",
                                     "PARAMETERIZATION SIMPLE",
                                     "PARAMETERIZATION FORCED",
                                     "FORCE EXTERNALPUSHDOWN",
                                     "DISABLE EXTERNALPUSHDOWN",
                                     "FORCE SINGLE NODE PLAN",
                                     "FORCE DISTRIBUTED PLAN",
                                     "IGNORE_NONCLUSTERED_COLUMNSTORE_INDEX"});

constexpr std::int64_t kMostRecursion = 32767;

// How far ahead the token is that follows the partner of the bracket at `opening`.
std::size_t PastBrackets(const syntax::TokenStream& tokens, std::size_t opening = 0) {
  std::size_t ahead = opening + 1;
  for (int open = 1; open > 0 && tokens.Peek(ahead).kind != TokenKind::kEnd; ++ahead) {
    if (tokens.Peek(ahead).spelling == "(") ++open;
    if (tokens.Peek(ahead).spelling == ")") --open;
  }
  return ahead;
}

bool AcceptAny(syntax::TokenStream& tokens, Phrases phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view each) { return tokens.Accept(each); });
}

Status SkipHint(syntax::TokenStream& tokens, Phrases hints) {
  if (!AcceptAny(tokens, hints)) {
    if (tokens.Peek().kind != TokenKind::kWord) return tokens.Unexpected("a hint");
    return At(tokens.position(),
              NotSupported(Formatted("the hint {}", Abbreviate(tokens.Peek().text))));
  }
  const bool has_value = tokens.Accept("=") || tokens.Peek().kind == TokenKind::kNumber;
  if (tokens.Sees("(")) {
    for (std::size_t left = PastBrackets(tokens); left > 0; --left) tokens.Next();
  } else if (has_value) {
    tokens.Next();
  }
  return {};
}

// False if neither a join nor an APPLY is next.
Result<bool> ParseJoinKind(syntax::TokenStream& tokens, ast::TableSource& join) {
  if (tokens.Accept("OUTER APPLY")) join.join = plan::JoinKind::kLeft;
  join.is_applied = join.join == plan::JoinKind::kLeft || tokens.Accept("CROSS APPLY");
  if (join.is_applied) return true;
  const auto* found =
      std::ranges::find_if(kJoins, [&](const auto& kind) { return tokens.Accept(kind.first); });
  join.join = found == kJoins.end() ? plan::JoinKind::kInner : found->second;
  if (found == kJoins.end()) return tokens.Accept("JOIN");
  AcceptAny(tokens, kJoinHints);
  RETURN_IF_ERROR(tokens.Expect("JOIN"));
  return true;
}

// ISO 8601, in UTC unless it has an offset.
std::optional<Timestamp> ParseTimestamp(std::string text) {
  if (text.ends_with('Z')) text.pop_back();
  for (const char* format : {"%FT%T", "%F %T", "%FT%T%Ez", "%F %T%Ez", "%F"}) {
    std::istringstream stream(text);
    std::chrono::sys_time<std::chrono::duration<std::int64_t, std::ratio<1, 10'000'000>>> time;
    if (stream >> std::chrono::parse(format, time) && stream.peek() == EOF) {
      return std::chrono::floor<std::chrono::milliseconds>(time);
    }
  }
  return std::nullopt;
}

}  // namespace

Result<ast::TableSource> Parser::ParseJoins() {
  return tokens_.Nested([&]() -> Result<ast::TableSource> {
    ASSIGN_OR_RETURN(ast::TableSource left, ParseTable());
    while (true) {
      RETURN_IF_ERROR(Refuse({"TABLESAMPLE", "FOR SYSTEM_TIME"}));
      if (tokens_.Sees("PIVOT") || tokens_.Sees("UNPIVOT")) {
        RETURN_IF_ERROR(tokens_.Deepen());
        ASSIGN_OR_RETURN(left, ParseRotation(std::move(left)));
        continue;
      }
      ast::TableSource join{.kind = SourceKind::kJoin, .position = tokens_.position()};
      ASSIGN_OR_RETURN(const bool is_join, ParseJoinKind(tokens_, join));
      if (!is_join) return left;
      RETURN_IF_ERROR(tokens_.Deepen());
      join.sides.push_back(std::move(left));
      if (join.is_applied || join.join == plan::JoinKind::kCross) {
        ASSIGN_OR_RETURN(join.sides.emplace_back(), ParseTable());
      } else {
        // The right side may itself be a join: a JOIN b JOIN c ON ... ON ...
        ASSIGN_OR_RETURN(join.sides.emplace_back(), ParseJoins());
        RETURN_IF_ERROR(tokens_.Expect("ON"));
        ASSIGN_OR_RETURN(join.condition, ParseExpression());
      }
      left = std::move(join);
    }
  });
}

Result<ast::TableSource> Parser::ParseTable() {
  if (!tokens_.Sees("(")) return ParseNamedTable();
  if (SeesDerivedTable()) return ParseDerivedTable();
  tokens_.Next();
  ASSIGN_OR_RETURN(ast::TableSource joins, ParseJoins());
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return joins;
}

// Brackets hold a query or some joins. After a second bracket, only an alias at the end tells.
bool Parser::SeesDerivedTable() const {
  if (!tokens_.Sees("( (")) return tokens_.Sees("( SELECT") || tokens_.Sees("( VALUES");
  const std::size_t ahead = PastBrackets(tokens_);
  return tokens_.Sees("AS", ahead) || SeesIdentifier(ahead);
}

bool Parser::SeesSubquery() const {
  if (!tokens_.Sees("( (")) return tokens_.Sees("( SELECT");
  const std::size_t ahead = PastBrackets(tokens_, 1);
  return tokens_.Sees("UNION", ahead) || tokens_.Sees("EXCEPT", ahead) ||
         tokens_.Sees("INTERSECT", ahead);
}

Result<ast::TableSource> Parser::ParseNamedTable() {
  ast::TableSource source{.position = tokens_.position()};
  if (tokens_.Sees("OPENROWSET (")) {
    source.index = statement_.tables.size();
    ASSIGN_OR_RETURN(statement_.tables.emplace_back(), ParseRowset(tokens_, *this));
    ASSIGN_OR_RETURN(source.alias, ParseAlias());
    if (!source.alias) return tokens_.Unexpected("an alias for OPENROWSET");
    ASSIGN_OR_RETURN(source.column_names, ParseColumnNames());
    return source;
  }
  ast::Name name{source.position};
  if (tokens_.Peek().kind == TokenKind::kParameter) {
    name.parts.push_back(tokens_.Next().text);
  } else {
    ASSIGN_OR_RETURN(name, ParseName());
  }
  if (tokens_.Sees("(") && !tokens_.Sees("( NOLOCK )")) {
    source.function = name.ToString();
    RETURN_IF_ERROR(ParseTableFunction(source));
    return source;
  }
  const auto common =
      name.parts.size() == 1 ? common_tables_.find(FoldCase(name.parts[0])) : common_tables_.end();
  if (common == common_tables_.end()) {
    source.index = statement_.tables.size();
    statement_.tables.push_back({std::move(name)});
  } else {
    source.kind = SourceKind::kCommonTable;
    source.index = common->second;
    const bool is_recursive = source.index == statement_.common_tables.size();
    ++(is_recursive ? recursive_mentions_ : statement_.common_tables[source.index].mentions);
  }
  ASSIGN_OR_RETURN(source.alias, ParseAlias());
  RETURN_IF_ERROR(ParseTableHints());
  return source;
}

Result<ast::TableSource> Parser::ParseDerivedTable() {
  ast::TableSource source{.kind = SourceKind::kDerived, .position = tokens_.position()};
  if (tokens_.Accept("( VALUES")) {
    source.kind = SourceKind::kValues;
    do {
      RETURN_IF_ERROR(tokens_.Expect("("));
      RETURN_IF_ERROR(ParseExpressions(source.rows.emplace_back()));
      RETURN_IF_ERROR(tokens_.Expect(")"));
    } while (tokens_.Accept(","));
    RETURN_IF_ERROR(tokens_.Expect(")"));
  } else {
    ASSIGN_OR_RETURN(source.query, ParseSubquery());
  }
  ASSIGN_OR_RETURN(source.alias, ParseAlias());
  if (!source.alias) return tokens_.Unexpected("an alias for the derived table");
  ASSIGN_OR_RETURN(source.column_names, ParseColumnNames());
  return source;
}

Status Parser::ParseTableFunction(ast::TableSource& source) {
  source.kind = SourceKind::kFunction;
  tokens_.Next();
  if (!tokens_.Sees(")")) RETURN_IF_ERROR(ParseExpressions(source.arguments));
  RETURN_IF_ERROR(tokens_.Expect(")"));
  if (EqualsIgnoreAsciiCase(source.function, "OPENJSON") && tokens_.Accept("WITH (")) {
    do {
      ASSIGN_OR_RETURN(source.json_columns.emplace_back(), ParseJsonColumn());
    } while (tokens_.Accept(","));
    RETURN_IF_ERROR(tokens_.Expect(")"));
  }
  ASSIGN_OR_RETURN(source.alias, ParseAlias());
  if (!source.alias) return {};
  ASSIGN_OR_RETURN(source.column_names, ParseColumnNames());
  return {};
}

Result<ast::JsonColumn> Parser::ParseJsonColumn() {
  ast::JsonColumn column{tokens_.position()};
  ASSIGN_OR_RETURN(column.name, ParseIdentifier());
  ASSIGN_OR_RETURN(column.type, ParseType(/*default_length=*/1));
  if (!tokens_.Accept("COLLATE DATABASE_DEFAULT") && tokens_.Accept("COLLATE")) {
    ASSIGN_OR_RETURN(const std::string name, ParseIdentifier());
    ASSIGN_OR_RETURN(column.type.collation, Locate(column.position, FindCollation(name)));
    column.type.collation_source = plan::CollationSource::kExplicit;
  }
  if (tokens_.Peek().kind == TokenKind::kString) column.path = tokens_.Next().text;
  column.is_json = tokens_.Accept("AS JSON");
  return column;
}

Result<ast::TableSource> Parser::ParseRotation(ast::TableSource input) {
  ast::TableSource source{.kind = tokens_.Sees("PIVOT") ? SourceKind::kPivot : SourceKind::kUnpivot,
                          .position = tokens_.Next().position,
                          .rotation = std::make_unique<ast::Rotation>()};
  source.sides.push_back(std::move(input));
  RETURN_IF_ERROR(tokens_.Expect("("));
  ASSIGN_OR_RETURN(source.rotation->value, ParseExpression());
  RETURN_IF_ERROR(tokens_.Expect("FOR"));
  ASSIGN_OR_RETURN(source.rotation->label, ParseName());
  RETURN_IF_ERROR(tokens_.Expect("IN ("));
  do {
    ASSIGN_OR_RETURN(source.rotation->names.emplace_back(), ParseName());
  } while (tokens_.Accept(","));
  RETURN_IF_ERROR(tokens_.Expect(") )"));
  ASSIGN_OR_RETURN(source.alias, ParseAlias());
  if (!source.alias) return tokens_.Unexpected("an alias for the table");
  return source;
}

Status Parser::ParseTableHints() {
  if (tokens_.Accept("( NOLOCK )") || !tokens_.Accept("WITH (")) return {};
  do {
    RETURN_IF_ERROR(SkipHint(tokens_, kTableHints));
  } while (tokens_.Accept(",") || tokens_.Peek().kind == TokenKind::kWord);
  return tokens_.Expect(")");
}

Status Parser::ParseOptions() {
  RETURN_IF_ERROR(tokens_.Expect("OPTION ("));
  do {
    RETURN_IF_ERROR(ParseOption());
  } while (tokens_.Accept(","));
  return tokens_.Expect(")");
}

Status Parser::ParseOption() {
  if (tokens_.Accept("FOR VERSION AS OF")) {
    const auto version = ParseNumber<std::int64_t>(tokens_.Peek().text);
    if (!version) return tokens_.Unexpected("the number of a version");
    statement_.as_of = *version;
  } else if (tokens_.Accept("FOR TIMESTAMP AS OF")) {
    const auto time = ParseTimestamp(std::string(tokens_.Peek().text));
    if (!time) return tokens_.Unexpected("a time such as '2030-01-31T12:00:00.000'");
    statement_.as_of = *time;
  } else if (tokens_.Accept("MAXRECURSION")) {
    const auto rounds = ParseNumber<std::int64_t>(tokens_.Peek().spelling);
    if (!rounds) return tokens_.Unexpected("a whole number");
    if (*rounds > kMostRecursion) {
      return At(tokens_.position(), QueryError(310, "MAXRECURSION is at most {}", kMostRecursion));
    }
    statement_.max_recursion = *rounds;
  } else {
    return SkipHint(tokens_, kQueryHints);
  }
  tokens_.Next();
  return {};
}

}  // namespace parallax::lang::tsql
