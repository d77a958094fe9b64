#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "lang/mongo/date_text.h"
#include "lang/mongo/operator.h"

namespace parallax::lang::mongo {
namespace {

// A unit of time is so many months, days or milliseconds. Only the last has a fixed length.
struct TimeUnit {
  std::string_view name;
  std::int64_t months = 0, days = 0, milliseconds = 0;
};

constexpr auto kTimeUnits = std::to_array<TimeUnit>({
    {.name = "year", .months = 12},
    {.name = "quarter", .months = 3},
    {.name = "month", .months = 1},
    {.name = "week", .days = 7},
    {.name = "day", .days = 1},
    {.name = "hour", .milliseconds = kMillisecondsPerHour},
    {.name = "minute", .milliseconds = kMillisecondsPerMinute},
    {.name = "second", .milliseconds = 1000},
    {.name = "millisecond", .milliseconds = 1},
});

// More units than this overflow no sum of CivilTime's.
constexpr std::int64_t kMostTimeUnits = 100'000'000'000;

Result<std::int64_t> DateArgument(const Call& call, std::size_t i, int if_not_date = 16006) {
  if (const std::optional<std::int64_t> time = TimeIn(call[i])) return *time;
  return call.Needs(if_not_date, "a date", call[i]);
}

// UTC if the argument is absent or null.
Result<Zone> ZoneArgument(const Call& call, std::size_t i) {
  if (call[i].is_nullish()) return Zone();
  if (!call[i].is_string()) return call.Needs(40517, "a string as its time zone", call[i]);
  if (const std::optional<Zone> zone = Zone::Named(call[i].string())) return *zone;
  return Refuse(Code{40485}, "Unrecognized time zone: {}", Describe(call[i]));
}

bool IsGivenNull(const Call& call, std::size_t i) { return call.has(i) && call[i].is_nullish(); }

Result<TimeUnit> UnitArgument(const Call& call, std::size_t i) {
  if (!call[i].is_string()) return call.Needs(5439013, "a string as its unit", call[i]);
  const auto* unit = std::ranges::find(kTimeUnits, call[i].string(), &TimeUnit::name);
  if (unit != kTimeUnits.end()) return *unit;
  return call.Needs(9, "a unit from 'millisecond' to 'year'", call[i]);
}

// Some day, counted from 1970, on which a week starts.
Result<std::int64_t> WeekStartArgument(const Call& call, std::size_t i) {
  constexpr std::int64_t kFirstSunday = 3;
  if (!call.has(i)) return kFirstSunday;
  if (!call[i].is_string()) return call.Needs(5439015, "a string as startOfWeek", call[i]);
  if (const std::optional<int> day = WeekdayNamed(call[i].string())) return kFirstSunday + *day;
  return call.Needs(5439016, "a day of the week as startOfWeek", call[i]);
}

Result<Value> DateOrOverflow(const Call& call, std::optional<std::int64_t> time, int code) {
  if (time) return Value::Date(*time);
  return Refuse(Code{code}, "The result of {} is out of the range of dates", call.name());
}

Status ParseDatePart(ExpressionParser& parser, Value arguments, Expression& call) {
  if (arguments.is_object() && !FirstName(arguments).starts_with('$')) {
    return parser.ParseNamed(arguments, call);
  }
  if (arguments.is_array() && arguments.size() != 1) {
    return Needs(40536, call.op->name, "exactly one argument", arguments);
  }
  return parser.Append(arguments.is_array() ? arguments.At(0) : arguments, call);
}

template <auto kPart>
Result<Value> PartOfDate(const Call& call) {
  if (call[0].is_nullish()) return Value::Null();
  ASSIGN_OR_RETURN(const std::int64_t time, DateArgument(call, 0));
  if (call.has_null()) return Value::Null();
  ASSIGN_OR_RETURN(const Zone zone, ZoneArgument(call, 1));
  const std::int64_t part = std::invoke(kPart, CivilTime::Of(time, zone));
  return call.name() == "$isoWeekYear" ? Value::Int64(part) : Value::Integer(part);
}

// date, timezone, format, onNull.
Result<Value> DateToString(const Call& call) {
  if (!call[2].is_nullish() && !call[2].is_string()) {
    return call.Needs(18533, "a string as its format", call[2]);
  }
  RETURN_IF_ERROR(CheckDateFormat(call[2].string(), false));
  if (IsGivenNull(call, 1)) return Value::Null();
  ASSIGN_OR_RETURN(const Zone zone, ZoneArgument(call, 1));
  if (call[0].is_nullish()) return call.has(3) ? call.Evaluate(3) : Value::Null();
  if (IsGivenNull(call, 2)) return Value::Null();
  ASSIGN_OR_RETURN(const std::int64_t time, DateArgument(call, 0));
  const std::string_view usual = kIsoFormat.substr(0, kIsoFormat.size() - (zone.is_utc() ? 0 : 1));
  ASSIGN_OR_RETURN(const auto text, FormatDate(time, call.has(2) ? call[2].string() : usual, zone));
  return call.context.Text(text);
}

// dateString, timezone, format, onNull, onError.
Result<Value> DateFromString(const Call& call) {
  if (!call[2].is_nullish() && !call[2].is_string()) {
    return call.Needs(40684, "a string as its format", call[2]);
  }
  RETURN_IF_ERROR(CheckDateFormat(call[2].string(), true));
  ASSIGN_OR_RETURN(const Zone zone, ZoneArgument(call, 1));
  if (call[0].is_nullish()) return call.has(3) ? call.Evaluate(3) : Value::Null();
  if (!call[0].is_string())
    return call.has(4) ? call.Evaluate(4) : call.Needs(241, "a string", call[0]);
  if (IsGivenNull(call, 1) || IsGivenNull(call, 2)) return Value::Null();
  const auto format = call.has(2) ? std::optional(call[2].string()) : std::nullopt;
  const Result<Value> date = ReadDate(call[0].string(), format, zone).transform(Value::Date);
  return date || !call.has(4) ? date : call.Evaluate(4);
}

// date, timezone, iso8601.
Result<Value> DateToParts(const Call& call) {
  ASSIGN_OR_RETURN(const Zone zone, ZoneArgument(call, 1));
  if (IsGivenNull(call, 1) || IsGivenNull(call, 2)) return Value::Null();
  if (call.has(2) && !call[2].is(Type::kBoolean)) return call.Needs(40521, "a boolean", call[2]);
  if (call[0].is_nullish()) return Value::Null();
  ASSIGN_OR_RETURN(const std::int64_t utc, DateArgument(call, 0));
  const CivilTime time = CivilTime::Of(utc, zone);
  Builder parts(call.context.Buffer());
  if (call[2].boolean()) {
    parts.Integer("isoWeekYear", time.iso_year()).Integer("isoWeek", time.iso_week());
    parts.Integer("isoDayOfWeek", time.iso_weekday());
  } else {
    parts.Integer("year", time.year).Integer("month", time.month).Integer("day", time.day);
  }
  parts.Integer("hour", time.hour).Integer("minute", time.minute).Integer("second", time.second);
  return call.context.Finish(parts.Integer("millisecond", time.millisecond));
}

enum DateField : std::uint8_t {
  kHourField,
  kMinuteField,
  kSecondField,
  kMillisecondField,
  kYearField,
  kMonthField,
  kDayField,
  kIsoYearField,
  kIsoWeekField,
  kIsoDayField,
  kZoneField,
};

Status CheckDateFromParts(Expression& call) {
  const auto has = [&](std::size_t i) { return !call.arguments[i].is_absent(); };
  if (!has(kYearField) && !has(kIsoYearField)) {
    return Refuse(Code{40516}, "$dateFromParts needs either 'year' or 'isoWeekYear'");
  }
  const bool is_mixed = has(kYearField)
                            ? has(kIsoYearField) || has(kIsoWeekField) || has(kIsoDayField)
                            : has(kMonthField) || has(kDayField);
  if (!is_mixed) return {};
  return Refuse(Code{has(kYearField) ? 40489 : 40525},
                "$dateFromParts cannot mix ISO weeks with months and days");
}

Result<Value> DateFromParts(const Call& call) {
  std::array<std::int64_t, kZoneField> parts = {0, 0, 0, 0, 1, 1, 1, 1, 1, 1};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!call.has(i)) continue;
    if (call[i].is_nullish()) return Value::Null();
    const std::optional<std::int64_t> part = WholeNumber(call[i]);
    if (!part) return call.Needs(40515, "whole numbers", call[i]);
    if ((i == kYearField || i == kIsoYearField) && (*part < 1 || *part > 9999)) {
      return call.Needs(i == kYearField ? 40523 : 31095, "a year from 1 to 9999", call[i]);
    }
    const bool is_fine = i == kSecondField || i == kMillisecondField;
    if (!is_fine && !std::in_range<std::int16_t>(*part)) {
      return call.Needs(31034, "parts from -32768 to 32767", call[i]);
    }
    parts[i] = *part;
  }
  if (IsGivenNull(call, kZoneField)) return Value::Null();
  ASSIGN_OR_RETURN(const Zone zone, ZoneArgument(call, kZoneField));
  CivilTime time{parts[kYearField], parts[kMonthField], parts[kDayField], parts[kHourField],
                 parts[kMinuteField]};
  if (call.has(kIsoYearField)) {
    time.SetIsoDate(parts[kIsoYearField], parts[kIsoWeekField], parts[kIsoDayField]);
  }
  constexpr std::int64_t kSecondsPerDay = kMillisecondsPerDay / 1000;
  time.day += parts[kSecondField] / kSecondsPerDay + parts[kMillisecondField] / kMillisecondsPerDay;
  time.second = parts[kSecondField] % kSecondsPerDay;
  time.millisecond = parts[kMillisecondField] % kMillisecondsPerDay;
  return DateOrOverflow(call, time.ToUtc(zone), 159);
}

