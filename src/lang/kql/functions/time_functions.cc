#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "lang/kql/functions/lowering.h"
#include "lang/kql/functions/operators.h"

namespace parallax::lang::kql {
namespace {

using plan::TimePart;
using In = const ScalarCall&;

Bound Bin(In a) {
  const bool is_time = IsTime(a.type(1));
  const Type held = TypeOf(Unwrap(a[0]));
  const ExpressionPtr value = !is_time ? AsNumber(a[0])
                              : a.type(0) != Type::kDynamic
                                  ? a[0]
                                  : Convert(a[0], IsTime(held) ? held : Type::kDateTime);
  const ExpressionPtr size = AsNumber(a[1]);
  if (is_time ? !IsTime(TypeOf(value)) : !IsNumber(TypeOf(value))) return a.Refuse(value);
  if (is_time) return Make(TypeOf(value), Function::kRoundDown, {value, size});
  if (!IsNumber(TypeOf(size))) return a.Refuse(size);
  const Type type = std::max({TypeOf(value), TypeOf(size), Type::kLong});
  if (type == Type::kLong) return Make(type, Function::kRoundDown, {value, size});
  if (type == Type::kDecimal) return CallRoutine("$decimal", {plan::Text("b"), value, size});
  ASSIGN_OR_RETURN(ExpressionPtr is_positive, BindOperator(">", {size, plan::Integer(0)}));
  const ExpressionPtr step =
      Make(type, Function::kCase, {std::move(is_positive), Convert(size, type), Absent(type)});
  ASSIGN_OR_RETURN(ExpressionPtr steps, Calculate('/', value, step));
  return Calculate('*', Make(type, Function::kFloor, {std::move(steps)}), step);
}

Bound BinAt(In a) {
  ScalarCall from_origin{a.name, {}, {nullptr, a[1]}};
  ASSIGN_OR_RETURN(from_origin.values[0],
                   Calculate('-', IsTime(a.type(1)) ? a[0] : AsNumber(a[0]), a[2]));
  ASSIGN_OR_RETURN(ExpressionPtr offset, Bin(from_origin));
  return Calculate('+', a[2], std::move(offset));
}

template <int kSign>
Bound FromNow(In a) {
  ASSIGN_OR_RETURN(ExpressionPtr span, a.size() > 0 ? a.As(0, Type::kTimeSpan)
                                                    : Constant(Type::kTimeSpan, std::int64_t{0}));
  return Calculate(kSign < 0 ? '-' : '+', Constant(Type::kDateTime, a.now), std::move(span));
}

Result<TimePart> FindPart(In a, bool is_unit) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"year", "quarter", "month", "dayofyear", "day", "week", "week_of_year", "", "hour", "minute",
       "second", "millisecond", "microsecond", "nanosecond"});
  const std::string name = AsciiLower(ConstantString(a[0]).value_or(""));
  const auto* found = std::ranges::find(kNames, name);
  const std::string_view others = is_unit ? "dayofyear week_of_year" : "week";
  if (!name.empty() && found != kNames.end() && !IsOneOf(name, others)) {
    return static_cast<TimePart>(found - kNames.begin());
  }
  return Fail(ErrorCode::kInvalidArgument,
              "{}() needs a constant that names a period, such as 'day', and not '{}'", a.name,
              Abbreviate(name));
}

Bound PartOf(In a, TimePart part) {
  ASSIGN_OR_RETURN(ExpressionPtr time, a.As(a.size() - 1, Type::kDateTime));
  return Make(Type::kInt, Function::kTimePart, {plan::Option(part), std::move(time)});
}

template <TimePart kPart>
Bound Part(In a) {
  return PartOf(a, kPart);
}

Bound DayOfWeek(In a) {
  ASSIGN_OR_RETURN(ExpressionPtr days, PartOf(a, TimePart::kWeekday));
  ASSIGN_OR_RETURN(days, Calculate('-', days, plan::Integer(1)));
  return Calculate('*', days, Constant(Type::kTimeSpan, plan::kTicksPerDay));
}

Bound AddTime(In a) {
  ASSIGN_OR_RETURN(const TimePart part, FindPart(a, true));
  ASSIGN_OR_RETURN(const ExpressionPtr count, a.As(1, Type::kLong));
  ASSIGN_OR_RETURN(const ExpressionPtr time, a.As(2, Type::kDateTime));
  return Make(Type::kDateTime, Function::kAddTime, {plan::Option(part), count, time});
}

