#pragma once

#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "lake/lake.h"
#include "lang/tsql/ast.h"
#include "lang/tsql/environment.h"
#include "plan/plan.h"
#include "store/catalog.h"

namespace parallax::lang::tsql {

struct Session {
  const store::Catalog& catalog;
  lake::Lake& lake;
  std::string_view database;  // Empty for master, which has no tables.
  Timestamp now;
};

// Turns a query into a plan over one snapshot of all its tables, those under its views included.
// An error about the text gives the line and column, and SQL Server's number if it has one.
[[nodiscard]] Result<plan::Query> Compile(const ast::Statement& statement, Environment& environment,
                                          lake::Lake& lake);

// Turns one T-SQL query, in UTF-8, into a plan over one snapshot of all its tables. An error about
// the text gives the line and column, and SQL Server's number if it has one.
[[nodiscard]] Result<plan::Query> Compile(std::string_view text, const Session& session);

}  // namespace parallax::lang::tsql
