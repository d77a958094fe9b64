#include "lang/nosql/date_time.h"

#include <algorithm>
#include <array>

namespace parallax::lang::nosql {
namespace {

namespace chrono = std::chrono;

constexpr std::size_t kFractionDigits = 7;

constexpr auto kMonths =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                     "August", "September", "October", "November", "December"});
constexpr auto kWeekdays = std::to_array<std::string_view>(
    {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"});

// Each member consumes what it matches, and gives whether it did.
struct Scanner {
  bool Accept(char c) {
    if (!rest.starts_with(c)) return false;
    rest.remove_prefix(1);
    return true;
  }

  bool Digits(std::size_t count, std::int64_t& number) {
    if (CountDigits() < count) return false;
    number = 0;
    for (const char digit : rest.substr(0, count)) number = number * 10 + (digit - '0');
    rest.remove_prefix(count);
    return true;
  }

  bool Fraction(std::int64_t& ticks) {
    const std::size_t count = std::min(CountDigits(), kFractionDigits);
    Digits(count, ticks);
    for (std::size_t i = count; i < kFractionDigits; ++i) ticks *= 10;
    rest.remove_prefix(CountDigits());
    return count > 0;
  }

  bool TimeOfDay(CivilTime& time) {
    if (!Digits(2, time.hour) || !Accept(':') || !Digits(2, time.minute)) return false;
    return !Accept(':') || (Digits(2, time.second) && (!Accept('.') || Fraction(time.ticks)));
  }

  bool Zone(chrono::minutes& offset) {
    if (rest.empty() || Accept('Z')) return true;
    const int sign = rest.front() == '-' ? -1 : 1;
    std::int64_t hours = 0;
    std::int64_t minutes = 0;
    if (!(Accept('+') || Accept('-')) || !Digits(2, hours) || !Accept(':') || !Digits(2, minutes))
      return false;
    offset = chrono::minutes(sign * (hours * 60 + minutes));
    return hours < 24 && minutes < 60;
  }

  std::size_t CountDigits() const {
    return std::min(rest.find_first_not_of("0123456789"), rest.size());
  }

  std::string_view rest;
};

std::string Padded(std::int64_t number, std::size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

// The text for a run of `width` of one letter.
std::string FormatField(char letter, std::size_t width, Instant instant, const CivilTime& time) {
  const auto name = [&](std::string_view whole) {
    return std::string(width == 3 ? whole.substr(0, 3) : whole);
  };
  const std::size_t two = std::min(width, 2UZ);
  switch (letter) {
    case 'y': return Padded(width <= 2 ? time.year % 100 : time.year, width);
    case 'M': return width <= 2 ? Padded(time.month, width) : name(kMonths[time.month - 1]);
    case 'd':
      if (width <= 2) return Padded(time.day, width);
      return name(kWeekdays[chrono::weekday(chrono::floor<chrono::days>(instant)).c_encoding()]);
    case 'H': return Padded(time.hour, two);
    case 'h': return Padded((time.hour + 11) % 12 + 1, two);
    case 'm': return Padded(time.minute, two);
    case 's': return Padded(time.second, two);
    case 't': return std::string(time.hour < 12 ? "AM" : "PM", two);
    case 'f':
    case 'F': {
      const std::string digits = Padded(time.ticks, kFractionDigits).substr(0, width);
      return letter == 'f' ? digits : digits.substr(0, digits.find_last_not_of('0') + 1);
    }
    default: return std::string(width, letter);
  }
}

}  // namespace

CivilTime CivilTime::Of(Instant instant) {
  const auto midnight = chrono::floor<chrono::days>(instant);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss time(instant - midnight);
  return {static_cast<int>(date.year()),
          static_cast<unsigned>(date.month()),
          static_cast<unsigned>(date.day()),
          time.hours().count(),
          time.minutes().count(),
          time.seconds().count(),
          time.subseconds().count()};
}

std::optional<Instant> CivilTime::ToInstant() const {
  if (std::min({year, month, day}) < 1 || std::min({hour, minute, second, ticks}) < 0 ||
      year > 9999 || month > 12 || day > 31 || hour > 23 || minute > 59 || second > 59 ||
      Ticks(ticks) >= chrono::seconds(1)) {
    return std::nullopt;
  }
  const auto date =
      chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
  if (!date.ok()) return std::nullopt;
  return chrono::sys_days(date) + chrono::seconds((hour * 60 + minute) * 60 + second) +
         Ticks(ticks);
}

std::optional<Instant> ParseInstant(std::string_view text) {
  Scanner in{text};
  CivilTime time;
  chrono::minutes offset{};
  const bool has_date = in.Digits(4, time.year) && in.Accept('-') && in.Digits(2, time.month) &&
                        in.Accept('-') && in.Digits(2, time.day);
  if (!has_date || ((in.Accept('T') || in.Accept(' ')) && !in.TimeOfDay(time))) return std::nullopt;
  if (!in.Zone(offset) || !in.rest.empty()) return std::nullopt;
  const std::optional<Instant> local = time.ToInstant();
  if (!local || *local - offset < kFirstInstant || *local - offset >= kEndOfTime)
    return std::nullopt;
  return *local - offset;
}

std::string FormatInstant(Instant instant, std::string_view format) {
  const CivilTime time = CivilTime::Of(instant);
  std::string text;
  while (!format.empty()) {
    const char letter = format.front();
    const std::size_t width =
        std::min(letter == '\\' ? 2 : format.find_first_not_of(letter), format.size());
    text += letter == '\\' ? std::string(format.substr(1, 1))
                           : FormatField(letter, width, instant, time);
    format.remove_prefix(width);
  }
  return text;
}

}  // namespace parallax::lang::nosql