// startDate, timezone, unit, amount.
template <int kSign>
Result<Value> MoveDate(const Call& call) {
  if (call[0].is_nullish() || call[2].is_nullish()) return Value::Null();
  ASSIGN_OR_RETURN(const TimeUnit unit, UnitArgument(call, 2));
  if (call.has_null()) return Value::Null();
  ASSIGN_OR_RETURN(const Zone zone, ZoneArgument(call, 1));
  ASSIGN_OR_RETURN(const std::int64_t start, DateArgument(call, 0, 5166403));
  std::optional<std::int64_t> amount = WholeNumber(call[3]);
  if (!amount) return call.Needs(5166405, "a whole amount", call[3]);
  if (__builtin_mul_overflow(*amount, kSign, &*amount)) return DateOrOverflow(call, {}, 6045000);

  if (unit.milliseconds != 0) {
    std::int64_t moved = 0;
    if (__builtin_mul_overflow(*amount, unit.milliseconds, &moved)) {
      return DateOrOverflow(call, {}, 5976500);
    }
    if (__builtin_add_overflow(start, moved, &moved)) return DateOrOverflow(call, {}, 5166406);
    return Value::Date(moved);
  }
  if (*amount < -kMostTimeUnits || *amount > kMostTimeUnits) {
    return DateOrOverflow(call, {}, 5976500);
  }
  if (*amount == 0) return Value::Date(start);
  CivilTime time = CivilTime::Of(start, zone);
  time.month += *amount * unit.months;
  time.day = std::min(time.day, time.days_in_month()) + *amount * unit.days;
  return DateOrOverflow(call, time.ToUtc(zone, *amount > 0 ? Repeated::kFirst : Repeated::kSecond),
                        5976500);
}

