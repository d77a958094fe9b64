#include "lang/tsql/conversion.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/format.h"
#include "lang/tsql/collation.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/styles.h"
#include "lang/tsql/types.h"
#include "plan/calendar.h"
#include "plan/type_facts.h"

namespace parallax::lang::tsql {
namespace {

using plan::Boolean;
using plan::Call;
using plan::ExpressionPtr;
using plan::Function;
using plan::Integer;
using plan::Option;
using plan::Rounding;
using plan::Type;
using plan::TypeKind;
using Converted = Result<ExpressionPtr>;

constexpr int kOverflowError = 8115;

bool IsNumberOrBit(const Type& type) { return type.is_number() || type.is(TypeKind::kBoolean); }

// Whether the types alone allow it.
bool CanConvert(const Type& from, const Type& to) {
  const auto either = [&](TypeKind kind) { return from.is(kind) || to.is(kind); };
  if (from.is(TypeKind::kNull) || from.kind == to.kind) return true;
  if (either(TypeKind::kText) || either(TypeKind::kVariant)) return true;
  if (either(TypeKind::kBytes)) return !to.is_floating();
  if (from.is_temporal() && to.is_temporal())
    return !either(TypeKind::kDate) || !either(TypeKind::kTimeOfDay);
  return (IsNumberOrBit(from) || CountsDays(from)) && (IsNumberOrBit(to) || CountsDays(to));
}

bool NeedsCast(const Type& from, const Type& to) {
  if (from.is(TypeKind::kVariant)) return !to.is(TypeKind::kVariant);
  if (to.is(TypeKind::kBytes)) return from.is(TypeKind::kText) || from.is_temporal();
  return CountsDays(from) && IsNumberOrBit(to);
}

ExpressionPtr CheckRange(const ExpressionPtr& value, const Type& to, int error_number,
                         bool null_on_error) {
  if (to.is(TypeKind::kInt64)) return plan::Retype(to, value);
  const std::int64_t count = std::int64_t{1} << (8 * plan::StorageBytes(to));
  const std::int64_t least = to.is(TypeKind::kUint8) ? 0 : -count / 2;
  const auto* constant = std::get_if<std::int64_t>(&value->literal);
  if (constant != nullptr && *constant >= least && *constant < least + count) {
    return plan::Retype({to.kind}, value);
  }
  return Call({to.kind}, Function::kCheckRange,
              {value, Integer(least), Integer(least + count - 1), plan::Text(TypeName(to)),
               Integer(error_number)},
              null_on_error);
}

// Requires types that CanConvert allows.
class Converter {
 public:
  Converter(ExpressionPtr value, const Type& to, const ConversionOptions& options)
      : value_(std::move(value)), from_(value_->type), to_(to), options_(options) {}

  Converted Run() const {
    if (from_.is(TypeKind::kNull)) return plan::Null(to_);
    if (to_.is(TypeKind::kVariant)) return ToVariant();
    if (to_.is(TypeKind::kText)) return ToText();
    if (to_.is(TypeKind::kBytes)) return ToBytes();
    if (from_.is(TypeKind::kVariant)) return FromVariant();
    if (from_.is(TypeKind::kBytes)) return FromBytes();
    if (to_.is_temporal()) return ToTemporal();
    if (from_.is_temporal()) return FromDays();
    if (to_.is_fixed_point()) return ToFixedPoint();
    if (to_.is_floating()) return ToFloating();
    if (to_.is_integer()) return ToInteger();
    if (from_.kind == to_.kind) return value_;
    if (to_.is(TypeKind::kUuid)) return Step(to_, Function::kTextToUuid, {value_});
    return Step(to_, from_.is(TypeKind::kText) ? Function::kTextToBoolean : Function::kCast,
                {value_});
  }

 private:
  // For a function that can fail.
  ExpressionPtr Step(const Type& type, Function function, plan::Expressions arguments) const {
    return Call(type, function, std::move(arguments), options_.null_on_error);
  }

  Converted Finish(const ExpressionPtr& halfway) const { return Convert(halfway, to_, options_); }

  // --- Numbers.

