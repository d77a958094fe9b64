// Arrays of numbers, as make-series gives them.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <tuple>

#include "routines/routine.h"

namespace parallax::routines {
namespace {

using Reals = std::vector<double>;

constexpr double kGap = std::numeric_limits<double>::quiet_NaN();

// NaN for what is not a number.
Reals RealsOf(const Array& array) {
  Reals reals;
  for (const Dynamic& element : array) reals.push_back(element.number().value_or(kGap));
  return reals;
}

// Null for NaN.
Array ArrayOf(const Reals& reals) {
  Array array;
  for (const double real : reals) array.push_back(std::isnan(real) ? Dynamic() : Dynamic(real));
  return array;
}

double Sum(const Reals& reals) { return std::accumulate(reals.begin(), reals.end(), 0.0); }
double Mean(const Reals& reals) { return Sum(reals) / static_cast<double>(reals.size()); }
double Dot(const Reals& x, const Reals& y) {
  return std::inner_product(x.begin(), x.begin() + std::min(x.size(), y.size()), y.begin(), 0.0);
}

Reals Centred(Reals reals) {
  const double mean = Mean(reals);
  for (double& real : reals) real -= mean;
  return reals;
}

double Variance(const Reals& reals) {
  const Reals centred = Centred(reals);
  return reals.size() < 2 ? 0 : Dot(centred, centred) / static_cast<double>(reals.size() - 1);
}

Dynamic UnlessNan(double value) { return std::isnan(value) ? Dynamic() : Dynamic(value); }

// --- Element by element.

template <double (*kFunction)(double)>
Out Map(In a) {
  Reals reals = RealsOf(a.array(0));
  for (double& real : reals) real = kFunction(real);
  return ArrayOf(reals);
}

Out Signs(In a) {
  Array signs;
  for (const double real : RealsOf(a.array(0))) {
    signs.push_back(std::isnan(real) ? Dynamic() : Dynamic(real > 0 ? 1 : real < 0 ? -1 : 0));
  }
  return signs;
}

// A scalar stands for as many of itself as are needed. A pair that lacks a number gives null.
template <typename Operation, bool kKeepsIntegers = true>
Out Pairwise(In a) {
  const std::array arrays = {a.dynamic(0).get<Array>(), a.dynamic(1).get<Array>()};
  if (arrays[0] == nullptr && arrays[1] == nullptr) return {};
  const Dynamic null;
  const auto at = [&](std::size_t side, std::size_t i) -> const Dynamic& {
    if (arrays[side] == nullptr) return a.dynamic(side);
    return i < arrays[side]->size() ? (*arrays[side])[i] : null;
  };
  Array results(std::max(arrays[0] != nullptr ? arrays[0]->size() : 0,
                         arrays[1] != nullptr ? arrays[1]->size() : 0));
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Dynamic& x = at(0, i);
    const Dynamic& y = at(1, i);
    if (x.number() && y.number()) results[i] = Operation()(*x.number(), *y.number());
    if constexpr (kKeepsIntegers) {
      if (x.get<Integer>() == nullptr || y.get<Integer>() == nullptr) continue;
      const auto exact = Operation()(plan::Wide{*x.get<Integer>()}, plan::Wide{*y.get<Integer>()});
      results[i] = static_cast<std::conditional_t<sizeof exact == 1, bool, Integer>>(exact);
    }
  }
  return results;
}

struct Power {
  double operator()(double base, double exponent) const { return std::pow(base, exponent); }
};

// --- Filling.

bool IsMissing(const Dynamic& value, const Dynamic& placeholder) {
  return placeholder.is_null() ? value.is_null()
                               : value.number() && value.number() == placeholder.number();
}

Out FillConstant(In a) {
  Array series = a.array(0);
  RETURN_IF_ERROR(a.CheckSize(plan::Wide{a.dynamic(1).Bytes()} * series.size()));
  for (Dynamic& value : series) {
    if (IsMissing(value, a.dynamic(2))) value = a.dynamic(1);
  }
  return series;
}

Out FillFromNeighbour(In a, bool is_forward) {
  Array series = a.array(0);
  if (!is_forward) std::ranges::reverse(series);
  std::size_t bytes = 0;
  for (std::size_t i = 1; i < series.size(); ++i) {
    if (IsMissing(series[i], a.dynamic(1))) series[i] = series[i - 1];
    RETURN_IF_ERROR(a.CheckSize(bytes += series[i].Bytes()));
  }
  if (!is_forward) std::ranges::reverse(series);
  return series;
}

// (series, placeholder, whether to fill the ends, the value if all are missing)
Out FillLinear(In a) {
  Array series = a.array(0);
  const Reals reals = RealsOf(series);
  std::vector<std::size_t> known;
  bool are_integers = true;
  for (std::size_t i = 0; i < series.size(); ++i) {
    if (IsMissing(series[i], a.dynamic(1)) || std::isnan(reals[i])) continue;
    known.push_back(i);
    are_integers &= series[i].get<Integer>() != nullptr && std::abs(reals[i]) < 0x1p62;
  }
  if (known.empty()) return Array(series.size(), a.dynamic(3).number());
  for (std::size_t i = 0; i < series.size(); ++i) {
    if (!IsMissing(series[i], a.dynamic(1))) continue;
    const auto after = std::ranges::upper_bound(known, i);
    if (after == known.begin() || after == known.end()) {
      if (a.flag(2)) series[i] = series[after == known.begin() ? known.front() : known.back()];
      continue;
    }
    const std::size_t before = *(after - 1);
    const double slope = (reals[*after] - reals[before]) / static_cast<double>(*after - before);
    const double value = reals[before] + slope * static_cast<double>(i - before);
    series[i] = are_integers ? Dynamic(static_cast<Integer>(value)) : Dynamic(value);
  }
  return series;
}

// --- Filters.

// output[i] = (the sum of forward[k] * input[i + lead - k], less that of back[k] * output[i - k]
// from k = 1) / back[0]
Out Filter(const Reals& input, const Reals& forward, const Reals& back, std::size_t lead) {
  constexpr std::size_t kMostSteps = 1'000'000'000;
  if (forward.empty() || back.empty() || back[0] == 0) return {};
  if (input.size() * (forward.size() + back.size()) > kMostSteps) {
    return Fail(ErrorCode::kTooLarge, "the filter is too long for so long a series");
  }
  Reals output(input.size());
  for (std::size_t i = 0; i < input.size(); ++i) {
    for (std::size_t k = 0; k < forward.size() && k <= i + lead; ++k) {
      if (i + lead - k < input.size()) output[i] += forward[k] * input[i + lead - k];
    }
    for (std::size_t k = 1; k < back.size() && k <= i; ++k) output[i] -= back[k] * output[i - k];
    output[i] /= back[0];
  }
  return ArrayOf(output);
}

// (series, filter, whether to normalise, whether to centre)
Out FiniteFilter(In a) {
  const Reals filter = RealsOf(a.array(1));
  const bool has_negative = std::ranges::any_of(filter, [](double weight) { return weight < 0; });
  const bool normalises = a.size() > 2 ? a.flag(2) : !has_negative;
  if (normalises && has_negative) return {};
  return Filter(RealsOf(a.array(0)), filter, {normalises ? Sum(filter) : 1},
                a.size() > 3 && a.flag(3) ? filter.size() / 2 : 0);
}

// --- Statistics.

Out Statistics(In a) {
  const Reals all = RealsOf(a.array(0));
  Reals finite = all;
  std::erase_if(finite, [](double real) { return !std::isfinite(real); });
  if (finite.empty() || (finite.size() < all.size() && !a.flag(1))) return {};
  const auto [least, greatest] = std::ranges::minmax(finite);
  return Bag{{"min", least},
             {"min_idx", std::ranges::find(all, least) - all.begin()},
             {"max", greatest},
             {"max_idx", std::ranges::find(all, greatest) - all.begin()},
             {"avg", Mean(finite)},
             {"stdev", std::sqrt(Variance(finite))},
             {"variance", Variance(finite)},
             {"sum", Sum(finite)},
             {"len", all.size()}};
}

// The first point is at x = 1.
Out FitLine(In a) {
  const Reals y = RealsOf(a.array(0));
  if (y.empty() || !std::isfinite(Sum(y))) return {};
  Reals line(y.size());
  std::iota(line.begin(), line.end(), 1.0);
  const Reals x = Centred(line);
  const double slope = y.size() < 2 ? 0 : Dot(x, Centred(y)) / Dot(x, x);
  const double interception = Mean(y) - slope * Mean(line);
  for (double& point : line) point = slope * point + interception;
  Reals residuals(y.size());
  std::ranges::transform(y, line, residuals.begin(), std::minus());
  return Bag{{"rsquare", Variance(y) == 0 ? 1 : 1 - Variance(residuals) / Variance(y)},
             {"slope", slope},
             {"variance", Variance(y)},
             {"rvariance", Variance(residuals)},
             {"interception", interception},
             {"line_fit", ArrayOf(line)}};
}

// Each point becomes the median of those at its place in the period.
Out Seasonal(In a) {
  Reals reals = RealsOf(a.array(0));
  if (a.integer(1) < 0) {
    return Fail(ErrorCode::kUnsupported, "series_seasonal() cannot find the period by itself");
  }
  const auto period = static_cast<std::size_t>(a.integer(1));
  if (period == 0) return ArrayOf(Reals(reals.size()));
  for (std::size_t place = 0; place < std::min(period, reals.size()); ++place) {
    Reals peers;
    for (std::size_t i = place; i < reals.size(); i += period) {
      if (!std::isnan(reals[i])) peers.push_back(reals[i]);
    }
    if (peers.empty()) continue;
    std::ranges::sort(peers);
    const double median = std::midpoint(peers[(peers.size() - 1) / 2], peers[peers.size() / 2]);
    for (std::size_t i = place; i < reals.size(); i += period) reals[i] = median;
  }
  return ArrayOf(reals);
}

Out Fold(In a, double start, double (*step)(double, double)) {
  for (const Dynamic& element : a.array(0)) {
    if (!element.number() && !element.is_null()) return {};
    if (element.number()) start = step(start, *element.number());
  }
  return start;
}

Out Total(In a) {
  return Fold(a, 0, [](double sum, double value) { return sum + value; });
}

Out DotProduct(In a) {
  ASSIGN_OR_RETURN(const Dynamic products, (Pairwise<std::multiplies<>, false>(a)));
  const auto* array = products.get<Array>();
  if (array == nullptr) {
    return UnlessNan(a.dynamic(0).number().value_or(kGap) * a.dynamic(1).number().value_or(kGap));
  }
  Reals reals = RealsOf(*array);
  std::erase_if(reals, [](double real) { return std::isnan(real); });
  return reals.empty() ? Dynamic() : Sum(reals);
}

double Magnitude(const Reals& reals) { return std::sqrt(Dot(reals, reals)); }

// Over the length of the shorter. The magnitudes may be given.
Out Cosine(In a) {
  const std::size_t size = std::min(a.array(0).size(), a.array(1).size());
  Reals x = RealsOf(a.array(0));
  Reals y = RealsOf(a.array(1));
  x.resize(size);
  y.resize(size);
  return UnlessNan(Dot(x, y) / ((a.size() > 2 ? a.real(2) : Magnitude(x)) *
                                (a.size() > 3 ? a.real(3) : Magnitude(y))));
}

Out Correlation(In a) {
  const Reals x = Centred(RealsOf(a.array(0)));
  const Reals y = Centred(RealsOf(a.array(1)));
  return x.size() == y.size() ? UnlessNan(Dot(x, y) / (Magnitude(x) * Magnitude(y))) : Dynamic();
}

// ([value, weight] pairs, a percentage): the least value with that share of the weight at or below.
Out WeightedPercentile(In a) {
  std::vector<std::tuple<double, double, const Dynamic*>> points;
  double total = 0;
  for (const Dynamic& element : a.array(0)) {
    const Array& pair = *element.get<Array>();
    const Reals reals = RealsOf(pair);
    if (std::isnan(reals[0]) || !(reals[1] > 0)) continue;
    points.emplace_back(reals[0], reals[1], pair.data());
    total += reals[1];
  }
  std::ranges::sort(points);
  double so_far = 0;
  for (const auto& [real, weight, value] : points) {
    so_far += weight;
    if (so_far * 100 >= total * a.real(1)) return *value;
  }
  return points.empty() ? Dynamic() : *std::get<2>(points.back());
}

constexpr Text kOfOne = "array -> dynamic";
constexpr Text kOfTwo = "dynamic, dynamic -> dynamic";

constexpr auto kSeriesRoutines = std::to_array<Routine>({
    {"series_abs", kOfOne, Map<std::fabs>},
    {"series_acos", kOfOne, Map<std::acos>},
    {"series_asin", kOfOne, Map<std::asin>},
    {"series_atan", kOfOne, Map<std::atan>},
    {"series_ceiling", kOfOne, Map<std::ceil>},
    {"series_cos", kOfOne, Map<std::cos>},
    {"series_exp", kOfOne, Map<std::exp>},
    {"series_floor", kOfOne, Map<std::floor>},
    {"series_log", kOfOne, Map<std::log>},
    {"series_sin", kOfOne, Map<std::sin>},
    {"series_tan", kOfOne, Map<std::tan>},
    {"series_sign", kOfOne, Signs},
    {"series_add", kOfTwo, Pairwise<std::plus<>>},
    {"series_subtract", kOfTwo, Pairwise<std::minus<>>},
    {"series_multiply", kOfTwo, Pairwise<std::multiplies<>>},
    {"series_divide", kOfTwo, Pairwise<std::divides<>, false>},
    {"series_pow", kOfTwo, Pairwise<Power, false>},
    {"series_equals", kOfTwo, Pairwise<std::equal_to<>>},
    {"series_not_equals", kOfTwo, Pairwise<std::not_equal_to<>>},
    {"series_less", kOfTwo, Pairwise<std::less<>>},
    {"series_less_equals", kOfTwo, Pairwise<std::less_equal<>>},
    {"series_greater", kOfTwo, Pairwise<std::greater<>>},
    {"series_greater_equals", kOfTwo, Pairwise<std::greater_equal<>>},
    {"series_fill_const", "array, dynamic, dynamic= -> dynamic", FillConstant},
    {"series_fill_forward", "array, dynamic= -> dynamic",
     [](In a) { return FillFromNeighbour(a, true); }},
    {"series_fill_backward", "array, dynamic= -> dynamic",
     [](In a) { return FillFromNeighbour(a, false); }},
    {"series_fill_linear", "array, dynamic=, bool=true, dynamic=0 -> dynamic", FillLinear},
    {"series_fir", "array, array, bool?, bool? -> dynamic", FiniteFilter},
    {"series_iir", "array, array, array -> dynamic",
     [](In a) { return Filter(RealsOf(a.array(0)), RealsOf(a.array(1)), RealsOf(a.array(2)), 0); }},
    {"series_stats_dynamic", "array, bool=false -> dynamic", Statistics},
    {"series_fit_line_dynamic", kOfOne, FitLine},
    {"series_seasonal", "array, long=-1 -> dynamic", Seasonal},
    {"series_sum", "array -> real", Total},
    {"array_sum", "array -> real", Total},
    {"series_product", "array -> real",
     [](In a) { return Fold(a, 1, [](double product, double value) { return product * value; }); }},
    {"series_magnitude", "array -> real",
     [](In a) -> Out { return UnlessNan(Magnitude(RealsOf(a.array(0)))); }},
    {"series_dot_product", "dynamic, dynamic -> real", DotProduct},
    {"series_cosine_similarity", "array, array, real?, real? -> real", Cosine},
    {"series_pearson_correlation", "array, array -> real", Correlation},
    {"$weighted_percentile", "array, real -> dynamic", WeightedPercentile},
});

}  // namespace

std::span<const Routine> SeriesRoutines() { return kSeriesRoutines; }

}  // namespace parallax::routines
