// Dates and timestamps. A duration is a number of milliseconds, and the local time zone is UTC.

#include <array>

#include "lang/dataflow/functions.h"
#include "plan/calendar.h"

namespace parallax::lang::dataflow {
namespace {

using plan::TimePart;

Value AddParts(const Value& time, TimePart part, ExpressionPtr count, bool subtracts) {
  if (subtracts) count = plan::Call(plan::kInt64, Function::kNegate, {std::move(count)});
  return Make(time.type, Function::kAddTime,
              {plan::Option(part), std::move(count), time.expression}, true);
}

Value ShiftZone(std::string_view routine, const Value& time, const Call& call, std::size_t zone) {
  if (zone >= call.size() || time.type.is(Kind::kDate)) return time;
  return CallRoutine(time.type, routine, {time.expression, call[zone]});
}

// What clocks show in the zone that argument `zone` names, if there is one; and the reverse.
Value InZone(const Value& time, const Call& call, std::size_t zone) {
  return ShiftZone("datetime_utc_to_local", time, call, zone);
}
Value OutOfZone(const Value& time, const Call& call, std::size_t zone) {
  return ShiftZone("datetime_local_to_utc", time, call, zone);
}

template <TimePart kPart>
Bound ReadPart(Call& call) {
  return Make({Kind::kInteger}, Function::kTimePart,
              {plan::Option(kPart), InZone(call.values[0], call, 1).expression});
}

template <TimePart kPart, bool kSubtracts>
Bound MoveBy(Call& call) {
  return OutOfZone(AddParts(InZone(call.values[0], call, 2), kPart, call[1], kSubtracts), call, 2);
}

template <std::int64_t kMilliseconds>
Bound Duration(Call& call) {
  return Make({Kind::kLong}, Function::kMultiply, {call[0], plan::Integer(kMilliseconds)});
}

Value StartOfRun(const Call& call) {
  const plan::Ticks now = call.binder.planner().invocation().now;
  return Constant({Kind::kTimestamp}, now - now % (plan::kTicksPerSecond / 1000));
}

Bound CurrentDate(Call& call) { return Convert(InZone(StartOfRun(call), call, 0), {Kind::kDate}); }
Bound CurrentUtc(Call& call) { return OutOfZone(StartOfRun(call), call, 0); }

Bound FromUtc(Call& call) { return InZone(Convert(call.values[0], {Kind::kTimestamp}), call, 1); }
Bound ToUtc(Call& call) { return OutOfZone(Convert(call.values[0], {Kind::kTimestamp}), call, 1); }

Bound CountMonths(Call& call) {
  return CallRoutine({Kind::kDouble}, "$flow_months_between",
                     {InZone(call.values[0], call, 3).expression,
                      InZone(call.values[1], call, 3).expression, call.Or(2, plan::Boolean(true))});
}

constexpr auto kTimeFunctions = std::to_array<Builtin>({
    {"addDays", "ti", MoveBy<TimePart::kDay, false>},
    {"addMonths", "ti|s", MoveBy<TimePart::kMonth, false>},
    {"currentDate", "|s", CurrentDate},
    {"currentTimestamp", "", CurrentUtc},
    {"currentUTC", "|s", CurrentUtc},
    {"dayOfMonth", "t", ReadPart<TimePart::kDay>},
    {"dayOfWeek", "t", ReadPart<TimePart::kWeekday>},
    {"dayOfYear", "t", ReadPart<TimePart::kDayOfYear>},
    {"days", "i", Duration<86'400'000>},
    {"fromUTC", "t|s", FromUtc},
    {"hour", "t|s", ReadPart<TimePart::kHour>},
    {"hours", "i", Duration<3'600'000>},
    {"lastDayOfMonth", "t", ByFunction<Kind::kDate, Function::kEndOfMonth>},
    {"millisecond", "t|s", ReadPart<TimePart::kMillisecond>},
    {"milliseconds", "i", Duration<1>},
    {"minute", "t|s", ReadPart<TimePart::kMinute>},
    {"minutes", "i", Duration<60'000>},
    {"month", "t", ReadPart<TimePart::kMonth>},
    {"monthsBetween", "tt|bs", CountMonths},
    {"second", "t|s", ReadPart<TimePart::kSecond>},
    {"seconds", "i", Duration<1000>},
    {"subDays", "ti", MoveBy<TimePart::kDay, true>},
    {"subMonths", "ti", MoveBy<TimePart::kMonth, true>},
    {"toUTC", "t|s", ToUtc},
    {"weekOfYear", "t", ReadPart<TimePart::kIsoWeek>},
    {"weeks", "i", Duration<604'800'000>},
    {"year", "t", ReadPart<TimePart::kYear>},
});

}  // namespace

// Dates count in days, and timestamps in milliseconds.
Bound AddToTime(const Value& a, const Value& b, bool subtracts) {
  if (!subtracts && !a.type.is_time()) return AddToTime(b, a, false);
  const bool is_date = a.type.is(Kind::kDate) && !b.type.is(Kind::kTimestamp);
  const TimePart unit = is_date ? TimePart::kDay : TimePart::kMillisecond;
  if (subtracts && b.type.is_time()) {
    ASSIGN_OR_RETURN(const Value end, Coerce(a, Kind::kTimestamp));
    return Make({is_date ? Kind::kInteger : Kind::kLong}, Function::kCountTime,
                {plan::Option(unit), b.expression, end.expression});
  }
  ASSIGN_OR_RETURN(const Value count, Coerce(b, Kind::kLong));
  return AddParts(a, unit, count.expression, subtracts);
}

std::span<const Builtin> TimeFunctions() { return kTimeFunctions; }

}  // namespace parallax::lang::dataflow