  ExpressionPtr ToInteger() const {
    if (from_.is_integer() && from_.kind <= to_.kind) return plan::Retype(to_, value_);
    int error = kOverflowError;
    if (from_.is(TypeKind::kText)) error = to_.is(TypeKind::kInt32) ? 248 : 244;
    if (from_.is(TypeKind::kInt16) || from_.is(TypeKind::kInt32)) error = 220;
    return CheckRange(ToInt64(), to_, error, options_.null_on_error);
  }

  ExpressionPtr ToInt64() const {
    if (from_.is_integer()) return value_;
    if (from_.is(TypeKind::kText)) {
      return Step(plan::kInt64, Function::kTextToInteger, {value_, plan::Text(TypeName(to_))});
    }
    if (from_.is_floating()) return Step(plan::kInt64, Function::kDoubleToInteger, {value_});
    if (from_.is(TypeKind::kBoolean)) return Call(plan::kInt64, Function::kCast, {value_});
    const Rounding rounding =
        from_.is_money() ? Rounding::kHalfAwayFromZero : Rounding::kTowardZero;
    return Step(plan::kInt64, Function::kCast,
                {RoundDecimal(value_, Integer(0), Option(rounding),
                              plan::Decimal(plan::kMaxPrecision, 0))});
  }

  ExpressionPtr ToFixedPoint() const {
    if (from_.is(TypeKind::kText) || from_.is_floating()) {
      const Function function =
          from_.is_floating() ? Function::kDoubleToDecimal : Function::kTextToDecimal;
      const ExpressionPtr number =
          to_.is_money() && from_.is(TypeKind::kText)
              ? Step(to_, Function::kTextToMoney, {value_})
              : Step(to_, function, {value_, Integer(to_.precision), Integer(to_.scale)});
      return to_.is_money() ? Step(to_, Function::kFitMoney, {number, Option(to_.kind)}) : number;
    }
    const ExpressionPtr decimal =
        from_.is_fixed_point() ? value_ : Call(AsDecimal(*value_), Function::kCast, {value_});
    const bool fits = decimal->type.scale == to_.scale &&
                      decimal->type.precision <= to_.precision &&
                      (!to_.is_money() || from_.is_money());
    if (fits) return plan::Retype(to_, decimal);
    return RoundDecimal(decimal, Integer(to_.scale), Option(Rounding::kHalfAwayFromZero), to_,
                        options_.null_on_error);
  }

  ExpressionPtr ToFloating() const {
    ExpressionPtr number = value_;
    if (from_.is(TypeKind::kText)) {
      number = Step(plan::kDouble, Function::kTextToDouble, {value_});
    } else if (from_.is_fixed_point()) {
      number = Call(plan::kDouble, Function::kDecimalToDouble, {value_, Integer(from_.scale)});
    } else if (!from_.is_floating()) {
      number = Call(plan::kDouble, Function::kCast, {value_});
    }
    if (number->type.kind <= to_.kind) return plan::Retype(to_, number);
    return Step(to_, Function::kFitReal, {number});
  }

  // --- Dates and times.

  Converted FromDays() const {
    const ExpressionPtr days = Call(plan::kDouble, Function::kTimeToDays, {value_});
    if (!to_.is_integer()) return Finish(days);
    return Finish(Call(plan::kDouble, Function::kRoundDouble,
                       {days, Integer(0), Option(Rounding::kHalfAwayFromZero)}));
  }

  Converted ToTemporal() const {
    if (from_.is(TypeKind::kText)) return TextToTemporal();
    if (from_.kind == to_.kind && from_.scale <= to_.scale) return plan::Retype(to_, value_);
    if (from_.is_integer()) {
      return Fit(Step(plan::kTime, Function::kAddTime,
                      {Option(plan::TimePart::kDay), value_, Integer(plan::kYear1900)}));
    }
    if (!from_.is_temporal()) {
      ASSIGN_OR_RETURN(const ExpressionPtr days, Convert(value_, plan::kDouble));
      return Fit(Step(plan::kTime, Function::kDaysToTime, {days}));
    }
    if (!to_.is(TypeKind::kZonedTime)) {
      const bool means_utc = from_.is(TypeKind::kZonedTime) && options_.style == 1;
      return Fit(means_utc ? Call(plan::kTime, Function::kZonedUtc, {value_}) : LocalTicks(value_));
    }
    const ExpressionPtr local =
        FitTime(LocalTicks(value_), {.kind = TypeKind::kTime, .scale = to_.scale});
    return Step(to_, Function::kMakeZoned,
                {local, from_.kind == to_.kind ? OffsetOf(value_) : Integer(0)});
  }

