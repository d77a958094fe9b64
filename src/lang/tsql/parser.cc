#include "lang/tsql/parser.h"

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "base/text.h"
#include "lang/tsql/errors.h"

namespace parallax::lang::tsql {
namespace {

using syntax::Escapes;
using syntax::TokenKind;

constexpr auto kQuotings = std::to_array<syntax::Quoting>({
    {"'", "'", TokenKind::kString, Escapes::kDoubled},
    {"N'", "'", TokenKind::kString, Escapes::kDoubled},
    {"n'", "'", TokenKind::kString, Escapes::kDoubled},
    {"[", "]", TokenKind::kQuotedName, Escapes::kDoubled},
    {"\"", "\"", TokenKind::kQuotedName, Escapes::kDoubled},
});
constexpr auto kSymbols =
    std::to_array<std::string_view>({"(", ")",  ",",  ".",  ";",  "+",  "-",  "*",  "/", "%", "=",
                                     "<", ">",  "<=", ">=", "<>", "!=", "!<", "!>", "&", "|", "^",
                                     "~", "||", "<<", ">>", ":",  "{",  "}",  "$",  "£", "€", "¥"});
constexpr syntax::Dialect kDialect{
    .quotings = kQuotings,
    .symbols = kSymbols,
    .line_comment = "--",
    .block_comments = syntax::BlockComments::kNested,
    .parameter_marks = "@",
    .word_marks = "@#$",
    .first_word_marks = "#",
    .keywords_ignore_case = true,
    .bare_decimal_points = true,
    .loose_numbers = true,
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

constexpr auto kSetOperators = std::to_array<std::pair<std::string_view, ast::Term::Operator>>({
    {"UNION ALL", ast::Term::Operator::kUnionAll},
    {"UNION", ast::Term::Operator::kUnion},
    {"EXCEPT", ast::Term::Operator::kExcept},
    {"INTERSECT", ast::Term::Operator::kIntersect},
});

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
    ASSIGN_OR_RETURN(query->order_by, ParseOrder());
    if (!query->order_by.empty()) RETURN_IF_ERROR(ParseOffset(*query));
    RETURN_IF_ERROR(Refuse({"FOR XML", "FOR BROWSE"}));
    if (tokens_.Sees("FOR JSON")) {
      ASSIGN_OR_RETURN(query->for_json, ParseForJson());
    }
    return query;
  });
}

Result<std::unique_ptr<ast::Query>> Parser::ParseSubquery() {
  RETURN_IF_ERROR(tokens_.Expect("("));
  ASSIGN_OR_RETURN(auto query, ParseQuery());
  RETURN_IF_ERROR(CheckOrderIsUsed(*query));
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return query;
}

Status Parser::CheckOrderIsUsed(const ast::Query& query) {
  const ast::Select* only = query.terms.size() == 1 ? query.terms[0].select.get() : nullptr;
  if (query.order_by.empty() || query.offset || query.for_json || (only != nullptr && only->top)) {
    return {};
  }
  return At(query.order_by[0].value.position,
            QueryError(1033, "ORDER BY in a subquery or a view needs TOP, OFFSET or FOR JSON"));
}

Status Parser::ParseTerms(ast::Query& query) {
  for (const auto* joint = kSetOperators.begin(); joint != kSetOperators.end();
       joint = std::ranges::find_if(kSetOperators,
                                    [&](const auto& each) { return tokens_.Accept(each.first); })) {
    ast::Term& term = query.terms.emplace_back(tokens_.position(), joint->second);
    const std::size_t recursive_mentions = recursive_mentions_;
    if (tokens_.Sees("(")) {
      ASSIGN_OR_RETURN(term.query, ParseSubquery());
    } else {
      ASSIGN_OR_RETURN(term.select, ParseSelect());
    }
    term.is_recursive = recursive_mentions_ != recursive_mentions;
    RETURN_IF_ERROR(Refuse({"EXCEPT ALL", "INTERSECT ALL"}));
  }
  return {};
}

