#include "lang/tsql/binder.h"

#include <algorithm>

#include "base/limits.h"
#include "lang/tsql/comparison.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::ExpressionPtr;
using plan::MakeRelation;
using Kind = ast::Expression::Kind;

// An aggregate inside a subquery belongs to the subquery.
bool HasAggregate(const ast::Expression& node) {
  return (node.kind == Kind::kCall && IsAggregateFunction(node.text)) ||
         std::ranges::any_of(node.operands, HasAggregate);
}

bool IsGrouped(const ast::Select& select, std::span<const ast::OrderItem> order_by) {
  return !select.group_by.empty() || select.having ||
         std::ranges::any_of(select.items, HasAggregate, &ast::SelectItem::value) ||
         std::ranges::any_of(order_by, HasAggregate, &ast::OrderItem::value);
}

// The column of the result that an ORDER BY item numbers or names, if any.
Result<std::optional<std::size_t>> FindResultColumn(const ast::Expression& item,
                                                    std::span<const NamedColumn> columns,
                                                    std::span<const std::string> folded_names) {
  if (item.kind == Kind::kNumber) {
    const std::size_t ordinal = ParseNumber<std::size_t>(item.text).value_or(0);
    if (ordinal >= 1 && ordinal <= columns.size()) return ordinal - 1;
    return QueryError(108, "the select list has no column {}", Abbreviate(item.text));
  }
  std::optional<std::size_t> match;
  if (item.kind != Kind::kColumn || item.name.parts.size() != 1) return match;
  if (const auto property = FindByProperty(columns, item.name.parts[0])) return property;
  const std::string name = FoldCase(item.name.parts[0]);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (folded_names[i] != name) continue;
    if (match && !plan::AreEquivalent(*columns[*match].value, *columns[i].value)) {
      return QueryError(209, "ambiguous column name '{}'", item.name.ToString());
    }
    match = i;
  }
  return match;
}

}  // namespace

Result<plan::Query> Binder::Bind(const ast::Statement& statement, const BindContext& context) {
  Binder binder(statement, context);
  ASSIGN_OR_RETURN(Bound bound, binder.BindQuery(*statement.query, nullptr));
  plan::Query query{binder.registry_.TakeTables(), std::move(bound.relation)};
  for (NamedColumn& column : bound.columns) {
    query.outputs.push_back({std::move(column.name), std::move(column.value)});
  }
  return query;
}

Result<Binder::Bound> Binder::BindQuery(const ast::Query& query, Scope* outer) {
  const ast::Term& first = query.terms[0];
  ASSIGN_OR_RETURN(Bound bound, query.terms.size() == 1 && first.select
                                    ? BindSelect(*first.select, query.order_by, outer)
                                    : BindUnion(query, outer));
  if (query.offset) {
    bound.relation = MakeRelation(plan::Limit{bound.relation, *query.offset, query.fetch});
  }
  return bound;
}

Result<Binder::Bound> Binder::BindUnion(const ast::Query& query, Scope* outer) {
  // A UNION without ALL removes duplicates from all before it, so only the last one matters.
  std::size_t distinct_terms = query.terms.size();
  while (distinct_terms > 0 && query.terms[distinct_terms - 1].keeps_duplicates) --distinct_terms;
  std::vector<Bound> branches;
  for (std::size_t i = 0; i < query.terms.size(); ++i) {
    const ast::Term& term = query.terms[i];
    if (term.query) RETURN_IF_ERROR(CountTable(term.position));
    ASSIGN_OR_RETURN(Bound branch, term.select ? BindSelect(*term.select, {}, outer)
                                               : BindQuery(*term.query, outer));
    if (!branches.empty() && branch.columns.size() != branches[0].columns.size()) {
      return At(term.position, QueryError(205, "each side of a UNION needs as many columns"));
    }
    branches.push_back(std::move(branch));
    if (i + 1 != distinct_terms) continue;
    ASSIGN_OR_RETURN(Bound distinct, Locate(term.position, Combine(std::exchange(branches, {}))));
    RemoveDuplicates(distinct);
    branches.push_back(std::move(distinct));
  }
  ASSIGN_OR_RETURN(Bound bound, Locate(query.terms[0].position, Combine(std::move(branches))));
  ASSIGN_OR_RETURN(const auto order, BindOrder(query.order_by, bound.columns, nullptr, false));
  Sort(bound, order);
  return bound;
}

