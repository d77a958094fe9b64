#pragma once

#include "lang/tsql/columns.h"
#include "plan/expression.h"
#include "plan/json_path.h"

namespace parallax::lang::tsql {

// What JSON_VALUE, or else JSON_QUERY, gives for a stored column and a path, but read from the
// nested columns that the path leads to. Null if that would be no less than the whole column.
plan::ExpressionPtr ReadStoredJson(ColumnRegistry& registry, const NamedColumn::Origin& origin,
                                   const plan::JsonPath& path, bool wants_scalar);

}  // namespace parallax::lang::tsql
