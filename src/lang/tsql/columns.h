#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "lake/lake.h"
#include "plan/plan.h"

namespace parallax::lang::tsql {

struct NamedColumn {
  // Where in a stored table the values come from, unchanged. Nested fields are found from here.
  struct Origin {
    std::size_t table = 0;
    std::vector<std::string> path;
  };

  std::string name;
  plan::ExpressionPtr value;
  std::optional<Origin> origin;
};

// Numbers a query's columns, and notes those of stored tables as they are asked for.
class ColumnRegistry {
 public:
  plan::ColumnId NewId() { return next_id_++; }

  std::size_t AddTable(lake::Snapshot snapshot);
  std::vector<NamedColumn> TopLevelColumns(std::size_t table);
  // Named by the last step of the path. Empty if no document has had that path.
  std::optional<NamedColumn> Find(NamedColumn::Origin origin);

  std::vector<plan::Table> TakeTables() { return std::move(tables_); }

 private:
  plan::ExpressionPtr Read(std::size_t table, const lake::Column& source);

  plan::ColumnId next_id_ = 0;
  std::vector<plan::Table> tables_;
};

}  // namespace parallax::lang::tsql
