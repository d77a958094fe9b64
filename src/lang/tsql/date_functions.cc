#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/text.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/functions.h"
#include "lang/tsql/types.h"
#include "plan/type_facts.h"

namespace parallax::lang::tsql {
namespace {

using plan::Call;
using plan::ExpressionPtr;
using plan::Function;
using plan::Integer;
using plan::kInt32;
using plan::kTime;
using plan::Option;
using plan::TimePart;
using plan::Type;
using plan::TypeKind;

constexpr Type kPartName = plan::NationalText(30);
constexpr Type kMilliseconds{.kind = TypeKind::kTime, .scale = 3};
constexpr Type kClock{TypeKind::kTimeOfDay};

// In the order of TimePart. The last of each is ODBC's.
constexpr auto kPartNames = std::to_array<std::array<std::string_view, 4>>({
    {"year", "yy", "yyyy", "sql_tsi_year"},
    {"quarter", "qq", "q", "sql_tsi_quarter"},
    {"month", "mm", "m", "sql_tsi_month"},
    {"dayofyear", "dy", "y"},
    {"day", "dd", "d", "sql_tsi_day"},
    {"week", "wk", "ww", "sql_tsi_week"},
    {"iso_week", "isowk", "isoww"},
    {"weekday", "dw", "w"},
    {"hour", "hh", "sql_tsi_hour"},
    {"minute", "mi", "n", "sql_tsi_minute"},
    {"second", "ss", "s", "sql_tsi_second"},
    {"millisecond", "ms", "sql_tsi_frac_second"},
    {"microsecond", "mcs"},
    {"nanosecond", "ns"},
});

std::string WordOf(const FunctionCall& call) {
  return AsciiLower(std::get<std::string>(call.arguments[0]->literal));
}

bool AsksForOffset(const FunctionCall& call) {
  return WordOf(call) == "tzoffset" || WordOf(call) == "tz";
}

Result<TimePart> PartOf(const FunctionCall& call) {
  const std::string word = WordOf(call);
  for (std::size_t part = 0; part < kPartNames.size() && !word.empty(); ++part) {
    if (std::ranges::contains(kPartNames[part], word)) return static_cast<TimePart>(part);
  }
  if (AsksForOffset(call))
    return QueryError(9806, "{} cannot take the date part tzoffset", call.name);
  return QueryError(155, "'{}' is not a date part", Abbreviate(word));
}

std::unexpected<Error> WrongPart(const FunctionCall& call, std::string_view part,
                                 const Type& type) {
  return QueryError(9810, "{} cannot take the date part {} for {}", call.name, part,
                    TypeName(type));
}

// Fails if the type has no such part, or unless the caller's own test passed.
Status CheckPart(const FunctionCall& call, TimePart part, const Type& type,
                 bool is_allowed = true) {
  const bool is_of_clock = part >= TimePart::kHour;
  if (is_allowed && !type.is(is_of_clock ? TypeKind::kDate : TypeKind::kTimeOfDay)) return {};
  return WrongPart(call, kPartNames[std::to_underlying(part)][0], type);
}

// Text becomes `text_type`, and a number counts days from 1900.
Lowered AsTemporal(const ExpressionPtr& value, const Type& text_type) {
  if (value->type.is_temporal()) return value;
  return ConvertImplicitly(value,
                           value->type.kind <= TypeKind::kText && !value->type.is(TypeKind::kBytes)
                               ? text_type
                               : plan::kCoarseTime);
}

// A datetime counts as the whole milliseconds that it shows.
ExpressionPtr AsShown(const ExpressionPtr& time) {
  return time->type.is(TypeKind::kCoarseTime) ? FitTime(time, kMilliseconds) : LocalTicks(time);
}

ExpressionPtr InUtc(const ExpressionPtr& time) {
  return time->type.is(TypeKind::kZonedTime) ? Call(kTime, Function::kZonedUtc, {time})
                                             : AsShown(time);
}

ExpressionPtr Add(TimePart part, const ExpressionPtr& count, const ExpressionPtr& ticks) {
  return Call(kTime, Function::kAddTime, {Option(part), count, ticks});
}

ExpressionPtr Zoned(const ExpressionPtr& local, const ExpressionPtr& offset, int scale) {
  return Call({.kind = TypeKind::kZonedTime, .scale = scale}, Function::kMakeZoned,
              {FitTime(local, {.kind = TypeKind::kTime, .scale = scale}), offset});
}

// Local ticks, with the type and any offset of `model`.
ExpressionPtr TypedAs(const ExpressionPtr& model, const ExpressionPtr& local) {
  if (!model->type.is(TypeKind::kZonedTime)) return FitTime(local, model->type);
  return Zoned(local, OffsetOf(model), model->type.scale);
}

// --- Parts.

ExpressionPtr Extract(TimePart part, const ExpressionPtr& ticks, int first_day_of_week) {
  const auto compute = [](Function function, const ExpressionPtr& a, const ExpressionPtr& b) {
    return Call(kInt32, function, {a, b});
  };
  if (first_day_of_week == 7 || (part != TimePart::kWeekday && part != TimePart::kWeek)) {
    return compute(Function::kTimePart, Option(part), ticks);
  }
  const ExpressionPtr shifted = compute(Function::kAdd, Extract(TimePart::kWeekday, ticks, 7),
                                        Integer(13 - first_day_of_week));
  const ExpressionPtr days_into_week = compute(Function::kRemainder, shifted, Integer(7));
  if (part == TimePart::kWeekday) return compute(Function::kAdd, days_into_week, Integer(1));
  const ExpressionPtr week_start =
      compute(Function::kSubtract, Extract(TimePart::kDayOfYear, ticks, 7), days_into_week);
  return compute(Function::kDivide, compute(Function::kAdd, week_start, Integer(12)), Integer(7));
}

Result<ExpressionPtr> TicksWithPart(const FunctionCall& call, TimePart part) {
  ASSIGN_OR_RETURN(const ExpressionPtr time, AsTemporal(call.arguments.back(), kTime));
  RETURN_IF_ERROR(CheckPart(call, part, time->type));
  return AsShown(time);
}

Lowered NumberOfPart(const FunctionCall& call, TimePart part, int first_day_of_week) {
  ASSIGN_OR_RETURN(const ExpressionPtr ticks, TicksWithPart(call, part));
  return Extract(part, ticks, first_day_of_week);
}

template <TimePart kPart>
Lowered OnePart(const FunctionCall& call) {
  return NumberOfPart(call, kPart, 7);
}

template <TimePart kPart>
Lowered NameOfPart(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr ticks, TicksWithPart(call, kPart));
  return Call(kPartName, Function::kTimeToText,
              {ticks, plan::Text(kPart == TimePart::kMonth ? "B" : "A"), Integer(0)});
}

Lowered OffsetPart(const FunctionCall& call) {
  ASSIGN_OR_RETURN(ExpressionPtr time, AsTemporal(call.arguments[1], plan::kZonedTime));
  if (time->type.kind < TypeKind::kTime) return WrongPart(call, "tzoffset", time->type);
  return Convert(time, plan::kZonedTime).transform(OffsetOf);
}

Lowered DatePart(const FunctionCall& call) {
  if (AsksForOffset(call)) return OffsetPart(call);
  ASSIGN_OR_RETURN(const TimePart part, PartOf(call));
  return NumberOfPart(call, part, call.first_day_of_week);
}

Lowered DateName(const FunctionCall& call) {
  if (PartOf(call) == TimePart::kMonth) return NameOfPart<TimePart::kMonth>(call);
  if (PartOf(call) == TimePart::kWeekday) return NameOfPart<TimePart::kWeekday>(call);
  ASSIGN_OR_RETURN(const ExpressionPtr number, DatePart(call));
  return Call(kPartName, AsksForOffset(call) ? Function::kOffsetToText : Function::kIntegerToText,
              {number});
}

// --- Arithmetic.

Lowered DateAdd(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const TimePart part, PartOf(call));
  ASSIGN_OR_RETURN(const ExpressionPtr time, AsTemporal(call.arguments[2], plan::kCoarseTime));
  const bool is_too_fine = CountsDays(time->type) && part > TimePart::kMillisecond;
  RETURN_IF_ERROR(CheckPart(call, part, time->type, part != TimePart::kIsoWeek && !is_too_fine));
  return TypedAs(time, Add(part, call.arguments[1], LocalTicks(time)));
}

