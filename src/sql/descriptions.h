#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lang/tsql/environment.h"
#include "sql/listener.h"

namespace parallax::sql {

// Such as nvarchar(max) or decimal(9,2).
std::string Declaration(const plan::Type& type);

// The rows of sp_describe_first_result_set. Clients read their columns by position.
lang::tsql::Rows DescribeColumns(std::span<const Column> columns, std::string_view collation);

// The rows of sp_describe_undeclared_parameters.
lang::tsql::Rows DescribeParameters(std::span<const Column> parameters);

}  // namespace parallax::sql
