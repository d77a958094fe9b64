#include "routines/decimal.h"

#include <algorithm>

#include <boost/multiprecision/cpp_int.hpp>

#include "base/format.h"
#include "base/text.h"

namespace parallax::routines {
namespace {

using plan::PowerOfTen;
using plan::Wide;
using Big = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                          boost::multiprecision::et_off>;

constexpr int kDigits = 34;
constexpr int kBias = 6176;
constexpr int kGreatestExponent = 6111;

// digits * 10^exponent
struct Unpacked {
  Wide digits = 0;
  int exponent = 0;
};

Unpacked Unpack(Wide decimal) {
  if (decimal == 0) return {};
  const auto biased = static_cast<int>(decimal / PowerOfTen(kDigits));
  Unpacked number{decimal % PowerOfTen(kDigits), std::abs(biased) - kBias};
  for (; number.digits % 10 == 0 && number.digits != 0; number.digits /= 10) ++number.exponent;
  return number;
}

// Requires only digits in `numeral`.
std::optional<Wide> Pack(bool is_negative, std::string_view numeral, std::int64_t exponent) {
  numeral.remove_prefix(std::min(numeral.find_first_not_of('0'), numeral.size()));
  if (numeral.empty()) return 0;
  Wide digits = 0;
  for (std::size_t i = 0; i < kDigits; ++i) {
    digits = digits * 10 + (i < numeral.size() ? numeral[i] - '0' : 0);
  }
  exponent += std::ssize(numeral) - kDigits;
  if (numeral.size() > kDigits && numeral[kDigits] >= '5' && ++digits == PowerOfTen(kDigits)) {
    digits /= 10;
    ++exponent;
  }
  if (exponent < -kBias) return 0;
  if (exponent > kGreatestExponent) return std::nullopt;
  const Wide packed = (exponent + kBias) * PowerOfTen(kDigits) + digits;
  return is_negative ? -packed : packed;
}

std::optional<Wide> Pack(const Big& digits, int exponent) {
  return Pack(digits < 0, abs(digits).str(), exponent);
}

Big Scaled(Wide digits, int places) { return Big(digits) * pow(Big(10), places); }

std::optional<Wide> RoundDigits(Wide decimal, Unpacked places) {
  const Big count = Scaled(places.digits, std::clamp(places.exponent, 0, 5));
  const int exponent = -std::clamp<Big>(count, -kBias, kBias).convert_to<int>();
  const Unpacked number = Unpack(decimal);
  if (exponent <= number.exponent) return decimal;
  const Big unit = Scaled(1, exponent - number.exponent);
  return Pack((Big(number.digits) + (decimal < 0 ? -unit : unit) / 2) / unit, exponent);
}

}  // namespace

std::optional<Wide> ParseDecimal(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  std::int64_t exponent = 0;
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const std::string_view written = text.substr(mark + 1);
    const auto number = ParseNumber<int>(written.substr(written.starts_with('+') ? 1 : 0));
    if (!number) return std::nullopt;
    exponent = *number;
    text = text.substr(0, mark);
  }
  std::string numeral(text);
  if (const std::size_t point = numeral.find('.'); point != std::string::npos) {
    numeral.erase(point, 1);
    exponent -= static_cast<std::int64_t>(numeral.size() - point);
  }
  if (numeral.empty() || numeral.find_first_not_of("0123456789") != std::string::npos) return {};
  return Pack(is_negative, numeral, exponent);
}

std::string FormatDecimal(Wide decimal) {
  const auto [digits, exponent] = Unpack(decimal);
  if (std::abs(exponent) > 2 * kDigits) return Formatted("{}E{:+}", digits, exponent);
  if (exponent < 0) return plan::FormatDecimal(digits, -exponent);
  return Formatted("{}{}", digits, std::string(exponent, '0'));
}

std::optional<Wide> CalculateDecimal(char operation, Wide a, Wide b) {
  const Unpacked x = Unpack(a);
  const Unpacked y = Unpack(b);
  if (operation == 'r') return RoundDigits(a, y);
  if (operation == '*') return Pack(Big(x.digits) * y.digits, x.exponent + y.exponent);
  const int exponent = std::min(x.exponent, y.exponent);
  const Big left = Scaled(x.digits, x.exponent - exponent);
  const Big right = Scaled(y.digits, y.exponent - exponent);
  if (operation == '+') return Pack(left + right, exponent);
  if (operation == '-') return Pack(left - right, exponent);
  if (b == 0 || (operation == 'b' && b < 0)) return std::nullopt;
  constexpr int kSpare = 2 * kDigits + 2;
  if (operation == '/') {
    return Pack(Scaled(x.digits, kSpare) / y.digits, x.exponent - y.exponent - kSpare);
  }
  const Big remainder = (left % right + abs(right)) % right;
  return Pack(operation == '%' ? remainder : left - remainder, exponent);
}

}  // namespace parallax::routines
