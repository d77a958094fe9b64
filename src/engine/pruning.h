#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/coded_column.h"
#include "engine/engine.h"
#include "lake/table_version.h"
#include "plan/plan.h"

namespace parallax::engine {

// What is left to read of one table.
struct PrunedTable {
  std::shared_ptr<const lake::TableVersion> version;  // Of a container's.
  std::vector<std::size_t> files;                     // Of a set of files, in order.
  Coding coding;
};

std::vector<std::size_t> AllFilesOf(const plan::FileSet& set);

// Runs a plan as it is, with all of its files.
using PlanRunner = std::function<Status(const plan::Query&, const RowSink&)>;

// Each of the query's tables, less the files whose statistics or constants show that no row of
// theirs can pass the conditions above their scan. It opens no file.
std::vector<PrunedTable> PruneFiles(const plan::Query& query, const PlanRunner& run);

// As Engine::Explain.
plan::Query Explain(const plan::Query& query, std::span<const PrunedTable> tables);

}  // namespace parallax::engine
