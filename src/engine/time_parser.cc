// Reads dates and times as SQL Server does under its default language, us_english.

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/text.h"
#include "engine/kernels.h"
#include "plan/query_error.h"
#include "plan/type_facts.h"
#include "routines/time_text.h"

namespace parallax::engine::kernels {
namespace {

using plan::CivilDate;
using plan::DateFormat;
using plan::TypeKind;
using plan::YearDigits;

struct WrittenTime {
  Ticks local = 0;
  std::optional<Ticks> offset;  // From UTC, if written as a number.
  std::size_t fraction_digits = 0;
};

class TimeParser {
 public:
  TimeParser(Text text, DateFormat format, YearDigits year_digits, bool is_old = false)
      : rest_(TrimWhitespace(text)), format_(format), year_digits_(year_digits), is_old_(is_old) {}

  std::optional<WrittenTime> Parse() {
    if (!(ReadIsoSeconds() ? ReadFraction() : ReadDateAndClock())) return std::nullopt;
    return ReadZone() && rest_.empty() ? std::optional(time_) : std::nullopt;
  }

  std::optional<Ticks> ParseOffset() {
    return ReadZone() && rest_.empty() ? time_.offset : std::nullopt;
  }

  // After a failure: whether the text had the form of a date, but the calendar has no such day.
  bool lacks_day() const { return lacks_day_; }

 private:
  struct Number {
    Integer value = 0;
    std::size_t digits = 0;  // Zero if there was none.

    bool is_short() const { return digits == 1 || digits == 2; }
    // Zero if this cannot be one.
    Integer year() const {
      if (is_short()) return value + (value < 50 ? 2000 : 1900);
      return digits == 4 ? value : 0;
    }
  };

