#pragma once

#include <memory>
#include <vector>

#include "lake/table_version.h"
#include "plan/plan.h"

namespace parallax::engine {

// Each of the query's tables, less the files whose statistics show that no row of theirs can pass
// the conditions above their scan. It opens no file.
std::vector<std::shared_ptr<const lake::TableVersion>> PruneFiles(const plan::Query& query);

// A query whose rows say, for each table that `query` mentions, which files it would read.
plan::Query Explain(const plan::Query& query);

}  // namespace parallax::engine