Lowered DateDiffBig(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const TimePart part, PartOf(call));
  if (part == TimePart::kIsoWeek)
    return QueryError(9806, "{} cannot take the date part iso_week", call.name);
  plan::Expressions arguments = {Option(part)};
  for (ExpressionPtr time : std::span(call.arguments).subspan(1)) {
    if (time->type.is(TypeKind::kText))
      time = Call(kTime, Function::kTextToUtc, {time, Option(time->type.date_format)});
    ASSIGN_OR_RETURN(time, AsTemporal(time, kTime));
    arguments.push_back(InUtc(time));
  }
  return Call(plan::kInt64, Function::kCountTime, std::move(arguments));
}

Lowered DateDiff(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr count, DateDiffBig(call));
  using Limits = std::numeric_limits<std::int32_t>;
  return Call(kInt32, Function::kCheckRange,
              {count, Integer(Limits::min()), Integer(Limits::max()),
               plan::Text("int; use DATEDIFF_BIG"), Integer(535)});
}

Lowered DateTrunc(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const TimePart part, PartOf(call));
  if (call.arguments[1]->type.is_number()) return call.WrongType(1);
  ASSIGN_OR_RETURN(const ExpressionPtr time, AsTemporal(call.arguments[1], kTime));
  const int digits = part == TimePart::kMillisecond ? 3 : (part == TimePart::kMicrosecond ? 6 : 0);
  RETURN_IF_ERROR(CheckPart(call, part, time->type,
                            part != TimePart::kWeekday && part != TimePart::kNanosecond &&
                                digits <= plan::ScaleOf(time->type)));
  const ExpressionPtr ticks = AsShown(time);
  if (part != TimePart::kWeek || call.first_day_of_week == 7) {
    return TypedAs(time, Call(kTime, Function::kTruncateTime, {Option(part), ticks}));
  }
  const ExpressionPtr origin = Integer((call.first_day_of_week - 1) * plan::kTicksPerDay);
  return TypedAs(time,
                 Call(kTime, Function::kBucketTime, {Option(part), Integer(1), ticks, origin}));
}