  Converted TextToTemporal() const {
    ASSIGN_OR_RETURN(const DateReading reading, FindDateReading(from_, options_.style));
    if (to_.is(TypeKind::kZonedTime)) {
      return Finish(Step(plan::kZonedTime, Function::kTextToZoned,
                         {value_, Option(reading.format), Option(reading.year_digits)}));
    }
    return Fit(
        Step(plan::kTime, Function::kTextToTime,
             {value_, Option(to_.kind), Option(reading.format), Option(reading.year_digits)}));
  }

  ExpressionPtr Fit(const ExpressionPtr& ticks) const {
    return FitTime(ticks, to_, options_.null_on_error);
  }

  // --- Text and bytes.

  Converted ToText() const {
    Type type = to_;
    if (from_.is(TypeKind::kText) && to_.collation_source == plan::CollationSource::kDefault) {
      MergeCollation(type, from_);
    }
    ASSIGN_OR_RETURN(ExpressionPtr text, SpellValue());
    const int length = text->type.length;
    if (to_.length > 0 && (from_.is_number() || from_.is(TypeKind::kUuid))) {
      const bool stars = from_.is_integer() && !from_.is(TypeKind::kInt64) && !to_.is_national;
      text = Step(type, Function::kFitNumeral, {text, Integer(to_.length), Boolean(stars)});
    } else if (to_.length > 0 && (length == 0 || length > to_.length)) {
      // Hexadecimal is not cut in the middle of a byte.
      const bool is_hex = from_.is(TypeKind::kBytes) && options_.style.value_or(0) != 0;
      text = Call(type, Function::kLeft, {text, Integer(is_hex ? to_.length / 2 * 2 : to_.length)});
    }
    if (to_.is_padded && !(from_.is(TypeKind::kText) && from_.is_padded && length == to_.length)) {
      text = Call(type, Function::kPad, {text, Integer(to_.length)});
    }
    return plan::Retype(type, text);
  }

  Converted SpellValue() const {
    if (from_.is(TypeKind::kText)) return value_;
    if (from_.is(TypeKind::kVariant))
      return Step(plan::kText, Function::kVariantToText, {value_, Boolean(false)});
    if (!from_.is(TypeKind::kBytes)) return Spell(value_, options_.style);
    ASSIGN_OR_RETURN(const std::int64_t style, BytesStyle());
    if (style == 0)
      return Step(plan::kText, Function::kBytesToText, {value_, Boolean(to_.is_national)});
    const ExpressionPtr digits = Call(plan::kText, Function::kBytesToHex, {value_});
    return style == 1 ? Call(plan::kText, Function::kConcat, {plan::Text("0x"), digits}) : digits;
  }

  Result<std::int64_t> BytesStyle() const {
    const std::int64_t style = options_.style.value_or(0);
    if (style >= 0 && style <= 2) return style;
    return QueryError(9809, "{} is not a style for converting between text and bytes", style);
  }

  Converted ToBytes() const {
    ExpressionPtr bytes = value_;
    if (from_.is(TypeKind::kText)) {
      ASSIGN_OR_RETURN(const std::int64_t style, BytesStyle());
      bytes = style == 0 ? Call(to_, Function::kTextToBytes, {value_, Boolean(from_.is_national)})
                         : Step(to_, Function::kHexToBytes, {value_, Boolean(style == 1)});
    } else if (!from_.is(TypeKind::kBytes)) {
      bytes = Call(to_, Function::kVariantToBytes, {AsVariant(value_)});
    }
    if (to_.length == 0) return plan::Retype(to_, bytes);
    const bool keeps_end =
        (IsNumberOrBit(from_) && !from_.is(TypeKind::kDecimal)) || CountsDays(from_);
    return Call(to_, Function::kFitBytes,
                {bytes, Integer(to_.length), Boolean(to_.is_padded), Boolean(keeps_end)});
  }

