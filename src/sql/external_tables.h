#pragma once

#include <functional>
#include <stop_token>
#include <string_view>

#include "base/result.h"
#include "lang/tsql/ast.h"
#include "metastore/entry.h"
#include "sql/state.h"

namespace parallax::sql {

// Refuses a data source, a file format or an external table that could never be used. Opens
// nothing.
[[nodiscard]] Status CheckExternalDefinition(const external::Files& files,
                                             const metastore::Entry& entry);

// Checks that a definition can be made and, unless it is a trial, makes it.
using Definition = std::function<Status(const metastore::Entry&, bool is_trial)>;

// CREATE EXTERNAL TABLE AS SELECT, in `database`. After a failure there is neither file nor table.
[[nodiscard]] Status CreateTableAs(SessionState& state, const Database& database,
                                   metastore::Entry table, const lang::tsql::ast::Statement& query,
                                   const Definition& define, const std::stop_token& stop);

// Whether the table that such a statement was exporting has been defined.
bool IsExportCommitted(const store::Store& store, std::string_view table);

}  // namespace parallax::sql
