#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "plan/type.h"
#include "plan/value.h"

namespace parallax::plan {

// Steps of 100 ns since the start of the year 1, a Monday, in the Gregorian calendar and no zone.
using Ticks = std::int64_t;

inline constexpr Ticks kTicksPerSecond = 10'000'000;
inline constexpr Ticks kTicksPerMinute = 60 * kTicksPerSecond;
inline constexpr Ticks kTicksPerHour = 60 * kTicksPerMinute;
inline constexpr Ticks kTicksPerDay = 24 * kTicksPerHour;
inline constexpr Ticks kEndOfTime = 3'652'059 * kTicksPerDay;  // The start of the year 10000.
inline constexpr Ticks kYear1900 = 693'595 * kTicksPerDay;

// What a value of the type kZonedTime holds. Packed values sort by `utc`, and then by offset.
struct ZonedTime {
  Ticks utc = 0;
  std::int64_t offset_minutes = 0;  // From -840 to 840.

  Ticks local() const { return utc + offset_minutes * kTicksPerMinute; }
  Wide Pack() const { return Wide{utc} << 16 | (offset_minutes + 1024); }
  static ZonedTime Unpack(Wide packed) {
    return {static_cast<Ticks>(packed >> 16), static_cast<std::int64_t>(packed & 0xFFFF) - 1024};
  }
};

enum class TimePart : std::uint8_t {
  kYear,
  kQuarter,
  kMonth,
  kDayOfYear,
  kDay,
  kWeek,  // Starts on Sunday.
  kIsoWeek,
  kWeekday,  // Sunday is 1.
  kHour,
  kMinute,
  kSecond,
  kMillisecond,
  kMicrosecond,
  kNanosecond,
};

struct CivilDate {
  std::int64_t year = 1;
  std::int64_t month = 1;
  std::int64_t day = 1;
};

CivilDate DateOf(Ticks ticks);
// Empty unless it is a real date in the years 1 to 9999.
std::optional<Ticks> StartOf(CivilDate date);
Ticks ToTicks(Timestamp timestamp);

// In English. Requires 1 <= month <= 12.
std::string_view MonthName(std::int64_t month);
std::string_view DayName(Ticks ticks);

// In `pattern`, these letters stand for fields, and all else for itself:
//   Y year   y its last two digits   m month   B month's name   b its short name   A day's name
//   d day   e day, padded with a space   I, J, j, i the Hijri year, month's name, month and day
//   H hour   h hour of 12   l the same, padded with a space   p AM or PM   M minute   S second
//   f a point and `scale` digits, if scale > 0   F the same, unless they are all zero
//   c the same as f, with a colon for the point
std::string FormatTime(Ticks ticks, std::string_view pattern, std::int64_t scale);

// Such as +05:30.
std::string FormatOffset(std::int64_t minutes);

// ISO 8601, with as many digits as `type` holds.
std::string FormatIsoTime(Ticks ticks, const Type& type);

}  // namespace parallax::plan
