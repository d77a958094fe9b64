#include <algorithm>
#include <array>
#include <cmath>

#include "lang/nosql/date_time.h"
#include "lang/nosql/functions.h"

namespace parallax::lang::nosql {
namespace {

// Nanoseconds since 1970 need more than 64 bits.
__extension__ using Wide = __int128;

constexpr Wide kTick = 100;
constexpr Wide kMillisecond = 1'000'000;
constexpr Wide kSecond = 1000 * kMillisecond;

// A unit is a number of months or of nanoseconds.
struct Part {
  std::array<std::string_view, 3> names;
  Wide size = 0;
  bool is_in_months = false;
  std::int64_t CivilTime::* field = &CivilTime::ticks;
};

constexpr auto kParts = std::to_array<Part>({
    {{"year", "yyyy", "yy"}, 12, true, &CivilTime::year},
    {{"month", "mm", "m"}, 1, true, &CivilTime::month},
    {{"day", "dd", "d"}, 86'400 * kSecond, false, &CivilTime::day},
    {{"hour", "hh"}, 3600 * kSecond, false, &CivilTime::hour},
    {{"minute", "mi", "n"}, 60 * kSecond, false, &CivilTime::minute},
    {{"second", "ss", "s"}, kSecond, false, &CivilTime::second},
    {{"millisecond", "ms"}, kMillisecond},
    {{"microsecond", "mcs"}, 1000},
    {{"nanosecond", "ns"}, 1},
});

const Part* FindPart(const Value& name) {
  const std::string lower = AsciiLower(name.string());
  const auto* found = std::ranges::find_if(
      kParts, [&](const Part& part) { return std::ranges::contains(part.names, lower); });
  return found == kParts.end() || lower.empty() ? nullptr : found;
}

// Requires a positive divisor.
Wide FloorDivide(Wide dividend, Wide divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

Wide Nanoseconds(Instant instant) { return instant.time_since_epoch().count() * kTick; }

Value Whole(Wide number) {
  const auto narrow = static_cast<std::int64_t>(number);
  return narrow == number ? Value::Integer(narrow) : Value::Number(static_cast<double>(number));
}

Value InstantText(std::optional<Instant> instant) {
  return instant ? Value::String(FormatInstant(*instant)) : Value();
}

Value TextOfNanoseconds(Wide nanoseconds) {
  if (nanoseconds < Nanoseconds(kFirstInstant) || nanoseconds >= Nanoseconds(kEndOfTime)) return {};
  return InstantText(Instant(Ticks(static_cast<std::int64_t>(FloorDivide(nanoseconds, kTick)))));
}

// Where an instant lies on the scale of the part's size.
Wide Measure(const Part& part, Instant instant) {
  if (!part.is_in_months) return Nanoseconds(instant);
  const CivilTime time = CivilTime::Of(instant);
  return time.year * 12 + time.month - 1;
}

// The 31st plus a month is the last day of that month.
Value Add(const Part& part, Wide count, Instant instant) {
  const Wide sum = Measure(part, instant) + count * part.size;
  if (!part.is_in_months) return TextOfNanoseconds(sum);
  if (sum < 12 || sum / 12 > 9999) return {};
  CivilTime time = CivilTime::Of(instant);
  time.year = static_cast<std::int64_t>(sum / 12);
  time.month = static_cast<std::int64_t>(sum % 12 + 1);
  while (!time.ToInstant()) --time.day;
  return InstantText(time.ToInstant());
}

Value DateTimeAdd(const Arguments& a) {
  const Part* part = FindPart(a[0]);
  const auto instant = ParseInstant(a[2].string());
  return part != nullptr && instant ? Add(*part, a[1].integer().value_or(0), *instant) : Value();
}

Value Ago(const Arguments& a) {
  const Part* part = FindPart(a[0]);
  return part != nullptr ? Add(*part, -Wide{a[1].integer().value_or(0)}, a.context.now) : Value();
}

// Counts the boundaries crossed.
Value DateTimeDiff(const Arguments& a) {
  const Part* part = FindPart(a[0]);
  const auto start = ParseInstant(a[1].string());
  const auto end = ParseInstant(a[2].string());
  if (part == nullptr || !start || !end) return {};
  return Whole(FloorDivide(Measure(*part, *end), part->size) -
               FloorDivide(Measure(*part, *start), part->size));
}

Value DateTimeBin(const Arguments& a) {
  const auto instant = ParseInstant(a[0].string());
  const Part* part = FindPart(a[1]);
  const Wide size = a[2].integer().value_or(1);
  const auto origin = a.size() > 3 ? ParseInstant(a[3].string()) : Instant();
  if (!instant || part == nullptr || size < 1 || !origin) return {};
  const Wide count =
      FloorDivide(Measure(*part, *instant) - Measure(*part, *origin), size * part->size) * size;
  const Value start = Add(*part, count, *origin);
  // An origin late in its month can put that start just after the instant.
  return ParseInstant(start.string()) > instant ? Add(*part, count - size, *origin) : start;
}

Value PartOf(const Part* part, const Value& text) {
  const auto instant = ParseInstant(text.string());
  if (part == nullptr || !instant) return {};
  const std::int64_t field = CivilTime::Of(*instant).*part->field;
  return Whole(part->field == &CivilTime::ticks ? field * kTick / part->size : field);
}

Value DateTimeFromParts(const Arguments& a) {
  const auto at = [&](std::size_t index) { return a[index].integer().value_or(0); };
  return InstantText(CivilTime{at(0), at(1), at(2), at(3), at(4), at(5), at(6)}.ToInstant());
}

Value DateTimeFormat(const Arguments& a) {
  const auto instant = ParseInstant(a[0].string());
  return instant ? Value::String(FormatInstant(*instant, a[1].string())) : Value();
}

template <std::int64_t kUnit>
Value ToCount(const Arguments& a) {
  const auto instant = ParseInstant(a[0].string());
  return instant ? Whole(FloorDivide(Nanoseconds(*instant), kUnit)) : Value();
}

template <std::int64_t kUnit>
Value FromCount(const Arguments& a) {
  return TextOfNanoseconds(Wide{a[0].integer().value_or(0)} * kUnit);
}

template <std::int64_t kUnit>
Value CurrentCount(const Arguments& a) {
  return Whole(Nanoseconds(a.context.now) / kUnit);
}

Value CurrentText(const Arguments& a) { return InstantText(a.context.now); }

constexpr auto kDateFunctions = std::to_array<Function>({
    {"AGO", "si", Ago, true},
    {"DateTimeAdd", "sis", DateTimeAdd},
    {"DateTimeBin", "ss|is", DateTimeBin},
    {"DateTimeDiff", "sss", DateTimeDiff},
    {"DateTimeFormat", "ss", DateTimeFormat},
    {"DateTimeFromParts", "iii|iiii", DateTimeFromParts},
    {"DateTimePart", "ss", [](const Arguments& a) { return PartOf(FindPart(a[0]), a[1]); }},
    {"DateTimeToTicks", "s", ToCount<kTick>},
    {"DateTimeToTimestamp", "s", ToCount<kMillisecond>},
    {"DAY", "s", [](const Arguments& a) { return PartOf(&kParts[2], a[0]); }},
    {"GetCurrentDateTime", "", CurrentText, true},
    {"GetCurrentDateTimeStatic", "", CurrentText, true},
    {"GetCurrentTicks", "", CurrentCount<kTick>, true},
    {"GetCurrentTicksStatic", "", CurrentCount<kTick>, true},
    {"GetCurrentTimestamp", "", CurrentCount<kMillisecond>, true},
    {"GetCurrentTimestampStatic", "", CurrentCount<kMillisecond>, true},
    {"IS_DATETIME", "?",
     [](const Arguments& a) { return Value::Boolean(ParseInstant(a[0].string()).has_value()); }},
    {"MONTH", "s", [](const Arguments& a) { return PartOf(&kParts[1], a[0]); }},
    {"NOW", "", CurrentText, true},
    {"TicksToDateTime", "i", FromCount<kTick>},
    {"TimestampToDateTime", "i", FromCount<kMillisecond>},
    {"YEAR", "s", [](const Arguments& a) { return PartOf(kParts.data(), a[0]); }},
});

}  // namespace

std::span<const Function> DateFunctions() { return kDateFunctions; }

}  // namespace parallax::lang::nosql
