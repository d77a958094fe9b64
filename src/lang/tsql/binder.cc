#include "lang/tsql/binder.h"

#include <algorithm>
#include <unordered_set>

#include "base/limits.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/for_json.h"
#include "plan/shaping.h"

namespace parallax::lang::tsql {
namespace {

using plan::ExpressionPtr;
using plan::MakeRelation;
using Kind = ast::Expression::Kind;

constexpr std::string_view kJsonColumn = "JSON_F52E2B61-18A1-11d1-B105-00805F49916B";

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

// After a set operation, ORDER BY may give a column as the first SELECT wrote it, such as t.id.
std::optional<std::size_t> FindAsWritten(const ast::Expression& item, const ast::Select& first) {
  if (item.kind != Kind::kColumn) return std::nullopt;
  for (std::size_t i = 0; i < first.items.size(); ++i) {
    const ast::Expression& written = first.items[i].value;
    if (written.kind == Kind::kStar) break;
    if (written.kind == Kind::kColumn &&
        FoldCase(written.name.ToString()) == FoldCase(item.name.ToString())) {
      return i;
    }
  }
  return std::nullopt;
}

}  // namespace

Result<plan::Query> Binder::Bind(const ast::Statement& statement, const BindContext& context) {
  Binder binder(statement, context);
  ASSIGN_OR_RETURN(Bound bound, binder.BindQuery(*statement.query, nullptr));
  if (statement.query->for_json) {
    if (!statement.assignments.empty()) {
      return At(
          statement.query->for_json->position,
          QueryError(6819, "FOR JSON cannot assign; write SET @name = (SELECT ... FOR JSON)"));
    }
    // Only in a subquery is the JSON of no rows a null.
    bound.columns[0].name = kJsonColumn;
    bound.relation =
        MakeRelation(plan::Filter{bound.relation, plan::IsNotNull(bound.columns[0].value)});
  }
  plan::Query query{.tables = binder.registry_.TakeTables(),
                    .root = std::move(bound.relation),
                    .shared = std::move(binder.shared_)};
  for (NamedColumn& column : bound.columns) {
    query.outputs.push_back({std::move(column.name), std::move(column.value)});
  }
  return query;
}

Result<Binder::Bound> Binder::BindQuery(const ast::Query& query, Scope* outer) {
  const ast::Term& first = query.terms[0];
  const bool was_in_step = is_in_step();
  ASSIGN_OR_RETURN(Bound bound, query.terms.size() == 1 && first.select
                                    ? BindSelect(*first.select, &query, outer)
                                    : BindOrderedTerms(query, outer));
  if (query.terms.size() > 1 || query.offset || query.for_json) {
    RETURN_IF_ERROR(
        CheckNotInStep(was_in_step, 461, "a set operation, OFFSET or FOR JSON", first.position));
  }
  if (query.offset) RETURN_IF_ERROR(BindOffset(query, outer, bound));
  if (query.for_json) return BindForJson(*query.for_json, bound);
  return bound;
}

Result<Binder::Bound> Binder::BindOrderedTerms(const ast::Query& query, Scope* outer) {
  ASSIGN_OR_RETURN(Bound bound, BindTerms(query.terms, outer));
  ASSIGN_OR_RETURN(const auto order,
                   BindOrder(query.order_by, bound.columns, nullptr, query.terms[0].select.get()));
  Sort(bound, order);
  return bound;
}

// `whole` is the query, if this SELECT is all of it.
Result<Binder::Bound> Binder::BindSelect(const ast::Select& select, const ast::Query* whole,
                                         Scope* outer) {
  const auto order_by = whole != nullptr ? whole->order_by : std::span<const ast::OrderItem>();
  const bool is_grouped = IsGrouped(select, order_by);
  const bool was_in_step = is_in_step();
  Scope scope(registry_, outer);
  Bound bound;
  ASSIGN_OR_RETURN(bound.relation, BindRowsOf(select, is_grouped, scope));
  Grouping grouping(registry_);
  if (is_grouped) RETURN_IF_ERROR(BindGroupBy(select, scope, grouping));
  ExpressionPtr having;
  if (select.having) {
    ASSIGN_OR_RETURN(having, BindCondition(*select.having, scope));
    ASSIGN_OR_RETURN(having, scope.OverGroups(having));
  }
  Windowing windowing(registry_);
  Scope::Windows windows{select, windowing};
  // SQL Server runs a recursive part for one row at a time, so a window sees no more than that.
  if (!was_in_step && is_in_step()) windows.partition = {recursion_->row};
  scope.set_windows(&windows);
  ASSIGN_OR_RETURN(bound.columns, BindItems(select, scope));
  ASSIGN_OR_RETURN(const auto order, BindOrder(order_by, bound.columns, &scope, &select));
  if (whole != nullptr && whole->for_json && whole->for_json->is_auto && !select.from.empty()) {
    for (const NamedColumn& column : bound.columns) bound.tables.push_back(scope.TableOf(column));
  }

  if (is_grouped || windowing.size() > 0) ++summaries_;
  if (is_grouped) {
    bound.relation = std::move(grouping).Finish(bound.relation);
    for (NamedColumn& column : bound.columns) column.origin.reset();
  }
  if (having) bound.relation = MakeRelation(plan::Filter{bound.relation, having});
  bound.relation = std::move(windowing).Finish(bound.relation);
  Materialize(bound, scope);
  if (select.is_distinct) RemoveDuplicates(bound);
  Sort(bound, order);
  if (select.top) RETURN_IF_ERROR(BindTop(*select.top, outer, bound));
  return bound;
}

// FROM and WHERE.
Result<plan::RelationPtr> Binder::BindRowsOf(const ast::Select& select, bool is_grouped,
                                             Scope& scope) {
  const syntax::Position position = select.items[0].value.position;
  if (select.from.empty()) RETURN_IF_ERROR(CountTable(position));
  const bool was_in_step = is_in_step();
  ASSIGN_OR_RETURN(plan::RelationPtr rows, BindFrom(select.from, scope));
  if (select.is_distinct) RETURN_IF_ERROR(CheckNotInStep(was_in_step, 460, "DISTINCT", position));
  if (select.top) RETURN_IF_ERROR(CheckNotInStep(was_in_step, 461, "TOP", position));
  if (is_grouped) {
    RETURN_IF_ERROR(CheckNotInStep(was_in_step, 467, "GROUP BY, HAVING or an aggregate", position));
  }
  if (!select.where) return rows;
  ASSIGN_OR_RETURN(const ExpressionPtr condition, BindCondition(*select.where, scope));
  return plan::Filtered(std::move(rows), condition);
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
                                                        Scope* scope, const ast::Select* select) {
  std::vector<Ordering> order;
  if (items.empty()) return order;
  if (items.size() > limits::kResultColumns) return TooManyColumns(items[0].value.position);
  std::vector<std::string> names;
  for (const NamedColumn& column : columns) names.push_back(FoldCase(column.name));
  for (const auto& [node, is_descending] : items) {
    ASSIGN_OR_RETURN(auto index, Locate(node.position, FindResultColumn(node, columns, names)));
    if (!index && scope == nullptr && select != nullptr) index = FindAsWritten(node, *select);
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
    } else if (select->is_distinct) {
      return At(node.position, QueryError(145, "with DISTINCT, ORDER BY must use result columns"));
    } else {
      ordering.value = std::move(value);
    }
  }
  return order;
}

