#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "plan/expression.h"

// SQL Server's names for types, and its rules for combining them.
namespace parallax::lang::tsql {

inline constexpr int kMaxSize = -1;  // The MAX of varchar(MAX).

// The type `name(sizes...)`. Text and bytes that could have a size but do not get `default_length`.
[[nodiscard]] Result<plan::Type> FindType(std::string_view name, std::span<const int> sizes,
                                          int default_length = 30);

// The most characters or bytes that a value of this type can have without being MAX.
int LongestBounded(const plan::Type& type);

// Such as "bigint" or "decimal(10,2)". Text is named without its length.
std::string TypeName(const plan::Type& type);

// Gives a number, money after $, or bytes after 0x their type by how they are written.
[[nodiscard]] Result<plan::ExpressionPtr> NumberLiteral(std::string_view spelling);

// The decimal type that holds an integer, a bit, money or a decimal.
plan::Type AsDecimal(const plan::Expression& value);

// The type in which values meet, in CASE or UNION for example. kNull if all are bare NULLs.
plan::Type CommonType(std::span<const plan::ExpressionPtr> values);

// Text of any length, with the collation and the character set that `sources` give it.
plan::Type TextFrom(std::span<const plan::ExpressionPtr> sources);

// Gives text or bytes that are at most `length` long their type. As in SQL Server, they are cut at
// LongestBounded unless one of `sources` is MAX.
plan::ExpressionPtr Bounded(const plan::ExpressionPtr& value, std::int64_t length,
                            std::span<const plan::ExpressionPtr> sources);

}  // namespace parallax::lang::tsql