  Converted FromBytes() const {
    if (to_.is(TypeKind::kUuid)) return Call(to_, Function::kBytesToUuid, {value_});
    if (to_.is(TypeKind::kDate) || CountsDays(to_)) {
      return Step(to_, Function::kBytesToTime, {value_, Option(to_.kind)});
    }
    if (to_.is_temporal() || to_.is(TypeKind::kDecimal)) {
      return NotSupported(Formatted("converting varbinary to {}", plan::BaseTypeName(to_)));
    }
    const ExpressionPtr bits =
        Call(to_.is_integer() ? to_ : plan::kInt64, Function::kBytesToInteger,
             {value_, Integer(plan::StorageBytes(to_))});
    return to_.is_integer() ? bits : Call(to_, Function::kCast, {bits});
  }

  // --- Variants.

  Converted ToVariant() const {
    const bool is_string = from_.is(TypeKind::kText) || from_.is(TypeKind::kBytes);
    if (!is_string || from_.length > 0) return AsVariant(value_);
    if (from_.is(TypeKind::kBytes))
      return QueryError(529, "varbinary(max) cannot be converted to sql_variant");
    // Stored text has no length, so it is the value that must fit.
    Type type = from_;
    type.length = LongestBounded(type);
    return AsVariant(
        Step(type, Function::kFitNumeral, {value_, Integer(type.length), Boolean(false)}));
  }

  // Takes the value out as the widest type of its family, by way of its exact text.
  Converted FromVariant() const {
    if (const auto* packed = std::get_if<std::string>(&value_->literal)) {
      const plan::Variant held = plan::Variant::Unpack(*packed);
      return Finish(plan::Literal(held.type, plan::Own(held.value)));
    }
    const Type decimal =
        to_.is_fixed_point()
            ? to_
            : (to_.is_floating() ? plan::kDouble : plan::Decimal(plan::kMaxPrecision, 18));
    const auto families = std::to_array<std::pair<TypeKind, Type>>({
        {TypeKind::kBytes, plan::kBytes},
        {TypeKind::kText, plan::kText},
        {TypeKind::kUuid, plan::kUuid},
        {TypeKind::kInt64, plan::kInt64},
        {TypeKind::kMoney, plan::kMoney},
        {TypeKind::kDecimal, decimal},
        {TypeKind::kDouble, plan::kDouble},
        {TypeKind::kTimeOfDay, plan::kTimeOfDay},
        {TypeKind::kDate, plan::kDate},
        {TypeKind::kCoarseTime, plan::kCoarseTime},
        {TypeKind::kZonedTime, plan::kZonedTime},
    });
    const ExpressionPtr kind = Call(plan::kInt64, Function::kVariantKind, {value_});
    const ExpressionPtr text = Call(plan::kText, Function::kVariantToText, {value_, Boolean(true)});
    const ExpressionPtr may_be_null =
        options_.null_on_error ? Boolean(true) : plan::Test(Function::kIsNull, {value_});
    const ExpressionPtr otherwise = plan::Checked(
        plan::Null(to_), may_be_null, 529,
        Formatted("a sql_variant holds a type that cannot be converted to {}", TypeName(to_)));
    plan::Expressions branches;
    for (const auto& [last_kind, type] : families) {
      ConversionOptions options{.null_on_error = options_.null_on_error};
      if (type.is(TypeKind::kBytes)) options.style = 1;
      ASSIGN_OR_RETURN(const ExpressionPtr held, Convert(text, type, options));
      branches.push_back(plan::Test(Function::kLessOrEqual, {kind, Option(last_kind)}));
      branches.push_back(Finish(held).value_or(otherwise));
    }
    branches.push_back(plan::Null(to_));
    return Call(to_, Function::kCase, std::move(branches));
  }

