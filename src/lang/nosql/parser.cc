#include "lang/nosql/parser.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/format.h"
#include "base/limits.h"
#include "lang/nosql/grammar.h"

namespace parallax::lang::nosql {
namespace {

using syntax::At;
using syntax::Escapes;
using syntax::TokenKind;
using Op = Expression::Op;

constexpr auto kQuotings = std::to_array<syntax::Quoting>({
    {"'", "'", TokenKind::kString, Escapes::kBackslash},
    {"\"", "\"", TokenKind::kString, Escapes::kBackslash},
});
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"(", ")",  "[",  "]", "{",  "}", ",",  ".", ":", "?", "??", "+",  "-",  "*",  "/",  "%",
     "=", "!=", "<>", "<", "<=", ">", ">=", "&", "|", "^", "~",  "||", "<<", ">>", ">>>"});
constexpr syntax::Dialect kDialect{
    .quotings = kQuotings,
    .symbols = kSymbols,
    .line_comment = "--",
    .block_comments = syntax::BlockComments::kFlat,
    .parameter_marks = "@",
    .keywords_ignore_case = true,
    .bare_decimal_points = true,
};

constexpr auto kReserved = std::to_array<std::string_view>(
    {"and",    "array",  "as",    "asc",       "between", "by",     "desc",  "distinct",
     "escape", "exists", "false", "from",      "group",   "having", "in",    "join",
     "like",   "limit",  "not",   "null",      "offset",  "or",     "order", "select",
     "top",    "true",   "udf",   "undefined", "value",   "where"});
static_assert(std::ranges::is_sorted(kReserved));

std::vector<const char*> EndsOf(const std::vector<syntax::Token>& tokens) {
  std::vector<const char*> ends;
  ends.reserve(tokens.size());
  for (const syntax::Token& token : tokens) {
    if (token.kind != TokenKind::kEnd) ends.push_back(token.spelling.end());
  }
  return ends;
}

// The name that a projection or a source has if it is given none.
std::string ImpliedName(const Expression& expression) {
  const bool is_named = expression.op == Op::kName || expression.op == Op::kProperty;
  return is_named ? expression.name : "";
}

}  // namespace

Result<Select> Parse(std::string_view text, const StringMap<Value>& parameters, Form form) {
  if (text.size() > limits::kNoSqlQueryBytes) {
    return Fail(ErrorCode::kInvalidArgument, "the query is {} bytes long; the limit is {}",
                text.size(), limits::kNoSqlQueryBytes);
  }
  ASSIGN_OR_RETURN(auto tokens, syntax::Tokenize(text, kDialect));
  return Grammar(std::move(tokens), kDialect, parameters).ParseQuery(form);
}

Grammar::Grammar(std::vector<syntax::Token> tokens, const syntax::Dialect& dialect,
                 const StringMap<Value>& parameters)
    : token_ends_(EndsOf(tokens)), tokens_(std::move(tokens), dialect), parameters_(parameters) {}

Result<Select> Grammar::ParseQuery(Form form) {
  Select select;
  if (form == Form::kFilter) {
    if (!tokens_.Sees("FROM")) return tokens_.Unexpected("'FROM'");
    select.shape = Select::Shape::kValue;
    select.projection.constant = Value::Boolean(true);
  } else {
    RETURN_IF_ERROR(ParseProjection(select));
  }
  RETURN_IF_ERROR(ParseClauses(select));
  if (tokens_.Peek().kind != TokenKind::kEnd) return tokens_.Unexpected("the end of the query");
  return select;
}

Result<Select> Grammar::ParseSelect() {
  Select select;
  RETURN_IF_ERROR(ParseProjection(select));
  RETURN_IF_ERROR(ParseClauses(select));
  return select;
}

Status Grammar::ParseClauses(Select& select) {
  if (tokens_.Accept("FROM")) RETURN_IF_ERROR(ParseFrom(select));
  if (tokens_.Accept("WHERE")) {
    ASSIGN_OR_RETURN(select.where, ParseExpression());
  }
  for (bool more = tokens_.Accept("GROUP BY"); more; more = tokens_.Accept(",")) {
    ASSIGN_OR_RETURN(select.group_by.emplace_back(), ParseExpression());
  }
  if (tokens_.Accept("ORDER BY")) RETURN_IF_ERROR(ParseOrderBy(select));
  if (const auto position = tokens_.position(); tokens_.Accept("OFFSET")) {
    if (select.has_top)
      return At(position, Fail(ErrorCode::kInvalidArgument, "TOP cannot be used with OFFSET"));
    ASSIGN_OR_RETURN(select.offset, ParseCount());
    RETURN_IF_ERROR(tokens_.Expect("LIMIT"));
    ASSIGN_OR_RETURN(select.limit, ParseCount());
  }
  return {};
}

