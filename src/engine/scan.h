#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "engine/coded_column.h"
#include "engine/file_scan.h"
#include "lake/lake.h"
#include "plan/table.h"

namespace duckdb {
class ClientContext;
class Connection;
}  // namespace duckdb

namespace parallax::engine {

// The live rows of one table, or else some files, with the columns that a query names.
struct TableScan {
  lake::Snapshot snapshot;
  std::vector<plan::Table::Column> columns;
  FileScan files;
  Coding coding;
};

// The table function by which DuckDB reads the lake. `lake_scan(N)` gives scan N of its connection,
// as columns c0, c1... of type BOOLEAN, BIGINT, DOUBLE or VARCHAR. A scan with no columns gives one
// of nulls. It takes projections and filters, and skips blocks by their statistics.
inline constexpr std::string_view kScanFunction = "lake_scan";

// Call once per database. It registers that for files too.
void RegisterScanFunction(duckdb::Connection& connection);

// Replaces the scans that the connection's queries can name.
void SetScans(duckdb::Connection& connection, std::vector<TableScan> scans);
std::shared_ptr<const TableScan> FindScan(duckdb::ClientContext& context, std::size_t index);

}  // namespace parallax::engine
