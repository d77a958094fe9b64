#include <algorithm>
#include <limits>

#include "engine/kernels.h"
#include "plan/query_error.h"

namespace parallax::engine::kernels {
namespace {

using plan::CivilDate;
using plan::DateOf;
using plan::kEndOfTime;
using plan::kTicksPerDay;
using plan::kTicksPerSecond;
using plan::QueryError;
using Part = plan::TimePart;

constexpr Ticks kYear1753 = 639'905 * kTicksPerDay;
constexpr Ticks kEndOfMinuteTime = plan::kYear1900 + 65'536 * kTicksPerDay;
constexpr Integer kGreatestOffsetMinutes = 840;
constexpr Integer kCoarseSteps = 300;  // In a second.

// Zero for a part that is not a whole number of months.
Integer MonthsIn(Part part) {
  switch (part) {
    case Part::kYear: return 12;
    case Part::kQuarter: return 3;
    case Part::kMonth: return 1;
    default: return 0;
  }
}

// Requires a part of fixed length, no shorter than a tick.
Ticks TicksIn(Part part) {
  switch (part) {
    case Part::kWeek:
    case Part::kIsoWeek: return 7 * kTicksPerDay;
    case Part::kHour: return plan::kTicksPerHour;
    case Part::kMinute: return plan::kTicksPerMinute;
    case Part::kSecond: return kTicksPerSecond;
    case Part::kMillisecond: return kTicksPerSecond / 1'000;
    case Part::kMicrosecond: return kTicksPerSecond / 1'000'000;
    default: return kTicksPerDay;
  }
}

// How many whole parts lie before `ticks`.
Integer Ordinal(Part part, Ticks ticks) {
  if (const Integer months = MonthsIn(part)) {
    const CivilDate date = DateOf(ticks);
    return (date.year * 12 + date.month - 1) / months;
  }
  return (ticks + (part == Part::kWeek ? kTicksPerDay : 0)) / TicksIn(part);
}

// Requires a month in the years 1 to 9999.
Ticks StartOfMonth(Integer ordinal) {
  return plan::StartOf({ordinal / 12, ordinal % 12 + 1, 1}).value_or(0);
}

Ticks StartOfYear(Ticks ticks) { return StartOfMonth(DateOf(ticks).year * 12); }

std::unexpected<Error> AdditionOverflow() {
  return QueryError(517, "the addition took a date outside the years 1 to 9999");
}

}  // namespace

Result<Ticks> FitTime(Ticks ticks, plan::TypeKind kind, Integer scale) {
  if (kind == plan::TypeKind::kDate) return ticks - ticks % kTicksPerDay;
  if (kind != plan::TypeKind::kCoarseTime && kind != plan::TypeKind::kMinuteTime) {
    const Ticks end = kind == plan::TypeKind::kTimeOfDay ? kTicksPerDay : kEndOfTime;
    const auto step = static_cast<Ticks>(plan::PowerOfTen(plan::kMaxTimeScale - scale));
    return std::min(ticks % end + step / 2, end - 1) / step * step;
  }
  const Ticks fraction = ticks % kTicksPerSecond;
  const Integer steps = (fraction * kCoarseSteps + kTicksPerSecond / 2) / kTicksPerSecond;
  Ticks rounded = ticks - fraction + (steps * kTicksPerSecond + kCoarseSteps / 2) / kCoarseSteps;
  if (kind == plan::TypeKind::kMinuteTime) {
    rounded = (rounded + plan::kTicksPerMinute / 2) / plan::kTicksPerMinute * plan::kTicksPerMinute;
    if (rounded >= plan::kYear1900 && rounded < kEndOfMinuteTime) return rounded;
    return QueryError(242, "the value is outside the range of smalldatetime, 1900 to 2079-06-06");
  }
  if (rounded < kYear1753 || rounded >= kEndOfTime) {
    return QueryError(242, "the value is outside the range of datetime, the years 1753 to 9999");
  }
  return rounded;
}

Integer TimePart(Part part, Ticks ticks) {
  switch (part) {
    case Part::kYear: return DateOf(ticks).year;
    case Part::kQuarter: return (DateOf(ticks).month + 2) / 3;
    case Part::kMonth: return DateOf(ticks).month;
    case Part::kDayOfYear: return (ticks - StartOfYear(ticks)) / kTicksPerDay + 1;
    case Part::kDay: return DateOf(ticks).day;
    case Part::kWeek: return Ordinal(part, ticks) - Ordinal(part, StartOfYear(ticks)) + 1;
    case Part::kIsoWeek: {
      const Ticks thursday = Ordinal(part, ticks) * TicksIn(part) + 3 * kTicksPerDay;
      return (thursday - StartOfYear(thursday)) / TicksIn(part) + 1;
    }
    case Part::kWeekday: return (ticks / kTicksPerDay + 1) % 7 + 1;
    case Part::kHour: return ticks / plan::kTicksPerHour % 24;
    case Part::kMinute: return ticks / plan::kTicksPerMinute % 60;
    case Part::kSecond: return ticks / kTicksPerSecond % 60;
    case Part::kMillisecond:
    case Part::kMicrosecond: return ticks % kTicksPerSecond / TicksIn(part);
    case Part::kNanosecond: return ticks % kTicksPerSecond * 100;
  }
  std::unreachable();
}

Result<Ticks> AddTime(Part part, Integer count, Ticks ticks) {
  if (const Integer months = MonthsIn(part)) {
    const Wide month = Ordinal(Part::kMonth, ticks) + Wide{count} * months;
    if (month < 12 || month >= Wide{10'000} * 12) return AdditionOverflow();
    const Ticks start = StartOfMonth(static_cast<Integer>(month));
    const Ticks day = start + (DateOf(ticks).day - 1) * kTicksPerDay;
    return std::min(day, EndOfMonth(start)) + ticks % kTicksPerDay;
  }
  const Wide sum = ticks + (part == Part::kNanosecond ? (Wide{count} + (count < 0 ? -50 : 50)) / 100
                                                      : Wide{count} * TicksIn(part));
  if (sum < 0 || sum >= kEndOfTime) return AdditionOverflow();
  return static_cast<Ticks>(sum);
}

Result<Integer> CountTime(Part part, Ticks from, Ticks to) {
  if (part != Part::kNanosecond) return Ordinal(part, to) - Ordinal(part, from);
  if (std::abs(to - from) > std::numeric_limits<Integer>::max() / 100) return Overflow("bigint");
  return (to - from) * 100;
}

Result<Ticks> TruncateTime(Part part, Ticks ticks) {
  if (const Integer months = MonthsIn(part)) return StartOfMonth(Ordinal(part, ticks) * months);
  const Ticks start =
      Ordinal(part, ticks) * TicksIn(part) - (part == Part::kWeek ? kTicksPerDay : 0);
  if (start < 0) return QueryError(9837, "the week starts before the year 1");
  return start;
}

Ticks EndOfMonth(Ticks ticks) {
  const CivilDate date = DateOf(ticks);
  const auto last = std::chrono::year(static_cast<int>(date.year)) / static_cast<int>(date.month) /
                    std::chrono::last;
  return (ticks / kTicksPerDay + static_cast<unsigned>(last.day()) - date.day) * kTicksPerDay;
}

Result<Ticks> MakeDate(Integer year, Integer month, Integer day) {
  if (const auto ticks = plan::StartOf({year, month, day})) return *ticks;
  return QueryError(289, "year {}, month {} and day {} do not make a date", year, month, day);
}

Result<Ticks> BucketTime(Part part, Integer width, Ticks ticks, Ticks origin) {
  if (width <= 0) return QueryError(9834, "the width of a bucket must be positive");
  const auto round_down = [](Wide value, Wide step) {
    return value - (value % step + step) % step;
  };
  if (const Integer months = MonthsIn(part)) {
    Integer elapsed = Ordinal(Part::kMonth, ticks) - Ordinal(Part::kMonth, origin);
    if (AddTime(Part::kMonth, elapsed, origin).value_or(0) > ticks) --elapsed;
    const Wide start = std::max<Wide>(round_down(elapsed, Wide{width} * months), -1'000'000);
    if (const auto time = AddTime(Part::kMonth, static_cast<Integer>(start), origin)) return time;
  } else if (const Wide start = origin + round_down(ticks - origin, Wide{width} * TicksIn(part));
             start >= 0) {
    return static_cast<Ticks>(start);
  }
  return QueryError(9835, "the bucket starts before the year 1");
}

Result<Ticks> MakeTimeOfDay(Integer hour, Integer minute, Integer second, Integer fraction,
                            Integer scale) {
  if (std::min({hour, minute, second, fraction}) < 0 || hour > 23 || minute > 59 || second > 59 ||
      fraction >= plan::PowerOfTen(scale)) {
    return QueryError(289, "hour {}, minute {}, second {} and fraction {} do not make a time", hour,
                      minute, second, fraction);
  }
  return ((hour * 60 + minute) * 60 + second) * kTicksPerSecond +
         fraction * static_cast<Ticks>(plan::PowerOfTen(plan::kMaxTimeScale - scale));
}

Result<Integer> MakeOffset(Integer hours, Integer minutes) {
  if (hours < -14 || hours > 14 || minutes < -59 || minutes > 59 || hours * minutes < 0 ||
      std::abs(hours * 60 + minutes) > kGreatestOffsetMinutes) {
    return QueryError(289, "{} hours and {} minutes do not make an offset", hours, minutes);
  }
  return hours * 60 + minutes;
}

Result<Wide> MakeZoned(Ticks local, Integer offset_minutes) {
  if (offset_minutes < -kGreatestOffsetMinutes || offset_minutes > kGreatestOffsetMinutes) {
    return QueryError(9812, "{} minutes is not an offset from -14:00 to +14:00", offset_minutes);
  }
  const Ticks utc = local - offset_minutes * plan::kTicksPerMinute;
  if (std::min(local, utc) < 0 || std::max(local, utc) >= kEndOfTime) {
    return QueryError(9813, "the offset takes the time outside the years 1 to 9999");
  }
  return plan::ZonedTime{utc, offset_minutes}.Pack();
}

Result<Ticks> DaysToTime(double days) {
  const long double ticks =
      std::round(static_cast<long double>(days) * kTicksPerDay) + plan::kYear1900;
  if (ticks < kYear1753 || ticks >= kEndOfTime) return Overflow("datetime");
  return static_cast<Ticks>(ticks);
}

double TimeToDays(Ticks ticks) {
  constexpr double kStepsPerDay = 86'400.0 * kCoarseSteps;
  const Integer steps =
      (ticks % kTicksPerDay * kCoarseSteps + kTicksPerSecond / 2) / kTicksPerSecond;
  const Integer days = ticks / kTicksPerDay - plan::kYear1900 / kTicksPerDay;
  return static_cast<double>(days) + static_cast<double>(steps) / kStepsPerDay;
}

}  // namespace parallax::engine::kernels
