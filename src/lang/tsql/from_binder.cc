#include "base/format.h"
#include "base/limits.h"
#include "lang/tsql/binder.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/table_functions.h"
#include "lang/tsql/types.h"
#include "plan/shaping.h"

namespace parallax::lang::tsql {
namespace {

using plan::MakeRelation;
using plan::RelationPtr;
using SourceKind = ast::TableSource::Kind;

RelationPtr OneRow() { return MakeRelation(plan::Values{.rows = {{}}}); }

}  // namespace

Result<RelationPtr> Binder::BindFrom(std::span<const ast::TableSource> from, Scope& scope) {
  if (from.empty()) return OneRow();
  ASSIGN_OR_RETURN(RelationPtr left, BindSource(from[0], scope, scope.outer()));
  for (const ast::TableSource& source : from.subspan(1)) {
    RETURN_IF_ERROR(CountJoin(source.position));
    ASSIGN_OR_RETURN(RelationPtr right, BindSource(source, scope, scope.outer()));
    left = MakeRelation(plan::Join{plan::JoinKind::kCross, left, std::move(right)});
  }
  return left;
}

Result<RelationPtr> Binder::BindSource(const ast::TableSource& source, Scope& scope, Scope* outer) {
  if (source.kind == SourceKind::kJoin) return BindJoin(source, scope, outer);
  RETURN_IF_ERROR(CountTable(source.position));
  if (source.kind == SourceKind::kTable) return BindNamedTable(source, scope);
  ASSIGN_OR_RETURN(Bound bound, BindDerivedTable(source, outer));
  return AddToScope(source, std::move(bound), scope);
}

Result<RelationPtr> Binder::BindJoin(const ast::TableSource& join, Scope& scope, Scope* outer) {
  using enum plan::JoinKind;
  const std::size_t first = scope.table_count();
  const ast::TableSource& right = join.sides[1];
  plan::Join node{join.join};
  RETURN_IF_ERROR(CountJoin(join.position));
  const bool was_in_step = is_in_step();
  ASSIGN_OR_RETURN(node.left, BindSource(join.sides[0], scope, outer));
  const bool was_left_in_step = is_in_step();
  if (join.is_applied) scope.ShowTablesFrom(first);
  if (join.is_applied && right.kind == SourceKind::kFunction) {
    ASSIGN_OR_RETURN(Bound bound, BindTableFunction(right, scope, node.left, join.join == kLeft));
    scope.ShowTablesFrom(0);
    return AddToScope(right, std::move(bound), scope);
  }
  ASSIGN_OR_RETURN(node.right, BindSource(right, scope, join.is_applied ? &scope : outer));
  if (join.join != kCross && join.join != kInner) {
    RETURN_IF_ERROR(CheckNotInStep(join.is_applied ? was_left_in_step : was_in_step, 462,
                                   "an outer join", join.position));
  }
  if (join.condition) {
    scope.ShowTablesFrom(first);
    ASSIGN_OR_RETURN(node.condition, BindCondition(*join.condition, scope));
  }
  scope.ShowTablesFrom(0);
  if (join.is_applied) return plan::Applied(join.join, node.left, node.right, registry_.NewId());
  return MakeRelation(std::move(node));
}

Result<Binder::Bound> Binder::BindDerivedTable(const ast::TableSource& source, Scope* outer) {
  if (source.kind == SourceKind::kCommonTable) {
    return BindCommonTable(statement_->common_tables[source.index], source.position);
  }
  if (source.rotation) return BindRotation(source, outer);
  if (source.query) return BindQuery(*source.query, outer);
  if (source.kind == SourceKind::kValues) return BindValues(source, outer);
  Scope scope(registry_, outer);
  return BindTableFunction(source, scope, OneRow(), /*keeps_empty=*/false);
}

Result<Binder::Bound> Binder::BindTableFunction(const ast::TableSource& call, Scope& scope,
                                                RelationPtr input, bool keeps_empty) {
  if (!IsTableFunction(call.function)) {
    return At(call.position, NotSupported(Formatted("the table function {}", call.function)));
  }
  if (call.json_columns.size() > limits::kResultColumns) return TooManyColumns(call.position);
  plan::Expressions arguments;
  for (const ast::Expression& argument : call.arguments) {
    ASSIGN_OR_RETURN(arguments.emplace_back(), BindValue(argument, scope));
  }
  ASSIGN_OR_RETURN(ExpandedRows rows,
                   Locate(call.position, CallTableFunction(call, std::move(arguments), registry_)));
  for (const NamedColumn& column : rows.columns) {
    RETURN_IF_ERROR(CountTerms(terms_ + column.value->terms, call.position));
  }
  rows.expand.input = std::move(input);
  rows.expand.keeps_empty = keeps_empty;
  Bound bound{MakeRelation(std::move(rows.expand)), std::move(rows.columns)};
  Materialize(bound, scope);
  return bound;
}

Result<RelationPtr> Binder::AddToScope(const ast::TableSource& source, Bound bound, Scope& scope) {
  RETURN_IF_ERROR(Locate(source.position, NameColumns(bound.columns, source.column_names)));
  // A function with no alias gets a name that no other has.
  const std::string name = source.alias ? *source.alias
                           : source.kind == SourceKind::kCommonTable
                               ? statement_->common_tables[source.index].name
                               : Formatted("{} {}", source.function, scope.table_count() + 1);
  RETURN_IF_ERROR(scope.AddDerivedTable({source.position, {name}}, std::move(bound.columns)));
  return bound.relation;
}

Status Binder::NameColumns(std::vector<NamedColumn>& columns, std::span<const std::string> names) {
  if (!names.empty() && names.size() != columns.size()) {
    return QueryError(names.size() < columns.size() ? 8158 : 8159,
                      "the table has {} columns, but {} names", columns.size(), names.size());
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    columns[i].name = names[i];
    columns[i].property.clear();
  }
  for (NamedColumn& column : columns) {
    if (column.value->type.is(plan::TypeKind::kNull)) {
      column.value = plan::Retype(plan::kInt32, column.value);
    }
  }
  return {};
}

Result<Binder::Bound> Binder::BindValues(const ast::TableSource& source, Scope* outer) {
  const std::size_t width = source.rows[0].size();
  for (const std::vector<ast::Expression>& row : source.rows) {
    if (row.size() == width) continue;
    return At(row[0].position, QueryError(10709, "each row of VALUES needs as many columns"));
  }
  Scope scope(registry_, outer);
  plan::Values node{.rows = std::vector<plan::Expressions>(source.rows.size())};
  Bound bound;
  for (std::size_t column = 0; column < width; ++column) {
    plan::Expressions values;
    for (const std::vector<ast::Expression>& row : source.rows) {
      ASSIGN_OR_RETURN(values.emplace_back(), BindValue(row[column], scope));
    }
    const plan::Type type = CommonType(values);
    ASSIGN_OR_RETURN(values, Locate(source.position, ConvertAll(std::move(values), type)));
    for (std::size_t row = 0; row < values.size(); ++row) node.rows[row].push_back(values[row]);
    node.columns.push_back(registry_.NewId());
    bound.columns.push_back({.value = plan::Reference(type, node.columns.back())});
  }
  bound.relation = MakeRelation(std::move(node));
  return bound;
}

}  // namespace parallax::lang::tsql
