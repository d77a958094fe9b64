#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "plan/calendar.h"

namespace parallax::routines {

// Reads ISO 8601, RFC 822 and 850, and dates with the month first. Applies an offset from UTC.
std::optional<plan::Ticks> ParseDateTime(std::string_view text);

// Takes such as 2024-02-29T13:05:09 off the start of `text`, if that is there.
std::optional<plan::Ticks> TakeIsoSeconds(std::string_view& text);

// Reads [-][d.]hh:mm[:ss[.fffffff]], a number with a unit such as 1.5h, or a number of days.
std::optional<plan::Ticks> ParseTimeSpan(std::string_view text);

// ISO 8601, with all seven decimals.
std::string FormatDateTime(plan::Ticks ticks);

// [-][d.]hh:mm:ss[.fffffff]
std::string FormatTimeSpan(plan::Ticks ticks);

}  // namespace parallax::routines
