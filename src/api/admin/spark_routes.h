#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "spark/lake_databases.h"
#include "spark/snapshots.h"

namespace parallax::api::admin {

// The routes under /api/spark, which are for the connector alone. The headers in spark/ give their
// bodies. `names` are a database's, and perhaps a table's. Thread-safe.
struct SparkRoutes {
  using Names = std::span<const std::string>;

  [[nodiscard]] Result<std::string> TakeSnapshot(Names names, std::string_view body);
  [[nodiscard]] Result<std::string> PlanScan(Names names, std::string_view body);
  [[nodiscard]] Result<std::string> ReadRows(Names names, std::string_view body);
  [[nodiscard]] Result<std::string> ListTables(Names names, std::string_view body) const;
  [[nodiscard]] Result<std::string> PutTable(Names names, std::string_view body);
  [[nodiscard]] Result<std::string> Drop(Names names, std::string_view body);

  spark::Snapshots snapshots;
  spark::LakeDatabases databases;
};

}  // namespace parallax::api::admin
