// Common table expressions: inlined, shared or recursive.

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "lang/tsql/binder.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"

namespace parallax::lang::tsql {
namespace {

using plan::ExpressionPtr;
using plan::Function;
using plan::MakeRelation;
using plan::TypeKind;
using Operator = ast::Term::Operator;

plan::Union::Branch BranchOf(plan::RelationPtr relation, std::span<const NamedColumn> columns) {
  plan::Union::Branch branch{std::move(relation)};
  for (const NamedColumn& column : columns) branch.values.push_back(column.value);
  return branch;
}

// Whether a column of type `anchor` holds every value of type `step` unchanged.
bool Holds(const plan::Type& anchor, const plan::Type& step) {
  if (step.is(TypeKind::kNull)) return true;
  if (anchor.kind != step.kind || anchor.scale != step.scale) return false;
  if (anchor.is(TypeKind::kDecimal)) return anchor.precision >= step.precision;
  return anchor.length == 0 || (step.length != 0 && step.length <= anchor.length);
}

}  // namespace

// Most are bound afresh at each mention, so that each reads only the files and fields that it
// needs. One that is mentioned twice and must see all its input to give any row is computed once.
Result<Binder::Bound> Binder::BindCommonTable(const ast::CommonTable& table,
                                              syntax::Position position) {
  if (recursion_ != nullptr && recursion_->table == &table) return ReadLastRound(position);
  if (const auto known = shared_tables_.find(&table); known != shared_tables_.end()) {
    return ReadShared(known->second);
  }
  Recursion* const enclosing = std::exchange(recursion_, nullptr);
  const bool is_recursive = std::ranges::any_of(table.query->terms, &ast::Term::is_recursive);
  const std::size_t summaries = summaries_;
  Result<Bound> bound =
      is_recursive ? BindRecursion(table, position) : BindQuery(*table.query, nullptr);
  recursion_ = enclosing;
  if (!bound || is_recursive) return bound;
  RETURN_IF_ERROR(Locate(position, NameColumns(bound->columns, table.column_names)));
  const auto has_fields = [&](const NamedColumn& column) { return registry_.HasFields(column); };
  if (table.mentions < 2 || summaries_ == summaries ||
      std::ranges::any_of(bound->columns, has_fields)) {
    return bound;
  }
  const SharedTable& shared = shared_tables_[&table] = {registry_.NewId(), bound->columns};
  shared_.push_back({shared.id, BranchOf(bound->relation, bound->columns)});
  return ReadShared(shared);
}

Binder::Bound Binder::ReadShared(const SharedTable& table) {
  plan::SharedScan scan{table.id};
  Bound bound{.columns = table.columns};
  for (NamedColumn& column : bound.columns) {
    column.value =
        plan::Reference(column.value->type, scan.columns.emplace_back(registry_.NewId()));
    column.origin.reset();
  }
  bound.relation = MakeRelation(std::move(scan));
  return bound;
}

Result<Binder::Bound> Binder::BindRecursion(const ast::CommonTable& table,
                                            syntax::Position position) {
  const ast::Query& query = *table.query;
  const std::span terms(query.terms);
  const auto first_step = std::ranges::find_if(terms, &ast::Term::is_recursive);
  const auto refuse = [&](int number, std::string_view what) {
    return At(position, QueryError(number, "the recursive common table expression '{}' {}",
                                   Abbreviate(table.name), what));
  };
  if (terms.size() == 1 || std::any_of(first_step, terms.end(), [](const ast::Term& term) {
        return term.joined_by != Operator::kUnionAll;
      })) {
    return refuse(252, "needs UNION ALL before each part that mentions it");
  }
  if (first_step == terms.begin())
    return refuse(246, "must start with a part that is not recursive");
  if (!std::all_of(first_step, terms.end(), [](const auto& term) { return term.is_recursive; })) {
    return refuse(247, "must have its recursive parts last");
  }
  if (query.offset || query.for_json) return refuse(461, "cannot have OFFSET or FOR JSON");

  // A last column, which no name reaches, counts the rounds.
  ASSIGN_OR_RETURN(Bound start, BindTerms({terms.begin(), first_step}, nullptr));
  RETURN_IF_ERROR(Locate(position, NameColumns(start.columns, table.column_names)));
  start.columns.push_back({.value = plan::Integer(0)});
  Recursion recursion{&table, {registry_.NewId(), start.columns}, depth_};
  recursion_ = &recursion;
  std::vector<Bound> steps;
  for (const ast::Term& term : std::span(first_step, terms.end())) {
    ASSIGN_OR_RETURN(steps.emplace_back(), BindStep(term));
  }
  ASSIGN_OR_RETURN(const Bound step, Combine(std::move(steps)));
  shared_.push_back({recursion.shared.id, BranchOf(start.relation, start.columns),
                     BranchOf(step.relation, step.columns)});
  recursion.shared.columns.pop_back();
  return ReadShared(shared_tables_[&table] = std::move(recursion.shared));
}

Result<Binder::Bound> Binder::BindStep(const ast::Term& term) {
  recursion_->round = nullptr;
  ASSIGN_OR_RETURN(Bound step, BindTerm(term, nullptr));
  const std::vector<NamedColumn>& columns = recursion_->shared.columns;
  if (step.columns.size() + 1 != columns.size()) {
    return At(term.position, QueryError(205, "each side of UNION ALL needs as many columns"));
  }
  for (std::size_t i = 0; i < step.columns.size(); ++i) {
    ExpressionPtr& value = step.columns[i].value;
    const plan::Type& type = columns[i].value->type;
    if (!Holds(type, value->type)) {
      return At(term.position,
                QueryError(240,
                           "the column '{}' has another type or size in the recursive part than in "
                           "the first; CAST both to one",
                           Abbreviate(columns[i].name)));
    }
    ASSIGN_OR_RETURN(value, Convert(value, type));
  }
  ExpressionPtr round =
      plan::Call(plan::kInt64, Function::kAdd, {recursion_->round, plan::Integer(1)});
  if (max_recursion_ > 0) {
    round = plan::InRange(round, {}, max_recursion_, 530,
                          Formatted("the recursion has not ended after {} rounds; OPTION "
                                    "(MAXRECURSION n) sets that limit",
                                    max_recursion_));
  }
  step.columns.push_back({.value = std::move(round)});
  return step;
}

Result<Binder::Bound> Binder::ReadLastRound(syntax::Position position) {
  if (depth_ != recursion_->depth) {
    return At(position, QueryError(465, "a recursive mention cannot stand in a subquery"));
  }
  if (recursion_->round) {
    return At(position, QueryError(253, "a recursive part can mention its table only once"));
  }
  Bound bound = ReadShared(recursion_->shared);
  recursion_->round = bound.columns.back().value;
  bound.columns.pop_back();
  Windowing windowing(registry_);
  recursion_->row = windowing.Add({{0, plan::kInt64, plan::AggregateFunction::kRowNumber}});
  // Every row passes. But if nothing read the count, the engine would neither compute nor check it.
  bound.relation = MakeRelation(
      plan::Filter{std::move(windowing).Finish(bound.relation),
                   plan::Test(Function::kGreaterOrEqual, {recursion_->round, plan::Integer(0)})});
  return bound;
}

Status Binder::CheckNotInStep(bool was_in_step, int number, std::string_view what,
                              syntax::Position position) const {
  if (was_in_step || !is_in_step()) return {};
  return At(position, QueryError(number, "the recursive part of '{}' cannot have {}",
                                 Abbreviate(recursion_->table->name), what));
}

}  // namespace parallax::lang::tsql