Lowered DateBucket(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const TimePart part, PartOf(call));
  if (call.arguments[2]->type.is_number()) return call.WrongType(2);
  ASSIGN_OR_RETURN(ExpressionPtr time, AsTemporal(call.arguments[2], kTime));
  const bool is_unit = part <= TimePart::kMillisecond && part != TimePart::kDayOfYear &&
                       part != TimePart::kIsoWeek && part != TimePart::kWeekday;
  RETURN_IF_ERROR(CheckPart(call, part, time->type, is_unit));
  ExpressionPtr origin = Integer(plan::kYear1900);
  if (call.arguments.size() > 3) {
    Type type = time->type;
    if (call.arguments[3]->type.kind == type.kind)
      type.scale = std::max(type.scale, call.arguments[3]->type.scale);
    ASSIGN_OR_RETURN(time, Convert(time, type));
    ASSIGN_OR_RETURN(const ExpressionPtr given, ConvertImplicitly(call.arguments[3], type));
    origin = Call(kTime, Function::kCoalesce, {InUtc(given), origin});
  }
  ExpressionPtr start =
      Call(kTime, Function::kBucketTime, {Option(part), call.arguments[1], InUtc(time), origin});
  if (time->type.is(TypeKind::kZonedTime)) start = Add(TimePart::kMinute, OffsetOf(time), start);
  return TypedAs(time, start);
}

Lowered EndOfMonth(const FunctionCall& call) {
  ASSIGN_OR_RETURN(ExpressionPtr date, ConvertImplicitly(call.arguments[0], plan::kDate));
  if (call.arguments.size() > 1) date = Add(TimePart::kMonth, call.arguments[1], date);
  return Call(plan::kDate, Function::kEndOfMonth, {date});
}

// --- Making dates and times.

template <const Type& kType>
Lowered Now(const FunctionCall& call) {
  return Convert(plan::Literal(kTime, call.now), kType);
}

