#include <algorithm>

#include "base/text.h"
#include "engine/kernels.h"
#include "plan/query_error.h"

namespace parallax::engine::kernels {
namespace {

using plan::QueryError;

Text WithoutSign(Text text) {
  return text.starts_with('+') || text.starts_with('-') ? text.substr(1) : text;
}

bool IsAllDigits(Text text) { return text.find_first_not_of("0123456789") == Text::npos; }

}  // namespace

std::unexpected<Error> Overflow(Text type_name) {
  return QueryError(8115, "arithmetic overflow: the value does not fit in {}", type_name);
}

std::unexpected<Error> DivisionByZero() { return QueryError(8134, "division by zero"); }

std::unexpected<Error> InvalidFloatOperation() {
  return QueryError(3623, "invalid floating point operation: the result is not a real number");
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
  if (value < -0x1p63 || value >= 0x1p63) return Overflow("bigint");
  return static_cast<Integer>(value);
}

std::string DoubleToText(double value) {
  std::string text = std::format("{:g}", value);
  // SQL Server's exponents have three digits.
  if (text.size() > 4 && text[text.size() - 4] == 'e') text.insert(text.size() - 2, "0");
  return text;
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
  const auto value = ParseNumber<double>(digits);
  if (!value || !std::isfinite(*value) || digits.starts_with('-')) {
    return QueryError(8114, "cannot convert '{}' to float", Abbreviate(text));
  }
  return numeral.starts_with('-') ? -*value : *value;
}

Result<Text> FitNumeral(Text text, Integer length, bool star_if_too_long) {
  if (std::ssize(text) <= length) return text;
  if (star_if_too_long) return "*";
  return Overflow(std::format("{} characters", length));
}

}  // namespace parallax::engine::kernels
