#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "plan/file_set.h"

namespace duckdb {
class Connection;
}

namespace parallax::engine {

// Some of the files of a set, with the columns that a query names.
struct FileScan {
  std::shared_ptr<const plan::FileSet> set;
  std::vector<plan::FileColumn> columns;
  std::vector<std::size_t> files;
};

// The table function by which DuckDB reads files that it cannot open itself. `file_scan(N)` is as
// `lake_scan(N)`, but takes only projections.
inline constexpr std::string_view kFileScanFunction = "file_scan";

void RegisterFileScanFunction(duckdb::Connection& connection);

}  // namespace parallax::engine
