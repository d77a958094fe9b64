#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Dates as Cosmos keeps them: ISO 8601 text in UTC, to 100 ns, in the years 1 to 9999.
namespace parallax::lang::nosql {

using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, 10'000'000>>;
using Instant = std::chrono::sys_time<Ticks>;

inline constexpr Instant kFirstInstant = std::chrono::sys_days(std::chrono::year(1) / 1 / 1);
inline constexpr Instant kEndOfTime = std::chrono::sys_days(std::chrono::year(10'000) / 1 / 1);

struct CivilTime {
  std::int64_t year = 1, month = 1, day = 1;
  std::int64_t hour = 0, minute = 0, second = 0, ticks = 0;

  static CivilTime Of(Instant instant);
  std::optional<Instant> ToInstant() const;  // Empty if a field is out of its range.
};

// A date, then optionally T or a space and a time, then optionally Z or an offset.
std::optional<Instant> ParseInstant(std::string_view text);

// With the letters of .NET's custom formats: y M d H h m s f F t. A backslash escapes one.
std::string FormatInstant(Instant instant,
                          std::string_view format = "yyyy-MM-ddTHH:mm:ss.fffffffZ");

}  // namespace parallax::lang::nosql
