#include "lang/tsql/columns.h"

#include <algorithm>

#include "base/text.h"
#include "lake/column.h"

namespace parallax::lang::tsql {

std::optional<std::size_t> FindByProperty(std::span<const NamedColumn> columns,
                                          std::string_view name) {
  const auto found = std::ranges::find(columns, name, &NamedColumn::property);
  if (found == columns.end() || std::ranges::contains(columns, name, &NamedColumn::name))
    return std::nullopt;
  return found - columns.begin();
}

Status CheckHasType(const NamedColumn& column) {
  if (!column.lacks_type) return {};
  return Fail(
      ErrorCode::kInvalidArgument,
      "'{}' has no type, because it is past the table's limit on columns; give it one with CAST",
      Abbreviate(column.name));
}

std::size_t ColumnRegistry::AddTable(lake::Snapshot snapshot, plan::Collation collation) {
  collations_.push_back(collation);
  tables_.push_back({std::move(snapshot)});
  return tables_.size() - 1;
}

std::vector<NamedColumn> ColumnRegistry::TopLevelColumns(std::size_t table) {
  std::vector<NamedColumn> columns;
  for (const lake::Column& source : lake::TopLevelColumns(*tables_[table].snapshot.schema)) {
    columns.push_back({source.name, Read(table, source), NamedColumn::Origin{table, {source.name}},
                       source.fields.empty() ? "" : source.fields.back()->key});
  }
  return columns;
}

std::optional<NamedColumn> ColumnRegistry::Find(NamedColumn::Origin origin, bool may_guess) {
  const std::optional<lake::Column> source = SourceOf(origin);
  if (!source || (!may_guess && source->fields.empty() && !source->residual_keys.empty())) {
    return std::nullopt;
  }
  return NamedColumn{origin.path.back(),
                     Read(origin.table, *source),
                     std::move(origin),
                     {},
                     source->type == lake::ColumnType::kAny};
}

std::optional<lake::Column> ColumnRegistry::SourceOf(const NamedColumn::Origin& origin) const {
  return lake::FindColumn(*tables_[origin.table].snapshot.schema, origin.path);
}

bool ColumnRegistry::HasFullFidelityTable() const {
  return std::ranges::any_of(tables_, [](const plan::Table& table) {
    return !table.files &&
           table.snapshot.schema->representation == lake::Representation::kFullFidelity;
  });
}

bool ColumnRegistry::HasFields(const NamedColumn& column) const {
  if (!column.origin) return false;
  const std::vector<plan::Table::Column>& columns = tables_[column.origin->table].columns;
  const auto found = std::ranges::find(columns, column.value->column, &plan::Table::Column::id);
  return found == columns.end() || found->source.type >= lake::ColumnType::kJson;
}

plan::ExpressionPtr ColumnRegistry::Read(std::size_t table, const lake::Column& source,
                                         std::size_t most_characters) {
  std::vector<plan::Table::Column>& columns = tables_[table].columns;
  auto found = std::ranges::find_if(columns, [&](const plan::Table::Column& column) {
    return column.source == source && column.most_characters == most_characters;
  });
  if (found == columns.end()) found = columns.insert(found, {NewId(), source, most_characters});
  return plan::Reference(plan::TypeOfColumn(source.type, collations_[table]), found->id);
}

std::size_t ColumnRegistry::AddFiles(std::shared_ptr<const plan::FileSet> files) {
  tables_.push_back({.files = std::move(files)});
  collations_.emplace_back();
  return tables_.size() - 1;
}

plan::ExpressionPtr ColumnRegistry::ReadFile(std::size_t table, plan::FileColumn source) {
  const auto& column = tables_[table].file_columns.emplace_back(NewId(), std::move(source));
  return plan::Reference(column.source.type, column.id);
}

}  // namespace parallax::lang::tsql
