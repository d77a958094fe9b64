#pragma once

#include <cstdint>
#include <optional>

#include "base/result.h"
#include "plan/expression.h"

namespace parallax::lang::tsql {

struct ConversionOptions {
  bool null_on_error = false;
  std::optional<std::int64_t> style;  // CONVERT's third argument.
};

// What CAST does, and so every implicit conversion too. Fails if no value could be converted.
[[nodiscard]] Result<plan::ExpressionPtr> Convert(const plan::ExpressionPtr& value,
                                                  const plan::Type& to,
                                                  const ConversionOptions& options = {});

[[nodiscard]] Result<plan::Expressions> ConvertAll(plan::Expressions values, const plan::Type& to);

// Gives a 64-bit integer the integer type `to`, and fails the query where it does not fit.
plan::ExpressionPtr Narrow(const plan::ExpressionPtr& value, const plan::Type& to,
                           bool null_on_error = false);

// Rounds a decimal to `digits` after the point, as the decimal type `to`.
plan::ExpressionPtr RoundDecimal(const plan::ExpressionPtr& value, plan::ExpressionPtr digits,
                                 plan::ExpressionPtr rounding, const plan::Type& to,
                                 bool null_on_error = false);

// Rounds ticks to what the date or time type `to` holds.
plan::ExpressionPtr FitTime(const plan::ExpressionPtr& ticks, const plan::Type& to,
                            bool null_on_error = false);

}  // namespace parallax::lang::tsql
