#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "lake/column.h"
#include "lake/lake.h"
#include "plan/expression.h"
#include "plan/file_set.h"
#include "plan/query_error.h"

namespace parallax::plan {

// One mention of a table: a container's, or else a set of files.
struct Table {
  struct Column {
    ColumnId id = 0;
    lake::Column source;
    // If above 0, longer text fails the query. Unlike a check in the plan, this lets conditions
    // reach the scan.
    std::size_t most_characters = 0;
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

inline Type TypeOfColumn(lake::ColumnType type, Collation collation = kText.collation) {
  switch (type) {
    case lake::ColumnType::kNull: return {};
    case lake::ColumnType::kBoolean: return kBoolean;
    case lake::ColumnType::kInteger: return kInt64;
    case lake::ColumnType::kDouble: return kDouble;
    default: return {.kind = TypeKind::kText, .collation = collation};
  }
}

[[nodiscard]] inline std::unexpected<Error> TooLongForColumn(std::string_view name,
                                                             std::size_t length) {
  return QueryError(2628, "a value of '{}' would be truncated: give it a length above {}", name,
                    length);
}

}  // namespace parallax::plan
