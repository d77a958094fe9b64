#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>

#include "lang/nosql/functions.h"

namespace parallax::lang::nosql {
namespace {

using std::numbers::pi;

template <auto kOperation>
Value Unary(const Arguments& a) {
  return Value::Number(kOperation(a[0].number()));
}

std::int64_t IntegerOf(const Value& value) { return value.integer().value_or(0); }

// Wraps round, as 64-bit hardware does.
template <typename Operation>
Value Wrapping(const Arguments& a) {
  return Value::Integer(static_cast<std::int64_t>(Operation()(
      static_cast<std::uint64_t>(IntegerOf(a[0])), static_cast<std::uint64_t>(IntegerOf(a[1])))));
}

template <typename Operation>
Value Dividing(const Arguments& a) {
  const std::int64_t dividend = IntegerOf(a[0]);
  const std::int64_t divisor = IntegerOf(a[1]);
  if (divisor == 0 || (divisor == -1 && dividend == std::numeric_limits<std::int64_t>::min())) {
    return {};
  }
  return Value::Integer(Operation()(dividend, divisor));
}

template <bool kIsLeft>
Value Shift(const Arguments& a) {
  const std::int64_t count = IntegerOf(a[1]);
  if (count < 0 || count > 63) return {};
  return Value::Integer(kIsLeft ? IntegerOf(a[0]) << count : IntegerOf(a[0]) >> count);
}

Value Log(const Arguments& a) {
  return Value::Number(std::log(a[0].number()) / (a.size() > 1 ? std::log(a[1].number()) : 1));
}

Value Round(const Arguments& a) {
  const double scale = std::pow(10, a[1].number());
  const double rounded = std::round(a[0].number() * scale) / scale;
  return std::isfinite(rounded) ? Value::Number(rounded) : a[0];
}

Value NumberBin(const Arguments& a) {
  const double size = a.size() > 1 ? a[1].number() : 1;
  return size == 0 ? Value() : Value::Number(std::floor(a[0].number() / size) * size);
}

Value Random(const Arguments& /*none*/) {
  thread_local std::mt19937_64 generator(std::random_device{}());
  return Value::Number(std::uniform_real_distribution()(generator));
}

// False unless every element is a number.
bool ReadVector(const Value& array, std::vector<double>& numbers) {
  return array.ForEach([&](std::string_view, const Value& element) {
    numbers.push_back(element.number());
    return element.is(Kind::kNumber);
  });
}

Value VectorDistance(const Arguments& a) {
  const Value name = a[3].Property("distanceFunction");
  const auto metric = FindVectorMetric(name.is_defined() ? name.string() : "cosine");
  if (!metric) return a.context.Fail(std::unexpected(metric.error()));
  std::vector<double> x;
  std::vector<double> y;
  if (!ReadVector(a[0], x) || !ReadVector(a[1], y) || x.size() != y.size()) return {};
  const auto dot = [](const std::vector<double>& u, const std::vector<double>& v) {
    return std::inner_product(u.begin(), u.end(), v.begin(), 0.0);
  };
  if (*metric == VectorMetric::kDotProduct) return Value::Number(dot(x, y));
  if (*metric == VectorMetric::kCosine) {
    const double lengths = std::sqrt(dot(x, x) * dot(y, y));
    return lengths == 0 ? Value() : Value::Number(dot(x, y) / lengths);
  }
  for (std::size_t i = 0; i < x.size(); ++i) x[i] -= y[i];
  return Value::Number(std::sqrt(dot(x, x)));
}

constexpr auto kMathFunctions = std::to_array<Function>({
    {"ABS", "n", Unary<[](double x) { return std::abs(x); }>},
    {"ACOS", "n", Unary<[](double x) { return std::acos(x); }>},
    {"ASIN", "n", Unary<[](double x) { return std::asin(x); }>},
    {"ATAN", "n", Unary<[](double x) { return std::atan(x); }>},
    {"ATN2", "nn",
     [](const Arguments& a) { return Value::Number(std::atan2(a[1].number(), a[0].number())); }},
    {"CEILING", "n", Unary<[](double x) { return std::ceil(x); }>},
    {"COS", "n", Unary<[](double x) { return std::cos(x); }>},
    {"COT", "n", Unary<[](double x) { return 1 / std::tan(x); }>},
    {"DEGREES", "n", Unary<[](double x) { return x * 180 / pi; }>},
    {"EXP", "n", Unary<[](double x) { return std::exp(x); }>},
    {"FLOOR", "n", Unary<[](double x) { return std::floor(x); }>},
    {"IntAdd", "ii", Wrapping<std::plus<>>},
    {"IntBitAnd", "ii", Wrapping<std::bit_and<>>},
    {"IntBitLeftShift", "ii", Shift<true>},
    {"IntBitNot", "i", [](const Arguments& a) { return Value::Integer(~IntegerOf(a[0])); }},
    {"IntBitOr", "ii", Wrapping<std::bit_or<>>},
    {"IntBitRightShift", "ii", Shift<false>},
    {"IntBitXor", "ii", Wrapping<std::bit_xor<>>},
    {"IntDiv", "ii", Dividing<std::divides<>>},
    {"IntMod", "ii", Dividing<std::modulus<>>},
    {"IntMul", "ii", Wrapping<std::multiplies<>>},
    {"IntSub", "ii", Wrapping<std::minus<>>},
    {"LOG", "n|n", Log},
    {"LOG10", "n", Unary<[](double x) { return std::log10(x); }>},
    {"NumberBin", "n|n", NumberBin},
    {"PI", "", [](const Arguments&) { return Value::Number(pi); }},
    {"POWER", "nn",
     [](const Arguments& a) { return Value::Number(std::pow(a[0].number(), a[1].number())); }},
    {"RADIANS", "n", Unary<[](double x) { return x * pi / 180; }>},
    {"RAND", "", Random, true},
    {"ROUND", "n|i", Round},
    {"SIGN", "n", Unary<[](double x) { return x == 0 ? 0 : std::copysign(1, x); }>},
    {"SIN", "n", Unary<[](double x) { return std::sin(x); }>},
    {"SQRT", "n", Unary<[](double x) { return std::sqrt(x); }>},
    {"SQUARE", "n", Unary<[](double x) { return x * x; }>},
    {"TAN", "n", Unary<[](double x) { return std::tan(x); }>},
    {"TRUNC", "n", Unary<[](double x) { return std::trunc(x); }>},
    {"VectorDistance", "aa|bo", VectorDistance},
});

}  // namespace

std::span<const Function> MathFunctions() { return kMathFunctions; }

Result<VectorMetric> FindVectorMetric(std::string_view name) {
  if (EqualsIgnoreAsciiCase(name, "cosine")) return VectorMetric::kCosine;
  if (EqualsIgnoreAsciiCase(name, "dotproduct")) return VectorMetric::kDotProduct;
  if (EqualsIgnoreAsciiCase(name, "euclidean")) return VectorMetric::kEuclidean;
  return Fail(ErrorCode::kInvalidArgument,
              "'{}' is not a distance function: use cosine, dotproduct or euclidean",
              Abbreviate(name));
}

}  // namespace parallax::lang::nosql
