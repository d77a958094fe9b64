#include "lang/mongo/date_text.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "lang/mongo/errors.h"

namespace parallax::lang::mongo {
namespace {

constexpr auto kMonthNames =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                     "August", "September", "October", "November", "December"});
constexpr auto kWeekdayNames = std::to_array<std::string_view>(
    {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"});

constexpr auto kOrdinalEndings = std::to_array<std::string_view>({"st", "nd", "rd", "th"});

// Those of RFC 2822.
constexpr auto kZoneAbbreviations = std::to_array<std::pair<std::string_view, int>>({{"EDT", -4},
                                                                                     {"EST", -5},
                                                                                     {"CDT", -5},
                                                                                     {"CST", -6},
                                                                                     {"MDT", -6},
                                                                                     {"MST", -7},
                                                                                     {"PDT", -7},
                                                                                     {"PST", -8}});

std::optional<int> PlaceOfName(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find_if(names, [&](std::string_view full) {
    return EqualsIgnoreAsciiCase(name, name.size() == 3 ? full.substr(0, 3) : full);
  });
  return found != names.end() ? std::optional<int>(found - names.begin()) : std::nullopt;
}

std::string Padded(std::int64_t number, std::size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

std::string DatePart(char letter, const CivilTime& time, std::int64_t offset_minutes) {
  switch (letter) {
    case 'Y': return Padded(time.year, 4);
    case 'm': return Padded(time.month, 2);
    case 'd': return Padded(time.day, 2);
    case 'H': return Padded(time.hour, 2);
    case 'M': return Padded(time.minute, 2);
    case 'S': return Padded(time.second, 2);
    case 'L': return Padded(time.millisecond, 3);
    case 'j': return Padded(time.day_of_year(), 3);
    case 'w': return Padded(time.weekday(), 1);
    case 'U': return Padded(time.week(), 2);
    case 'G': return Padded(time.iso_year(), 4);
    case 'V': return Padded(time.iso_week(), 2);
    case 'u': return Padded(time.iso_weekday(), 1);
    case 'b': return std::string(kMonthNames[time.month - 1].substr(0, 3));
    case 'B': return std::string(kMonthNames[time.month - 1]);
    case 'Z': return std::to_string(offset_minutes);
    case 'z':
      return (offset_minutes < 0 ? "-" : "+") + Padded(std::abs(offset_minutes) / 60, 2) +
             Padded(std::abs(offset_minutes) % 60, 2);
    default: return "%";
  }
}

// Each call takes one thing from the front of the text. It is false if that is not there.
class DateReader {
 public:
  explicit DateReader(std::string_view text) : rest_(text) {}

  bool ReadFree() {
    TakeWhile(IsSeparator);
    if (Attempt([&] { return WeekdayNamed(TakeWhile(IsLetter)).has_value(); })) {
      TakeWhile(IsSeparator);
    }
    if (!ReadDay()) return false;
    if (!Take('T') && !Take('t')) TakeWhile(IsSeparator);
    Attempt([&] { return ReadClock(); });
    TakeWhile(IsSeparator);
    if (!rest_.empty() && !ReadZone()) return false;
    TakeWhile(IsSeparator);
    return rest_.empty() && IsValid();
  }

  bool ReadFormat(std::string_view format) {
    std::string given;
    for (std::size_t i = 0; i < format.size(); ++i) {
      const bool is_part = format[i] == '%';
      if (is_part) given += format[++i];
      if (!(is_part ? ReadPart(format[i]) : Take(format[i]))) return false;
    }
    const auto has = [&](const char* any) { return given.find_first_of(any) != std::string::npos; };
    if (!rest_.empty() || !IsValid()) return false;
    if (has("GVu")) {
      time_.SetIsoDate(time_.year, iso_week_, iso_weekday_);
      return has("G") && !has("YmdjbB");
    }
    time_.day += days_into_year_;
    return has("Y") && (has("j") || (has("mbB") && has("d")));
  }

  const CivilTime& time() const { return time_; }
  const std::optional<Zone>& zone() const { return zone_; }

 private:
  static bool IsDigit(char c) { return c >= '0' && c <= '9'; }
  static bool IsLetter(char c) { return AsciiLower(c) >= 'a' && AsciiLower(c) <= 'z'; }
  static bool IsSeparator(char c) { return c == ' ' || c == ',' || c == '\t' || c == '\n'; }

  // Takes nothing and changes nothing unless all of `read` succeeds.
  template <typename Read>
  bool Attempt(const Read& read) {
    const DateReader before = *this;
    if (read()) return true;
    *this = before;
    return false;
  }

  bool Take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view TakeWhile(bool (*is_wanted)(char), std::size_t most = std::string::npos) {
    std::size_t size = 0;
    while (size < std::min(most, rest_.size()) && is_wanted(rest_[size])) ++size;
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  bool Number(std::int64_t& number, std::size_t least_digits, std::size_t most_digits) {
    const std::string_view digits = TakeWhile(IsDigit, most_digits);
    number = ParseNumber<std::int64_t>(digits).value_or(0);
    return digits.size() >= least_digits;
  }

  bool Fraction(std::size_t most_digits) {
    const std::string digits(TakeWhile(IsDigit, most_digits));
    time_.millisecond = *ParseNumber<std::int64_t>((digits + "000").substr(0, 3));
    return !digits.empty();
  }

  bool MonthName() {
    const std::optional<int> place = PlaceOfName(kMonthNames, TakeWhile(IsLetter));
    time_.month = place.value_or(0) + 1;
    return place.has_value();
  }

  bool ReadDay() {
    const auto year = [&] { return Number(time_.year, 4, 4); };
    const auto month = [&] { return Number(time_.month, 1, 2); };
    const auto day = [&] { return Number(time_.day, 1, 2); };
    const auto ordinal = [&] {
      if (!day()) return false;
      Attempt([&] { return std::ranges::contains(kOrdinalEndings, TakeWhile(IsLetter)); });
      return true;
    };
    const auto any_year = [&] {
      if (Attempt(year)) return true;
      if (!Number(time_.year, 2, 2)) return false;
      time_.year += time_.year < 70 ? 2000 : 1900;
      return true;
    };
    const auto gap = [&] { return Take('-') || !TakeWhile(IsSeparator).empty(); };
    const auto year_first = [&](char c) {
      return year() && Take(c) && month() && Take(c) && day();
    };
    const auto day_first = [&](char c) { return day() && Take(c) && month() && Take(c) && year(); };
    return Attempt([&] { return year_first('-'); }) || Attempt([&] { return year_first('/'); }) ||
           Attempt([&] { return day_first('-'); }) || Attempt([&] { return day_first('.'); }) ||
           Attempt(
               [&] { return year() && Number(time_.month, 2, 2) && Number(time_.day, 2, 2); }) ||
           Attempt([&] { return year() && Take('-') && Number(time_.month, 2, 2); }) ||
           Attempt([&] { return month() && Take('/') && day() && Take('/') && any_year(); }) ||
           Attempt([&] { return MonthName() && gap() && ordinal() && gap() && year(); }) ||
           Attempt([&] { return MonthName() && gap() && year(); }) ||
           Attempt([&] { return ordinal() && gap() && MonthName() && gap() && year(); });
  }

  bool ReadClock() {
    if (!Number(time_.hour, 1, 2)) return false;
    const bool has_colons = Take(':');
    if (!Attempt([&] { return Number(time_.minute, 2, 2); }) && has_colons) return false;
    Attempt([&] { return (!has_colons || Take(':')) && Number(time_.second, 2, 2); });
    Attempt([&] { return Take('.') && Fraction(std::string::npos); });
    Attempt([&] {
      TakeWhile(IsSeparator);
      const std::string half = AsciiLower(TakeWhile(IsLetter));
      if (time_.hour < 1 || time_.hour > 12 || (half != "am" && half != "pm")) return false;
      time_.hour = time_.hour % 12 + (half == "pm" ? 12 : 0);
      return true;
    });
    return true;
  }

  bool ReadZone() {
    const std::string name = AsciiUpper(TakeWhile(IsLetter));
    for (const auto& [known, hours] : kZoneAbbreviations) {
      if (name != known) continue;
      zone_ = Zone(hours * kMillisecondsPerHour);
      return true;
    }
    if (!name.empty() && name != "Z" && name != "UTC" && name != "GMT") return false;
    const std::string_view offset =
        TakeWhile([](char c) { return IsDigit(c) || c == '+' || c == '-' || c == ':'; });
    zone_ = offset.empty() && !name.empty() ? Zone() : Zone::Named(offset);
    return zone_.has_value();
  }

  bool ReadOffsetInMinutes() {
    const bool is_behind = Take('-');
    std::int64_t minutes = 0;
    if ((!is_behind && !Take('+')) || !Number(minutes, 1, 4)) return false;
    zone_ = Zone((is_behind ? -minutes : minutes) * kMillisecondsPerMinute);
    return true;
  }

  bool ReadPart(char letter) {
    switch (letter) {
      case 'Y':
      case 'G': return Number(time_.year, 4, 4);
      case 'm': return Number(time_.month, 1, 2);
      case 'd': return Number(time_.day, 1, 2);
      case 'H': return Number(time_.hour, 1, 2);
      case 'M': return Number(time_.minute, 2, 2);
      case 'S': return Number(time_.second, 2, 2);
      case 'L': return Fraction(3);
      case 'j': return Number(days_into_year_, 1, 3) && days_into_year_ <= 365;
      case 'V': return Number(iso_week_, 1, 2) && iso_week_ >= 1 && iso_week_ <= 53;
      case 'u': return Number(iso_weekday_, 1, 1) && iso_weekday_ >= 1 && iso_weekday_ <= 7;
      case 'b':
      case 'B': return MonthName();
      case 'z': return ReadZone();
      case 'Z': return ReadOffsetInMinutes();
      default: return Take(letter);
    }
  }

  bool IsValid() const {
    return time_.month >= 1 && time_.month <= 12 && time_.day >= 1 &&
           time_.day <= time_.days_in_month() && time_.hour < 24 && time_.minute < 60 &&
           time_.second < 60;
  }

  std::string_view rest_;
  CivilTime time_;
  std::int64_t days_into_year_ = 0, iso_week_ = 1, iso_weekday_ = 1;
  std::optional<Zone> zone_;
};

}  // namespace

std::optional<int> WeekdayNamed(std::string_view name) { return PlaceOfName(kWeekdayNames, name); }

Status CheckDateFormat(std::string_view format, bool is_for_reading) {
  const std::string_view letters = is_for_reading ? "%YmdHMSLjGVubBzZ" : "%YmdHMSLjGVubBzZwU";
  for (std::size_t i = 0; (i = format.find('%', i)) != std::string_view::npos; i += 2) {
    if (i + 1 == format.size()) return Refuse(Code{18535}, "A date format cannot end with '%'");
    if (!letters.contains(format[i + 1])) {
      return Refuse(Code{18536}, "The date format has an unknown letter at '{}'",
                    Abbreviate(format.substr(i)));
    }
  }
  return {};
}

Result<std::string> FormatDate(std::int64_t utc, std::string_view format, const Zone& zone) {
  const CivilTime time = CivilTime::Of(utc, zone);
  std::string text;
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      text += format[i];
      continue;
    }
    const char letter = format[++i];
    if ((letter == 'Y' || letter == 'G') && (time.year < 0 || time.year > 9999)) {
      return Refuse(Code{18537}, "The year {} cannot be written in four digits", time.year);
    }
    const bool is_offset = AsciiLower(letter) == 'z';
    text += DatePart(letter, time, is_offset ? zone.OffsetAt(utc) / kMillisecondsPerMinute : 0);
  }
  return text;
}

Result<std::int64_t> ReadDate(std::string_view text, std::optional<std::string_view> format,
                              const Zone& zone) {
  DateReader reader(text);
  if (!(format ? reader.ReadFormat(*format) : reader.ReadFree())) {
    return Refuse(Code::kConversionFailure, "'{}' is not a date in {}", Abbreviate(text),
                  format ? Formatted("the format '{}'", Abbreviate(*format))
                         : "a known form, such as 2017-07-04T12:30:00Z");
  }
  if (!zone.is_utc() && reader.zone()) {
    return Refuse(Code::kConversionFailure, "'{}' has its own time zone, so none may be given",
                  Abbreviate(text));
  }
  return *reader.time().ToUtc(reader.zone().value_or(zone));
}

}  // namespace parallax::lang::mongo
