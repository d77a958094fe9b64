#pragma once

#include <cstdint>
#include <optional>

#include "base/result.h"
#include "plan/expression.h"

// What CONVERT's third argument means.
namespace parallax::lang::tsql {

// A value of any type but text, bytes and sql_variant, as text of no stated length.
[[nodiscard]] Result<plan::ExpressionPtr> Spell(const plan::ExpressionPtr& value,
                                                std::optional<std::int64_t> style);

struct DateReading {
  plan::DateFormat format = plan::DateFormat::kMdy;
  plan::YearDigits year_digits = plan::YearDigits::kAny;
};

// How text of the type `text` is read as a date.
[[nodiscard]] Result<DateReading> FindDateReading(const plan::Type& text,
                                                  std::optional<std::int64_t> style);

}  // namespace parallax::lang::tsql