// The number of the unit that a time lies in. It goes up by one at each boundary.
std::int64_t UnitNumber(std::int64_t utc, const TimeUnit& unit, const Zone& zone,
                        std::int64_t week_start) {
  if (unit.milliseconds == 1) return utc;
  if (unit.milliseconds != 0) {
    // Hours start by the local clock, which may be some minutes off UTC's.
    const std::int64_t shift = FloorRemainder(zone.OffsetAt(utc), unit.milliseconds);
    return FloorDivide(utc, unit.milliseconds) +
           (FloorRemainder(utc, unit.milliseconds) + shift) / unit.milliseconds;
  }
  const CivilTime time = CivilTime::Of(utc, zone);
  return unit.days != 0 ? FloorDivide(time.days() - week_start, unit.days)
                        : FloorDivide(time.year * 12 + time.month - 1, unit.months);
}

// startDate, timezone, unit, startOfWeek, endDate.
Result<Value> DateDifference(const Call& call) {
  if (call[0].is_nullish() || call[4].is_nullish() || call[2].is_nullish()) return Value::Null();
  ASSIGN_OR_RETURN(const TimeUnit unit, UnitArgument(call, 2));
  const bool is_weeks = unit.days == 7;
  if (is_weeks && IsGivenNull(call, 3)) return Value::Null();
  ASSIGN_OR_RETURN(const std::int64_t week_start, is_weeks ? WeekStartArgument(call, 3) : 0);
  if (IsGivenNull(call, 1)) return Value::Null();
  ASSIGN_OR_RETURN(const Zone zone, ZoneArgument(call, 1));
  ASSIGN_OR_RETURN(const std::int64_t start, DateArgument(call, 0, 5166307));
  ASSIGN_OR_RETURN(const std::int64_t end, DateArgument(call, 4, 5166307));
  std::int64_t difference = 0;
  if (__builtin_sub_overflow(UnitNumber(end, unit, zone, week_start),
                             UnitNumber(start, unit, zone, week_start), &difference)) {
    return Refuse(Code{5166308}, "The result of $dateDiff does not fit a long");
  }
  return Value::Int64(difference);
}

