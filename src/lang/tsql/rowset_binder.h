#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/result.h"
#include "lang/tsql/columns.h"
#include "lang/tsql/file_source.h"
#include "lang/tsql/rowset.h"

// Gives the columns of OPENROWSET and of external tables their values.
namespace parallax::lang::tsql {

// Each column's value is a plain reference to a column of the relation.
struct BoundRowset {
  plan::RelationPtr relation;
  std::vector<NamedColumn> columns;
  std::vector<NamedColumn> functions;  // Such as filepath(1), under just such names.
};

// Text has `collation`, unless its column gives another.
[[nodiscard]] Result<BoundRowset> BindFiles(const FileSource& source, plan::Collation collation,
                                            ColumnRegistry& registry);
[[nodiscard]] Result<BoundRowset> BindContainer(std::size_t table,
                                                std::span<const RowsetColumn> columns,
                                                plan::Collation collation,
                                                ColumnRegistry& registry);

}  // namespace parallax::lang::tsql