Result<std::vector<ast::OrderItem>> Parser::ParseOrder() {
  std::vector<ast::OrderItem> items;
  if (!tokens_.Accept("ORDER BY")) return items;
  do {
    ast::OrderItem& item = items.emplace_back();
    ASSIGN_OR_RETURN(item.value, ParseExpression());
    item.is_descending = !tokens_.Accept("ASC") && tokens_.Accept("DESC");
  } while (tokens_.Accept(","));
  return items;
}

Status Parser::ParseOffset(ast::Query& query) {
  const auto expect_rows = [&] {
    return tokens_.Accept("ROW") ? Status() : tokens_.Expect("ROWS");
  };
  const syntax::Position position = tokens_.position();
  if (!tokens_.Accept("OFFSET")) return {};
  if (query.terms.size() == 1 && query.terms[0].select && query.terms[0].select->top) {
    return At(position, QueryError(10741, "TOP and OFFSET cannot be used together"));
  }
  ASSIGN_OR_RETURN(query.offset, ParseExpression());
  RETURN_IF_ERROR(expect_rows());
  if (!tokens_.Accept("FETCH NEXT") && !tokens_.Accept("FETCH FIRST")) return {};
  if (tokens_.Peek().spelling == "0" && (tokens_.Sees("ROWS", 1) || tokens_.Sees("ROW", 1))) {
    return At(position, QueryError(10744, "FETCH needs at least one row"));
  }
  ASSIGN_OR_RETURN(query.fetch, ParseExpression());
  RETURN_IF_ERROR(expect_rows());
  return tokens_.Expect("ONLY");
}

Result<ast::ForJson> Parser::ParseForJson() {
  ast::ForJson format{tokens_.position(), tokens_.Accept("FOR JSON AUTO")};
  if (!format.is_auto && !tokens_.Accept("FOR JSON PATH")) {
    tokens_.Accept("FOR JSON");
    return tokens_.Unexpected("PATH or AUTO");
  }
  while (tokens_.Accept(",")) {
    if (tokens_.Accept("INCLUDE_NULL_VALUES")) {
      format.includes_nulls = true;
    } else if (tokens_.Accept("WITHOUT_ARRAY_WRAPPER")) {
      format.is_array = false;
    } else if (tokens_.Accept("ROOT (")) {
      if (tokens_.Peek().kind != TokenKind::kString) return tokens_.Unexpected("a string");
      format.root = tokens_.Next().text;
      RETURN_IF_ERROR(tokens_.Expect(")"));
    } else if (tokens_.Accept("ROOT")) {
      format.root = "root";
    } else {
      return tokens_.Unexpected("ROOT, INCLUDE_NULL_VALUES or WITHOUT_ARRAY_WRAPPER");
    }
  }
  if (!format.root || format.is_array) return format;
  return At(format.position,
            QueryError(13620, "ROOT and WITHOUT_ARRAY_WRAPPER cannot be used together"));
}

Result<ast::Top> Parser::ParseTop() {
  if (!tokens_.Sees("(") && tokens_.Peek().kind != TokenKind::kNumber) {
    return tokens_.Unexpected("a number, or an expression in brackets");
  }
  ast::Top top;
  ASSIGN_OR_RETURN(top.count, ParseOperand());
  top.is_percent = tokens_.Accept("PERCENT");
  top.has_ties = tokens_.Accept("WITH TIES");
  return top;
}

Result<std::unique_ptr<ast::Select>> Parser::ParseSelect() {
  RETURN_IF_ERROR(tokens_.Expect("SELECT"));
  auto select = std::make_unique<ast::Select>();
  select->is_distinct = !tokens_.Accept("ALL") && tokens_.Accept("DISTINCT");
  if (tokens_.Accept("TOP")) {
    ASSIGN_OR_RETURN(select->top, ParseTop());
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
  if (tokens_.Accept("GROUP BY")) RETURN_IF_ERROR(ParseGroupBy(*select));
  if (tokens_.Accept("HAVING")) {
    ASSIGN_OR_RETURN(select->having, ParseExpression());
  }
  if (tokens_.Accept("WINDOW")) RETURN_IF_ERROR(ParseWindowClause(*select));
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
  if (tokens_.Sees("WINDOW") && tokens_.Sees("AS (", 2)) return std::nullopt;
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