// Bins are counted from the start of 2000, or from the first start of a week after that.
std::optional<std::int64_t> StartOfBin(std::int64_t utc, const TimeUnit& unit, std::int64_t size,
                                       const Zone& zone, std::int64_t week_start) {
  CivilTime origin{.year = 2000};
  if (unit.milliseconds != 0) {
    const std::int64_t length = size * unit.milliseconds;
    const std::int64_t within = FloorRemainder(
        FloorRemainder(utc, length) - FloorRemainder(*origin.ToUtc(zone), length), length);
    return __builtin_sub_overflow(utc, within, &utc) ? std::nullopt : std::optional(utc);
  }
  const CivilTime time = CivilTime::Of(utc, zone);
  const auto round_down = [](std::int64_t n, std::int64_t step) {
    return FloorDivide(n, step) * step;
  };
  if (unit.days != 0) {
    origin.day += FloorRemainder(week_start - origin.days(), unit.days);
    origin.day += round_down(time.days() - origin.days(), size * unit.days);
  } else {
    origin.month += round_down((time.year - origin.year) * 12 + time.month - 1, size * unit.months);
  }
  return origin.ToUtc(zone, Repeated::kFirst);
}

// date, timezone, unit, startOfWeek, binSize.
Result<Value> TruncateDate(const Call& call) {
  if (call[0].is_nullish() || call[2].is_nullish()) return Value::Null();
  ASSIGN_OR_RETURN(const TimeUnit unit, UnitArgument(call, 2));
  if (IsGivenNull(call, 4)) return Value::Null();
  const std::optional<std::int64_t> size = call.has(4) ? WholeNumber(call[4]) : 1;
  if (!size) return call.Needs(5439017, "a whole binSize", call[4]);
  if (*size <= 0) return call.Needs(5439018, "a binSize above 0", call[4]);
  const bool is_weeks = unit.days == 7;
  if (is_weeks && IsGivenNull(call, 3)) return Value::Null();
  ASSIGN_OR_RETURN(const std::int64_t week_start, is_weeks ? WeekStartArgument(call, 3) : 0);
  if (IsGivenNull(call, 1)) return Value::Null();
  ASSIGN_OR_RETURN(const Zone zone, ZoneArgument(call, 1));
  ASSIGN_OR_RETURN(const std::int64_t time, DateArgument(call, 0, 5166307));
  if (*size > kMostTimeUnits) return call.Needs(5439006, "a smaller binSize", call[4]);
  return DateOrOverflow(call, StartOfBin(time, unit, *size, zone, week_start), 5439004);
}

