#pragma once

#include <string_view>
#include <vector>

#include "lake/column.h"
#include "lake/lake.h"

namespace duckdb {
class Connection;
}

namespace parallax::engine {

// The live rows of one table, with the columns that a query names.
struct TableScan {
  lake::Snapshot snapshot;
  std::vector<lake::Column> columns;
};

// The table function by which DuckDB reads the lake. `lake_scan(N)` gives scan N of its connection,
// as columns c0, c1... of type BOOLEAN, BIGINT, DOUBLE or VARCHAR. A scan with no columns gives one
// of nulls. It takes projections and filters, and skips blocks by their statistics.
inline constexpr std::string_view kScanFunction = "lake_scan";

// Call once per database.
void RegisterScanFunction(duckdb::Connection& connection);

// Replaces the scans that the connection's queries can name.
void SetScans(duckdb::Connection& connection, std::vector<TableScan> scans);

}  // namespace parallax::engine
