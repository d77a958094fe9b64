#include "lang/tsql/date_functions.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::Call;
using plan::ExpressionPtr;
using plan::Function;
using plan::TimePart;
using plan::Type;
using plan::TypeKind;

// In the order of TimePart.
constexpr auto kPartNames = std::to_array<std::array<std::string_view, 3>>({
    {"year", "yy", "yyyy"},
    {"quarter", "qq", "q"},
    {"month", "mm", "m"},
    {"dayofyear", "dy", "y"},
    {"day", "dd", "d"},
    {"week", "wk", "ww"},
    {"iso_week", "isowk", "isoww"},
    {"weekday", "dw", "w"},
    {"hour", "hh"},
    {"minute", "mi", "n"},
    {"second", "ss", "s"},
    {"millisecond", "ms"},
    {"microsecond", "mcs"},
    {"nanosecond", "ns"},
});

TimePart PartOf(const FunctionCall& call) {
  return static_cast<TimePart>(std::get<std::int64_t>(call.arguments[0]->literal));
}

std::unexpected<Error> WrongPart(const FunctionCall& call, const Type& type) {
  return QueryError(9810, "{} cannot take the date part {} for {}", call.name,
                    kPartNames[std::to_underlying(PartOf(call))][0], TypeName(type));
}

// Text becomes `text_type`, and a number counts days from 1900.
Result<ExpressionPtr> AsTemporal(const ExpressionPtr& value, const Type& text_type) {
  if (value->type.is_temporal()) return value;
  return Convert(value, value->type.is(TypeKind::kText) ? text_type : plan::kCoarseTime);
}

// A datetime counts as the whole milliseconds that it shows.
ExpressionPtr AsShown(const ExpressionPtr& time) {
  if (!time->type.is(TypeKind::kCoarseTime)) return time;
  return FitTime(time, {.kind = TypeKind::kTime, .scale = 3});
}

TimePart FinestPart(const Type& type) {
  if (type.is(TypeKind::kDate)) return TimePart::kWeekday;
  return type.is(TypeKind::kCoarseTime) ? TimePart::kMillisecond : TimePart::kNanosecond;
}

}  // namespace

Result<ExpressionPtr> FindDatePart(std::string_view name) {
  const std::string lower = AsciiLower(name);
  for (std::size_t part = 0; part < kPartNames.size() && !lower.empty(); ++part) {
    if (std::ranges::contains(kPartNames[part], lower)) {
      return plan::Option(static_cast<TimePart>(part));
    }
  }
  if (lower == "tzoffset" || lower == "tz") return NotSupported("the date part tzoffset");
  return QueryError(155, "'{}' is not a date part", Abbreviate(name));
}

Result<ExpressionPtr> DatePart(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr time, AsTemporal(call.arguments[1], plan::kTime));
  if (time->type.is(TypeKind::kDate) && PartOf(call) > FinestPart(time->type)) {
    return WrongPart(call, time->type);
  }
  return Call(plan::kInt32, Function::kTimePart, {call.arguments[0], AsShown(time)});
}

Result<ExpressionPtr> DateAdd(const FunctionCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr time, AsTemporal(call.arguments[2], plan::kCoarseTime));
  if (PartOf(call) == TimePart::kIsoWeek || PartOf(call) > FinestPart(time->type)) {
    return WrongPart(call, time->type);
  }
  return FitTime(
      Call(plan::kTime, Function::kAddTime, {call.arguments[0], call.arguments[1], time}),
      time->type);
}

Result<ExpressionPtr> DateDiffBig(const FunctionCall& call) {
  plan::Expressions arguments = call.arguments;
  for (ExpressionPtr& time : std::span(arguments).subspan(1)) {
    if (time->type.is(TypeKind::kText)) time = Call(plan::kTime, Function::kTextToUtc, {time});
    ASSIGN_OR_RETURN(time, AsTemporal(time, plan::kTime));
    if (PartOf(call) == TimePart::kIsoWeek) return WrongPart(call, time->type);
    time = AsShown(time);
  }
  return Call(plan::kInt64, Function::kCountTime, std::move(arguments));
}

Result<ExpressionPtr> DateTrunc(const FunctionCall& call) {
  if (call.arguments[1]->type.is_number())
    return QueryError(8116, "DATETRUNC cannot take a number");
  ASSIGN_OR_RETURN(const ExpressionPtr time, AsTemporal(call.arguments[1], plan::kTime));
  const Type& type = time->type;
  const TimePart part = PartOf(call);
  const int digits = part == TimePart::kMillisecond ? 3 : (part == TimePart::kMicrosecond ? 6 : 0);
  if (part == TimePart::kWeekday || part == TimePart::kNanosecond || part > FinestPart(type) ||
      (type.is(TypeKind::kTime) && type.scale < digits)) {
    return WrongPart(call, type);
  }
  return FitTime(Call(plan::kTime, Function::kTruncateTime, {call.arguments[0], time}), type);
}

Result<ExpressionPtr> EndOfMonth(const FunctionCall& call) {
  ASSIGN_OR_RETURN(ExpressionPtr date, Convert(call.arguments[0], plan::kDate));
  if (call.arguments.size() > 1) {
    date = Call(plan::kDate, Function::kAddTime,
                {plan::Option(TimePart::kMonth), call.arguments[1], date});
  }
  return Call(plan::kDate, Function::kEndOfMonth, {date});
}

}  // namespace parallax::lang::tsql
