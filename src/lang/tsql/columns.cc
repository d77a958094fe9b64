#include "lang/tsql/columns.h"

#include <algorithm>

#include "lake/column.h"

namespace parallax::lang::tsql {
namespace {

plan::Type TypeOf(lake::ColumnType type) {
  switch (type) {
    case lake::ColumnType::kBoolean: return plan::kBoolean;
    case lake::ColumnType::kInteger: return plan::kInt64;
    case lake::ColumnType::kDouble: return plan::kDouble;
    default: return {.kind = plan::TypeKind::kText, .collation = plan::Collation::kBinary};
  }
}

}  // namespace

std::size_t ColumnRegistry::AddTable(lake::Snapshot snapshot) {
  tables_.push_back({std::move(snapshot)});
  return tables_.size() - 1;
}

std::vector<NamedColumn> ColumnRegistry::TopLevelColumns(std::size_t table) {
  std::vector<NamedColumn> columns;
  for (const lake::Column& source : lake::TopLevelColumns(*tables_[table].snapshot.schema)) {
    columns.push_back(
        {source.name, Read(table, source), NamedColumn::Origin{table, {source.name}}});
  }
  return columns;
}

std::optional<NamedColumn> ColumnRegistry::Find(NamedColumn::Origin origin) {
  const std::optional<lake::Column> source =
      lake::FindColumn(*tables_[origin.table].snapshot.schema, origin.path);
  if (!source) return std::nullopt;
  return NamedColumn{origin.path.back(), Read(origin.table, *source), std::move(origin)};
}

plan::ExpressionPtr ColumnRegistry::Read(std::size_t table, const lake::Column& source) {
  std::vector<plan::Table::Column>& columns = tables_[table].columns;
  auto found = std::ranges::find_if(columns, [&](const plan::Table::Column& column) {
    return column.source.fields == source.fields &&
           column.source.residual_keys == source.residual_keys;
  });
  if (found == columns.end()) found = columns.insert(found, {NewId(), source});
  return plan::Reference(TypeOf(source.type), found->id);
}

}  // namespace parallax::lang::tsql
