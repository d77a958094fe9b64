#include "lang/tsql/conversion.h"

#include <algorithm>
#include <array>
#include <limits>

#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"
#include "plan/calendar.h"

namespace parallax::lang::tsql {
namespace {

using plan::DateOrder;
using plan::ExpressionPtr;
using plan::Function;
using plan::Integer;
using plan::Option;
using plan::Rounding;
using plan::Type;
using plan::TypeKind;

// A CONVERT style for dates, in the patterns of plan::FormatTime.
struct DateStyle {
  std::int64_t number = 0;
  std::string_view date;
  std::string_view time;
  std::optional<DateOrder> order;  // Empty if the style is offered only for writing.
};

constexpr auto kDateStyles = std::to_array<DateStyle>({
    {0, "b e Y", " l:Mp", DateOrder::kAny},
    {20, "Y-m-d", " H:M:S", DateOrder::kYearFirst},
    {21, "Y-m-d", " H:M:Sf", DateOrder::kYearFirst},
    {23, "Y-m-d", "", DateOrder::kYearFirst},
    {100, "b e Y", " l:Mp", DateOrder::kAny},
    {101, "m/d/Y", "", DateOrder::kMonthFirst},
    {102, "Y.m.d", "", DateOrder::kYearFirst},
    {103, "d/m/Y", "", DateOrder::kDayFirst},
    {104, "d.m.Y", "", DateOrder::kDayFirst},
    {105, "d-m-Y", "", DateOrder::kDayFirst},
    {106, "d b Y", ""},
    {107, "b d, Y", ""},
    {108, "", "H:M:S"},
    {110, "m-d-Y", "", DateOrder::kMonthFirst},
    {111, "Y/m/d", "", DateOrder::kYearFirst},
    {112, "Ymd", "", DateOrder::kYearFirst},
    {120, "Y-m-d", " H:M:S", DateOrder::kYearFirst},
    {121, "Y-m-d", " H:M:Sf", DateOrder::kYearFirst},
    {126, "Y-m-d", "TH:M:SF", DateOrder::kYearFirst},
    {127, "Y-m-d", "TH:M:SF", DateOrder::kYearFirst},
});

const DateStyle* FindDateStyle(std::int64_t number) {
  const auto* found = std::ranges::find(kDateStyles, number, &DateStyle::number);
  return found == kDateStyles.end() ? nullptr : found;
}

class Converter {
 public:
  Converter(ExpressionPtr value, const Type& to, const ConversionOptions& options)
      : value_(std::move(value)), from_(value_->type), to_(to), options_(options) {}

  Result<ExpressionPtr> Convert() const {
    if (from_.is(TypeKind::kNull)) return plan::Null(to_);
    if (to_.is(TypeKind::kText)) return ToText();
    if (to_.is_temporal()) return ToTemporal();
    if (from_.is_temporal()) return Impossible();
    if (to_.is(TypeKind::kBoolean)) return ToBoolean();
    if (to_.is(TypeKind::kDecimal)) return ToDecimal();
    if (to_.is(TypeKind::kDouble)) return ToDouble();
    return ToInteger();
  }

 private:
  ExpressionPtr Step(const Type& type, Function function, plan::Expressions arguments) const {
    return plan::Call(type, function, std::move(arguments), options_.null_on_error);
  }

  std::unexpected<Error> Impossible() const {
    if (from_.is(TypeKind::kCoarseTime) || to_.is(TypeKind::kCoarseTime)) {
      return NotSupported(std::format("converting {} to {}", TypeName(from_), TypeName(to_)));
    }
    return QueryError(529, "{} cannot be converted to {}", TypeName(from_), TypeName(to_));
  }

  std::unexpected<Error> UnknownStyle() const {
    return NotSupported(std::format("style {} for converting {} to {}", options_.style.value_or(0),
                                    TypeName(from_), TypeName(to_)));
  }

  Result<ExpressionPtr> ToBoolean() const {
    if (from_.is(TypeKind::kBoolean)) return value_;
    if (from_.is(TypeKind::kText)) return Step(to_, Function::kTextToBoolean, {value_});
    return Step(to_, Function::kCast, {value_});
  }

  ExpressionPtr ToInteger() const {
    if (from_.is_integer() && from_.kind <= to_.kind) return plan::Retype(to_, value_);
    return Narrow(ToInt64(), to_, options_.null_on_error);
  }

  ExpressionPtr ToInt64() const {
    switch (from_.kind) {
      case TypeKind::kText:
        return Step(plan::kInt64, Function::kTextToInteger, {value_, plan::Text(TypeName(to_))});
      case TypeKind::kBoolean: return Step(plan::kInt64, Function::kCast, {value_});
      case TypeKind::kDouble: return Step(plan::kInt64, Function::kDoubleToInteger, {value_});
      case TypeKind::kDecimal:
        return Step(plan::kInt64, Function::kCast,
                    {RoundDecimal(value_, Integer(0), Option(Rounding::kTowardZero),
                                  plan::Decimal(plan::kMaxPrecision, 0))});
      default: return value_;
    }
  }

  ExpressionPtr ToDecimal() const {
    if (from_.is(TypeKind::kText) || from_.is(TypeKind::kDouble)) {
      return Step(to_,
                  from_.is(TypeKind::kText) ? Function::kTextToDecimal : Function::kDoubleToDecimal,
                  {value_, Integer(to_.precision), Integer(to_.scale)});
    }
    const ExpressionPtr decimal = from_.is(TypeKind::kDecimal)
                                      ? value_
                                      : plan::Call(AsDecimal(*value_), Function::kCast, {value_});
    if (decimal->type.scale == to_.scale && decimal->type.precision <= to_.precision) {
      return plan::Retype(to_, decimal);
    }
    return RoundDecimal(decimal, Integer(to_.scale), Option(Rounding::kHalfAwayFromZero), to_,
                        options_.null_on_error);
  }

