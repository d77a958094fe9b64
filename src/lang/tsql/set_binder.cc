// UNION, EXCEPT and INTERSECT, and subqueries.

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "lang/tsql/binder.h"
#include "lang/tsql/comparison.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::ExpressionPtr;
using plan::Function;
using plan::MakeRelation;
using Kind = ast::Expression::Kind;
using Operator = ast::Term::Operator;

std::unexpected<Error> UnevenTerms(const ast::Term& term) {
  return At(term.position,
            QueryError(205, "each side of UNION, EXCEPT or INTERSECT needs as many columns"));
}

Function Opposite(Function comparison) {
  switch (comparison) {
    case Function::kEqual: return Function::kNotEqual;
    case Function::kNotEqual: return Function::kEqual;
    case Function::kLess: return Function::kGreaterOrEqual;
    case Function::kLessOrEqual: return Function::kGreater;
    case Function::kGreater: return Function::kLessOrEqual;
    default: return Function::kLess;
  }
}

}  // namespace

Result<Binder::Bound> Binder::BindTerms(std::span<const ast::Term> terms, Scope* outer) {
  // Removing duplicates covers all the terms before, so it is put off while such terms follow.
  std::vector<Bound> branches;
  bool has_duplicates_to_remove = false;
  const auto settle = [&]() -> Result<Bound> {
    ASSIGN_OR_RETURN(Bound bound, Locate(terms[0].position, Combine(std::exchange(branches, {}))));
    if (std::exchange(has_duplicates_to_remove, false)) RemoveDuplicates(bound);
    return bound;
  };
  for (auto first = terms.begin(); first != terms.end();) {
    const auto last = std::find_if(first + 1, terms.end(), [](const ast::Term& term) {
      return term.joined_by != Operator::kIntersect;
    });
    ASSIGN_OR_RETURN(Bound right, BindIntersection({first, last}, outer));
    if (!branches.empty() && right.columns.size() != branches[0].columns.size()) {
      return UnevenTerms(*first);
    }
    if (first->joined_by == Operator::kExcept) {
      RETURN_IF_ERROR(CountJoin(first->position));
      has_duplicates_to_remove = false;
      ASSIGN_OR_RETURN(Bound left, settle());
      ASSIGN_OR_RETURN(right, Sift(std::move(left), std::move(right), *first));
    } else if (first->joined_by == Operator::kUnion) {
      has_duplicates_to_remove = true;
    } else if (has_duplicates_to_remove &&
               !std::ranges::contains(first, terms.end(), Operator::kUnion,
                                      &ast::Term::joined_by)) {
      ASSIGN_OR_RETURN(Bound distinct, settle());
      branches.push_back(std::move(distinct));
    }
    branches.push_back(std::move(right));
    first = last;
  }
  return settle();
}

Result<Binder::Bound> Binder::BindIntersection(std::span<const ast::Term> terms, Scope* outer) {
  ASSIGN_OR_RETURN(Bound left, BindTerm(terms[0], outer));
  for (const ast::Term& term : terms.subspan(1)) {
    RETURN_IF_ERROR(CountJoin(term.position));
    ASSIGN_OR_RETURN(Bound right, BindTerm(term, outer));
    if (right.columns.size() != left.columns.size()) return UnevenTerms(term);
    ASSIGN_OR_RETURN(left, Sift(std::move(left), std::move(right), term));
  }
  return left;
}

Result<Binder::Bound> Binder::BindTerm(const ast::Term& term, Scope* outer) {
  if (term.query) {
    RETURN_IF_ERROR(CountTable(term.position));
    return BindQuery(*term.query, outer);
  }
  const ast::Select& select = *term.select;
  const auto is_literal = [](const ast::SelectItem& item) { return item.value.IsLiteral(); };
  if (!select.IsOneRow() || !std::ranges::all_of(select.items, is_literal)) {
    return BindSelect(select, nullptr, outer);
  }
  // Drivers send thousands of such terms, which Combine makes into one table.
  if (select.items.size() > limits::kResultColumns) return TooManyColumns(term.position);
  Scope scope(registry_, outer);
  Bound row;
  const std::size_t terms = terms_;
  for (const auto& [node, alias] : select.items) {
    ASSIGN_OR_RETURN(ExpressionPtr value, BindValue(node, scope));
    row.columns.push_back({alias.value_or(""), std::move(value)});
  }
  terms_ = terms + 1;
  return row;
}

