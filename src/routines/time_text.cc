#include "routines/time_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "routines/kernels.h"

namespace parallax::routines {
namespace {

using plan::kTicksPerDay;
using plan::kTicksPerHour;
using plan::kTicksPerMinute;
using plan::kTicksPerSecond;

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsLetter(char c) { return AsciiLower(c) >= 'a' && AsciiLower(c) <= 'z'; }

struct Number {
  Integer value = 0;
  int digits = 0;

  bool is_short() const { return digits == 1 || digits == 2; }
  // Zero if it cannot be one.
  Integer year() const {
    if (is_short()) return value + (value < 50 ? 2000 : 1900);
    return digits == 4 ? value : 0;
  }
};

class Scanner {
 public:
  explicit Scanner(Text text) : rest_(TrimWhitespace(text)) {}

  bool at_end() const { return rest_.empty(); }

  bool Accept(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void SkipSpaces() {
    while (Accept(' ')) {
    }
  }

  bool AcceptWord(Text word) {
    if (!EqualsIgnoreAsciiCase(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // In full, or by its first three letters.
  bool AcceptName(Text name) { return AcceptWord(name) || AcceptWord(name.substr(0, 3)); }
  bool SeesLetter() const { return !at_end() && IsLetter(rest_[0]); }

  Number TakeNumber() {
    Number number;
    for (; !at_end() && IsDigit(rest_[0]) && number.digits < 18; rest_.remove_prefix(1)) {
      number = {number.value * 10 + (rest_[0] - '0'), number.digits + 1};
    }
    return number;
  }

  // What follows a point, as that share of `unit`.
  Ticks TakeFraction(Ticks unit) {
    const Number number = TakeNumber();
    while (TakeNumber().digits > 0) {
    }
    if (unit == kTicksPerSecond && number.digits <= plan::kMaxTimeScale) {
      return number.value * static_cast<Ticks>(plan::PowerOfTen(7 - number.digits));
    }
    return static_cast<Ticks>(plan::Wide{number.value} * unit / plan::PowerOfTen(number.digits));
  }

  bool SeesClock() const {
    Scanner ahead = *this;
    return ahead.TakeNumber().is_short() && ahead.Accept(':');
  }

  // hh[:mm[:ss[.f]]]
  std::optional<Ticks> TakeClock() {
    Ticks ticks = 0;
    for (const Ticks unit : {kTicksPerHour, kTicksPerMinute, kTicksPerSecond}) {
      if (unit != kTicksPerHour && !Accept(':')) return ticks;
      const Number number = TakeNumber();
      if (!number.is_short() || number.value >= (unit == kTicksPerHour ? 24 : 60)) return {};
      ticks += number.value * unit;
    }
    return Accept('.') || Accept(',') ? ticks + TakeFraction(kTicksPerSecond) : ticks;
  }

  Text rest() const { return rest_; }

 private:
  Text rest_;
};

class DateTimeReader : Scanner {
 public:
  using Scanner::Scanner;

  std::optional<Ticks> Read() {
    SkipWeekday();
    if (!ReadDateFields()) return {};
    if (!Accept('T')) SkipSpaces();
    const std::optional<Ticks> clock = ReadClock();
    const std::optional<Ticks> offset = ReadOffset();
    if (month_ != 0 && count_ == 1 && !at_end()) {  // As in "Oct 10 20:19:24 +0000 2018".
      SkipSpaces();
      numbers_[count_++] = TakeNumber();
    }
    const std::optional<Ticks> midnight = plan::StartOf(Date());
    if (!midnight || !clock || !offset || !at_end()) return {};
    return ShiftTime(*midnight, *clock - *offset);
  }

 private:
  void SkipWeekday() {
    for (Ticks day = 0; day < 7 && SeesLetter(); ++day) {
      if (!AcceptName(plan::DayName(day * kTicksPerDay))) continue;
      Accept(',');
      SkipSpaces();
      return;
    }
  }

  bool ReadDateFields() {
    for (int field = 0; field < 3 && !at_end() && numbers_[0].digits <= 4; ++field) {
      if (field > 0) {
        SkipSpaces();
        if (Accept('-') || Accept('/') || Accept('.') || Accept(',')) {
          SkipSpaces();
        } else if (SeesClock()) {
          break;
        }
      }
      if (month_ == 0 && SeesLetter()) {
        month_ = 1;
        while (month_ <= 12 && !AcceptName(plan::MonthName(month_))) ++month_;
      } else {
        numbers_[count_] = TakeNumber();
        if (numbers_[count_++].digits == 0) return false;
      }
    }
    return true;
  }

  // Not a real date, if the fields make none.
  plan::CivilDate Date() const {
    const auto [a, b, c] = numbers_;
    const auto or_first = [](Number number) { return number.digits == 0 ? 1 : number.value; };
    if (month_ != 0) {
      return a.digits == 4 ? plan::CivilDate{a.value, month_, or_first(b)}
                           : plan::CivilDate{b.year(), month_, a.value};
    }
    if (a.digits == 8) return {a.value / 10'000, a.value / 100 % 100, a.value % 100};
    if (a.digits == 4) return {a.value, or_first(b), or_first(c)};
    return {c.year(), a.value, b.value};
  }

  std::optional<Ticks> ReadClock() {
    if (at_end() || !IsDigit(rest()[0])) return 0;
    const std::optional<Ticks> clock = TakeClock();
    SkipSpaces();
    if (!clock || rest().size() < 2) return clock;
    const bool is_afternoon = AcceptWord("pm");
    if (!is_afternoon && !AcceptWord("am")) return clock;
    constexpr Ticks kNoon = 12 * kTicksPerHour;
    if (*clock >= kNoon + kTicksPerHour) return {};
    return *clock % kNoon + (is_afternoon ? kNoon : 0);
  }

  std::optional<Ticks> ReadOffset() {
    SkipSpaces();
    if (at_end() || Accept('Z') || Accept('z')) return 0;
    if (!AcceptWord("GMT")) AcceptWord("UTC");
    const bool is_behind = Accept('-');
    if (!is_behind && !Accept('+')) return 0;
    const Number first = TakeNumber();
    const bool is_joined = first.digits == 4;
    if (!is_joined && !first.is_short()) return {};
    const Integer hours = is_joined ? first.value / 100 : first.value;
    Integer minutes = is_joined ? first.value % 100 : 0;
    if (!is_joined && Accept(':')) minutes = TakeNumber().value;
    if (minutes >= 60 || hours * 60 + minutes > Integer{14} * 60) return {};
    return (hours * 60 + minutes) * (is_behind ? -kTicksPerMinute : kTicksPerMinute);
  }

  std::array<Number, 3> numbers_;
  std::size_t count_ = 0;
  Integer month_ = 0;  // If it is given by name.
};

// In nanoseconds. Zero if there is no such unit.
Integer UnitLength(Text name) {
  constexpr Integer kSecond = 1'000'000'000;
  static constexpr auto kUnits = std::to_array<std::pair<Text, Integer>>({
      {"d day days", 86'400 * kSecond},
      {"h hr hrs hour hours", 3'600 * kSecond},
      {"m min minute minutes", 60 * kSecond},
      {"s sec second seconds", kSecond},
      {"ms milli millis millisec millisecond milliseconds", 1'000'000},
      {"micro micros microsec microsecond microseconds", 1'000},
      {"tick ticks", 100},
      {"nano nanos nanosec nanosecond nanoseconds", 1},
  });
  for (const auto& [names, length] : kUnits) {
    if (std::ranges::contains(Split(names, ' '), name.empty() ? "d" : name)) return length;
  }
  return 0;
}

std::optional<plan::Wide> ReadDuration(Scanner scanner) {
  Number days;
  if (Text rest = scanner.rest(); rest.contains(':')) {
    if (!scanner.SeesClock() || std::ranges::count(rest, ':') == 3) {
      days = scanner.TakeNumber();
      if (days.digits == 0 || !(scanner.Accept('.') || scanner.Accept(':'))) return {};
    }
    const std::optional<Ticks> clock = scanner.TakeClock();
    if (!clock || !scanner.at_end()) return {};
    return plan::Wide{days.value} * kTicksPerDay + *clock;
  }
  const std::size_t end = std::min(scanner.rest().find_first_not_of("0123456789."),  //
                                   scanner.rest().size());
  const Integer unit = UnitLength(TrimWhitespace(scanner.rest().substr(end)));
  Scanner numeral(scanner.rest().substr(0, end));
  const Number whole = numeral.TakeNumber();
  const Integer fraction = numeral.Accept('.') ? numeral.TakeFraction(unit) : 0;
  if (unit == 0 || whole.digits == 0 || !numeral.at_end()) return {};
  return (plan::Wide{whole.value} * unit + fraction) / 100;
}

}  // namespace

std::optional<Ticks> TakeIsoSeconds(Text& text) {
  constexpr Text kShape = "0000-00-00T00:00:00";
  if (text.size() < kShape.size()) return {};
  for (std::size_t i = 0; i < kShape.size(); ++i) {
    if (kShape[i] == '0' ? !IsDigit(text[i]) : text[i] != kShape[i]) return {};
  }
  const auto pair = [text](std::size_t at) -> Integer {
    return (text[at] - '0') * 10 + (text[at + 1] - '0');
  };
  const auto midnight = plan::StartOf({pair(0) * 100 + pair(2), pair(5), pair(8)});
  if (!midnight || pair(11) > 23 || pair(14) > 59 || pair(17) > 59) return {};
  text.remove_prefix(kShape.size());
  return *midnight + ((pair(11) * 60 + pair(14)) * 60 + pair(17)) * kTicksPerSecond;
}

std::optional<Ticks> ParseDateTime(Text text) {
  // A short cut for the form that nearly all documents use.
  Text rest = text;
  if (const std::optional<Ticks> time = TakeIsoSeconds(rest)) {
    if (rest == "Z") return time;
    Scanner scanner(rest);
    const Ticks fraction =
        rest.starts_with('.') && scanner.Accept('.') ? scanner.TakeFraction(kTicksPerSecond) : 0;
    if (scanner.at_end() || scanner.rest() == "Z") return *time + fraction;
  }
  return DateTimeReader(text).Read();
}

std::optional<Ticks> ParseTimeSpan(Text text) {
  Scanner scanner(text);
  const bool is_negative = scanner.Accept('-');
  if (!is_negative) scanner.Accept('+');
  const std::optional<plan::Wide> ticks = ReadDuration(scanner);
  return ticks ? Narrow(is_negative ? -*ticks : *ticks) : std::nullopt;
}

std::string FormatDateTime(Ticks ticks) {
  return plan::FormatTime(ticks, "Y-m-dTH:M:SfZ", plan::kMaxTimeScale);
}

std::string FormatTimeSpan(Ticks ticks) {
  const Integer days = std::abs(ticks / kTicksPerDay);
  return Formatted("{}{}{}", ticks < 0 ? "-" : "", days > 0 ? Formatted("{}.", days) : "",
                   plan::FormatTime(std::abs(ticks % kTicksPerDay), "H:M:SF", 7));
}

}  // namespace parallax::routines