  ExpressionPtr ToDouble() const {
    switch (from_.kind) {
      case TypeKind::kDouble: return value_;
      case TypeKind::kText: return Step(to_, Function::kTextToDouble, {value_});
      case TypeKind::kDecimal:
        return plan::Call(to_, Function::kDecimalToDouble, {value_, Integer(from_.scale)});
      default: return Step(to_, Function::kCast, {value_});
    }
  }

  Result<ExpressionPtr> ToTemporal() const {
    ExpressionPtr ticks = value_;
    if (from_.is(TypeKind::kText)) {
      const DateStyle* style = FindDateStyle(options_.style.value_or(0));
      if (style == nullptr || !style->order) return UnknownStyle();
      ticks = Step(plan::kTime, Function::kTextToTime,
                   {value_, Option(to_.kind), Option(*style->order)});
    } else if (from_.is_integer() && to_.is(TypeKind::kCoarseTime)) {
      ticks = Step(plan::kTime, Function::kAddTime,
                   {Option(plan::TimePart::kDay), value_, Integer(plan::kYear1900)});
    } else if (!from_.is_temporal()) {
      return Impossible();
    } else if (from_.kind == to_.kind && from_.scale <= to_.scale) {
      return plan::Retype(to_, value_);
    }
    return FitTime(ticks, to_, options_.null_on_error);
  }

  Result<ExpressionPtr> ToText() const {
    Type type = to_;
    type.collation = std::max(from_.collation, to_.collation);
    ASSIGN_OR_RETURN(ExpressionPtr text, Spell());
    const int length = text->type.length;
    if (to_.length > 0 && from_.is_number()) {
      const bool stars = from_.kind <= TypeKind::kInt32 && !to_.is_national;
      text = Step(type, Function::kFitNumeral, {text, Integer(to_.length), plan::Boolean(stars)});
    } else if (to_.length > 0 && (length == 0 || length > to_.length)) {
      text = plan::Call(type, Function::kLeft, {text, Integer(to_.length)});
    }
    if (to_.is_padded && !(from_.is_padded && length == to_.length)) {
      text = plan::Call(type, Function::kPad, {text, Integer(to_.length)});
    }
    return plan::Retype(type, text);
  }

  Result<ExpressionPtr> Spell() const {
    if (from_.is_temporal()) return SpellTime();
    switch (from_.kind) {
      case TypeKind::kText: return value_;
      case TypeKind::kDecimal:
        return plan::Call(plan::kText, Function::kDecimalToText, {value_, Integer(from_.scale)});
      case TypeKind::kDouble:
        if (options_.style.value_or(0) != 0) return UnknownStyle();
        return plan::Call(plan::kText, Function::kDoubleToText, {value_});
      default: return plan::Call(plan::kText, Function::kIntegerToText, {ToInt64()});
    }
  }

  Result<ExpressionPtr> SpellTime() const {
    const bool is_coarse = from_.is(TypeKind::kCoarseTime);
    const DateStyle* style = FindDateStyle(options_.style.value_or(is_coarse ? 0 : 121));
    if (style == nullptr) return UnknownStyle();
    std::string pattern(style->date);
    if (!from_.is(TypeKind::kDate)) pattern += style->time;
    if (pattern.empty()) return UnknownStyle();
    return plan::Call(plan::kText, Function::kTimeToText,
                      {value_, plan::Text(pattern), Integer(is_coarse ? 3 : from_.scale)});
  }

  ExpressionPtr value_;
  Type from_;
  Type to_;
  ConversionOptions options_;
};

template <typename Small>
ExpressionPtr CheckRange(const ExpressionPtr& value, const Type& to, bool null_on_error) {
  return plan::Call({to.kind}, Function::kCheckRange,
                    {value, Integer(std::numeric_limits<Small>::min()),
                     Integer(std::numeric_limits<Small>::max()), plan::Text(TypeName(to))},
                    null_on_error);
}

}  // namespace

Result<ExpressionPtr> Convert(const ExpressionPtr& value, const Type& to,
                              const ConversionOptions& options) {
  return Converter(value, to, options).Convert();
}

Result<plan::Expressions> ConvertAll(plan::Expressions values, const Type& to) {
  for (ExpressionPtr& value : values) {
    ASSIGN_OR_RETURN(value, Convert(value, to));
  }
  return values;
}

ExpressionPtr Narrow(const ExpressionPtr& value, const Type& to, bool null_on_error) {
  switch (to.kind) {
    case TypeKind::kUint8: return CheckRange<std::uint8_t>(value, to, null_on_error);
    case TypeKind::kInt16: return CheckRange<std::int16_t>(value, to, null_on_error);
    case TypeKind::kInt32: return CheckRange<std::int32_t>(value, to, null_on_error);
    default: return plan::Retype(to, value);
  }
}

ExpressionPtr RoundDecimal(const ExpressionPtr& value, ExpressionPtr digits, ExpressionPtr rounding,
                           const Type& to, bool null_on_error) {
  return plan::Call(to, Function::kRoundDecimal,
                    {value, Integer(value->type.scale), std::move(digits), std::move(rounding),
                     Integer(to.precision), Integer(to.scale)},
                    null_on_error);
}

ExpressionPtr FitTime(const ExpressionPtr& ticks, const Type& to, bool null_on_error) {
  if (to == plan::kTime) return plan::Retype(to, ticks);
  return plan::Call(to, Function::kFitTime, {ticks, Option(to.kind), Integer(to.scale)},
                    null_on_error);
}

}  // namespace parallax::lang::tsql