Result<Binder::Bound> Binder::Combine(std::vector<Bound> branches) {
  if (branches.size() == 1) return std::move(branches[0]);
  plan::Union node;
  Bound combined;
  for (const Bound& branch : branches) node.branches.push_back({branch.relation});
  for (std::size_t column = 0; column < branches[0].columns.size(); ++column) {
    plan::Expressions values;
    bool lacks_type = false;
    for (const Bound& branch : branches) {
      values.push_back(branch.columns[column].value);
      lacks_type |= branch.columns[column].lacks_type;
    }
    const plan::Type type = CommonType(values);
    ASSIGN_OR_RETURN(values, ConvertAll(std::move(values), type));
    for (std::size_t i = 0; i < values.size(); ++i) node.branches[i].values.push_back(values[i]);
    node.columns.push_back(registry_.NewId());
    const NamedColumn& first = branches[0].columns[column];
    combined.columns.push_back({first.name, plan::Reference(type, node.columns.back()),
                                std::nullopt, first.property, lacks_type});
  }
  combined.relation = MakeRelation(std::move(node));
  return combined;
}

Result<Binder::Bound> Binder::BindSelect(const ast::Select& select,
                                         std::span<const ast::OrderItem> order_by, Scope* outer) {
  if (select.from.empty()) RETURN_IF_ERROR(CountTable(select.items[0].value.position));
  Scope scope(registry_, outer);
  Bound bound;
  ASSIGN_OR_RETURN(bound.relation, BindFrom(select.from, scope));
  if (select.where) {
    ASSIGN_OR_RETURN(ExpressionPtr condition, BindCondition(*select.where, scope));
    bound.relation = MakeRelation(plan::Filter{bound.relation, std::move(condition)});
  }
  Grouping grouping(registry_);
  if (IsGrouped(select, order_by)) RETURN_IF_ERROR(BindGroupBy(select, scope, grouping));
  ASSIGN_OR_RETURN(bound.columns, BindItems(select, scope));
  ExpressionPtr having;
  if (select.having) {
    ASSIGN_OR_RETURN(having, BindCondition(*select.having, scope));
    ASSIGN_OR_RETURN(having, scope.OverGroups(having));
  }
  ASSIGN_OR_RETURN(const auto order,
                   BindOrder(order_by, bound.columns, &scope, select.is_distinct));

  if (scope.grouping() != nullptr) {
    bound.relation = std::move(grouping).Finish(bound.relation);
    for (NamedColumn& column : bound.columns) column.origin.reset();
  }
  if (having) bound.relation = MakeRelation(plan::Filter{bound.relation, having});
  Materialize(bound, scope);
  if (select.is_distinct) RemoveDuplicates(bound);
  Sort(bound, order);
  if (select.top) bound.relation = MakeRelation(plan::Limit{bound.relation, 0, select.top});
  return bound;
}

Status Binder::BindGroupBy(const ast::Select& select, Scope& scope, Grouping& grouping) {
  for (const ast::Expression& item : select.group_by) {
    const std::size_t mentions = scope.own_mentions();
    ASSIGN_OR_RETURN(const ExpressionPtr key, BindValue(item, scope));
    if (scope.own_mentions() == mentions) {
      return At(item.position, QueryError(164, "each GROUP BY expression needs a column"));
    }
    if (grouping.size() >= limits::kResultColumns) return TooManyColumns(item.position);
    grouping.AddKey(key);
  }
  scope.set_grouping(&grouping);
  return {};
}

Result<std::vector<NamedColumn>> Binder::BindItems(const ast::Select& select, Scope& scope) {
  std::vector<NamedColumn> columns;
  for (const auto& [node, alias] : select.items) {
    const std::size_t first = columns.size();
    if (node.kind == Kind::kStar && !alias) {
      ASSIGN_OR_RETURN(const auto expanded, scope.ExpandStar(node));
      columns.append_range(expanded);
    } else if (node.kind == Kind::kColumn) {
      ASSIGN_OR_RETURN(columns.emplace_back(), scope.Resolve(node.name));
    } else {
      ASSIGN_OR_RETURN(columns.emplace_back().value, BindValue(node, scope));
    }
    if (alias) columns.back().name = *alias;
    if (columns.size() > limits::kResultColumns) return TooManyColumns(node.position);
    RETURN_IF_ERROR(CountTerms(terms_ + columns.size() - first, node.position));
    for (NamedColumn& column : std::span(columns).subspan(first)) {
      ASSIGN_OR_RETURN(column.value, scope.OverGroups(column.value));
    }
  }
  return columns;
}

