// Making and formatting datetimes and timespans, and time zones.

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include <unicode/strenum.h>
#include <unicode/timezone.h>

#include "base/format.h"
#include "base/text.h"
#include "base/time_zone.h"
#include "routines/routine.h"

namespace parallax::routines {
namespace {

using plan::kTicksPerDay;
using plan::kTicksPerHour;
using plan::kTicksPerMinute;
using plan::kTicksPerSecond;

constexpr Ticks kTicksPerMillisecond = kTicksPerSecond / 1000;

std::optional<Ticks> Clock(double hour, double minute, double second) {
  if (!(hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60)) {
    return std::nullopt;
  }
  return static_cast<Ticks>(hour) * kTicksPerHour + static_cast<Ticks>(minute) * kTicksPerMinute +
         std::llround(second * kTicksPerSecond);
}

Out MakeDateTime(In a) {
  const std::optional<Ticks> midnight = plan::StartOf({a.integer(0), a.integer(1), a.integer(2)});
  const std::optional<Ticks> clock = Clock(a.real(3), a.real(4), a.real(5));
  return midnight && clock ? ShiftTime(*midnight, *clock) : std::nullopt;
}

// ([day,] hour, minute [, second])
Out MakeTimeSpan(In a) {
  const std::size_t hour = a.size() == 4 ? 1 : 0;
  const double days = hour == 0 ? 0 : a.real(0);
  const std::optional<Ticks> clock =
      Clock(a.real(hour), a.real(hour + 1), a.size() > 2 ? a.real(hour + 2) : 0);
  if (!clock || !(days >= 0 && days < 1e9)) return {};
  return Narrow(static_cast<plan::Wide>(days) * kTicksPerDay + *clock);
}

// A run of one letter, or else a delimiter. Nothing if it has no meaning.
std::optional<std::string> FormatField(Text field, Ticks ticks, bool is_span) {
  const Ticks clock = std::abs(ticks % kTicksPerDay);
  const Integer hour = clock / kTicksPerHour;
  const auto padded = [&](Integer number, std::size_t most_digits) -> std::optional<std::string> {
    if (field.size() > most_digits) return std::nullopt;
    return Formatted("{:0{}}", number, field.size());
  };
  if (Text(" /-:,._[]").contains(field[0])) return std::string(field);
  if (AsciiLower(field[0]) == 'f' && field.size() <= plan::kMaxTimeScale) {
    std::string digits = Formatted("{:07}", clock % kTicksPerSecond).substr(0, field.size());
    return field[0] == 'f' ? digits : digits.erase(digits.find_last_not_of('0') + 1);
  }
  switch (field[0]) {
    case 'H': return padded(hour, 2);
    case 'h': return padded(is_span ? hour : (hour + 11) % 12 + 1, 2);
    case 'm': return padded(clock / kTicksPerMinute % 60, 2);
    case 's': return padded(clock / kTicksPerSecond % 60, 2);
    default: break;
  }
  if (is_span) return field[0] == 'd' ? padded(std::abs(ticks / kTicksPerDay), 8) : std::nullopt;
  const plan::CivilDate date = plan::DateOf(ticks);
  if (field == "tt") return hour < 12 ? "AM" : "PM";
  if (field[0] == 'y') return field.size() > 2 ? padded(date.year, 4) : padded(date.year % 100, 2);
  if (field[0] == 'M') return padded(date.month, 2);
  return field[0] == 'd' ? padded(date.day, 2) : std::nullopt;
}

Out Format(In a, bool is_span) {
  std::string text = a.integer(0) < 0 ? "-" : "";
  for (Text pattern = a.text(1); !pattern.empty();) {
    const Text field = pattern.substr(0, pattern.find_first_not_of(pattern[0]));
    const std::optional<std::string> formatted = FormatField(field, a.integer(0), is_span);
    if (!formatted) {
      return Fail(ErrorCode::kInvalidArgument, "the format '{}' is not supported, from '{}' on",
                  Abbreviate(a.text(1)), Abbreviate(pattern));
    }
    text += *formatted;
    pattern.remove_prefix(field.size());
  }
  return text;
}

Out ChangeZone(In a, bool is_local) {
  const Integer milliseconds =
      a.integer(0) / kTicksPerMillisecond - kUnixEpoch / kTicksPerMillisecond;
  const auto offset = ZoneOffset(
      a.text(1), milliseconds,
      is_local ? std::optional(LocalTimeRule{.skipped_has_new_offset = true}) : std::nullopt);
  if (!offset) {
    return Fail(ErrorCode::kInvalidArgument,
                "'{}' is not a time zone; use a name of IANA's, such as 'Europe/Paris'",
                Abbreviate(a.text(1)));
  }
  return ShiftTime(a.integer(0), *offset * kTicksPerMillisecond * (is_local ? -1 : 1));
}

Out ListZones(In /*none*/) {
  UErrorCode error = U_ZERO_ERROR;
  const std::unique_ptr<icu::StringEnumeration> ids(icu::TimeZone::createEnumeration(error));
  Array names;
  while (const char* name = ids->next(nullptr, error)) names.emplace_back(name);
  return names;
}

constexpr auto kTimeRoutines = std::to_array<Routine>({
    {"make_datetime", "long, long, long, real=0, real=0, real=0 -> datetime", MakeDateTime},
    {"make_timespan", "real, real, real?, real? -> timespan", MakeTimeSpan},
    {"format_datetime", "datetime, string -> string", [](In a) { return Format(a, false); }},
    {"format_timespan", "timespan, string -> string", [](In a) { return Format(a, true); }},
    {"datetime_local_to_utc", "datetime, string -> datetime",
     [](In a) { return ChangeZone(a, true); }},
    {"datetime_utc_to_local", "datetime, string -> datetime",
     [](In a) { return ChangeZone(a, false); }},
    {"datetime_list_timezones", "-> dynamic", ListZones},
});

}  // namespace

std::span<const Routine> TimeRoutines() { return kTimeRoutines; }

}  // namespace parallax::routines
