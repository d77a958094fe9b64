#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "external/file_table.h"
#include "external/locations.h"
#include "lang/tsql/environment.h"
#include "lang/tsql/rowset.h"

namespace parallax::lang::tsql {

// The option of an external table that Spark made, which holds an external::SparkTable.
inline constexpr std::string_view kSparkOption = "SPARK";

// The files that a statement names, listed once however often it mentions them.
struct FileSource {
  std::shared_ptr<const external::FileTable> table;
  external::Format format;
  std::size_t wildcards = 0;
  std::vector<RowsetColumn> columns;  // If empty, those of the files.
};

[[nodiscard]] Result<external::DataSource> FindDataSource(Environment& environment,
                                                          std::string_view name);
[[nodiscard]] Result<external::Format> FindFileFormat(Environment& environment,
                                                      std::string_view name);

[[nodiscard]] Result<FileSource> OpenBulk(const Rowset& rowset, Environment& environment);
// `environment` is that of the table's owner.
[[nodiscard]] Result<FileSource> OpenExternalTable(const metastore::Entry& table,
                                                   Environment& environment);

}  // namespace parallax::lang::tsql
