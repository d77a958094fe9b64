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

// What CAST does. Fails if no value could be converted.
[[nodiscard]] Result<plan::ExpressionPtr> Convert(const plan::ExpressionPtr& value,
                                                  const plan::Type& to,
                                                  const ConversionOptions& options = {});

// For an argument or an assignment: also refuses what SQL Server converts only when asked to.
[[nodiscard]] Result<plan::ExpressionPtr> ConvertImplicitly(const plan::ExpressionPtr& value,
                                                            const plan::Type& to);

[[nodiscard]] Result<plan::Expressions> ConvertAll(plan::Expressions values, const plan::Type& to);

// What PARSE does.
[[nodiscard]] Result<plan::ExpressionPtr> ParseAs(const plan::ExpressionPtr& text,
                                                  const plan::Type& to,
                                                  const plan::ExpressionPtr& culture,
                                                  bool null_on_error);

// Any value as a variant, however long it is.
plan::ExpressionPtr AsVariant(const plan::ExpressionPtr& value);

// Gives a 64-bit integer the integer type `to`, and fails the query where it does not fit.
plan::ExpressionPtr Narrow(const plan::ExpressionPtr& value, const plan::Type& to);

// Rounds a decimal or money to `digits` after the point, as such a type `to`.
plan::ExpressionPtr RoundDecimal(const plan::ExpressionPtr& value, plan::ExpressionPtr digits,
                                 plan::ExpressionPtr rounding, const plan::Type& to,
                                 bool null_on_error = false);

// Rounds ticks to what the date or time type `to` holds. Requires a type with no offset.
plan::ExpressionPtr FitTime(const plan::ExpressionPtr& ticks, const plan::Type& to,
                            bool null_on_error = false);

// What the clock and the calendar show for any date or time, as ticks. A time alone is in 1900.
plan::ExpressionPtr LocalTicks(const plan::ExpressionPtr& time);

// The minutes by which a datetimeoffset is ahead of UTC.
plan::ExpressionPtr OffsetOf(const plan::ExpressionPtr& time);

}  // namespace parallax::lang::tsql
