// Subqueries. DuckDB runs one as a join, for every row, even in a branch of CASE that the row does
// not take. So one in a branch is written in a way that only rows which reach it can make it fail.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "engine/errors.h"
#include "engine/expression_writer.h"
#include "engine/functions.h"
#include "engine/sql_spelling.h"

namespace parallax::engine {
namespace {

using plan::Expression;
using Kind = Expression::Kind;

// Each subquery repeats its guards, so they are bounded.
constexpr std::size_t kMostGuardTerms = 1024;

bool MayGiveManyRows(const plan::Relation& relation) {
  if (const auto* project = std::get_if<plan::Project>(&relation.node)) {
    return MayGiveManyRows(*project->input);
  }
  if (const auto* limit = std::get_if<plan::Limit>(&relation.node)) {
    return !limit->count || limit->count->literal != plan::OwnedValue(std::int64_t{1});
  }
  const auto* aggregate = std::get_if<plan::Aggregate>(&relation.node);
  return aggregate == nullptr || !aggregate->keys.empty() || !aggregate->sets.empty();
}

}  // namespace

void ExpressionWriter::WriteSubquery(const Expression& subquery) {
  ++subqueries_;
  std::vector<Guard> guards = std::exchange(guards_, {});
  // A guard may rely on those before it, so only a prefix will do.
  std::size_t terms = 0;
  const std::span usable(guards.begin(), std::ranges::find_if(guards, [&](const Guard& guard) {
                           terms += guard.condition->terms;
                           return terms > kMostGuardTerms || !IsRepeatable(*guard.condition);
                         }));
  if (!guards_subqueries_ || guards.empty()) {
    WriteSubqueryAlone(subquery, false);
  } else if (subquery.kind == Kind::kScalarSubquery && MayGiveManyRows(*subquery.relation)) {
    // The subquery only counts its rows, and the branch checks the count.
    const auto check = plan::Test(plan::Function::kRequire, {});
    sql_ += "list_transform([";
    WriteGuarded(subquery, usable, true);
    sql_.append("], lambda s: CASE WHEN ").append(KernelName(*check)).append("(s.n < 2, ");
    WriteList(plan::Expressions{plan::Integer(kManyRowsNumber), plan::Text(kManyRows)});
    sql_ += ") THEN s.x END)[1]";
  } else {
    WriteGuarded(subquery, usable, false);
  }
  guards_ = std::move(guards);
}

// The subquery takes the outer columns that it needs from a row that exists only if `guards` hold.
void ExpressionWriter::WriteGuarded(const Expression& subquery, std::span<const Guard> guards,
                                    bool counts_rows) {
  constexpr std::string_view kSelect = "(SELECT ";
  const std::size_t start = sql_.size();
  sql_ += kSelect;
  const std::set<plan::ColumnId> outer = WriteSubqueryAlone(subquery, counts_rows);
  if (guards.empty() || outer.empty()) {
    // Only the bracket stays. Offsets into the text must not move.
    std::ranges::fill(std::span(sql_).subspan(start + 1, kSelect.size() - 1), ' ');
    sql_ += ")";
    return;
  }
  sql_ += " FROM (SELECT ";
  WriteEach(outer, ", ", [&](plan::ColumnId column) { WriteName(column); });
  sql_ += " WHERE CASE";
  for (const Guard& guard : guards) {
    sql_ += " WHEN (";
    WriteValue(*guard.condition);
    sql_ += guard.is_true ? ") IS NOT TRUE THEN false" : ") THEN false";
    guards_.push_back(guard);
  }
  sql_ += " ELSE true END))";
}

// If it `counts_rows`, it gives a struct of a row's value, x, and the number of rows, n. Returns
// the columns that its SELECT takes from outside.
std::set<plan::ColumnId> ExpressionWriter::WriteSubqueryAlone(const Expression& subquery,
                                                              bool counts_rows) {
  if (subquery.kind == Kind::kAnySubquery) {
    sql_ += "(";
    WriteValue(*subquery.arguments[0]);
    sql_.append(NativeSpelling(subquery).separator).append("ANY ");
  }
  if (subquery.kind == Kind::kExists) sql_ += "EXISTS ";
  sql_ += counts_rows ? "(SELECT {'x': first(x), 'n': count_star()} FROM (" : "(";
  const std::ptrdiff_t mentioned_before = std::ssize(mentioned_);
  const std::size_t defined_before = defined_.size();
  const std::span arguments(subquery.arguments);
  WriteSelect(arguments.last(arguments.empty() ? 0 : 1), *subquery.relation);
  if (counts_rows) sql_ += ") AS t(x)";
  sql_ += subquery.kind == Kind::kAnySubquery ? "))" : ")";
  std::set<plan::ColumnId> outer(mentioned_.begin() + mentioned_before, mentioned_.end());
  for (const plan::ColumnId own : std::span(defined_).subspan(defined_before)) outer.erase(own);
  return outer;
}

}  // namespace parallax::engine
