#pragma once

#include <memory>
#include <vector>

#include "lake/column.h"
#include "lake/lake.h"
#include "plan/expression.h"
#include "plan/file_set.h"

namespace parallax::plan {

// One mention of a table: a container's, or else a set of files.
struct Table {
  struct Column {
    ColumnId id = 0;
    lake::Column source;
  };
  struct ColumnInFiles {
    ColumnId id = 0;
    FileColumn source;
  };

  lake::Snapshot snapshot;
  std::vector<Column> columns;

  // If set, the snapshot and the columns above are empty.
  std::shared_ptr<const FileSet> files;
  std::vector<ColumnInFiles> file_columns;
};

}  // namespace parallax::plan
