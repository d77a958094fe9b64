#include "lang/tsql/parser.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <sstream>

#include "base/limits.h"
#include "base/text.h"
#include "lang/tsql/errors.h"

namespace parallax::lang::tsql {
namespace {

using syntax::Escapes;
using syntax::TokenKind;
using SourceKind = ast::TableSource::Kind;

constexpr auto kQuotings = std::to_array<syntax::Quoting>({
    {"'", "'", TokenKind::kString, Escapes::kDoubled},
    {"N'", "'", TokenKind::kString, Escapes::kDoubled},
    {"n'", "'", TokenKind::kString, Escapes::kDoubled},
    {"[", "]", TokenKind::kQuotedName, Escapes::kDoubled},
    {"\"", "\"", TokenKind::kQuotedName, Escapes::kDoubled},
});
constexpr auto kSymbols =
    std::to_array<std::string_view>({"(", ")", ",", ".",  ";",  "+",  "-",  "*",  "/",  "%",
                                     "=", "<", ">", "<=", ">=", "<>", "!=", "!<", "!>", "&",
                                     "|", "^", "~", "||", "<<", ">>", ":",  "{",  "}",  "$"});
constexpr syntax::Dialect kDialect{
    .quotings = kQuotings,
    .symbols = kSymbols,
    .line_comment = "--",
    .block_comments = syntax::BlockComments::kNested,
    .parameter_marks = "@",
    .word_marks = "@#$",
    .keywords_ignore_case = true,
    .bare_decimal_points = true,
    .syntax_error_number = 102,
    .too_deep_error_number = 191,
};

// Fewer than SQL Server reserves, so that properties such as key, user and file need no brackets.
constexpr auto kReserved = std::to_array<std::string_view>(
    {"all",     "and",    "as",        "asc",      "between", "by",          "case",
     "collate", "cross",  "desc",      "distinct", "else",    "end",         "escape",
     "except",  "exists", "for",       "from",     "full",    "group",       "having",
     "in",      "inner",  "intersect", "into",     "is",      "join",        "left",
     "like",    "not",    "null",      "on",       "option",  "or",          "order",
     "outer",   "over",   "pivot",     "right",    "select",  "tablesample", "then",
     "top",     "union",  "unpivot",   "values",   "when",    "where",       "with"});
static_assert(std::ranges::is_sorted(kReserved));

constexpr auto kJoins = std::to_array<std::pair<std::string_view, plan::JoinKind>>({
    {"JOIN", plan::JoinKind::kInner},
    {"INNER JOIN", plan::JoinKind::kInner},
    {"LEFT JOIN", plan::JoinKind::kLeft},
    {"LEFT OUTER JOIN", plan::JoinKind::kLeft},
    {"RIGHT JOIN", plan::JoinKind::kRight},
    {"RIGHT OUTER JOIN", plan::JoinKind::kRight},
    {"FULL JOIN", plan::JoinKind::kFull},
    {"FULL OUTER JOIN", plan::JoinKind::kFull},
    {"CROSS JOIN", plan::JoinKind::kCross},
});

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

Result<syntax::TokenStream> Parser::Tokenize(std::string_view text) {
  ASSIGN_OR_RETURN(auto tokens, syntax::Tokenize(text, kDialect));
  return syntax::TokenStream(std::move(tokens), kDialect);
}

Result<ast::Statement> Parser::Parse(std::string_view text) {
  ASSIGN_OR_RETURN(syntax::TokenStream tokens, Tokenize(text));
  Parser parser(tokens);
  RETURN_IF_ERROR(parser.ParseStatement());
  parser.tokens_.Accept(";");
  if (parser.tokens_.Peek().kind != TokenKind::kEnd) {
    return parser.tokens_.Unexpected("the end of the query");
  }
  return std::move(parser.statement_);
}

Status Parser::ParseStatement() {
  statement_.is_explained = tokens_.Accept("EXPLAIN");
  tokens_.Accept(";");
  if (tokens_.Accept("WITH")) {
    do {
      RETURN_IF_ERROR(ParseCommonTable());
    } while (tokens_.Accept(","));
  }
  RETURN_IF_ERROR(Refuse({"INSERT", "UPDATE", "DELETE", "MERGE"}));
  ASSIGN_OR_RETURN(statement_.query, ParseQuery());
  return tokens_.Sees("OPTION") ? ParseOptions() : Status();
}

Status Parser::ParseOptions() {
  if (tokens_.Accept("OPTION ( FOR VERSION AS OF")) {
    const auto version = ParseNumber<std::int64_t>(tokens_.Peek().text);
    if (!version) return tokens_.Unexpected("the number of a version");
    statement_.as_of = *version;
  } else if (tokens_.Accept("OPTION ( FOR TIMESTAMP AS OF")) {
    const auto time = ParseTimestamp(std::string(tokens_.Peek().text));
    if (!time) return tokens_.Unexpected("a time such as '2030-01-31T12:00:00.000'");
    statement_.as_of = *time;
  } else {
    return At(
        tokens_.position(),
        NotSupported("OPTION with a hint other than FOR TIMESTAMP AS OF or FOR VERSION AS OF"));
  }
  tokens_.Next();
  return tokens_.Expect(")");
}

Status Parser::ParseCommonTable() {
  const syntax::Position position = tokens_.position();
  ast::CommonTable table;
  ASSIGN_OR_RETURN(table.name, ParseIdentifier());
  if (!common_tables_.emplace(FoldCase(table.name), statement_.common_tables.size()).second) {
    return At(position, QueryError(239, "two common table expressions are named '{}'", table.name));
  }
  ASSIGN_OR_RETURN(table.column_names, ParseColumnNames());
  RETURN_IF_ERROR(tokens_.Expect("AS"));
  ASSIGN_OR_RETURN(table.query, ParseSubquery());
  statement_.common_tables.push_back(std::move(table));
  return {};
}

Result<std::unique_ptr<ast::Query>> Parser::ParseQuery() {
  return tokens_.Nested([&]() -> Result<std::unique_ptr<ast::Query>> {
    auto query = std::make_unique<ast::Query>();
    RETURN_IF_ERROR(ParseTerms(*query));
    RETURN_IF_ERROR(ParseOrder(*query));
    RETURN_IF_ERROR(Refuse({"FOR JSON", "FOR XML", "FOR BROWSE"}));
    return query;
  });
}

Result<std::unique_ptr<ast::Query>> Parser::ParseSubquery() {
  RETURN_IF_ERROR(tokens_.Expect("("));
  ASSIGN_OR_RETURN(auto query, ParseQuery());
  const ast::Select* only = query->terms.size() == 1 ? query->terms[0].select.get() : nullptr;
  if (!query->order_by.empty() && !query->offset && (only == nullptr || !only->top)) {
    return At(query->order_by[0].value.position,
              QueryError(1033, "ORDER BY in a subquery needs TOP or OFFSET"));
  }
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return query;
}

Status Parser::ParseTerms(ast::Query& query) {
  do {
    const bool keeps_duplicates = query.terms.empty() || tokens_.Accept("ALL");
    ast::Term& term = query.terms.emplace_back(tokens_.position(), keeps_duplicates);
    if (tokens_.Sees("(")) {
      ASSIGN_OR_RETURN(term.query, ParseSubquery());
    } else {
      ASSIGN_OR_RETURN(term.select, ParseSelect());
    }
  } while (tokens_.Accept("UNION"));
  return Refuse({"EXCEPT", "INTERSECT"});
}

Status Parser::ParseOrder(ast::Query& query) {
  if (!tokens_.Accept("ORDER BY")) return {};
  do {
    ast::OrderItem& item = query.order_by.emplace_back();
    ASSIGN_OR_RETURN(item.value, ParseExpression());
    item.is_descending = !tokens_.Accept("ASC") && tokens_.Accept("DESC");
  } while (tokens_.Accept(","));

  const auto expect_rows = [&] {
    return tokens_.Accept("ROW") ? Status() : tokens_.Expect("ROWS");
  };
  const syntax::Position position = tokens_.position();
  if (!tokens_.Accept("OFFSET")) return {};
  if (query.terms.size() == 1 && query.terms[0].select && query.terms[0].select->top) {
    return At(position, QueryError(10741, "TOP and OFFSET cannot be used together"));
  }
  ASSIGN_OR_RETURN(query.offset, ParseRowCount("OFFSET"));
  RETURN_IF_ERROR(expect_rows());
  if (!tokens_.Accept("FETCH NEXT") && !tokens_.Accept("FETCH FIRST")) return {};
  ASSIGN_OR_RETURN(query.fetch, ParseRowCount("FETCH"));
  if (query.fetch == 0) return At(position, QueryError(10744, "FETCH needs at least one row"));
  RETURN_IF_ERROR(expect_rows());
  return tokens_.Expect("ONLY");
}

Result<std::int64_t> Parser::ParseRowCount(std::string_view clause) {
  const bool is_bracketed = tokens_.Accept("(");
  const syntax::Token& token = tokens_.Next();
  const std::optional<std::int64_t> count = ParseNumber<std::int64_t>(token.spelling);
  if (!count || (is_bracketed && !tokens_.Accept(")"))) {
    return At(token.position,
              NotSupported(std::format("{} with anything but a whole number from 0", clause)));
  }
  return *count;
}

Result<std::unique_ptr<ast::Select>> Parser::ParseSelect() {
  RETURN_IF_ERROR(tokens_.Expect("SELECT"));
  auto select = std::make_unique<ast::Select>();
  select->is_distinct = !tokens_.Accept("ALL") && tokens_.Accept("DISTINCT");
  if (tokens_.Accept("TOP")) {
    ASSIGN_OR_RETURN(select->top, ParseRowCount("TOP"));
    RETURN_IF_ERROR(Refuse({"PERCENT", "WITH TIES"}));
  }
  do {
    ASSIGN_OR_RETURN(select->items.emplace_back(), ParseSelectItem());
  } while (tokens_.Accept(","));
  RETURN_IF_ERROR(Refuse({"INTO"}));
  if (tokens_.Accept("FROM")) {
    do {
      ASSIGN_OR_RETURN(select->from.emplace_back(), ParseJoins());
    } while (tokens_.Accept(","));
  }
  if (tokens_.Accept("WHERE")) {
    ASSIGN_OR_RETURN(select->where, ParseExpression());
  }
  if (tokens_.Accept("GROUP BY")) {
    RETURN_IF_ERROR(Refuse({"GROUPING SETS"}));
    RETURN_IF_ERROR(ParseExpressions(select->group_by));
    RETURN_IF_ERROR(Refuse({"WITH ROLLUP", "WITH CUBE"}));
  }
  if (tokens_.Accept("HAVING")) {
    ASSIGN_OR_RETURN(select->having, ParseExpression());
  }
  return select;
}

Result<ast::SelectItem> Parser::ParseSelectItem() {
  if (SeesAssignment()) return ParseAssignment();
  ast::SelectItem item;
  const auto sees_string = [&] { return tokens_.Peek().kind == TokenKind::kString; };
  if ((SeesIdentifier() || sees_string()) && tokens_.Sees("=", 1)) {
    item.alias = tokens_.Next().text;
    tokens_.Next();
  }
  if (!item.alias && tokens_.Sees("*")) {
    item.value = {.kind = Node::Kind::kStar, .position = tokens_.Next().position};
    return item;
  }
  ASSIGN_OR_RETURN(item.value, ParseExpression());
  if (item.alias || item.value.kind == Node::Kind::kStar) return item;
  if (tokens_.Peek(1).kind == TokenKind::kString) tokens_.Accept("AS");
  if (sees_string()) {
    item.alias = tokens_.Next().text;
  } else {
    ASSIGN_OR_RETURN(item.alias, ParseAlias());
  }
  return item;
}

Result<ast::TableSource> Parser::ParseJoins() {
  return tokens_.Nested([&]() -> Result<ast::TableSource> {
    ASSIGN_OR_RETURN(ast::TableSource left, ParseTable());
    while (true) {
      RETURN_IF_ERROR(Refuse({"CROSS APPLY", "OUTER APPLY", "PIVOT", "UNPIVOT", "TABLESAMPLE"}));
      ast::TableSource join{.kind = SourceKind::kJoin, .position = tokens_.position()};
      const auto* found = std::ranges::find_if(
          kJoins, [&](const auto& kind) { return tokens_.Accept(kind.first); });
      if (found == kJoins.end()) return left;
      RETURN_IF_ERROR(tokens_.Deepen());
      join.join = found->second;
      join.sides.push_back(std::move(left));
      if (join.join == plan::JoinKind::kCross) {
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
  std::size_t ahead = 1;
  for (int open = 1; open > 0 && tokens_.Peek(ahead).kind != TokenKind::kEnd; ++ahead) {
    if (tokens_.Peek(ahead).spelling == "(") ++open;
    if (tokens_.Peek(ahead).spelling == ")") --open;
  }
  return tokens_.Sees("AS", ahead) || SeesIdentifier(ahead);
}

Result<ast::TableSource> Parser::ParseNamedTable() {
  ast::TableSource source{.position = tokens_.position()};
  ast::Name name{source.position};
  if (tokens_.Peek().kind == TokenKind::kParameter) {
    name.parts.push_back(tokens_.Next().text);
  } else {
    ASSIGN_OR_RETURN(name, ParseName());
  }
  if (tokens_.Sees("(")) {
    return At(name.position, NotSupported(std::format("the table function {}", name.ToString())));
  }
  const auto common =
      name.parts.size() == 1 ? common_tables_.find(FoldCase(name.parts[0])) : common_tables_.end();
  if (common == common_tables_.end()) {
    source.index = statement_.tables.size();
    statement_.tables.push_back({std::move(name)});
  } else if (common->second == statement_.common_tables.size()) {
    return At(name.position, NotSupported("a recursive common table expression"));
  } else {
    source.kind = SourceKind::kCommonTable;
    source.index = common->second;
  }
  ASSIGN_OR_RETURN(source.alias, ParseAlias());
  // A snapshot takes no locks anyway.
  if (!tokens_.Accept("WITH ( NOLOCK )") && tokens_.Sees("WITH (")) {
    return At(tokens_.position(), NotSupported("a table hint other than NOLOCK"));
  }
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

bool Parser::SeesIdentifier(std::size_t ahead) const {
  const syntax::Token& token = tokens_.Peek(ahead);
  return token.kind == TokenKind::kQuotedName ||
         (token.kind == TokenKind::kWord &&
          !std::ranges::binary_search(kReserved, std::string_view(AsciiLower(token.text))));
}

Result<std::string> Parser::ParseIdentifier() {
  if (SeesIdentifier()) return tokens_.Next().text;
  return tokens_.Unexpected(tokens_.Peek().kind == TokenKind::kWord
                                ? "a name, which needs [brackets] if it is a keyword"
                                : "a name");
}

// Stops before ".*". After a dot, a keyword is a name too.
Result<ast::Name> Parser::ParseName() {
  ast::Name name{.position = tokens_.position()};
  ASSIGN_OR_RETURN(name.parts.emplace_back(), ParseIdentifier());
  while (!tokens_.Sees(". *") && tokens_.Accept(".")) {
    if (tokens_.Accept(".")) name.parts.emplace_back();
    if (tokens_.Peek().kind != TokenKind::kWord && !SeesIdentifier()) {
      return tokens_.Unexpected("a name");
    }
    name.parts.push_back(tokens_.Next().text);
  }
  return name;
}

Result<std::optional<std::string>> Parser::ParseAlias() {
  if (tokens_.Sees("LIMIT") && tokens_.Peek(1).kind == TokenKind::kNumber) {
    return tokens_.Unexpected("TOP after SELECT, as T-SQL has no LIMIT");
  }
  if (!tokens_.Accept("AS") && (!SeesIdentifier() || SeesStatement())) return std::nullopt;
  return ParseIdentifier();
}

Result<std::vector<std::string>> Parser::ParseColumnNames() {
  std::vector<std::string> names;
  if (!tokens_.Accept("(")) return names;
  do {
    ASSIGN_OR_RETURN(names.emplace_back(), ParseIdentifier());
  } while (tokens_.Accept(","));
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return names;
}

Status Parser::Refuse(std::initializer_list<std::string_view> phrases) const {
  for (const std::string_view phrase : phrases) {
    if (tokens_.Sees(phrase)) return At(tokens_.position(), NotSupported(phrase));
  }
  return {};
}

}  // namespace parallax::lang::tsql