Result<Binder::Bound> Binder::Combine(std::vector<Bound> branches) {
  if (branches.size() == 1 && branches[0].relation) return std::move(branches[0]);
  std::vector<plan::Expressions> rows(branches.size());
  Bound combined;
  plan::Union node;
  for (std::size_t column = 0; column < branches[0].columns.size(); ++column) {
    plan::Expressions values;
    bool lacks_type = false;
    for (const Bound& branch : branches) {
      values.push_back(branch.columns[column].value);
      lacks_type |= branch.columns[column].lacks_type;
    }
    const plan::Type type = CommonType(values);
    ASSIGN_OR_RETURN(values, ConvertAll(std::move(values), type));
    for (std::size_t i = 0; i < values.size(); ++i) rows[i].push_back(std::move(values[i]));
    node.columns.push_back(registry_.NewId());
    const NamedColumn& first = branches[0].columns[column];
    combined.columns.push_back({first.name, plan::Reference(type, node.columns.back()),
                                std::nullopt, first.property, lacks_type});
  }
  plan::Values constants;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    if (branches[i].relation) {
      node.branches.push_back({branches[i].relation, std::move(rows[i])});
    } else {
      constants.rows.push_back(std::move(rows[i]));
    }
  }
  if (!constants.rows.empty()) {
    plan::Union::Branch branch;
    for (const NamedColumn& column : combined.columns) {
      constants.columns.push_back(registry_.NewId());
      branch.values.push_back(plan::Reference(column.value->type, constants.columns.back()));
    }
    branch.input = MakeRelation(std::move(constants));
    node.branches.insert(branches[0].relation ? node.branches.end() : node.branches.begin(),
                         std::move(branch));
  }
  combined.relation = MakeRelation(std::move(node));
  return combined;
}

// Groups the rows of both sides together, and asks of each group which sides it came from. So rows
// match exactly as they do for DISTINCT.
Result<Binder::Bound> Binder::Sift(Bound left, Bound right, const ast::Term& term) {
  left.columns.push_back({.value = plan::Boolean(true)});
  right.columns.push_back({.value = plan::Boolean(false)});
  ASSIGN_OR_RETURN(Bound bound,
                   Locate(term.position, Combine({std::move(left), std::move(right)})));
  const ExpressionPtr is_left = bound.columns.back().value;
  bound.columns.pop_back();
  Grouping grouping(registry_);
  for (NamedColumn& column : bound.columns) column.value = grouping.AddKey(column.value, is_left);
  const auto measure = [&](plan::AggregateFunction function) {
    return grouping.AddMeasure({0, plan::kBoolean, function, {is_left}});
  };
  ExpressionPtr is_kept = measure(plan::AggregateFunction::kMin);
  if (term.joined_by == Operator::kIntersect) {
    is_kept = plan::Test(Function::kNotEqual, {is_kept, measure(plan::AggregateFunction::kMax)});
  }
  bound.relation = MakeRelation(plan::Filter{std::move(grouping).Finish(bound.relation), is_kept});
  return bound;
}

Result<ExpressionPtr> Binder::BindSubquery(const ast::Expression& node, Scope& scope) {
  using PlanKind = plan::Expression::Kind;
  if (node.kind == Kind::kAll || node.kind == Kind::kAny) {
    return At(node.position, QueryError(102, "ALL, ANY and SOME must follow a comparison"));
  }
  ExpressionPtr left;
  if (!node.operands.empty()) {
    ASSIGN_OR_RETURN(left, BindValue(node.operands[0], scope));
  }
  const Deeper deeper(subquery_depth_);
  if (subquery_depth_ > limits::kSubqueryDepth) {
    return At(node.position, Fail(ErrorCode::kTooLarge, "subqueries nest more than {} deep",
                                  limits::kSubqueryDepth));
  }
  const std::size_t terms_before = terms_;
  ASSIGN_OR_RETURN(const Bound bound,
                   BindQuery(node.query ? *node.query : *node.operands[1].query, &scope));
  const std::size_t terms = terms_ - terms_before;
  if (node.kind == Kind::kExists) {
    return plan::Subquery(plan::kBoolean, PlanKind::kExists, bound.relation, terms, {});
  }
  if (bound.columns.size() != 1) {
    return At(node.position, QueryError(116, "this subquery must give exactly one column"));
  }
  const ExpressionPtr& column = bound.columns[0].value;
  if (!left) {
    return plan::Subquery(column->type, PlanKind::kScalarSubquery, bound.relation, terms, {column});
  }
  // It holds for all rows unless the opposite holds for any.
  const bool is_all = !node.query && node.operands[1].kind == Kind::kAll;
  Function comparison = node.query ? Function::kEqual : node.function;
  if (is_all) comparison = Opposite(comparison);
  ASSIGN_OR_RETURN(auto keys, Locate(node.position, ComparisonKeys(comparison, {left, column})));
  const ExpressionPtr any = plan::Subquery(plan::kBoolean, PlanKind::kAnySubquery, bound.relation,
                                           terms, std::move(keys), comparison);
  return is_all ? plan::Test(Function::kNot, {any}) : any;
}

}  // namespace parallax::lang::tsql
