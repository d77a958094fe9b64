// Functions of reals, of bits and of decimals.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/text.h"
#include "routines/decimal.h"
#include "routines/routine.h"

namespace parallax::routines {
namespace {

using std::numbers::pi;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Null in place of NaN, where that says that the argument is outside the domain.
template <double (*kFunction)(double), bool kHasDomain = false>
Out OfReal(In a) {
  const double result = kFunction(a.real(0));
  return kHasDomain && std::isnan(result) ? Dynamic() : Dynamic(result);
}

double LogGamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

Out Round(In a) {
  const double value = a.real(0);
  const double scale = std::pow(10.0, std::abs(std::clamp<Integer>(a.integer(1), -308, 308)));
  if (a.integer(1) < 0) return std::round(value / scale) * scale;
  return std::abs(value * scale) < 0x1p53 ? std::round(value * scale) / scale : value;
}

Out RoundInteger(In a) {
  const plan::Wide unit = plan::PowerOfTen(-std::clamp<Integer>(a.integer(1), -20, 0));
  return Narrow((a.integer(0) + (a.integer(0) < 0 ? -unit : unit) / 2) / unit * unit);
}

double RealModulo(double a, double b) {
  const double remainder = std::fmod(a, b);
  return remainder < 0 ? remainder + std::abs(b) : remainder;
}

// In integers if both hold one, and otherwise in reals.
Out CalculateDynamics(In a) {
  const std::string_view operation = a.text(0);
  const auto* left = a.dynamic(1).get<Integer>();
  const auto* right = a.dynamic(2).get<Integer>();
  if (left != nullptr && right != nullptr) {
    if (operation == "+") return WrappingAdd(*left, *right);
    if (operation == "-") return WrappingSubtract(*left, *right);
    if (operation == "*") return WrappingMultiply(*left, *right);
    return operation == "/" ? Quotient(*left, *right) : Modulo(*left, *right);
  }
  const auto real = [](const Dynamic& value) {
    return value.number().or_else([&] { return ParseNumber<double>(value.ToString()); });
  };
  const std::optional<double> x = real(a.dynamic(1));
  const std::optional<double> y = real(a.dynamic(2));
  if (!x || !y) return Dynamic();
  if (operation == "+") return *x + *y;
  if (operation == "-") return *x - *y;
  if (operation == "*") return *x * *y;
  return operation == "/" ? IeeeDivide(*x, *y) : RealModulo(*x, *y);
}

double LogBeta(double a, double b) { return LogGamma(a) + LogGamma(b) - LogGamma(a + b); }

// The regularised incomplete beta function, as a continued fraction summed by Lentz's method.
double BetaShare(double x, double a, double b) {
  if (x <= 0 || x >= 1) return x;
  const bool is_mirrored = x > (a + 1) / (a + b + 2);
  if (is_mirrored) {
    x = 1 - x;
    std::swap(a, b);
  }
  constexpr double kTiny = 1e-300;
  double fraction = 1;
  double c = 1;
  double d = 0;
  for (int i = 1; i < 10'000; ++i) {
    const double m = std::floor(i / 2.0);
    const double term =
        x * (i % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m)) / ((a + i - 1) * (a + i));
    d = 1 / (1 + term * d + kTiny);
    c = 1 + term / c + kTiny;
    fraction *= c * d;
    if (!(std::abs(c * d - 1) > 1e-16)) break;
  }
  const double share =
      std::exp(a * std::log(x) + b * std::log1p(-x) - LogBeta(a, b)) / (a * fraction);
  return is_mirrored ? 1 - share : share;
}

double BetaDensity(double x, double a, double b) {
  return std::pow(x, a - 1) * std::pow(1 - x, b - 1) / std::exp(LogBeta(a, b));
}

double BetaInverse(double share, double a, double b) {
  if (share == 0 || share == 1) return share;
  double x = 0.5;
  for (int bit = 2; bit < 64; ++bit) x += std::ldexp(BetaShare(x, a, b) < share ? 1 : -1, -bit);
  return x;
}

template <double (*kFunction)(double, double, double)>
Out OfBeta(In a) {
  if (a.real(0) < 0 || a.real(0) > 1) return kFunction == BetaInverse ? Dynamic() : kNan;
  return a.real(1) > 0 && a.real(2) > 0 ? kFunction(a.real(0), a.real(1), a.real(2)) : kNan;
}

// (mean, variance, count) of each of two samples. Gives the two-sided p-value.
Out WelchTest(In a) {
  const double x = a.real(1) / a.real(2);
  const double y = a.real(4) / a.real(5);
  const double t_squared = std::pow(a.real(0) - a.real(3), 2) / (x + y);
  const double freedom = std::pow(x + y, 2) / (x * x / (a.real(2) - 1) + y * y / (a.real(5) - 1));
  return BetaShare(freedom / (freedom + t_squared), freedom / 2, 0.5);
}

Out Shift(In a, bool to_left) {
  if (a.integer(1) < 0) return {};
  return to_left ? a.integer(0) << a.integer(1) % 64 : a.integer(0) >> a.integer(1) % 64;
}

// Of numerals joined by commas.
Out SumDecimals(In a) {
  std::optional<plan::Wide> sum = 0;
  for (const Text numeral : Split(a.text(0), ',')) {
    if (sum) sum = CalculateDecimal('+', *sum, ParseDecimal(numeral).value_or(0));
  }
  return sum.transform(FormatDecimal);
}

constexpr auto kMathRoutines = std::to_array<Routine>({
    {"pi", "-> real", [](In /*none*/) -> Out { return pi; }},
    {"sqrt", "real -> real", OfReal<std::sqrt, true>},
    {"exp", "real -> real", OfReal<std::exp>},
    {"exp2", "real -> real", OfReal<std::exp2>},
    {"exp10", "real -> real", [](In a) -> Out { return std::pow(10.0, a.real(0)); }},
    {"log", "real -> real", OfReal<std::log, true>},
    {"log2", "real -> real", OfReal<std::log2, true>},
    {"log10", "real -> real", OfReal<std::log10, true>},
    {"pow", "real, real -> real", [](In a) -> Out { return std::pow(a.real(0), a.real(1)); }},
    {"sin", "real -> real", OfReal<std::sin>},
    {"cos", "real -> real", OfReal<std::cos>},
    {"tan", "real -> real", OfReal<std::tan>},
    {"cot", "real -> real", [](In a) -> Out { return 1 / std::tan(a.real(0)); }},
    {"asin", "real -> real", OfReal<std::asin, true>},
    {"acos", "real -> real", OfReal<std::acos, true>},
    {"atan", "real -> real", OfReal<std::atan>},
    {"atan2", "real, real -> real", [](In a) -> Out { return std::atan2(a.real(0), a.real(1)); }},
    {"degrees", "real -> real", [](In a) -> Out { return a.real(0) * (180 / pi); }},
    {"radians", "real -> real", [](In a) -> Out { return a.real(0) * (pi / 180); }},
    {"erf", "real -> real", OfReal<std::erf>},
    {"erfc", "real -> real", OfReal<std::erfc>},
    {"gamma", "real -> real", OfReal<std::tgamma>},
    {"loggamma", "real -> real", OfReal<LogGamma>},
    {"beta_cdf", "real, real, real -> real", OfBeta<BetaShare>},
    {"beta_pdf", "real, real, real -> real", OfBeta<BetaDensity>},
    {"beta_inv", "real, real, real -> real", OfBeta<BetaInverse>},
    {"welch_test", "real, real, real, real, real, real -> real", WelchTest},
    {"sign", "real -> real",
     [](In a) -> Out { return a.real(0) > 0   ? 1
                              : a.real(0) < 0 ? -1
                                              : a.real(0) + 0.0; }},
    {"isnan", "real -> bool", [](In a) -> Out { return std::isnan(a.real(0)); }},
    {"isinf", "real -> bool", [](In a) -> Out { return std::isinf(a.real(0)); }},
    {"isfinite", "real -> bool", [](In a) -> Out { return std::isfinite(a.real(0)); }},
    {"$round_real", "real, long -> real", Round},
    {"$round_long", "long, long -> long", RoundInteger},
    {"$modulo", "real, real -> real", [](In a) -> Out { return RealModulo(a.real(0), a.real(1)); }},
    {"$calculate", "string, dynamic, dynamic -> dynamic", CalculateDynamics},
    {"binary_and", "long, long -> long", [](In a) -> Out { return a.integer(0) & a.integer(1); }},
    {"binary_or", "long, long -> long", [](In a) -> Out { return a.integer(0) | a.integer(1); }},
    {"binary_xor", "long, long -> long", [](In a) -> Out { return a.integer(0) ^ a.integer(1); }},
    {"binary_not", "long -> long", [](In a) -> Out { return ~a.integer(0); }},
    {"binary_shift_left", "long, long -> long", [](In a) { return Shift(a, true); }},
    {"binary_shift_right", "long, long -> long", [](In a) { return Shift(a, false); }},
    {"bitset_count_ones", "long -> long",
     [](In a) -> Out { return std::popcount(static_cast<std::uint64_t>(a.integer(0))); }},
    {"$decimal", "string, decimal, decimal -> decimal",
     [](In a) -> Out {
       return CalculateDecimal(a.text(0)[0], a.decimal(1), a.decimal(2)).transform(FormatDecimal);
     }},
    {"$sum_decimals", "string -> decimal", SumDecimals},
});

}  // namespace

std::span<const Routine> MathRoutines() { return kMathRoutines; }

}  // namespace parallax::routines
