#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/tsql/ast.h"
#include "lang/tsql/columns.h"
#include "plan/plan.h"

// OPENJSON, STRING_SPLIT and GENERATE_SERIES.
namespace parallax::lang::tsql {

// A table function as an expansion that lacks only its input, and what it shows.
struct ExpandedRows {
  plan::Expand expand;
  std::vector<NamedColumn> columns;  // Of the expansion's columns. All null where those are.
};

bool IsTableFunction(std::string_view name);

// Requires IsTableFunction(call.function). Errors come with no position.
[[nodiscard]] Result<ExpandedRows> CallTableFunction(const ast::TableSource& call,
                                                     plan::Expressions arguments,
                                                     ColumnRegistry& registry);

}  // namespace parallax::lang::tsql
