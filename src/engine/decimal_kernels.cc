#include <algorithm>
#include <optional>

#include <boost/multiprecision/cpp_int.hpp>

#include "base/characters.h"
#include "base/format.h"
#include "base/text.h"
#include "engine/kernels.h"
#include "plan/query_error.h"

namespace parallax::engine::kernels {
namespace {

using plan::kMaxPrecision;
using plan::PowerOfTen;
using plan::Rounding;

// Holds every intermediate result: at most 38 digits, shifted by at most 76.
using Big = boost::multiprecision::int512_t;

Big BigPowerOfTen(Integer exponent) {
  if (exponent <= kMaxPrecision) return PowerOfTen(exponent);
  return BigPowerOfTen(exponent - kMaxPrecision) * Big(PowerOfTen(kMaxPrecision));
}

Big Rescale(const Big& value, Integer from, Integer to,
            Rounding rounding = Rounding::kHalfAwayFromZero) {
  if (to == from) return value;
  if (to > from) return value * BigPowerOfTen(to - from);
  const Big divisor = BigPowerOfTen(from - to);
  Big quotient;
  Big remainder;
  divide_qr(value, divisor, quotient, remainder);
  const bool away = (rounding == Rounding::kHalfAwayFromZero && abs(remainder) * 2 >= divisor) ||
                    (rounding == Rounding::kDown && remainder < 0) ||
                    (rounding == Rounding::kUp && remainder > 0);
  return away ? quotient + value.sign() : quotient;
}

std::unexpected<Error> DecimalOverflow(Integer precision, Integer scale) {
  return Overflow(Formatted("decimal({},{})", precision, scale));
}

Result<Wide> Fit(const Big& value, Integer value_scale, Integer precision, Integer scale) {
  const Big rounded = Rescale(value, value_scale, scale);
  if (abs(rounded) >= Big(PowerOfTen(precision))) return DecimalOverflow(precision, scale);
  return static_cast<Wide>(rounded);
}

// Nearly all results need no rounding and fit 128 bits, which is many times faster than Big.
std::optional<Wide> ScaleUp(Wide value, Integer from, Integer to) {
  if (to == from) return value;
  if (to < from || to - from > kMaxPrecision ||
      __builtin_mul_overflow(value, PowerOfTen(to - from), &value)) {
    return std::nullopt;
  }
  return value;
}

Result<Wide> CheckDigits(Wide value, Integer precision, Integer scale) {
  const Wide limit = PowerOfTen(precision);
  if (value > -limit && value < limit) return value;
  return DecimalOverflow(precision, scale);
}

}  // namespace

Result<Wide> AddDecimals(Wide a, Integer a_scale, Wide b, Integer b_scale, Integer precision,
                         Integer scale) {
  const std::optional<Wide> x = ScaleUp(a, a_scale, scale);
  const std::optional<Wide> y = ScaleUp(b, b_scale, scale);
  if (Wide sum = 0; x && y && !__builtin_add_overflow(*x, *y, &sum)) {
    return CheckDigits(sum, precision, scale);
  }
  const Integer common = std::max(a_scale, b_scale);
  return Fit(Rescale(a, a_scale, common) + Rescale(b, b_scale, common), common, precision, scale);
}

Result<Wide> MultiplyDecimals(Wide a, Integer a_scale, Wide b, Integer b_scale, Integer precision,
                              Integer scale) {
  if (Wide product = 0; scale == a_scale + b_scale && !__builtin_mul_overflow(a, b, &product)) {
    return CheckDigits(product, precision, scale);
  }
  return Fit(Big(a) * Big(b), a_scale + b_scale, precision, scale);
}

Result<Wide> DivideDecimals(Wide a, Integer a_scale, Wide b, Integer b_scale, Integer precision,
                            Integer scale) {
  if (b == 0) return DivisionByZero();
  if (const std::optional<Wide> scaled = ScaleUp(a, a_scale, scale + b_scale)) {
    return CheckDigits(*scaled / b, precision, scale);
  }
  const Big dividend = Rescale(a, a_scale, scale + b_scale, Rounding::kTowardZero);
  return Fit(dividend / Big(b), scale, precision, scale);
}

Result<Wide> DecimalRemainder(Wide a, Integer a_scale, Wide b, Integer b_scale, Integer precision,
                              Integer scale) {
  if (b == 0) return DivisionByZero();
  const Integer common = std::max(a_scale, b_scale);
  return Fit(Rescale(a, a_scale, common) % Rescale(b, b_scale, common), common, precision, scale);
}

Result<Wide> RoundDecimal(Wide value, Integer value_scale, Integer digits, Rounding rounding,
                          Integer precision, Integer scale) {
  if (const std::optional<Wide> scaled = ScaleUp(value, value_scale, scale);
      scaled && digits >= value_scale) {
    return CheckDigits(*scaled, precision, scale);
  }
  digits = std::clamp<Integer>(digits, -kMaxPrecision - 1, value_scale);
  return Fit(Rescale(value, value_scale, digits, rounding), digits, precision, scale);
}

Result<Wide> DoubleToDecimal(double value, Integer precision, Integer scale) {
  // Far enough from a half, the product's own rounding cannot matter.
  const double scaled = value * static_cast<double>(PowerOfTen(scale));
  if (const double whole = std::round(scaled);
      std::abs(scaled) < 1e12 && std::abs(scaled - whole) < 0.499) {
    const auto rounded = static_cast<Integer>(whole);
    if (std::abs(rounded) < PowerOfTen(precision)) return rounded;
  }
  // Enough spare digits that printing cannot round a value up to a half.
  return TextToDecimal(Formatted("{:.{}f}", value, scale + 25), precision, scale);
}

Result<Wide> TextToDecimal(Text text, Integer precision, Integer scale) {
  Text numeral = TrimSpaces(text);
  const bool is_negative = numeral.starts_with('-');
  if (is_negative || numeral.starts_with('+')) numeral.remove_prefix(1);
  const Text whole = numeral.substr(0, numeral.find('.'));
  const Text fraction = numeral.substr(std::min(whole.size() + 1, numeral.size()));
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  if ((whole.empty() && fraction.empty()) || !std::ranges::all_of(whole, is_digit) ||
      !std::ranges::all_of(fraction, is_digit)) {
    return plan::QueryError(8114, "cannot convert '{}' to decimal", Abbreviate(text));
  }
  Wide value = 0;
  for (const char digit : whole) {
    if (value >= PowerOfTen(kMaxPrecision - 1)) return DecimalOverflow(precision, scale);
    value = value * 10 + (digit - '0');
  }
  if (value >= PowerOfTen(precision - scale)) return DecimalOverflow(precision, scale);
  const auto digit_at = [&](Integer i) { return i < std::ssize(fraction) ? fraction[i] - '0' : 0; };
  for (Integer i = 0; i < scale; ++i) value = value * 10 + digit_at(i);
  if (digit_at(scale) >= 5) ++value;
  if (value >= PowerOfTen(precision)) return DecimalOverflow(precision, scale);
  return is_negative ? -value : value;
}

// A sign and a currency symbol may come in either order, commas anywhere, and digits not at all.
Result<Wide> TextToMoney(Text text) {
  Text rest = TrimSpaces(text);
  std::string sign;
  bool has_symbol = false;
  while (!rest.empty()) {
    Text after = rest;
    const Text character = TakeCharacter(after);
    if (sign.empty() && (character == "-" || character == "+")) {
      sign = character;
    } else if (!has_symbol && IsCurrencySymbol(character)) {
      has_symbol = true;
    } else {
      break;
    }
    rest = TrimStart(after, " ");
  }
  std::string numeral = Formatted("{}0{}", sign, rest);
  std::erase(numeral, ',');
  Result<Wide> value = TextToDecimal(numeral, kMaxPrecision, plan::kMoneyScale);
  if (value || value.error().number == 8115) return value;
  return plan::QueryError(235, "cannot convert '{}' to money", Abbreviate(text));
}

Result<Wide> FitMoney(Wide value, plan::TypeKind kind) {
  const bool is_small = kind == plan::TypeKind::kSmallMoney;
  const Wide limit = Wide{1} << (is_small ? 31 : 63);
  if (value >= -limit && value < limit) return value;
  return Overflow(is_small ? "smallmoney" : "money");
}

double DecimalToDouble(Wide value, Integer scale) {
  constexpr Wide kLargestExact = Wide{1} << 53;
  constexpr Integer kLargestExactPower = 22;
  if (value >= -kLargestExact && value <= kLargestExact && scale <= kLargestExactPower) {
    return static_cast<double>(value) / static_cast<double>(PowerOfTen(scale));
  }
  return ParseNumber<double>(plan::FormatDecimal(value, scale)).value_or(0);
}

}  // namespace parallax::engine::kernels
