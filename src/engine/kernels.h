#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "plan/calendar.h"
#include "plan/function.h"
#include "plan/value.h"

// The plan's functions that DuckDB lacks, or has with another meaning, for one row with no nulls.
// plan/function.h describes them. A string_view result points into an argument.
namespace parallax::engine::kernels {

using Integer = std::int64_t;
using Text = std::string_view;
using plan::Ticks;
using plan::Wide;

std::unexpected<Error> Overflow(Text type_name);
std::unexpected<Error> DivisionByZero();
std::unexpected<Error> InvalidFloatOperation();

inline bool Identity(bool value) { return value; }
inline Result<double> CheckFinite(double value) {
  if (std::isfinite(value)) return value;
  return Overflow("float");
}
inline Result<Integer> CheckRange(Integer value, Integer least, Integer greatest, Text type_name) {
  if (value >= least && value <= greatest) return value;
  return Overflow(type_name);
}

// --- Numbers.
Result<double> Power(double base, double exponent);
Result<double> Sqrt(double value);
Result<double> Log(double value);
Result<double> Log10(double value);
Result<double> RoundDouble(double value, Integer digits, plan::Rounding rounding);
Result<Integer> DoubleToInteger(double value);
std::string DoubleToText(double value);
Result<bool> TextToBoolean(Text text);
Result<Integer> TextToInteger(Text text, Text type_name);
Result<double> TextToDouble(Text text);
Result<Text> FitNumeral(Text text, Integer length, bool star_if_too_long);

// --- Decimals.
Result<Wide> AddDecimals(Wide a, Integer a_scale, Wide b, Integer b_scale, Integer precision,
                         Integer scale);
Result<Wide> MultiplyDecimals(Wide a, Integer a_scale, Wide b, Integer b_scale, Integer precision,
                              Integer scale);
Result<Wide> DivideDecimals(Wide a, Integer a_scale, Wide b, Integer b_scale, Integer precision,
                            Integer scale);
Result<Wide> DecimalRemainder(Wide a, Integer a_scale, Wide b, Integer b_scale, Integer precision,
                              Integer scale);
Result<Wide> RoundDecimal(Wide value, Integer value_scale, Integer digits, plan::Rounding rounding,
                          Integer precision, Integer scale);
Result<Wide> DoubleToDecimal(double value, Integer precision, Integer scale);
Result<Wide> TextToDecimal(Text text, Integer precision, Integer scale);
double DecimalToDouble(Wide value, Integer scale);

// --- Text.
Text TrimStart(Text text, Text characters);
Text TrimEnd(Text text, Text characters);
inline Text TrimSpaces(Text text) { return TrimEnd(TrimStart(text, " "), " "); }
Result<std::string> Concat(Text a, Text b);
std::string Pad(Text text, Integer length);
std::string Reverse(Text text);
Result<Integer> CheckCount(Integer count);
Result<Text> CheckPattern(Text pattern);
Text Left(Text text, Integer count);
Text Right(Text text, Integer count);
Text Substring(Text text, Integer position, Integer count);
Integer Find(Text text, Text sought, Integer position);
Result<std::string> Replace(Text text, Text sought, Text replacement, plan::Collation collation);
bool Like(Text text, Text pattern, Text escape, plan::Collation collation,
          bool ignore_trailing_spaces);
std::string DictionaryKey(Text text);

// --- Dates and times.
Result<Ticks> TextToTime(Text text, plan::TypeKind kind, plan::DateOrder order);
Result<Ticks> TextToUtc(Text text);
Result<Ticks> FitTime(Ticks ticks, plan::TypeKind kind, Integer scale);
Integer TimePart(plan::TimePart part, Ticks ticks);
Result<Ticks> AddTime(plan::TimePart part, Integer count, Ticks ticks);
Result<Integer> CountTime(plan::TimePart part, Ticks from, Ticks to);
Result<Ticks> TruncateTime(plan::TimePart part, Ticks ticks);
Ticks EndOfMonth(Ticks ticks);
Result<Ticks> MakeDate(Integer year, Integer month, Integer day);

}  // namespace parallax::engine::kernels