template <int kShift, int kIfNotTimestamp>
Result<Value> HalfOfTimestamp(const Call& call) {
  if (call[0].is_nullish()) return Value::Null();
  if (!call[0].is(Type::kTimestamp)) return call.Needs(kIfNotTimestamp, "a timestamp", call[0]);
  return Value::Int64(static_cast<std::uint32_t>(call[0].timestamp() >> kShift));
}

template <auto kPart>
Operator DatePartOperator(std::string_view name) {
  return {.name = name,
          .function = PartOfDate<kPart>,
          .named = {0, 40535, {{"date", 40539}, {"timezone"}}},
          .parse = ParseDatePart};
}

Operator WithParameters(std::string_view name, Result<Value> (*function)(const Call&),
                        Parameters named, std::size_t lazy_from = Operator::kAny) {
  return {.name = name, .function = function, .named = std::move(named), .lazy_from = lazy_from};
}

}  // namespace

Operators DateOperators() {
  const Parameters move{
      5166400,
      5166401,
      {{"startDate", 5166402}, {"timezone"}, {"unit", 5166402}, {"amount", 5166402}}};
  return {
      DatePartOperator<&CivilTime::year>("$year"),
      DatePartOperator<&CivilTime::month>("$month"),
      DatePartOperator<&CivilTime::day>("$dayOfMonth"),
      DatePartOperator<&CivilTime::hour>("$hour"),
      DatePartOperator<&CivilTime::minute>("$minute"),
      DatePartOperator<&CivilTime::second>("$second"),
      DatePartOperator<&CivilTime::millisecond>("$millisecond"),
      DatePartOperator<&CivilTime::day_of_year>("$dayOfYear"),
      DatePartOperator<&CivilTime::weekday>("$dayOfWeek"),
      DatePartOperator<&CivilTime::week>("$week"),
      DatePartOperator<&CivilTime::iso_weekday>("$isoDayOfWeek"),
      DatePartOperator<&CivilTime::iso_week>("$isoWeek"),
      DatePartOperator<&CivilTime::iso_year>("$isoWeekYear"),
      WithParameters("$dateToString", DateToString,
                     {18629, 18534, {{"date", 18628}, {"timezone"}, {"format"}, {"onNull"}}}, 3),
      WithParameters("$dateFromString", DateFromString,
                     {40540,
                      40541,
                      {{"dateString", 40542}, {"timezone"}, {"format"}, {"onNull"}, {"onError"}}},
                     3),
      WithParameters("$dateToParts", DateToParts,
                     {40524, 40520, {{"date", 40522}, {"timezone"}, {"iso8601"}}}),
      {.name = "$dateFromParts",
       .function = DateFromParts,
       .named = {40519,
                 40518,
                 {{"hour"},
                  {"minute"},
                  {"second"},
                  {"millisecond"},
                  {"year"},
                  {"month"},
                  {"day"},
                  {"isoWeekYear"},
                  {"isoWeek"},
                  {"isoDayOfWeek"},
                  {"timezone"}}},
       .prepare = CheckDateFromParts},
      WithParameters("$dateAdd", MoveDate<1>, move),
      WithParameters("$dateSubtract", MoveDate<-1>, move),
      WithParameters("$dateDiff", DateDifference,
                     {5166301,
                      5166302,
                      {{"startDate", 5166303},
                       {"timezone"},
                       {"unit", 5166305},
                       {"startOfWeek"},
                       {"endDate", 5166304}}}),
      WithParameters(
          "$dateTrunc", TruncateDate,
          {5439007,
           5439008,
           {{"date", 5439009}, {"timezone"}, {"unit", 5439010}, {"startOfWeek"}, {"binSize"}}}),
      {"$tsSecond", HalfOfTimestamp<32, 5687301>, 1},
      {"$tsIncrement", HalfOfTimestamp<0, 5687302>, 1},
  };
}

}  // namespace parallax::lang::mongo
