#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Dates as BSON has them: any 64-bit number of milliseconds from 1970, in the Gregorian calendar.
namespace parallax::lang::mongo {

inline constexpr std::int64_t kMillisecondsPerMinute = 60'000;
inline constexpr std::int64_t kMillisecondsPerHour = 60 * kMillisecondsPerMinute;
inline constexpr std::int64_t kMillisecondsPerDay = 24 * kMillisecondsPerHour;

// Rounds down. Requires a positive divisor.
constexpr std::int64_t FloorDivide(std::int64_t number, std::int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}
constexpr std::int64_t FloorRemainder(std::int64_t number, std::int64_t divisor) {
  return (number % divisor + divisor) % divisor;
}

// Which is meant of a local time that comes twice, as the clocks go back.
enum class Repeated : std::uint8_t { kFirst, kSecond };

// UTC, a fixed offset, or one of IANA's zones. It points into the name that it was made from.
class Zone {
 public:
  Zone() = default;
  explicit Zone(std::int64_t fixed_offset) : fixed_offset_(fixed_offset) {}

  // "Europe/Paris", "+02", "+0200" or "+02:00".
  static std::optional<Zone> Named(std::string_view name);

  bool is_utc() const { return name_.empty() && fixed_offset_ == 0; }

  // Milliseconds ahead of UTC.
  std::int64_t OffsetAt(std::int64_t utc) const;
  std::int64_t OffsetAtLocal(std::int64_t local, Repeated repeated) const;

 private:
  std::string_view name_;
  std::int64_t fixed_offset_ = 0;
};

// What a clock and a calendar show. A field may be out of its range, and then carries into the
// others, so long as it is within a trillion of it.
struct CivilTime {
  static CivilTime Of(std::int64_t utc, const Zone& zone);

  // Sets the date by ISO 8601's weeks.
  void SetIsoDate(std::int64_t iso_year, std::int64_t iso_week, std::int64_t iso_weekday);

  // Empty if out of range.
  std::optional<std::int64_t> ToUtc(const Zone& zone, Repeated repeated = Repeated::kSecond) const;

  std::int64_t days() const;  // From 1970.
  std::int64_t days_in_month() const;
  std::int64_t day_of_year() const;  // From 1.
  std::int64_t weekday() const;      // Sunday is 1.
  std::int64_t week() const;         // Days before the year's first Sunday are in week 0.
  std::int64_t iso_weekday() const;  // Monday is 1.
  std::int64_t iso_week() const;
  std::int64_t iso_year() const;

  std::int64_t year = 1970, month = 1, day = 1;
  std::int64_t hour = 0, minute = 0, second = 0, millisecond = 0;
};

}  // namespace parallax::lang::mongo