Result<std::vector<Binder::Ordering>> Binder::BindOrder(std::span<const ast::OrderItem> items,
                                                        std::span<const NamedColumn> columns,
                                                        Scope* scope, bool is_distinct) {
  std::vector<Ordering> order;
  if (items.empty()) return order;
  if (items.size() > limits::kResultColumns) return TooManyColumns(items[0].value.position);
  std::vector<std::string> names;
  for (const NamedColumn& column : columns) names.push_back(FoldCase(column.name));
  for (const auto& [node, is_descending] : items) {
    ASSIGN_OR_RETURN(const auto index,
                     Locate(node.position, FindResultColumn(node, columns, names)));
    Ordering& ordering = order.emplace_back(index.value_or(0), nullptr, is_descending);
    if (index) {
      RETURN_IF_ERROR(Locate(node.position, CheckHasType(columns[*index])));
      continue;
    }
    if (scope == nullptr) {
      return At(node.position,
                QueryError(104, "after a UNION, ORDER BY must name a result column"));
    }
    ASSIGN_OR_RETURN(ExpressionPtr value, BindValue(node, *scope));
    if (value->kind == plan::Expression::Kind::kLiteral) {
      return At(node.position, QueryError(408, "ORDER BY cannot take a constant"));
    }
    ASSIGN_OR_RETURN(value, scope->OverGroups(value));
    const auto found = std::ranges::find_if(columns, [&](const NamedColumn& column) {
      return column.value->type == value->type && plan::AreEquivalent(*column.value, *value);
    });
    if (found != columns.end()) {
      ordering.column = found - columns.begin();
    } else if (is_distinct) {
      return At(node.position, QueryError(145, "with DISTINCT, ORDER BY must use result columns"));
    } else {
      ordering.value = std::move(value);
    }
  }
  return order;
}

// Makes each value that is not yet a column of the relation into one.
void Binder::Materialize(Bound& bound, const Scope& scope) {
  plan::Project project{bound.relation};
  for (NamedColumn& column : bound.columns) {
    ExpressionPtr& value = column.value;
    if (value->kind == plan::Expression::Kind::kColumn && scope.Owns(value->column)) continue;
    project.columns.push_back({registry_.NewId(), value});
    value = plan::Reference(value->type, project.columns.back().column);
  }
  if (!project.columns.empty()) bound.relation = MakeRelation(std::move(project));
}

void Binder::RemoveDuplicates(Bound& bound) {
  Grouping grouping(registry_);
  for (NamedColumn& column : bound.columns) {
    column.value = grouping.AddKey(column.value);
    column.origin.reset();
  }
  bound.relation = std::move(grouping).Finish(bound.relation);
}

void Binder::Sort(Bound& bound, std::span<const Ordering> order) {
  if (order.empty()) return;
  plan::Sort sort{bound.relation};
  for (const auto& [column, value, is_descending] : order) {
    sort.keys.push_back({.value = OrderKey(value ? value : bound.columns[column].value),
                         .is_descending = is_descending,
                         .nulls_first = !is_descending});
  }
  bound.relation = MakeRelation(std::move(sort));
}

Status Binder::CountTable(syntax::Position position) {
  if (++tables_ <= limits::kQueryTables) return {};
  return At(position, Fail(ErrorCode::kTooLarge,
                           "the query has more than the limit of {} tables and subqueries",
                           limits::kQueryTables));
}

Status Binder::CountJoin(syntax::Position position) {
  if (++joins_ <= limits::kQueryJoins) return {};
  return At(position, Fail(ErrorCode::kTooLarge, "the query has more than the limit of {} joins",
                           limits::kQueryJoins));
}

Status Binder::CountTerms(std::size_t terms, syntax::Position position) {
  terms_ = std::max(terms_, terms);
  if (terms_ <= limits::kQueryTerms) return {};
  return At(position, Fail(ErrorCode::kTooLarge, "the query has more than the limit of {} terms",
                           limits::kQueryTerms));
}

Status Binder::CheckDepth(syntax::Position position) const {
  if (depth_ <= 2 * limits::kQueryDepth) return {};  // The parser has checked each part alone.
  return TooDeep(position);
}

std::unexpected<Error> Binder::TooDeep(syntax::Position position) {
  return At(position, Fail(ErrorCode::kTooLarge, "the query is nested too deeply"));
}

std::unexpected<Error> Binder::TooManyColumns(syntax::Position position) {
  return At(position, Fail(ErrorCode::kTooLarge, "a clause has more than the limit of {} columns",
                           limits::kResultColumns));
}

}  // namespace parallax::lang::tsql