Lowered ZoneName(const FunctionCall& call) {
  return plan::Literal(plan::NationalText(256),
                       call.name.ends_with("_ID") ? "UTC" : "(UTC) Coordinated Universal Time");
}

// The arguments are those parts that the type has, in falling order, and then any scale.
template <TypeKind kKind>
Lowered FromParts(const FunctionCall& call) {
  std::span<const ExpressionPtr> parts = call.arguments;
  Type type{kKind};
  if (!CountsDays(type)) {
    const auto* scale = std::get_if<std::int64_t>(&parts.back()->literal);
    if (scale == nullptr)
      return QueryError(10760, "the precision of {} must be a constant", call.name);
    if (*scale < 0 || *scale > plan::kMaxTimeScale)
      return QueryError(1002, "the precision {} is not from 0 to 7", *scale);
    type.scale = static_cast<int>(*scale);
  }
  ExpressionPtr date = Integer(0);
  if (kKind != TypeKind::kTimeOfDay) {
    date = Call(kTime, Function::kMakeDate, {parts[0], parts[1], parts[2]});
    parts = parts.subspan(3);
  }
  const auto part = [&](std::size_t i) { return i < parts.size() ? parts[i] : Integer(0); };
  const ExpressionPtr clock =
      Call(kTime, Function::kMakeTimeOfDay,
           {part(0), part(1), part(2), part(3), Integer(plan::ScaleOf(type))});
  const ExpressionPtr local = Call(kTime, Function::kAdd, {date, clock});
  if (kKind != TypeKind::kZonedTime) return FitTime(local, type);
  return Zoned(local, Call(plan::kInt64, Function::kMakeOffset, {part(4), part(5)}), type.scale);
}

// ODBC's {t '...'} is that time today.
Lowered TimeToday(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr clock, Convert(call.arguments[0], plan::kTimeOfDay));
  const ExpressionPtr today = Integer(call.now - call.now % plan::kTicksPerDay);
  return FitTime(Call(kTime, Function::kAdd, {today, clock}), plan::kCoarseTime);
}

Lowered IsDate(const FunctionCall& call) {
  ExpressionPtr value = call.arguments[0];
  if (value->type.is_temporal() && !CountsDays(value->type)) return call.WrongType(0);
  if (!value->type.is(TypeKind::kText)) {
    ASSIGN_OR_RETURN(value, ConvertImplicitly(value, plan::kText));
  }
  ASSIGN_OR_RETURN(const ExpressionPtr time,
                   Convert(value, plan::kCoarseTime, {.null_on_error = true}));
  const ExpressionPtr trimmed = Call(plan::kText, Function::kTrimEnd, {value, plan::Text(" ")});
  return Call(kInt32, Function::kCase,
              {plan::Test(Function::kIsNull, {time}), Integer(0),
               plan::Test(Function::kEqual, {trimmed, plan::Text("")}), Integer(0), Integer(1)});
}

// --- Offsets and zones.

template <bool kKeepsInstant>
Lowered WithOffset(const FunctionCall& call) {
  if (call.arguments[0]->type.is_number()) return call.WrongType(0);
  ASSIGN_OR_RETURN(const ExpressionPtr time, AsTemporal(call.arguments[0], plan::kZonedTime));
  ExpressionPtr offset = call.arguments[1];
  if (offset->type.is(TypeKind::kText))
    offset = Call(plan::kInt64, Function::kTextToOffset, {offset});
  ASSIGN_OR_RETURN(offset, ConvertImplicitly(offset, plan::kInt64));
  return Zoned(kKeepsInstant ? Add(TimePart::kMinute, offset, InUtc(time)) : AsShown(time), offset,
               plan::ScaleOf(time->type));
}

Lowered AtTimeZone(const FunctionCall& call) {
  const ExpressionPtr& time = call.arguments[0];
  if (time->type.is(TypeKind::kNull)) return plan::Null(plan::kZonedTime);
  if (!time->type.is_temporal() || time->type.kind <= TypeKind::kDate) return call.WrongType(0);
  return Call({.kind = TypeKind::kZonedTime, .scale = plan::ScaleOf(time->type)},
              time->type.is(TypeKind::kZonedTime) ? Function::kUtcInZone : Function::kLocalInZone,
              {InUtc(time), call.arguments[1]});
}