  ExpressionPtr value_;
  Type from_;
  Type to_;
  ConversionOptions options_;
};

}  // namespace

Converted Convert(const ExpressionPtr& value, const Type& to, const ConversionOptions& options) {
  if (CanConvert(value->type, to)) return Converter(value, to, options).Run();
  return QueryError(529, "{} cannot be converted to {}", TypeName(value->type), TypeName(to));
}

Converted ConvertImplicitly(const ExpressionPtr& value, const Type& to) {
  const Type& from = value->type;
  if (!CanConvert(from, to))
    return QueryError(206, "{} is incompatible with {}", TypeName(from), TypeName(to));
  if (!NeedsCast(from, to)) return Convert(value, to);
  return QueryError(257, "{} is not converted to {} implicitly; use CAST or CONVERT",
                    TypeName(from), TypeName(to));
}

Result<plan::Expressions> ConvertAll(plan::Expressions values, const Type& to) {
  for (ExpressionPtr& value : values) {
    ASSIGN_OR_RETURN(value, ConvertImplicitly(value, to));
  }
  return values;
}

Converted ParseAs(const ExpressionPtr& text, const Type& to, const ExpressionPtr& culture,
                  bool null_on_error) {
  if (!to.is_number() && !to.is_temporal()) {
    return QueryError(10761, "PARSE cannot give {}, but only a number, a date or a time",
                      TypeName(to));
  }
  if (text->type.is(TypeKind::kNull)) return plan::Null(to);
  if (!text->type.is(TypeKind::kText))
    return QueryError(8116, "PARSE cannot take {}", TypeName(text->type));
  ASSIGN_OR_RETURN(const ExpressionPtr name, ConvertImplicitly(culture, plan::kText));
  ExpressionPtr plain =
      Call(plan::kText, to.is_number() ? Function::kPlainNumeral : Function::kPlainTime,
           {text, name}, null_on_error);
  if (to.is_temporal()) {
    ASSIGN_OR_RETURN(plain, Convert(plain, plan::kZonedTime));
  }
  // A type with no offset gets the time in UTC, which is the server's own zone.
  return Convert(plain, to, {null_on_error, to.is_temporal() ? 1 : 0});
}

ExpressionPtr AsVariant(const ExpressionPtr& value) {
  const Type& type = value->type;
  if (type.is(TypeKind::kVariant)) return value;
  if (type.is(TypeKind::kNull) || value->is_null()) return plan::Null(plan::kVariant);
  if (value->kind == plan::Expression::Kind::kLiteral) {
    return plan::Literal(plan::kVariant, plan::Variant{type, plan::View(value->literal)}.Pack());
  }
  const auto pack = [&](Function function, const ExpressionPtr& body) {
    const std::string header = plan::Variant{type, std::string_view()}.Pack();
    return Call(plan::kVariant, function, {plan::Literal(plan::kBytes, header), body});
  };
  switch (type.representation()) {
    case plan::Representation::kBoolean:
      return pack(Function::kPackInteger, Call(plan::kInt64, Function::kCast, {value}));
    case plan::Representation::kInteger: return pack(Function::kPackInteger, value);
    case plan::Representation::kWide: return pack(Function::kPackWide, value);
    case plan::Representation::kDouble: return pack(Function::kPackDouble, value);
    case plan::Representation::kText:
      return pack(Function::kPackBytes,
                  Call(plan::kBytes, Function::kTextToBytes, {value, Boolean(false)}));
    case plan::Representation::kBytes: return pack(Function::kPackBytes, value);
  }
  std::unreachable();
}

ExpressionPtr Narrow(const ExpressionPtr& value, const Type& to) {
  return CheckRange(value, to, kOverflowError, false);
}

ExpressionPtr RoundDecimal(const ExpressionPtr& value, ExpressionPtr digits, ExpressionPtr rounding,
                           const Type& to, bool null_on_error) {
  ExpressionPtr rounded =
      Call(to, Function::kRoundDecimal,
           {value, Integer(value->type.scale), std::move(digits), std::move(rounding),
            Integer(to.is_money() ? plan::kMaxPrecision : to.precision), Integer(to.scale)},
           null_on_error);
  if (!to.is_money()) return rounded;
  return Call(to, Function::kFitMoney, {rounded, Option(to.kind)}, null_on_error);
}

ExpressionPtr FitTime(const ExpressionPtr& ticks, const Type& to, bool null_on_error) {
  if (to == plan::kTime) return plan::Retype(to, ticks);
  return Call(to, Function::kFitTime, {ticks, Option(to.kind), Integer(to.scale)}, null_on_error);
}

ExpressionPtr LocalTicks(const ExpressionPtr& time) {
  if (time->type.is(TypeKind::kZonedTime)) return Call(plan::kTime, Function::kZonedLocal, {time});
  if (!time->type.is(TypeKind::kTimeOfDay)) return time;
  return Call(plan::kTime, Function::kAdd, {time, Integer(plan::kYear1900)});
}

ExpressionPtr OffsetOf(const ExpressionPtr& time) {
  return Call(plan::kInt32, Function::kZonedOffset, {time});
}

}  // namespace parallax::lang::tsql
