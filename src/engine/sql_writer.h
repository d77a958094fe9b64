#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/scan.h"
#include "plan/plan.h"

namespace parallax::engine {

struct Statement {
  std::string sql;
  // One per table, with only the columns that `sql` reads, and then any of constant rows.
  std::vector<TableScan> scans;
  std::size_t measures = 0;  // Of all its aggregates, each of which counts one more.
};

// Spells a plan in DuckDB's SQL. No name of the user's appears in it, and no character of theirs
// that SQL gives a meaning to.
Statement WriteSql(const plan::Query& query);

}  // namespace parallax::engine
