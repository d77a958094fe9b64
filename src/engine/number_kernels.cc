#include <algorithm>
#include <bit>

#include "base/format.h"
#include "base/text.h"
#include "engine/kernels.h"
#include "plan/query_error.h"
#include "plan/type_facts.h"

namespace parallax::engine::kernels {
namespace {

using plan::QueryError;

Text WithoutSign(Text text) {
  return text.starts_with('+') || text.starts_with('-') ? text.substr(1) : text;
}

bool IsAllDigits(Text text) { return text.find_first_not_of("0123456789") == Text::npos; }

// SQL Server's exponents have three digits.
std::string WidenExponent(std::string text) {
  if (text.size() > 4 && text[text.size() - 4] == 'e') text.insert(text.size() - 2, "0");
  return text;
}

// How many of the 64 bits an integer type does not use.
int SpareBits(plan::TypeKind kind) { return 64 - 8 * plan::StorageBytes({kind}); }

}  // namespace

std::unexpected<Error> Overflow(Text type_name) { return OutOfRange(type_name, 8115); }

std::unexpected<Error> OutOfRange(Text type_name, Integer error_number) {
  return QueryError(static_cast<int>(error_number),
                    "arithmetic overflow: the value does not fit in {}", type_name);
}

std::unexpected<Error> DivisionByZero() { return QueryError(8134, "division by zero"); }

std::unexpected<Error> InvalidFloatOperation() {
  return QueryError(3623, "invalid floating point operation: the result is not a real number");
}

Result<bool> Require(bool condition, Integer error_number, Text message) {
  if (condition) return true;
  return QueryError(static_cast<int>(error_number), "{}", message);
}

Result<double> Power(double base, double exponent) {
  if (base == 0 && exponent < 0) return DivisionByZero();
  const double power = std::pow(base, exponent);
  if (std::isnan(power)) return InvalidFloatOperation();
  return CheckFinite(power);
}

Result<double> Sqrt(double value) {
  if (value < 0) return InvalidFloatOperation();
  return std::sqrt(value);
}

Result<double> Log(double value) {
  if (value <= 0) return InvalidFloatOperation();
  return std::log(value);
}

Result<double> Log10(double value) {
  if (value <= 0) return InvalidFloatOperation();
  return std::log10(value);
}

Result<double> Cot(double value) {
  if (value == 0) return InvalidFloatOperation();
  return CheckFinite(1 / std::tan(value));
}

Result<double> Asin(double value) {
  if (std::abs(value) > 1) return InvalidFloatOperation();
  return std::asin(value);
}

Result<double> Acos(double value) {
  if (std::abs(value) > 1) return InvalidFloatOperation();
  return std::acos(value);
}

Result<double> Atan2(double y, double x) {
  if (y == 0 && x == 0) return InvalidFloatOperation();
  return std::atan2(y, x);
}

// One step of L'Ecuyer's combined generator, seeded as SQL Server seeds it.
double SeededRandom(Integer seed) {
  constexpr Integer kModulus = 2'147'483'563;
  constexpr Integer kSecond = Integer{40'692} * 67'890 % 2'147'483'399;
  const bool is_usable = seed != 0 && seed > -kModulus && seed < kModulus;
  const Integer difference = 40'014 * (is_usable ? std::abs(seed) : 12'345) % kModulus - kSecond;
  return static_cast<double>(difference < 1 ? difference + kModulus - 1 : difference) *
         4.656613e-10;
}

Integer ShiftLeft(Integer value, Integer places, plan::TypeKind kind) {
  if (places <= -64 || places >= 64) return 0;
  const int spare = SpareBits(kind);
  std::uint64_t bits = static_cast<std::uint64_t>(value) << spare;
  bits = places >= 0 ? bits << places : bits >> -places;
  return kind == plan::TypeKind::kUint8 ? static_cast<Integer>(bits >> spare)
                                        : static_cast<Integer>(bits) >> spare;
}

Integer CountBits(Integer value, plan::TypeKind kind) {
  return std::popcount(static_cast<std::uint64_t>(value) << SpareBits(kind));
}

Result<double> FitReal(double value) {
  // Half a step past the greatest float, from where rounding would give infinity.
  if (std::abs(value) >= 0x1.ffffffp127) return Overflow("real");
  return static_cast<float>(value);
}

Result<double> RoundDouble(double value, Integer digits, plan::Rounding rounding) {
  // The extra bits keep a value just under a half, such as 2.675, from being scaled up to one.
  const Integer places = std::abs(std::clamp<Integer>(digits, -400, 400));
  const long double factor = places <= plan::kMaxPrecision
                                 ? static_cast<long double>(plan::PowerOfTen(places))
                                 : std::pow(10.0L, places);
  const long double scaled = digits < 0 ? value / factor : value * factor;
  const long double whole =
      rounding == plan::Rounding::kTowardZero ? std::trunc(scaled) : std::round(scaled);
  if (whole == 0) return 0.0;
  return CheckFinite(static_cast<double>(digits < 0 ? whole * factor : whole / factor));
}

Result<Integer> DoubleToInteger(double value) {
  if (!(value >= -0x1p63 && value < 0x1p63)) return Overflow("bigint");  // Or NaN.
  return static_cast<Integer>(value);
}

std::string DoubleToText(double value) { return WidenExponent(Formatted("{:g}", value)); }

std::string DoubleToScientific(double value, Integer digits) {
  return WidenExponent(Formatted("{:.{}e}", value, digits - 1));
}

std::optional<std::string> DoubleToFixed(double value, Integer length, Integer decimals) {
  constexpr Integer kMostDecimals = 16;
  constexpr Integer kSignificantDigits = 17;
  if (length < 1 || length > 8000 || decimals < 0) return std::nullopt;
  const Integer whole = std::ssize(Formatted("{:.0f}", std::trunc(value)));
  decimals = std::clamp<Integer>(length - whole - 1, 0, std::min(decimals, kMostDecimals));
  // The nudge takes an exact half away from zero, where printing would take it to even.
  const long double nudged = std::nextafter(static_cast<long double>(value), value * 2.0L);
  std::string text = Formatted("{:.{}f}", nudged, decimals);
  // Rounding may have made a new digit, for which the last zero gives way.
  if (std::ssize(text) > length && decimals > 0) text.resize(decimals > 1 ? length : length - 1);
  if (std::ssize(text) > length) return std::string(length, '*');
  Integer digits = 0;
  for (char& c : text) {
    if (c < (digits > 0 ? '0' : '1')) continue;
    if (++digits > kSignificantDigits) c = '0';
  }
  return std::string(length - text.size(), ' ') + text;
}

bool IsNumeral(Text text) {
  if (TrimSpaces(text).empty()) return false;
  return TextToDouble(text) || TextToMoney(TrimWhitespace(text));
}

Result<bool> TextToBoolean(Text text) {
  const Text word = TrimSpaces(text);
  if (EqualsIgnoreAsciiCase(word, "true")) return true;
  if (EqualsIgnoreAsciiCase(word, "false")) return false;
  const Text digits = WithoutSign(word);
  if (!IsAllDigits(digits)) return QueryError(245, "cannot convert '{}' to bit", Abbreviate(text));
  return digits.find_first_not_of('0') != Text::npos;
}

Result<Integer> TextToInteger(Text text, Text type_name) {
  const Text numeral = TrimSpaces(text);
  const Text digits = WithoutSign(numeral);
  if (digits.empty()) return 0;
  if (!IsAllDigits(digits)) {
    return QueryError(type_name == "bigint" ? 8114 : 245, "cannot convert '{}' to {}",
                      Abbreviate(text), type_name);
  }
  const auto value = ParseNumber<Integer>(numeral.starts_with('-') ? numeral : digits);
  if (!value) return Overflow(type_name);
  return *value;
}

Result<double> TextToDouble(Text text) {
  const Text numeral = TrimSpaces(text);
  if (numeral.empty()) return 0.0;
  const Text digits = WithoutSign(numeral);
  auto value = ParseNumber<double>(digits);
  if (const std::size_t mark = value ? Text::npos : digits.find_first_of("dD");
      mark != Text::npos) {
    value = ParseNumber<double>(std::string(digits).replace(mark, 1, "e"));  // As in Fortran.
  }
  if (!value || !std::isfinite(*value) || digits.starts_with('-')) {
    return QueryError(8114, "cannot convert '{}' to float", Abbreviate(text));
  }
  return numeral.starts_with('-') ? -*value : *value;
}

Result<Text> FitNumeral(Text text, Integer length, bool star_if_too_long) {
  if (std::ssize(text) <= length) return text;
  if (star_if_too_long) return "*";
  return Overflow(Formatted("{} characters", length));
}

}  // namespace parallax::engine::kernels
