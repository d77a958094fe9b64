#include "lang/mongo/calendar.h"

#include <chrono>

#include "base/text.h"
#include "base/time_zone.h"

namespace parallax::lang::mongo {
namespace {

// The calendar repeats itself every era, which brings any date within the range of std::chrono.
constexpr std::int64_t kYearsPerEra = 400;
constexpr std::int64_t kDaysPerEra = 146'097;

CivilTime DateOfDays(std::int64_t days) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(FloorRemainder(days, kDaysPerEra)))};
  return {.year = static_cast<int>(date.year()) + FloorDivide(days, kDaysPerEra) * kYearsPerEra,
          .month = static_cast<unsigned>(date.month()),
          .day = static_cast<unsigned>(date.day())};
}

// A week belongs to the year that has its Thursday.
CivilTime ThursdayOf(const CivilTime& time) {
  return DateOfDays(time.days() + 4 - time.iso_weekday());
}

}  // namespace

std::optional<Zone> Zone::Named(std::string_view name) {
  Zone zone;
  if (name == "UTC" || name == "GMT" || name == "Z") return zone;
  if (!name.starts_with('+') && !name.starts_with('-')) {
    zone.name_ = name;
    return ZoneOffset(name, 0) ? std::optional(zone) : std::nullopt;
  }
  const bool has_minutes = name.size() == 5 || (name.size() == 6 && name[3] == ':');
  const auto hours = ParseNumber<unsigned>(name.substr(1, 2));
  const auto minutes = has_minutes ? ParseNumber<unsigned>(name.substr(name.size() - 2)) : 0;
  if (!hours || !minutes || (!has_minutes && name.size() != 3)) return std::nullopt;
  zone.fixed_offset_ = (name[0] == '-' ? -1 : 1) *
                       (*hours * kMillisecondsPerHour + *minutes * kMillisecondsPerMinute);
  return zone;
}

std::int64_t Zone::OffsetAt(std::int64_t utc) const {
  return name_.empty() ? fixed_offset_ : *ZoneOffset(name_, utc);
}

std::int64_t Zone::OffsetAtLocal(std::int64_t local, Repeated repeated) const {
  const LocalTimeRule rule{.repeated_has_new_offset = repeated == Repeated::kSecond};
  return name_.empty() ? fixed_offset_ : *ZoneOffset(name_, local, rule);
}

CivilTime CivilTime::Of(std::int64_t utc, const Zone& zone) {
  const std::int64_t shifted = FloorRemainder(utc, kMillisecondsPerDay) + zone.OffsetAt(utc);
  CivilTime time =
      DateOfDays(FloorDivide(utc, kMillisecondsPerDay) + FloorDivide(shifted, kMillisecondsPerDay));
  const std::int64_t in_day = FloorRemainder(shifted, kMillisecondsPerDay);
  time.hour = in_day / kMillisecondsPerHour;
  time.minute = in_day / kMillisecondsPerMinute % 60;
  time.second = in_day / 1000 % 60;
  time.millisecond = in_day % 1000;
  return time;
}

void CivilTime::SetIsoDate(std::int64_t iso_year, std::int64_t iso_week, std::int64_t iso_weekday) {
  const CivilTime in_first_week{.year = iso_year, .day = 4};
  year = iso_year;
  month = 1;
  day = in_first_week.day - in_first_week.iso_weekday() + (iso_week - 1) * 7 + iso_weekday;
}

std::optional<std::int64_t> CivilTime::ToUtc(const Zone& zone, Repeated repeated) const {
  const std::int64_t in_day =
      hour * kMillisecondsPerHour + minute * kMillisecondsPerMinute + second * 1000 + millisecond;
  std::int64_t time = 0;
  if (__builtin_mul_overflow(days(), kMillisecondsPerDay, &time) ||
      __builtin_add_overflow(time, in_day, &time) ||
      __builtin_sub_overflow(time, zone.OffsetAtLocal(time, repeated), &time)) {
    return std::nullopt;
  }
  return time;
}

std::int64_t CivilTime::days() const {
  const std::int64_t whole_year = year + FloorDivide(month - 1, 12);
  const std::chrono::sys_days first =
      std::chrono::year(static_cast<int>(FloorRemainder(whole_year, kYearsPerEra))) /
      static_cast<int>(FloorRemainder(month - 1, 12) + 1) / 1;
  return FloorDivide(whole_year, kYearsPerEra) * kDaysPerEra + first.time_since_epoch().count() +
         day - 1;
}

std::int64_t CivilTime::days_in_month() const {
  return CivilTime{year, month + 1}.days() - CivilTime{year, month}.days();
}
std::int64_t CivilTime::day_of_year() const { return days() - CivilTime{year}.days() + 1; }
std::int64_t CivilTime::weekday() const { return FloorRemainder(days() + 4, 7) + 1; }
std::int64_t CivilTime::week() const { return (day_of_year() - weekday() + 7) / 7; }
std::int64_t CivilTime::iso_weekday() const { return FloorRemainder(days() + 3, 7) + 1; }
std::int64_t CivilTime::iso_week() const { return (ThursdayOf(*this).day_of_year() + 6) / 7; }
std::int64_t CivilTime::iso_year() const { return ThursdayOf(*this).year; }

}  // namespace parallax::lang::mongo
