// GROUP BY, and windows.

#include <algorithm>
#include <cstdint>

#include "base/limits.h"
#include "base/text.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/parser.h"

namespace parallax::lang::tsql {
namespace {

using ast::GroupingSets;
using syntax::TokenKind;

std::unexpected<Error> TooManySets() {
  return QueryError(10703, "GROUP BY has more than the limit of {} grouping sets",
                    limits::kGroupingSets);
}

// Each of `left` together with each of `right`.
Result<GroupingSets> Multiply(GroupingSets left, const GroupingSets& right) {
  if (left.size() * right.size() > limits::kGroupingSets) return TooManySets();
  GroupingSets product;
  std::size_t terms = 0;
  for (std::vector<std::size_t>& first : left) {
    for (const std::vector<std::size_t>& second : right) {
      product.push_back(right.size() == 1 ? std::exchange(first, {}) : first);
      product.back().append_range(second);
      terms += product.back().size();
      if (terms > limits::kQueryTerms) return TooManySets();
    }
  }
  return product;
}

Result<GroupingSets> Rollup(const GroupingSets& parts) {
  GroupingSets sets(1);
  std::size_t terms = 0;
  for (const std::vector<std::size_t>& part : parts) {
    sets.push_back(sets.back());
    sets.back().append_range(part);
    terms += sets.back().size();
    if (terms > limits::kQueryTerms) return TooManySets();
  }
  return sets;
}

Result<GroupingSets> Cube(const GroupingSets& parts) {
  GroupingSets sets(1);
  for (const std::vector<std::size_t>& part : parts) {
    ASSIGN_OR_RETURN(sets, Multiply(std::move(sets), {part, {}}));
  }
  return sets;
}

// Tells (a, b) and () from (a + b) * 2.
bool SeesListInBrackets(const syntax::TokenStream& tokens) {
  if (!tokens.Sees("(") || tokens.Sees("( SELECT")) return false;
  int open = 1;
  for (std::size_t ahead = 1; open > 0 && tokens.Peek(ahead).kind != TokenKind::kEnd; ++ahead) {
    const std::string_view spelling = tokens.Peek(ahead).spelling;
    if (spelling == "," && open == 1) return true;
    if (spelling == "(") ++open;
    if (spelling == ")") --open;
  }
  return tokens.Sees("( )");
}

// As in plan::Frame. `unbounded` is the direction in which this end may have no bound.
Result<std::optional<std::int64_t>> ParseBound(syntax::TokenStream& tokens,
                                               std::string_view unbounded) {
  if (tokens.Accept("CURRENT ROW")) return 0;
  if (tokens.Accept("UNBOUNDED")) {
    RETURN_IF_ERROR(tokens.Expect(unbounded));
    return std::nullopt;
  }
  const auto rows = ParseNumber<std::int64_t>(tokens.Peek().spelling);
  if (!rows) return tokens.Unexpected("UNBOUNDED, CURRENT ROW or a whole number");
  tokens.Next();
  if (tokens.Accept("PRECEDING")) return -*rows;
  if (tokens.Accept("FOLLOWING")) return *rows;
  return tokens.Unexpected("PRECEDING or FOLLOWING");
}

}  // namespace

Status Parser::ParseGroupBy(ast::Select& select) {
  const syntax::Position position = tokens_.position();
  if (tokens_.Sees("ALL")) return At(position, NotSupported("GROUP BY ALL"));
  GroupingSets& sets = select.grouping_sets = GroupingSets(1);
  do {
    ASSIGN_OR_RETURN(const GroupingSets element, ParseGroupingElement(select));
    ASSIGN_OR_RETURN(sets, Locate(position, Multiply(std::move(sets), element)));
    tokens_.Accept("WITH ( DISTRIBUTED_AGG )");
  } while (tokens_.Accept(","));
  const bool is_rollup = tokens_.Accept("WITH ROLLUP");
  if (!is_rollup && !tokens_.Accept("WITH CUBE")) return {};
  if (sets.size() > 1) {
    return At(position, QueryError(10702, "WITH ROLLUP and WITH CUBE need a plain GROUP BY"));
  }
  GroupingSets parts;
  for (const std::size_t key : sets[0]) parts.push_back({key});
  ASSIGN_OR_RETURN(sets, Locate(position, is_rollup ? Rollup(parts) : Cube(parts)));
  return {};
}

Result<GroupingSets> Parser::ParseGroupingElement(ast::Select& select) {
  const syntax::Position position = tokens_.position();
  GroupingSets sets;
  if (tokens_.Accept("GROUPING SETS (")) {
    do {
      ASSIGN_OR_RETURN(const GroupingSets element,
                       tokens_.Nested([&] { return ParseGroupingElement(select); }));
      sets.append_range(element);
      if (sets.size() > limits::kGroupingSets) return At(position, TooManySets());
    } while (tokens_.Accept(","));
    RETURN_IF_ERROR(tokens_.Expect(")"));
    return sets;
  }
  const bool is_rollup = tokens_.Accept("ROLLUP (");
  const bool is_plain = !is_rollup && !tokens_.Accept("CUBE (");
  do {
    ASSIGN_OR_RETURN(sets.emplace_back(), ParseGroupingKeys(select));
    if (is_plain) return sets;
  } while (tokens_.Accept(","));
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return Locate(position, is_rollup ? Rollup(sets) : Cube(sets));
}

// One expression, or any number in brackets.
Result<std::vector<std::size_t>> Parser::ParseGroupingKeys(ast::Select& select) {
  std::vector<std::size_t> keys;
  if (tokens_.Accept("( )")) return keys;
  const bool is_list = SeesListInBrackets(tokens_) && tokens_.Accept("(");
  do {
    keys.push_back(select.group_by.size());
    ASSIGN_OR_RETURN(select.group_by.emplace_back(), ParseExpression());
  } while (is_list && tokens_.Accept(","));
  if (is_list) RETURN_IF_ERROR(tokens_.Expect(")"));
  return keys;
}

Status Parser::ParseWindowClause(ast::Select& select) {
  do {
    const syntax::Position position = tokens_.position();
    ASSIGN_OR_RETURN(const std::string name, ParseIdentifier());
    RETURN_IF_ERROR(tokens_.Expect("AS"));
    ASSIGN_OR_RETURN(ast::Window window, ParseWindow());
    if (!select.windows.emplace(FoldCase(name), std::move(window)).second) {
      return At(position, QueryError(16211, "two windows are named '{}'", Abbreviate(name)));
    }
  } while (tokens_.Accept(","));
  return {};
}

Status Parser::ParseCallClauses(Node& call) {
  ast::CallClauses clauses;
  if (tokens_.Accept("IGNORE NULLS")) {
    clauses.ignores_nulls = true;
  } else if (tokens_.Accept("RESPECT NULLS")) {
    clauses.ignores_nulls = false;
  }
  if (tokens_.Accept("WITHIN GROUP (")) {
    if (!tokens_.Sees("ORDER BY")) return tokens_.Unexpected("ORDER BY");
    ASSIGN_OR_RETURN(clauses.within_group, ParseOrder());
    RETURN_IF_ERROR(tokens_.Expect(")"));
  }
  if (tokens_.Sees("OVER (") && tokens_.Accept("OVER")) {
    ASSIGN_OR_RETURN(clauses.over, ParseWindow());
  } else if (tokens_.Accept("OVER")) {
    clauses.over.emplace(tokens_.position());
    ASSIGN_OR_RETURN(clauses.over->base, ParseIdentifier());
  }
  if (clauses.ignores_nulls || !clauses.within_group.empty() || clauses.over) {
    call.clauses = std::make_unique<ast::CallClauses>(std::move(clauses));
  }
  return {};
}

Result<ast::Window> Parser::ParseWindow() {
  const auto sees_frame = [&] { return tokens_.Sees("ROWS") || tokens_.Sees("RANGE"); };
  ast::Window window{tokens_.position()};
  RETURN_IF_ERROR(tokens_.Expect("("));
  if (SeesIdentifier() && !tokens_.Sees("PARTITION BY") && !sees_frame()) {
    window.base = tokens_.Next().text;
  }
  if (tokens_.Accept("PARTITION BY")) RETURN_IF_ERROR(ParseExpressions(window.partition));
  ASSIGN_OR_RETURN(window.order, ParseOrder());
  if (sees_frame()) {
    ASSIGN_OR_RETURN(window.frame, ParseFrame());
  }
  RETURN_IF_ERROR(tokens_.Expect(")"));
  return window;
}

Result<plan::Frame> Parser::ParseFrame() {
  plan::Frame frame{.last = 0, .has_peers = tokens_.Sees("RANGE")};
  const syntax::Position position = tokens_.Next().position;
  const bool has_both_ends = tokens_.Accept("BETWEEN");
  ASSIGN_OR_RETURN(frame.first, ParseBound(tokens_, "PRECEDING"));
  if (has_both_ends) {
    RETURN_IF_ERROR(tokens_.Expect("AND"));
    ASSIGN_OR_RETURN(frame.last, ParseBound(tokens_, "FOLLOWING"));
  }
  const std::int64_t first = frame.first.value_or(0);
  const std::int64_t last = frame.last.value_or(0);
  if (frame.has_peers && (first != 0 || last != 0)) {
    return At(position, QueryError(4194, "RANGE takes only UNBOUNDED and CURRENT ROW; use ROWS"));
  }
  if (frame.first && frame.last && std::clamp(first, -1L, 1L) > std::clamp(last, -1L, 1L)) {
    return At(position, QueryError(4193, "the window's frame ends before it starts"));
  }
  return frame;
}

}  // namespace parallax::lang::tsql
