#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "lang/mongo/calendar.h"

namespace parallax::lang::mongo {

inline constexpr std::string_view kIsoFormat = "%Y-%m-%dT%H:%M:%S.%LZ";

// Fails if a % is followed by anything but a letter that stands for something.
Status CheckDateFormat(std::string_view format, bool is_for_reading);

// Requires a checked format.
Result<std::string> FormatDate(std::int64_t utc, std::string_view format, const Zone& zone);

// With no format, it reads ISO 8601, 2017/07/04, 07/04/2017, and dates with the month's name. The
// time is in the zone that the text names or else in `zone`, which must be UTC if it names one.
Result<std::int64_t> ReadDate(std::string_view text, std::optional<std::string_view> format,
                              const Zone& zone);

// From 0 for Sunday, by its name or the first three letters of that, in any case.
std::optional<int> WeekdayNamed(std::string_view name);

}  // namespace parallax::lang::mongo
