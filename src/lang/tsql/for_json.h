#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "lang/tsql/ast.h"
#include "lang/tsql/columns.h"
#include "plan/plan.h"

namespace parallax::lang::tsql {

// The result of a query that ends in FOR JSON.
struct JsonRows {
  plan::RelationPtr relation;
  std::span<const NamedColumn> columns;
  std::span<const std::string> tables;  // The table that each column is from, or "". May be empty.
  std::vector<plan::SortKey> order;
};

// Makes `rows.relation` into one row, and gives the text of that: null if there were no rows.
// Errors come with no position.
[[nodiscard]] Result<plan::ExpressionPtr> FormatAsJson(JsonRows& rows, const ast::ForJson& format,
                                                       ColumnRegistry& registry);

}  // namespace parallax::lang::tsql
