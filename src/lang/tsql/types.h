#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "plan/expression.h"

// SQL Server's names for types, and its rules for combining them.
namespace parallax::lang::tsql {

inline constexpr int kMaxSize = -1;  // The MAX of varchar(MAX).

// The type that CAST means by `name(sizes...)`.
[[nodiscard]] Result<plan::Type> FindType(std::string_view name, std::span<const int> sizes);

// Such as "bigint" or "decimal(10,2)". Text is named without its length.
std::string TypeName(const plan::Type& type);

// Gives a number its type by how it is written.
[[nodiscard]] Result<plan::ExpressionPtr> NumberLiteral(std::string_view spelling);

// The decimal type that holds an integer, a bit or a decimal.
plan::Type AsDecimal(const plan::Expression& value);

// The type in which values meet, in CASE or UNION for example. kNull if all are bare NULLs.
plan::Type CommonType(std::span<const plan::ExpressionPtr> values);

// Text of any length, with the collation and the character set that `sources` give it.
plan::Type TextFrom(std::span<const plan::ExpressionPtr> sources);

}  // namespace parallax::lang::tsql
