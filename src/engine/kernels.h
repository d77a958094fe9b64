#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "plan/calendar.h"
#include "plan/function.h"
#include "plan/value.h"

// The plan's functions that DuckDB lacks, or has with another meaning, for one row with no nulls.
// plan/function.h describes them. A string_view result points into an argument, and an empty
// optional is null.
namespace parallax::engine::kernels {

using Integer = std::int64_t;
using Text = std::string_view;
using plan::Ticks;
using plan::Wide;

// The representation kBytes, as an argument and as a result.
struct Bytes : std::string_view {
  using std::string_view::string_view;
};
struct OwnedBytes : std::string {};

std::unexpected<Error> Overflow(Text type_name);
std::unexpected<Error> DivisionByZero();
std::unexpected<Error> InvalidFloatOperation();
std::unexpected<Error> TextTooLong();
std::unexpected<Error> OutOfRange(Text type_name, Integer error_number);

inline bool Identity(bool value) { return value; }
inline Result<double> CheckFinite(double value) {
  if (std::isfinite(value)) return value;
  return Overflow("float");
}
inline Result<Integer> CheckRange(Integer value, Integer least, Integer greatest, Text type_name,
                                  Integer error_number) {
  if (value >= least && value <= greatest) return value;
  return OutOfRange(type_name, error_number);
}

Result<bool> Require(bool condition, Integer error_number, Text message);

// --- Numbers.
Result<double> Power(double base, double exponent);
Result<double> Sqrt(double value);
Result<double> Log(double value);
Result<double> Log10(double value);
Result<double> Cot(double value);
Result<double> Asin(double value);
Result<double> Acos(double value);
Result<double> Atan2(double y, double x);
double SeededRandom(Integer seed);
Integer ShiftLeft(Integer value, Integer places, plan::TypeKind kind);
Integer CountBits(Integer value, plan::TypeKind kind);
Result<double> FitReal(double value);
Result<double> RoundDouble(double value, Integer digits, plan::Rounding rounding);
Result<Integer> DoubleToInteger(double value);
std::string DoubleToText(double value);
std::string DoubleToScientific(double value, Integer digits);
std::optional<std::string> DoubleToFixed(double value, Integer length, Integer decimals);
bool IsNumeral(Text text);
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
Result<Wide> TextToMoney(Text text);
Result<Wide> FitMoney(Wide value, plan::TypeKind kind);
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
Result<std::optional<std::string>> Splice(Text text, Integer position, Integer count,
                                          Text replacement);
Result<std::optional<std::string>> Repeat(Text text, Integer count, Integer most_characters);
std::optional<Integer> FirstCode(Text text, bool is_unicode);
Result<std::optional<std::string>> Character(Integer code, bool is_unicode);
std::string Soundex(Text text);
Integer SoundexLikeness(Text a, Text b);
std::optional<std::string> QuoteName(Text name, Text mark);
std::optional<std::string> NamePart(Text name, Integer position);

// --- Text under a collation.
std::string Fold(Text text, plan::Collation collation);
std::string DictionaryKey(Text text, plan::Collation collation);
Result<std::string> Replace(Text text, Text sought, Text replacement, plan::Collation collation);
Result<std::string> Translate(Text text, Text characters, Text replacements,
                              plan::Collation collation);
Result<Text> CheckEscape(Text escape);
Result<bool> Like(Text text, Text pattern, Text escape, plan::Collation collation,
                  bool ignore_trailing_spaces);
Result<Integer> FindPattern(Text text, Text pattern, plan::Collation collation,
                            bool ignore_trailing_spaces);

// --- Cultures.
Result<std::optional<std::string>> Format(Bytes variant, Text pattern, Text culture);
Result<std::string> PlainNumeral(Text text, Text culture);
Result<std::string> PlainTime(Text text, Text culture);

// --- Bytes and UUIDs.
Result<OwnedBytes> ConcatBytes(Bytes a, Bytes b);
Bytes SliceBytes(Bytes bytes, Integer position, Integer count);
OwnedBytes FitBytes(Bytes bytes, Integer length, bool pads, bool at_start);
Bytes TrimZeros(Bytes bytes);
OwnedBytes TextToBytes(Text text, bool is_utf16);
Result<std::string> BytesToText(Bytes bytes, bool is_utf16);
Result<OwnedBytes> HexToBytes(Text text, bool has_prefix);
Result<std::string> BytesToHex(Bytes bytes);
Integer BytesToInteger(Bytes bytes, Integer width);
Result<Ticks> BytesToTime(Bytes bytes, plan::TypeKind kind);
Result<std::optional<OwnedBytes>> Hash(Text algorithm, Bytes bytes);
Result<std::string> TextToUuid(Text text);
std::string BytesToUuid(Bytes bytes);
std::string UuidKey(Text uuid);

// --- Variants.
OwnedBytes PackInteger(Bytes header, Integer value);
OwnedBytes PackWide(Bytes header, Wide value);
OwnedBytes PackDouble(Bytes header, double value);
OwnedBytes PackBytes(Bytes header, Bytes value);
Integer Checksum(Integer so_far, Bytes variant);
Integer VariantKind(Bytes variant);
OwnedBytes VariantKey(Bytes variant);
Result<std::string> VariantToText(Bytes variant, bool is_exact);
OwnedBytes VariantToBytes(Bytes variant);
std::string VariantToJson(Bytes variant);
Integer VariantSize(Bytes variant);
std::optional<OwnedBytes> VariantProperty(Bytes variant, Text name);

// --- JSON.
Result<std::optional<std::string>> JsonValue(Text json, Text path, Integer most_characters);
Result<std::optional<Text>> JsonQuery(Text json, Text path);
bool JsonExists(Text json, Text path);
Integer JsonKindOf(Text json);
Result<std::string> JsonModify(Text json, Text path, Text value);
Result<std::string> EscapeJson(Text text);

// --- Dates and times.
Result<Ticks> TextToTime(Text text, plan::TypeKind kind, plan::DateFormat format,
                         plan::YearDigits digits);
Result<Ticks> TextToUtc(Text text, plan::DateFormat format);
Result<Wide> TextToZoned(Text text, plan::DateFormat format, plan::YearDigits digits);
Result<Integer> TextToOffset(Text text);
Result<Ticks> DaysToTime(double days);
double TimeToDays(Ticks ticks);
Result<Ticks> FitTime(Ticks ticks, plan::TypeKind kind, Integer scale);
Integer TimePart(plan::TimePart part, Ticks ticks);
Result<Ticks> AddTime(plan::TimePart part, Integer count, Ticks ticks);
Result<Integer> CountTime(plan::TimePart part, Ticks from, Ticks to);
Result<Ticks> TruncateTime(plan::TimePart part, Ticks ticks);
Ticks EndOfMonth(Ticks ticks);
Result<Ticks> MakeDate(Integer year, Integer month, Integer day);
Result<Ticks> BucketTime(plan::TimePart part, Integer width, Ticks ticks, Ticks origin);
Result<Ticks> MakeTimeOfDay(Integer hour, Integer minute, Integer second, Integer fraction,
                            Integer scale);
Result<Integer> MakeOffset(Integer hours, Integer minutes);
Result<Wide> MakeZoned(Ticks local, Integer offset_minutes);
inline Ticks ZonedLocal(Wide zoned) { return plan::ZonedTime::Unpack(zoned).local(); }
inline Ticks ZonedUtc(Wide zoned) { return plan::ZonedTime::Unpack(zoned).utc; }
inline Integer ZonedOffset(Wide zoned) { return plan::ZonedTime::Unpack(zoned).offset_minutes; }
Result<Wide> UtcInZone(Ticks utc, Text zone);
Result<Wide> LocalInZone(Ticks local, Text zone);

}  // namespace parallax::engine::kernels