Status Grammar::ParseProjection(Select& select) {
  RETURN_IF_ERROR(tokens_.Expect("SELECT"));
  select.is_distinct = tokens_.Accept("DISTINCT");
  select.has_top = tokens_.Accept("TOP");
  if (select.has_top) {
    ASSIGN_OR_RETURN(select.limit, ParseCount());
    select.is_distinct = select.is_distinct || tokens_.Accept("DISTINCT");
  }
  Expression& projection = select.projection;
  projection.position = tokens_.position();
  if (tokens_.Accept("*")) return {};
  if (tokens_.Accept("VALUE")) {
    select.shape = Select::Shape::kValue;
    ASSIGN_OR_RETURN(projection, ParseExpression());
    return {};
  }
  select.shape = Select::Shape::kList;
  projection.op = Op::kObject;
  std::size_t unnamed = 0;
  do {
    ASSIGN_OR_RETURN(projection.operands.emplace_back(), ParseExpression());
    ASSIGN_OR_RETURN(std::string name, ParseAlias());
    if (name.empty()) name = ImpliedName(projection.operands.back());
    projection.keys.push_back(name.empty() ? Formatted("${}", ++unnamed) : name);
  } while (tokens_.Accept(","));
  return CheckKeysDiffer(projection);
}

Status Grammar::ParseFrom(Select& select) {
  const char* start = tokens_.Peek().spelling.data();
  ASSIGN_OR_RETURN(select.sources.emplace_back(), ParseSource());
  while (tokens_.Accept("JOIN")) {
    if (++joins_ > limits::kNoSqlJoins) {
      return At(tokens_.position(), Fail(ErrorCode::kInvalidArgument, "a query may have {} JOINs",
                                         limits::kNoSqlJoins));
    }
    ASSIGN_OR_RETURN(select.sources.emplace_back(), ParseSource());
  }
  select.from_text = TextFrom(start);
  return {};
}

Result<Source> Grammar::ParseSource() {
  Source source;
  source.iterates = SeesName() && tokens_.Sees("IN", 1);
  if (source.iterates) {
    source.alias = tokens_.Next().text;
    tokens_.Next();
  }
  ASSIGN_OR_RETURN(source.collection, ParseAccess());
  if (source.iterates) return source;
  ASSIGN_OR_RETURN(source.alias, ParseAlias());
  if (source.alias.empty()) source.alias = ImpliedName(source.collection);
  return source;
}

Status Grammar::ParseOrderBy(Select& select) {
  select.is_ranked = tokens_.Sees("RANK") && (tokens_.Sees("(", 1) || tokens_.Sees("(", 2));
  if (select.is_ranked) {
    tokens_.Next();
    ASSIGN_OR_RETURN(select.order_by.emplace_back().expression, ParseExpression());
    return {};
  }
  do {
    SortKey& key = select.order_by.emplace_back();
    ASSIGN_OR_RETURN(key.expression, ParseExpression());
    key.is_descending = tokens_.Accept("DESC");
    key.has_direction = key.is_descending || tokens_.Accept("ASC");
  } while (tokens_.Accept(","));
  return {};
}

Result<std::uint64_t> Grammar::ParseCount() {
  constexpr std::int64_t kMost = std::numeric_limits<std::uint32_t>::max();
  const syntax::Position position = tokens_.position();
  const TokenKind kind = tokens_.Peek().kind;
  if (kind != TokenKind::kNumber && kind != TokenKind::kParameter)
    return tokens_.Unexpected("a count");
  ASSIGN_OR_RETURN(const Value value, ParseLiteral());
  const std::int64_t count = value.integer().value_or(-1);
  if (count < 0 || count > kMost) {
    return At(position, Fail(ErrorCode::kInvalidArgument,
                             "a count must be a whole number from 0 to {}", kMost));
  }
  return count;
}

Result<std::string> Grammar::ParseAlias() {
  if (tokens_.Accept("AS") && !SeesName())
    return tokens_.Unexpected("a name that is not a keyword");
  return SeesName() ? tokens_.Next().text : "";
}

bool Grammar::SeesName() const {
  return tokens_.Peek().kind == TokenKind::kWord &&
         !std::ranges::binary_search(kReserved, AsciiLower(tokens_.Peek().text));
}

Status Grammar::CheckKeysDiffer(const Expression& object) {
  std::vector<std::string_view> keys(object.keys.begin(), object.keys.end());
  std::ranges::sort(keys);
  const auto repeat = std::ranges::adjacent_find(keys);
  if (repeat == keys.end()) return {};
  return At(object.position, Fail(ErrorCode::kInvalidArgument, "two properties are named '{}'",
                                  Abbreviate(*repeat)));
}

std::string_view Grammar::TextFrom(const char* start) const {
  return {start, *std::prev(std::ranges::upper_bound(token_ends_, tokens_.Peek().spelling.data()))};
}

}  // namespace parallax::lang::nosql
