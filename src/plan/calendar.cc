#include "plan/calendar.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <format>
#include <iterator>

#include "base/format.h"
#include "plan/value.h"

namespace parallax::plan {
namespace {

constexpr std::chrono::sys_days kFirstDay = std::chrono::year(1) / 1 / 1;

constexpr std::array<std::string_view, 12> kHijriMonths = {
    "محرم", "صفر",   "ربيع الاول", "ربيع الثاني", "جمادى الاولى", "جمادى الثانية",
    "رجب",  "شعبان", "رمضان",      "شوال",        "ذو القعدة",    "ذو الحجة"};

// In the tabular calendar, whose 30 years have 10,631 days. Earlier days count as its first.
CivilDate HijriDateOf(Ticks ticks) {
  constexpr std::int64_t kEpoch = 227'013;
  const std::int64_t days = std::max<std::int64_t>(ticks / kTicksPerDay - kEpoch, 0);
  const std::int64_t year = (30 * days + 10'646) / 10'631;
  const std::int64_t day_of_year = days - (year - 1) * 354 - (3 + 11 * year) / 30;
  const std::int64_t month = std::min<std::int64_t>(2 * day_of_year / 59, 11);
  return {year, month + 1, day_of_year - (59 * month + 1) / 2 + 1};
}

}  // namespace

CivilDate DateOf(Ticks ticks) {
  const std::chrono::year_month_day date(kFirstDay + std::chrono::days(ticks / kTicksPerDay));
  return {static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
          static_cast<unsigned>(date.day())};
}

std::optional<Ticks> StartOf(CivilDate date) {
  if (date.year < 1 || date.year > 9999 || date.month < 1 || date.month > 12 || date.day < 1 ||
      date.day > 31) {
    return std::nullopt;
  }
  const auto day = std::chrono::year(static_cast<int>(date.year)) / static_cast<int>(date.month) /
                   static_cast<int>(date.day);
  if (!day.ok()) return std::nullopt;
  return (std::chrono::sys_days(day) - kFirstDay).count() * kTicksPerDay;
}

Ticks ToTicks(Timestamp timestamp) {
  return (timestamp - kFirstDay).count() * (kTicksPerSecond / 1000);
}

std::string_view MonthName(std::int64_t month) {
  static constexpr std::array<std::string_view, 12> kNames = {
      "January", "February", "March",     "April",   "May",      "June",
      "July",    "August",   "September", "October", "November", "December"};
  return kNames[month - 1];
}

std::string_view DayName(Ticks ticks) {
  static constexpr std::array<std::string_view, 7> kNames = {
      "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};
  return kNames[ticks / kTicksPerDay % 7];
}

std::string FormatTime(Ticks ticks, std::string_view pattern, std::int64_t scale) {
  const CivilDate date = DateOf(ticks);
  const std::int64_t hour = ticks % kTicksPerDay / kTicksPerHour;
  // Rounds, because a coarse time lies between milliseconds. It never carries into the second.
  const auto step = static_cast<Ticks>(PowerOfTen(kMaxTimeScale - scale));
  const std::int64_t fraction = (ticks % kTicksPerSecond + step / 2) / step;
  std::string text;
  const auto append = [&](std::int64_t number, std::int64_t digits) {
    std::format_to(std::back_inserter(text), "{:0{}}", number, digits);
  };
  for (const char letter : pattern) {
    switch (letter) {
      case 'Y': append(date.year, 4); break;
      case 'y': append(date.year % 100, 2); break;
      case 'B': text += MonthName(date.month); break;
      case 'A': text += DayName(ticks); break;
      case 'I': append(HijriDateOf(ticks).year, 4); break;
      case 'J': text += kHijriMonths[HijriDateOf(ticks).month - 1]; break;
      case 'j': append(HijriDateOf(ticks).month, 2); break;
      case 'i': text += Formatted("{:2}", HijriDateOf(ticks).day); break;
      case 'm': append(date.month, 2); break;
      case 'b': text += MonthName(date.month).substr(0, 3); break;
      case 'd': append(date.day, 2); break;
      case 'e': text += Formatted("{:2}", date.day); break;
      case 'H': append(hour, 2); break;
      case 'h': append((hour + 11) % 12 + 1, 1); break;
      case 'l': text += Formatted("{:2}", (hour + 11) % 12 + 1); break;
      case 'p': text += hour < 12 ? "AM" : "PM"; break;
      case 'M': append(ticks / kTicksPerMinute % 60, 2); break;
      case 'S': append(ticks / kTicksPerSecond % 60, 2); break;
      case 'c':
      case 'f':
      case 'F':
        if (scale == 0 || (letter == 'F' && fraction == 0)) break;
        text += letter == 'c' ? ':' : '.';
        append(fraction, scale);
        break;
      default: text += letter;
    }
  }
  return text;
}

std::string FormatOffset(std::int64_t minutes) {
  return Formatted("{}{:02}:{:02}", minutes < 0 ? '-' : '+', std::abs(minutes) / 60,
                   std::abs(minutes) % 60);
}

std::string FormatIsoTime(Ticks ticks, const Type& type) {
  if (type.is(TypeKind::kTimeOfDay)) return FormatTime(ticks, "H:M:Sf", type.scale);
  return FormatTime(ticks, type.is(TypeKind::kDate) ? "Y-m-d" : "Y-m-dTH:M:Sf",
                    type.is(TypeKind::kCoarseTime) ? 3 : type.scale);
}

}  // namespace parallax::plan