constexpr auto kDateFunctions = std::to_array<ScalarFunction>({
    {"AT TIME ZONE", "at", 2, AtTimeZone},
    {"CURRENT_DATE", "", 0, Now<plan::kDate>},
    {"CURRENT_TIMESTAMP", "", 0, Now<plan::kCoarseTime>},
    {"CURRENT_TIMEZONE", "", 0, ZoneName},
    {"CURRENT_TIMEZONE_ID", "", 0, ZoneName},
    {"DATE_BUCKET", "wiaa", 3, DateBucket},
    {"DATEADD", "wia", 3, DateAdd},
    {"DATEDIFF", "waa", 3, DateDiff},
    {"DATEDIFF_BIG", "waa", 3, DateDiffBig},
    {"DATEFROMPARTS", "iii", 3, Direct<plan::kDate, Function::kMakeDate>},
    {"DATENAME", "wa", 2, DateName},
    {"DATEPART", "wa", 2, DatePart},
    {"DATETIME2FROMPARTS", "iiiiiiii", 8, FromParts<TypeKind::kTime>},
    {"DATETIMEFROMPARTS", "iiiiiii", 7, FromParts<TypeKind::kCoarseTime>},
    {"DATETIMEOFFSETFROMPARTS", "iiiiiiiiii", 10, FromParts<TypeKind::kZonedTime>},
    {"DATETRUNC", "wa", 2, DateTrunc},
    {"DAY", "a", 1, OnePart<TimePart::kDay>},
    {"EOMONTH", "ai", 1, EndOfMonth},
    {"GETDATE", "", 0, Now<plan::kCoarseTime>},
    {"GETUTCDATE", "", 0, Now<plan::kCoarseTime>},
    {"ISDATE", "a", 1, IsDate},
    {"MONTH", "a", 1, OnePart<TimePart::kMonth>},
    {"SMALLDATETIMEFROMPARTS", "iiiii", 5, FromParts<TypeKind::kMinuteTime>},
    {"SWITCHOFFSET", "aa", 2, WithOffset<true>},
    {"SYSDATETIME", "", 0, Now<kTime>},
    {"SYSDATETIMEOFFSET", "", 0, Now<plan::kZonedTime>},
    {"SYSUTCDATETIME", "", 0, Now<kTime>},
    {"TIMEFROMPARTS", "iiiii", 5, FromParts<TypeKind::kTimeOfDay>},
    {"TODATETIMEOFFSET", "aa", 2, WithOffset<false>},
    {"YEAR", "a", 1, OnePart<TimePart::kYear>},
    {"{fn CURDATE}", "", 0, Now<plan::kDate>},
    {"{fn CURRENT_TIME}", "i", 0, Now<kClock>},
    {"{fn CURTIME}", "", 0, Now<kClock>},
    {"{fn DAYNAME}", "a", 1, NameOfPart<TimePart::kWeekday>},
    {"{fn DAYOFMONTH}", "a", 1, OnePart<TimePart::kDay>},
    {"{fn DAYOFWEEK}", "a", 1, OnePart<TimePart::kWeekday>},
    {"{fn DAYOFYEAR}", "a", 1, OnePart<TimePart::kDayOfYear>},
    {"{fn HOUR}", "a", 1, OnePart<TimePart::kHour>},
    {"{fn MINUTE}", "a", 1, OnePart<TimePart::kMinute>},
    {"{fn MONTHNAME}", "a", 1, NameOfPart<TimePart::kMonth>},
    {"{fn NOW}", "", 0, Now<plan::kCoarseTime>},
    {"{fn QUARTER}", "a", 1, OnePart<TimePart::kQuarter>},
    {"{fn SECOND}", "a", 1, OnePart<TimePart::kSecond>},
    {"{fn TIMESTAMPADD}", "wia", 3, DateAdd},
    {"{fn TIMESTAMPDIFF}", "waa", 3, DateDiff},
    {"{fn WEEK}", "a", 1, OnePart<TimePart::kWeek>},
    {"{t}", "t", 1, TimeToday},
});

}  // namespace

std::span<const ScalarFunction> DateFunctions() { return kDateFunctions; }

}  // namespace parallax::lang::tsql
