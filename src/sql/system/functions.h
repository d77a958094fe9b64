#pragma once

#include <string_view>

#include "base/result.h"
#include "plan/expression.h"
#include "sql/system_catalog.h"

namespace parallax::sql::system {

struct FunctionCall {
  const Inspector& inspector;
  const plan::Expressions& arguments;
  std::string_view version;  // Parallax's own.
};

// SERVERPROPERTY, COLUMNPROPERTY, @@VERSION and their kin, by name in lower case. Null if there is
// no such function. As in SQL Server, a property or an object that is unknown gives NULL.
[[nodiscard]] Result<plan::ExpressionPtr> CallSystemFunction(std::string_view name,
                                                             const FunctionCall& call);

}  // namespace parallax::sql::system