Bound CountTime(In a) {
  ASSIGN_OR_RETURN(const TimePart part, FindPart(a, true));
  ASSIGN_OR_RETURN(const ExpressionPtr to, a.As(1, Type::kDateTime));
  ASSIGN_OR_RETURN(const ExpressionPtr from, a.As(2, Type::kDateTime));
  return Make(Type::kLong, Function::kCountTime, {plan::Option(part), from, to});
}

template <TimePart kPart, bool kIsEnd>
Bound EdgeOf(In a) {
  ASSIGN_OR_RETURN(ExpressionPtr time, a.As(0, Type::kDateTime));
  ASSIGN_OR_RETURN(ExpressionPtr offset, a.Count(1, 0));
  ASSIGN_OR_RETURN(offset, Calculate('+', offset, plan::Integer(kIsEnd ? 1 : 0)));
  time = Make(Type::kDateTime, Function::kTruncateTime, {plan::Option(kPart), time});
  if (ConstantInteger(offset) != 0) {
    time = Make(Type::kDateTime, Function::kAddTime, {plan::Option(kPart), offset, time});
  }
  return kIsEnd ? Make(Type::kDateTime, Function::kShiftTime, {time, plan::Integer(-1)}) : time;
}

template <std::int64_t kNanoseconds>
Bound FromUnixTime(In a) {
  ExpressionPtr count = AsNumber(a[0]);
  if (!IsNumber(TypeOf(count))) return a.Refuse(count);
  std::int64_t unit = kNanoseconds / 100;
  if (unit == 0 || !IsInteger(TypeOf(count))) {
    ASSIGN_OR_RETURN(count, unit == 0 ? Calculate('/', count, plan::Integer(100))
                                      : Calculate('*', count, plan::Integer(unit)));
    unit = 1;
  }
  return Make(Type::kDateTime, Function::kUnixTime,
              {Convert(count, Type::kLong), plan::Integer(unit)});
}

using enum plan::TimePart;

constexpr auto kTimeLowerings = std::to_array<Lowering>({
    {"bin", 2, 2, Bin},
    {"bin_at", 3, 3, BinAt},
    {"now", 0, 1, FromNow<1>},
    {"ago", 1, 1, FromNow<-1>},
    {"getyear", 1, 1, Part<kYear>},
    {"monthofyear", 1, 1, Part<kMonth>},
    {"week_of_year", 1, 1, Part<kIsoWeek>},
    {"dayofyear", 1, 1, Part<kDayOfYear>},
    {"dayofmonth", 1, 1, Part<kDay>},
    {"hourofday", 1, 1, Part<kHour>},
    {"dayofweek", 1, 1, DayOfWeek},
    {"datetime_part", 2, 2,
     [](In a) {
       return FindPart(a, false).and_then([&](TimePart part) { return PartOf(a, part); });
     }},
    {"datetime_add", 3, 3, AddTime},
    {"datetime_diff", 3, 3, CountTime},
    {"startofday", 1, 2, EdgeOf<kDay, false>},
    {"startofweek", 1, 2, EdgeOf<kWeek, false>},
    {"startofmonth", 1, 2, EdgeOf<kMonth, false>},
    {"startofyear", 1, 2, EdgeOf<kYear, false>},
    {"endofday", 1, 2, EdgeOf<kDay, true>},
    {"endofweek", 1, 2, EdgeOf<kWeek, true>},
    {"endofmonth", 1, 2, EdgeOf<kMonth, true>},
    {"endofyear", 1, 2, EdgeOf<kYear, true>},
    {"unixtime_seconds_todatetime", 1, 1, FromUnixTime<1'000'000'000>},
    {"unixtime_milliseconds_todatetime", 1, 1, FromUnixTime<1'000'000>},
    {"unixtime_microseconds_todatetime", 1, 1, FromUnixTime<1'000>},
    {"unixtime_nanoseconds_todatetime", 1, 1, FromUnixTime<1>},
});

}  // namespace

std::span<const Lowering> TimeLowerings() { return kTimeLowerings; }

}  // namespace parallax::lang::kql
