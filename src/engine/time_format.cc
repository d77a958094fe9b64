// .NET's standard and custom patterns for DateTime, DateTimeOffset and TimeSpan.

#include <algorithm>

#include "base/format.h"
#include "engine/culture.h"
#include "engine/kernels.h"
#include "plan/calendar.h"

namespace parallax::engine {
namespace {

using plan::Ticks;
using plan::TypeKind;
using Text = std::string_view;

std::string Padded(std::int64_t number, std::size_t digits) {
  return Formatted("{:0{}}", number, digits);
}

class TimeWriter {
 public:
  TimeWriter(Ticks ticks, std::optional<std::int64_t> offset_minutes, const Culture& culture)
      : ticks_(ticks),
        date_(plan::DateOf(ticks)),
        offset_minutes_(offset_minutes),
        culture_(culture) {}

  // A span, which is what a time with no date is to .NET, takes few letters and no bare literals.
  std::optional<std::string> Write(Text pattern, bool is_span) {
    shows_day_ = ShowsDay(pattern);
    while (!pattern.empty()) {
      if (pattern == "\\" || pattern == "%") return std::nullopt;
      if (const std::optional<Text> literal = TakeLiteral(pattern)) {
        text_ += *literal;
        continue;
      }
      const bool is_alone = pattern[0] == '%';
      if (is_alone) pattern.remove_prefix(1);
      const char letter = pattern[0];
      const std::size_t count =
          is_alone ? 1 : std::min(pattern.find_first_not_of(letter), pattern.size());
      pattern.remove_prefix(count);
      if (letter == 'f' || letter == 'F') {
        if (count > plan::kMaxTimeScale) return std::nullopt;
        WriteFraction(count, letter == 'F', is_span);
      } else if (!is_span) {
        text_ += Field(letter, count);
      } else if (letter == 'd') {
        text_ += Padded(0, count);
      } else if (Text("hms").contains(letter) && count <= 2) {
        text_ += Field(letter == 'h' ? 'H' : letter, count);
      } else {
        return std::nullopt;
      }
    }
    return text_;
  }

 private:
  static bool ShowsDay(Text pattern) {
    for (std::size_t at = pattern.find('d'); at != Text::npos; at = pattern.find('d', at)) {
      const std::size_t end = std::min(pattern.find_first_not_of('d', at), pattern.size());
      if (end - at <= 2) return true;
      at = end;
    }
    return false;
  }

  void WriteFraction(std::size_t count, bool drops_zeros, bool is_span) {
    std::string digits =
        Padded(ticks_ % plan::kTicksPerSecond, plan::kMaxTimeScale).substr(0, count);
    if (drops_zeros) digits.resize(digits.find_last_not_of('0') + 1);
    if (digits.empty() && !is_span && text_.ends_with('.')) text_.pop_back();
    text_ += digits;
  }

  std::string Field(char letter, std::size_t count) const {
    const std::int64_t hour = ticks_ / plan::kTicksPerHour % 24;
    const std::size_t digits = std::min<std::size_t>(count, 2);
    switch (letter) {
      case 'y': return Padded(count <= 2 ? date_.year % 100 : date_.year, count);
      case 'M':
        if (count <= 2) return Padded(date_.month, count);
        if (count == 3) return culture_.short_months[date_.month - 1];
        return (shows_day_ ? culture_.months_with_day : culture_.months)[date_.month - 1];
      case 'd':
        if (count <= 2) return Padded(date_.day, count);
        return (count == 3 ? culture_.short_days : culture_.days)[ticks_ / plan::kTicksPerDay % 7];
      case 'H': return Padded(hour, digits);
      case 'h': return Padded((hour + 11) % 12 + 1, digits);
      case 'm': return Padded(ticks_ / plan::kTicksPerMinute % 60, digits);
      case 's': return Padded(ticks_ / plan::kTicksPerSecond % 60, digits);
      case 't': {
        const Text half = hour < 12 ? culture_.morning : culture_.afternoon;
        return std::string(count == 1 ? kernels::Left(half, 1) : half);
      }
      case 'g': return "A.D.";
      case 'K': return offset_minutes_ ? plan::FormatOffset(*offset_minutes_) : "";
      case 'z': {
        const std::string offset = plan::FormatOffset(offset_minutes_.value_or(0));
        if (count == 1 && offset[1] == '0') return {offset[0], offset[2]};
        return offset.substr(0, count <= 2 ? 3 : Text::npos);
      }
      case '/': return std::string(count, culture_.date_separator());
      default: return std::string(count, letter);
    }
  }

