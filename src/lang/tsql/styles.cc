#include "lang/tsql/styles.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/format.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"
#include "plan/type_facts.h"

namespace parallax::lang::tsql {
namespace {

using plan::Call;
using plan::DateFormat;
using plan::ExpressionPtr;
using plan::Function;
using plan::Integer;
using plan::kText;
using plan::Type;
using plan::TypeKind;

constexpr std::int64_t kIsoStyle = 126;
constexpr std::int64_t kUtcStyle = 127;
constexpr std::int64_t kFirstHijriStyle = 130;

// In the patterns of plan::FormatTime.
struct DateStyle {
  std::int64_t number = 0;
  std::string_view date;
  std::string_view time;
  std::optional<DateFormat> format;  // Empty if the session's holds.
};

// Styles 0 to 14 are those from 100 on, but with no century where the date stands alone.
constexpr auto kDateStyles = std::to_array<DateStyle>({
    {20, "Y-m-d", "H:M:S", DateFormat::kYmd},
    {21, "Y-m-d", "H:M:Sf", DateFormat::kYmd},
    {22, "m/d/y", "l:M:S p", DateFormat::kMdy},
    {23, "Y-m-d", "", DateFormat::kYmd},
    {24, "", "H:M:S"},
    {25, "Y-m-d", "H:M:Sf", DateFormat::kYmd},
    {100, "b e Y", "l:Mp"},
    {101, "m/d/Y", "", DateFormat::kMdy},
    {102, "Y.m.d", "", DateFormat::kYmd},
    {103, "d/m/Y", "", DateFormat::kDmy},
    {104, "d.m.Y", "", DateFormat::kDmy},
    {105, "d-m-Y", "", DateFormat::kDmy},
    {106, "d b Y", ""},
    {107, "b d, Y", ""},
    {108, "", "H:M:S"},
    {109, "b e Y", "l:M:Scp"},
    {110, "m-d-Y", "", DateFormat::kMdy},
    {111, "Y/m/d", "", DateFormat::kYmd},
    {112, "Ymd", "", DateFormat::kYmd},
    {113, "d b Y", "H:M:Sc"},
    {114, "", "H:M:Sc"},
    {120, "Y-m-d", "H:M:S", DateFormat::kYmd},
    {121, "Y-m-d", "H:M:Sf", DateFormat::kYmd},
    {126, "Y-m-d", "H:M:SF", DateFormat::kYmd},
    {127, "Y-m-d", "H:M:SF", DateFormat::kYmd},
    {130, "i J I", "l:M:Scp"},
    {131, "i/j/I", "l:M:Scp"},
});

bool IsShortened(std::int64_t number) { return number >= 0 && number <= 14; }

Result<const DateStyle*> FindDateStyle(std::int64_t number) {
  const auto* found = std::ranges::find(kDateStyles, IsShortened(number) ? number + 100 : number,
                                        &DateStyle::number);
  if (found != kDateStyles.end()) return found;
  return QueryError(281, "{} is not a style for dates and times", number);
}

Result<ExpressionPtr> SpellTime(const ExpressionPtr& value, std::optional<std::int64_t> chosen) {
  const Type& type = value->type;
  const bool is_old = CountsDays(type);
  const std::int64_t number = chosen.value_or(is_old ? 0 : 121);
  ASSIGN_OR_RETURN(const DateStyle* style, FindDateStyle(number));
  const bool is_iso = number == kIsoStyle || number == kUtcStyle;
  std::string date(type.is(TypeKind::kTimeOfDay) ? "" : style->date);
  std::string time(type.is(TypeKind::kDate) ? "" : style->time);
  if (date.empty() && time.empty()) {
    return QueryError(8114, "style {} shows nothing of a {}", number, plan::BaseTypeName(type));
  }
  if (IsShortened(number) && style->time.empty()) std::ranges::replace(date, 'Y', 'y');
  if (!is_old) std::ranges::replace(time, 'c', 'f');
  if (date.empty() && style->date.starts_with('b')) std::ranges::replace(time, 'l', 'h');
  const std::string_view gap = date.empty() || time.empty() ? "" : (is_iso ? "T" : " ");
  const auto write = [&](const ExpressionPtr& ticks, std::string_view suffix) {
    return Call(kText, Function::kTimeToText,
                {ticks, plan::Text(Formatted("{}{}{}{}", date, gap, time, suffix)),
                 Integer(is_old ? 3 : type.scale)});
  };
  if (!type.is(TypeKind::kZonedTime) || time.empty()) return write(LocalTicks(value), "");
  if (number == kUtcStyle) return write(Call(plan::kTime, Function::kZonedUtc, {value}), "Z");
  return Call(kText, Function::kConcat,
              {write(LocalTicks(value), is_iso ? "" : " "),
               Call(kText, Function::kOffsetToText, {OffsetOf(value)})});
}

Result<ExpressionPtr> SpellFloat(const ExpressionPtr& value, std::int64_t style) {
  const auto scientific = [&](std::int64_t digits) {
    return Call(kText, Function::kDoubleToScientific, {value, Integer(digits)});
  };
  switch (style) {
    case 1: return scientific(8);
    case 2: return scientific(16);
    case 3: return scientific(17);
    case kIsoStyle: return scientific(value->type.is(TypeKind::kReal) ? 8 : 16);
    case 128:
    case 129: return NotSupported(Formatted("style {} for a float", style));
    default: return Call(kText, Function::kDoubleToText, {value});
  }
}

ExpressionPtr SpellMoney(const ExpressionPtr& value, std::int64_t style) {
  const std::string_view pattern =
      style == 2 || style == kIsoStyle ? "F4" : (style == 0 ? "F2" : "N2");
  return Call(kText, Function::kFormat, {AsVariant(value), plan::Text(pattern), plan::Text("iv")});
}

}  // namespace

Result<ExpressionPtr> Spell(const ExpressionPtr& value, std::optional<std::int64_t> style) {
  const Type& type = value->type;
  if (type.is_temporal()) return SpellTime(value, style);
  if (type.is_floating()) return SpellFloat(value, style.value_or(0));
  if (type.is_money()) return SpellMoney(value, style.value_or(0));
  if (type.is(TypeKind::kUuid)) return plan::Retype(kText, value);
  if (type.is(TypeKind::kDecimal)) {
    return Call(kText, Function::kDecimalToText, {value, Integer(type.scale)});
  }
  ASSIGN_OR_RETURN(const ExpressionPtr integer, Convert(value, plan::kInt64));
  return Call(kText, Function::kIntegerToText, {integer});
}

Result<DateReading> FindDateReading(const Type& text, std::optional<std::int64_t> style) {
  ASSIGN_OR_RETURN(const DateStyle* found, FindDateStyle(style.value_or(0)));
  if (found->number >= kFirstHijriStyle) return NotSupported("reading a Hijri date");
  if (!found->format) return DateReading{text.date_format};
  const bool is_short = IsShortened(style.value_or(0)) || found->date.contains('y');
  return DateReading{*found->format, is_short ? plan::YearDigits::kTwo : plan::YearDigits::kFour};
}

}  // namespace parallax::lang::tsql
