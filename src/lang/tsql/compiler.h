#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "lake/lake.h"
#include "lang/tsql/ast.h"
#include "lang/tsql/environment.h"
#include "plan/plan.h"

namespace parallax::lang::tsql {

// Turns a query into a plan over one snapshot of all its tables, those under its views included.
// An error about the text gives the line and column, and SQL Server's number if it has one.
// A query that is to be a view gives that view's name, in three parts, and must not reach it.
[[nodiscard]] Result<plan::Query> Compile(const ast::Statement& statement, Environment& environment,
                                          lake::Lake& lake,
                                          std::vector<std::string> view_name = {});

}  // namespace parallax::lang::tsql