  Ticks ticks_;
  plan::CivilDate date_;
  std::optional<std::int64_t> offset_minutes_;
  const Culture& culture_;
  bool shows_day_ = false;
  std::string text_;
};

// The custom pattern that a standard one stands for.
std::optional<std::string> StandardPattern(char letter, const Culture& culture) {
  const auto both = [](Text date, Text time) { return Formatted("{} {}", date, time); };
  switch (letter) {
    case 'd': return std::string(culture.short_date);
    case 'D': return std::string(culture.long_date);
    case 'f': return both(culture.long_date, culture.short_time);
    case 'F':
    case 'U': return both(culture.long_date, culture.long_time);
    case 'g': return both(culture.short_date, culture.short_time);
    case 'G': return both(culture.short_date, culture.long_time);
    case 'm':
    case 'M': return std::string(culture.month_and_day);
    case 'o':
    case 'O': return "yyyy-MM-ddTHH:mm:ss.fffffffK";
    case 'r':
    case 'R': return "ddd, dd MMM yyyy HH:mm:ss 'GMT'";
    case 's': return "yyyy-MM-ddTHH:mm:ss";
    case 't': return std::string(culture.short_time);
    case 'T': return std::string(culture.long_time);
    case 'u': return "yyyy-MM-dd HH:mm:ssZ";
    case 'y':
    case 'Y': return std::string(culture.year_and_month);
    default: return std::nullopt;
  }
}

std::optional<std::string> ExpandForSpan(char letter, Ticks ticks, const Culture& culture) {
  const bool has_fraction = ticks % plan::kTicksPerSecond != 0;
  switch (letter) {
    case 'c':
    case 't':
    case 'T': return Formatted("hh':'mm':'ss{}", has_fraction ? "'.'fffffff" : "");
    case 'g': return Formatted("h':'mm':'ss'{}'FFFFFFF", has_fraction ? culture.point : "");
    case 'G': return Formatted("d':'hh':'mm':'ss'{}'fffffff", culture.point);
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> FormatTemporal(const plan::Variant& time, Text pattern,
                                          const Culture& culture) {
  const bool is_span = time.type.is(TypeKind::kTimeOfDay);
  const bool is_default = pattern.empty();
  if (is_default) pattern = is_span ? "c" : "G";
  const bool is_universal = pattern == "r" || pattern == "R" || pattern == "u";
  std::optional<std::int64_t> offset_minutes;
  Ticks ticks = 0;
  if (const auto* packed = std::get_if<plan::Wide>(&time.value)) {
    if (pattern == "U") return std::nullopt;
    const auto zoned = plan::ZonedTime::Unpack(*packed);
    ticks = is_universal ? zoned.utc : zoned.local();
    offset_minutes = zoned.offset_minutes;
  } else {
    ticks = std::get<Ticks>(time.value);
  }
  std::optional<std::string> custom(pattern);
  if (pattern.size() == 1) {
    custom =
        is_span ? ExpandForSpan(pattern[0], ticks, culture) : StandardPattern(pattern[0], culture);
  }
  if (!custom) return std::nullopt;
  if (is_default && offset_minutes) *custom += " zzz";
  const Culture& names = is_universal ? *FindCulture("iv").value_or(&culture) : culture;
  return TimeWriter(ticks, offset_minutes, names).Write(*custom, is_span);
}

}  // namespace parallax::engine