  bool Accept(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void SkipSpaces() {
    while (Accept(' ') || Accept('\t')) {
    }
  }

  Number ReadNumber() {
    Number number;
    while (!rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9' && number.digits < 10) {
      number = {number.value * 10 + (rest_[0] - '0'), number.digits + 1};
      rest_.remove_prefix(1);
    }
    return number;
  }

  // A short cut for the form that nearly all documents use. Takes nothing unless it is there.
  bool ReadIsoSeconds() {
    if (rest_.empty() || AsciiLower(rest_.back()) == 'm') return false;  // AM or PM.
    const std::optional<Ticks> time = routines::TakeIsoSeconds(rest_);
    if (!time) return false;
    time_.local = *time;
    return true;
  }

  // Either may be missing, and the old types take them in either order.
  bool ReadDateAndClock() {
    const bool clock_is_first = AtClock();
    if (clock_is_first && !ReadClock()) return false;
    if (clock_is_first ? AtZone() || !is_old_ : rest_.empty()) {
      time_.local += plan::kYear1900;
      return true;
    }
    const std::optional<CivilDate> date = ReadDate();
    if (!date) return false;
    const std::optional<Ticks> midnight = plan::StartOf(*date);
    lacks_day_ = !midnight;
    if (!midnight) return false;
    time_.local += *midnight;
    const bool has_mark = Accept('T');
    SkipSpaces();
    return clock_is_first || (AtZone() && !has_mark) || ReadClock();
  }

  bool AtZone() const { return rest_.empty() || Text("Z+-").contains(rest_[0]); }

  // Empty if neither AM nor PM is next.
  std::optional<bool> ReadIsAfternoon() {
    SkipSpaces();
    const bool is_afternoon = EqualsIgnoreAsciiCase(rest_.substr(0, 2), "pm");
    if (!is_afternoon && !EqualsIgnoreAsciiCase(rest_.substr(0, 2), "am")) return std::nullopt;
    rest_.remove_prefix(2);
    SkipSpaces();
    return is_afternoon;
  }

  bool AtClock() const {
    TimeParser ahead = *this;
    return ahead.ReadNumber().is_short() && (ahead.Accept(':') || ahead.ReadIsAfternoon());
  }

  // Zero if no month's name is next.
  Integer ReadMonthName() {
    if (rest_.empty() || rest_[0] < 'A') return 0;
    for (Integer month = 1; month <= 12; ++month) {
      for (const Text name : {plan::MonthName(month), plan::MonthName(month).substr(0, 3)}) {
        if (!EqualsIgnoreAsciiCase(rest_.substr(0, name.size()), name)) continue;
        rest_.remove_prefix(name.size());
        return month;
      }
    }
    return 0;
  }

  std::optional<CivilDate> ReadDate() {
    std::array<Number, 3> numbers;
    std::size_t count = 0;
    Integer named_month = 0;
    bool has_space = false;
    for (std::size_t field = 0; field < 3 && !rest_.empty(); ++field) {
      if (field > 0) {
        if (numbers[0].digits > 4) break;  // It is the whole date.
        SkipSpaces();
        const bool has_mark = Accept('-') || Accept('/') || Accept('.') || Accept(',');
        SkipSpaces();
        if (!has_mark && (AtClock() || rest_.starts_with('T'))) break;
        has_space |= !has_mark;
      }
      if (named_month == 0) {
        named_month = ReadMonthName();
        if (named_month != 0) continue;
      }
      numbers[count] = ReadNumber();
      if (numbers[count++].digits == 0) return std::nullopt;
    }
    const Number a = numbers[0];
    const Number b = numbers[1];
    if (named_month != 0) {
      if (count == 1 && a.digits == 4) return CivilDate{a.value, named_month, 1};
      if (count != 2) return std::nullopt;
      return a.digits == 4 ? CivilDate{a.value, named_month, b.value}
                           : CivilDate{b.year(), named_month, a.value};
    }
    if (count == 1) return Unseparated(a);
    if (count != 3 || has_space) return std::nullopt;
    return Separated(numbers);
  }

  static std::optional<CivilDate> Unseparated(Number number) {
    if (number.digits == 4) return CivilDate{number.value, 1, 1};
    if (number.digits != 6 && number.digits != 8) return std::nullopt;
    const Number year{number.value / 10'000, number.digits - 4};
    return CivilDate{year.year(), number.value / 100 % 100, number.value % 100};
  }

  // A year of four digits may stand anywhere. The format then only orders the month and the day.
  std::optional<CivilDate> Separated(const std::array<Number, 3>& numbers) const {
    constexpr std::array<std::size_t, 6> kPlaceOfYear = {2, 1, 0, 2, 1, 0};
    const std::size_t long_place =
        std::ranges::find(numbers, 4U, &Number::digits) - numbers.begin();
    const bool is_long = long_place < numbers.size();
    if (year_digits_ == (is_long ? YearDigits::kTwo : YearDigits::kFour)) return std::nullopt;
    const std::size_t place = is_long ? long_place : kPlaceOfYear[std::to_underlying(format_)];
    const Number first = numbers[place == 0 ? 1 : 0];
    const Number second = numbers[place == 2 ? 1 : 2];
    if (!first.is_short() || !second.is_short()) return std::nullopt;
    bool is_day_first = format_ >= DateFormat::kDmy;
    if (is_day_first && long_place == 0 && !is_old_) {
      // The newer types take this as ISO 8601, which a style with the day first rules out.
      if (year_digits_ != YearDigits::kAny) return std::nullopt;
      is_day_first = false;
    }
    const Integer year = numbers[place].year();
    return is_day_first ? CivilDate{year, second.value, first.value}
                        : CivilDate{year, first.value, second.value};
  }

  bool ReadSixtieths(Ticks unit, Ticks& sum) {
    const Number number = ReadNumber();
    sum += number.value % 60 * unit;
    return number.is_short() && number.value < 60;
  }

  bool ReadClock() {
    if (!AtClock()) return false;
    Integer hour = ReadNumber().value;
    if (Accept(':')) {
      if (!ReadSixtieths(plan::kTicksPerMinute, time_.local)) return false;
      if (Accept(':') && !(ReadSixtieths(plan::kTicksPerSecond, time_.local) && ReadFraction())) {
        return false;
      }
    }
    if (hour > 23) return false;
    if (const std::optional<bool> is_afternoon = ReadIsAfternoon()) {
      if (*is_afternoon ? hour == 0 : hour > 12) return false;
      hour = hour % 12 + (*is_afternoon ? 12 : 0);
    }
    time_.local += hour * plan::kTicksPerHour;
    return true;
  }

  // After a colon, the number counts milliseconds.
  bool ReadFraction() {
    const bool is_milliseconds = Accept(':');
    if (!is_milliseconds && !Accept('.')) return true;
    const Number number = ReadNumber();
    time_.fraction_digits = is_milliseconds ? 3 : number.digits;
    if (number.digits == 0 || number.digits > (is_milliseconds ? 3 : 9)) return false;
    const auto nanoseconds =
        number.value * static_cast<Integer>(plan::PowerOfTen(9 - time_.fraction_digits));
    time_.local += (nanoseconds + 50) / 100;
    return true;
  }

  bool ReadZone() {
    SkipSpaces();
    const bool is_behind = Accept('-');
    if (!is_behind && !Accept('+')) return Accept('Z') || rest_.empty();
    SkipSpaces();
    Ticks offset = 0;
    if (!ReadSixtieths(plan::kTicksPerHour, offset) || !Accept(':') ||
        !ReadSixtieths(plan::kTicksPerMinute, offset)) {
      return false;
    }
    time_.offset = is_behind ? -offset : offset;
    return offset <= 14 * plan::kTicksPerHour;
  }

  Text rest_;
  DateFormat format_;
  YearDigits year_digits_;
  bool is_old_;  // Whether it is for datetime or smalldatetime.
  bool lacks_day_ = false;
  WrittenTime time_;
};

std::unexpected<Error> NotATime(Text text) {
  return plan::QueryError(241, "cannot convert '{}' to a date or time", Abbreviate(text));
}

}  // namespace

Result<Ticks> TextToTime(Text text, TypeKind kind, DateFormat format, YearDigits digits) {
  const bool is_old = plan::CountsDays({kind});
  TimeParser parser(text, format, digits, is_old);
  const std::optional<WrittenTime> time = parser.Parse();
  if (is_old && parser.lacks_day()) {
    return plan::QueryError(242, "cannot convert '{}': there is no such day", Abbreviate(text));
  }
  if (!time) return NotATime(text);
  if (is_old && (time->offset || time->fraction_digits > 3)) {
    return plan::QueryError(241, "cannot convert '{}' to datetime; cast it to datetime2",
                            Abbreviate(text));
  }
  return std::min(time->local, plan::kEndOfTime - 1);
}

Result<Ticks> TextToUtc(Text text, DateFormat format) {
  return TextToZoned(text, format, YearDigits::kAny).transform(ZonedUtc);
}

Result<Wide> TextToZoned(Text text, DateFormat format, YearDigits digits) {
  const std::optional<WrittenTime> time = TimeParser(text, format, digits).Parse();
  if (!time) return NotATime(text);
  return MakeZoned(std::min(time->local, plan::kEndOfTime - 1),
                   time->offset.value_or(0) / plan::kTicksPerMinute);
}

Result<Integer> TextToOffset(Text text) {
  const auto offset = TimeParser(text, DateFormat::kMdy, YearDigits::kAny).ParseOffset();
  if (offset) return *offset / plan::kTicksPerMinute;
  return plan::QueryError(9812, "'{}' is not an offset from -14:00 to +14:00", Abbreviate(text));
}

}  // namespace parallax::engine::kernels
