#include "lang/tsql/file_source.h"

#include <algorithm>
#include <utility>

#include "external/files.h"
#include "external/spark_table.h"
#include "lang/tsql/errors.h"

namespace parallax::lang::tsql {
namespace {

Result<FileSource> Open(FileSource source, const external::DataSource& data_source,
                        std::span<const std::string> paths, Environment& environment) {
  if (environment.files() == nullptr) return NotSupported("reading files here");
  const external::Rights rights{
      .may_use_files = !data_source.location.empty() || environment.reads_everything(),
      .may_read = [&](const store::Container& container) {
        const auto found = environment.FindContainer({container.database_name, container.name});
        return found && (*found)->id == container.id;
      }};
  ASSIGN_OR_RETURN(source.table, environment.files()->Read(data_source, paths, source.format,
                                                           rights, environment.stop_token()));
  for (const std::string& path : paths) {
    source.wildcards = std::max(source.wildcards, external::CountWildcards(path));
  }
  return source;
}

Result<FileSource> OpenSparkTable(FileSource source, std::string_view definition,
                                  Environment& environment) {
  if (environment.files() == nullptr) return NotSupported("reading files here");
  ASSIGN_OR_RETURN(const auto table, external::SparkTable::Parse(definition));
  ASSIGN_OR_RETURN(source.format, auto(table.format));
  ASSIGN_OR_RETURN(external::Place place, environment.files()->locations().Find(
                                              {}, table.location, {.may_use_files = true}));
  place.stop = environment.stop_token();
  ASSIGN_OR_RETURN(source.table, table.Open(std::move(place)));
  return source;
}

}  // namespace

Result<external::DataSource> FindDataSource(Environment& environment, std::string_view name) {
  ASSIGN_OR_RETURN(const metastore::Entry entry,
                   environment.FindEntry(metastore::Kind::kDataSource, name));
  external::DataSource source{std::string(entry.option("LOCATION"))};
  if (const std::string_view credential = entry.option("CREDENTIAL"); !credential.empty()) {
    ASSIGN_OR_RETURN(metastore::Entry found,
                     environment.FindEntry(metastore::Kind::kCredential, credential));
    source.secret = std::move(found.secret);
  }
  return source;
}

Result<external::Format> FindFileFormat(Environment& environment, std::string_view name) {
  ASSIGN_OR_RETURN(const metastore::Entry entry,
                   environment.FindEntry(metastore::Kind::kFileFormat, name));
  return external::FormatOfDefinition(entry.options);
}

Result<FileSource> OpenBulk(const Rowset& rowset, Environment& environment) {
  FileSource source{.columns = rowset.columns};
  ASSIGN_OR_RETURN(source.format, external::FormatOfRowset(rowset.options));
  // One column may well be whole lines, which a guess at the terminator would cut.
  external::CsvFormat& csv = source.format.csv;
  if (rowset.columns.size() == 1 && !rowset.columns[0].ordinal && !csv.has_header &&
      csv.field_terminator.empty()) {
    csv.field_terminator = ",";
  }
  external::DataSource data_source;
  if (rowset.data_source) {
    ASSIGN_OR_RETURN(data_source, FindDataSource(environment, *rowset.data_source));
  }
  return Open(std::move(source), data_source, rowset.paths, environment);
}

Result<FileSource> OpenExternalTable(const metastore::Entry& table, Environment& environment) {
  FileSource source;
  ASSIGN_OR_RETURN(source.columns, ColumnsOfExternalTable(table));
  if (const std::string_view definition = table.option(kSparkOption); !definition.empty()) {
    return OpenSparkTable(std::move(source), definition, environment);
  }
  ASSIGN_OR_RETURN(source.format, FindFileFormat(environment, table.option("FILE_FORMAT")));
  source.format.csv.cells_in_null_row = source.columns.size();
  ASSIGN_OR_RETURN(const external::DataSource data_source,
                   FindDataSource(environment, table.option("DATA_SOURCE")));
  const std::string path(table.option("LOCATION"));
  return Open(std::move(source), data_source, {&path, 1}, environment);
}

}  // namespace parallax::lang::tsql
