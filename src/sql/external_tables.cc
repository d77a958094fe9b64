#include "sql/external_tables.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "external/files.h"
#include "lang/tsql/compiler.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/file_source.h"
#include "plan/type_facts.h"
#include "sql/descriptions.h"
#include "sql/session_environment.h"

namespace parallax::sql {
namespace {

using lang::tsql::QueryError;
using metastore::Entry;

Status CheckColumns(const Entry& table) {
  if (table.columns.empty())
    return QueryError(102, "an external table needs columns, or AS SELECT");
  std::set<std::string> names;
  for (const Entry::Column& column : table.columns) {
    if (column.name.empty()) return QueryError(1038, "column {} needs a name", names.size() + 1);
    if (column.type.empty()) {
      return QueryError(173, "column '{}' needs a type", Abbreviate(column.name));
    }
    if (!names.insert(FoldCase(column.name)).second) {
      return QueryError(2705, "the table has two columns named '{}'", Abbreviate(column.name));
    }
  }
  RETURN_IF_ERROR(lang::tsql::ColumnsOfExternalTable(table));
  return {};
}

Status CheckDataSource(const external::Files& files, const Entry& source) {
  for (const auto& [name, value] : source.options) {
    // To Synapse, both types only say that it holds files.
    const bool is_of_files = name == "TYPE" && (EqualsIgnoreAsciiCase(value, "HADOOP") ||
                                                EqualsIgnoreAsciiCase(value, "BLOB_STORAGE"));
    if (name == "LOCATION" || name == "CREDENTIAL" || is_of_files) continue;
    return lang::tsql::NotSupported(Formatted("this {} of a data source", Abbreviate(name)));
  }
  return files.locations().Check(source.option("LOCATION"));
}

std::string KeyOfExport(const Entry& table) {
  return Formatted("{}/{}/{}", table.parent, EncodePercent(FoldCase(table.schema)),
                   FoldCase(table.name));
}

// Gives the table the query's columns, under its own names if it has any.
Result<std::vector<external::Field>> TakeColumns(const plan::Query& query, Entry& table) {
  const std::vector<Column> columns = ColumnsOf(query);
  const bool has_names = !table.columns.empty();
  if (has_names && table.columns.size() != columns.size()) {
    return QueryError(table.columns.size() < columns.size() ? 8158 : 8159,
                      "the query has {} columns, but the table has {} names", columns.size(),
                      table.columns.size());
  }
  table.columns.resize(columns.size());
  std::vector<external::Field> fields;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Entry::Column& column = table.columns[i];
    if (!column.type.empty()) return QueryError(102, "with AS SELECT, the query gives the types");
    if (!has_names) column.name = columns[i].name;
    const plan::Type& type = columns[i].type;
    column.type = Declaration(type);
    if (type.is(plan::TypeKind::kText))
      column.type += Formatted(" COLLATE {}", plan::CollationName(type.collation));
    fields.push_back({column.name, type});
  }
  return fields;
}

}  // namespace

Status CheckExternalDefinition(const external::Files& files, const Entry& entry) {
  if (entry.kind == metastore::Kind::kDataSource) return CheckDataSource(files, entry);
  if (entry.kind == metastore::Kind::kFileFormat) {
    RETURN_IF_ERROR(external::FormatOfDefinition(entry.options));
  } else if (entry.kind == metastore::Kind::kExternalTable) {
    RETURN_IF_ERROR(external::CheckTableOptions(entry.options));
    return CheckColumns(entry);
  }
  return {};
}

Status CreateTableAs(SessionState& state, const Database& database, Entry table,
                     const lang::tsql::ast::Statement& query, const Definition& define,
                     const std::stop_token& stop) {
  SessionEnvironment batch({state, state.database, false}, SessionEnvironment::Place::kBatch);
  ASSIGN_OR_RETURN(const plan::Query plan, lang::tsql::Compile(query, batch, state.server.lake));
  external::Files::Export rows{
      .produce = [&](const auto& sink) { return state.server.engine.Run(plan, sink, stop); },
      .commit = [&] { return define(table, /*is_trial=*/false); },
      .table = KeyOfExport(table)};
  ASSIGN_OR_RETURN(rows.columns, TakeColumns(plan, table));
  RETURN_IF_ERROR(define(table, /*is_trial=*/true));

  SessionEnvironment home({state, database, false}, SessionEnvironment::Place::kDefinition);
  ASSIGN_OR_RETURN(rows.format, lang::tsql::FindFileFormat(home, table.option("FILE_FORMAT")));
  ASSIGN_OR_RETURN(const external::DataSource source,
                   lang::tsql::FindDataSource(home, table.option("DATA_SOURCE")));
  return state.server.files.Write(source, table.option("LOCATION"), rows);
}

bool IsExportCommitted(const store::Store& store, std::string_view table) {
  const auto database = ParseNumber<metastore::Id>(table.substr(0, table.find('/')));
  const std::vector<Entry> tables =
      metastore::Snapshot(store.catalog())
          .List(metastore::Kind::kExternalTable, database.value_or(0));
  return std::ranges::contains(tables, table, KeyOfExport);
}

}  // namespace parallax::sql