Result<Binder::Bound> Binder::BindForJson(const ast::ForJson& format, const Bound& bound) {
  JsonRows rows{bound.Unsorted(), bound.columns, bound.tables, bound.order};
  ASSIGN_OR_RETURN(ExpressionPtr text,
                   Locate(format.position, FormatAsJson(rows, format, registry_)));
  plan::Type type = text->type;
  type.collation = context_->collation;
  Bound result{rows.relation, {{.value = plan::Retype(type, text)}}};
  Materialize(result, Scope(registry_, nullptr));
  return result;
}

plan::RelationPtr Binder::Bound::Unsorted() const {
  const auto* sort = std::get_if<plan::Sort>(&relation->node);
  return sort != nullptr ? sort->input : relation;
}

// Makes each value that is not yet a column of the relation into one. So is a repeat of a column,
// as ROLLUP and PIVOT above may treat the two differently.
void Binder::Materialize(Bound& bound, const Scope& scope) {
  plan::Project project{bound.relation};
  std::unordered_set<plan::ColumnId> seen;
  for (NamedColumn& column : bound.columns) {
    ExpressionPtr& value = column.value;
    if (value->kind == plan::Expression::Kind::kColumn && scope.Owns(value->column) &&
        seen.insert(value->column).second) {
      continue;
    }
    project.columns.push_back({registry_.NewId(), value});
    value = plan::Reference(value->type, project.columns.back().column);
  }
  if (!project.columns.empty()) bound.relation = MakeRelation(std::move(project));
}

void Binder::RemoveDuplicates(Bound& bound) {
  ++summaries_;
  Grouping grouping(registry_);
  for (NamedColumn& column : bound.columns) {
    column.value = grouping.AddKey(column.value);
    column.origin.reset();
  }
  bound.relation = std::move(grouping).Finish(bound.relation);
}

void Binder::Sort(Bound& bound, std::span<const Ordering> order) {
  bound.order.clear();
  if (order.empty()) return;
  for (const auto& [column, value, is_descending] : order) {
    bound.order.push_back({value ? value : bound.columns[column].value, is_descending});
  }
  bound.order = SortKeys(std::move(bound.order));
  bound.relation = MakeRelation(plan::Sort{bound.relation, bound.order});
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
