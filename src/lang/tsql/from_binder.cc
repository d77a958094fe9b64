#include "lang/tsql/binder.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::MakeRelation;
using plan::RelationPtr;
using Kind = ast::TableSource::Kind;

Status Rename(std::vector<NamedColumn>& columns, std::span<const std::string> names) {
  if (names.empty()) return {};
  if (names.size() != columns.size()) {
    return QueryError(names.size() < columns.size() ? 8158 : 8159,
                      "the table has {} columns, but {} names", columns.size(), names.size());
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    columns[i].name = names[i];
    columns[i].property.clear();
  }
  return {};
}

}  // namespace

Result<RelationPtr> Binder::BindFrom(std::span<const ast::TableSource> from, Scope& scope) {
  if (from.empty()) return MakeRelation(plan::Values{.rows = {{}}});
  ASSIGN_OR_RETURN(RelationPtr left, BindSource(from[0], scope));
  for (const ast::TableSource& source : from.subspan(1)) {
    RETURN_IF_ERROR(CountJoin(source.position));
    ASSIGN_OR_RETURN(RelationPtr right, BindSource(source, scope));
    left = MakeRelation(plan::Join{plan::JoinKind::kCross, left, std::move(right)});
  }
  return left;
}

Result<RelationPtr> Binder::BindSource(const ast::TableSource& source, Scope& scope) {
  if (source.kind == Kind::kJoin) return BindJoin(source, scope);
  RETURN_IF_ERROR(CountTable(source.position));
  if (source.kind != Kind::kTable) return BindDerivedTable(source, scope);
  return BindNamedTable(source, scope);
}

Result<RelationPtr> Binder::BindJoin(const ast::TableSource& join, Scope& scope) {
  const std::size_t first = scope.table_count();
  plan::Join node{join.join};
  RETURN_IF_ERROR(CountJoin(join.position));
  ASSIGN_OR_RETURN(node.left, BindSource(join.sides[0], scope));
  ASSIGN_OR_RETURN(node.right, BindSource(join.sides[1], scope));
  if (join.condition) {
    scope.ShowTablesFrom(first);
    ASSIGN_OR_RETURN(node.condition, BindCondition(*join.condition, scope));
    scope.ShowTablesFrom(0);
  }
  return MakeRelation(std::move(node));
}

// It sees the queries around its SELECT, but not the tables beside it.
Result<RelationPtr> Binder::BindDerivedTable(const ast::TableSource& source, Scope& scope) {
  const ast::CommonTable* common =
      source.kind == Kind::kCommonTable ? &statement_->common_tables[source.index] : nullptr;
  Bound bound;
  if (common != nullptr) {
    ASSIGN_OR_RETURN(bound, BindQuery(*common->query, nullptr));
  } else {
    ASSIGN_OR_RETURN(bound, source.query ? BindQuery(*source.query, scope.outer())
                                         : BindValues(source, scope.outer()));
  }
  const auto& names = common != nullptr ? common->column_names : source.column_names;
  RETURN_IF_ERROR(Locate(source.position, Rename(bound.columns, names)));
  for (NamedColumn& column : bound.columns) {
    if (column.value->type.is(plan::TypeKind::kNull)) {
      column.value = plan::Retype(plan::kInt32, column.value);
    }
  }
  const std::string name = source.alias.value_or(common != nullptr ? common->name : "");
  RETURN_IF_ERROR(scope.AddDerivedTable({source.position, {name}}, std::move(bound.columns)));
  return bound.relation;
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
