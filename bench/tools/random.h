#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace parallax::bench {

// SplitMix64's finalizer. One-to-one, so distinct numbers stay distinct.
constexpr std::uint64_t Scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

// Seeded numbers. Unlike the standard generators, it is cheap enough to make one per document, and
// its distributions do not depend on the standard library.
class Random {
 public:
  // Each `stream` of a seed is an independent series.
  Random(std::uint64_t seed, std::uint64_t stream) : state_(Scramble(Scramble(seed) + stream)) {}

  std::uint64_t Bits() { return Scramble(state_ += 0x9E3779B97F4A7C15); }
  double Fraction() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }
  bool Chance(double probability) { return Fraction() < probability; }

  // Uniform in [0, limit).
  std::int64_t Below(std::int64_t limit) { return Scale(Fraction(), limit); }

  // In [0, limit), with small numbers far likelier: the first tenth gets nearly half of the draws.
  std::int64_t Skewed(std::int64_t limit) {
    const double fraction = Fraction();
    return Scale(fraction * fraction * fraction, limit);
  }

  // Close to a normal distribution, but never beyond 3.5 deviations.
  double Normal(double mean, double deviation) {
    const double sum = Fraction() + Fraction() + Fraction() + Fraction();
    return mean + deviation * (sum - 2) * std::sqrt(3.0);
  }

  // Positive, with a long tail, as prices and durations are.
  double LogNormal(double median, double spread) { return median * std::exp(Normal(0, spread)); }

  // Favours the earlier choices.
  template <std::size_t kCount>
  std::string_view Pick(const std::array<const char*, kCount>& choices) {
    return choices[static_cast<std::size_t>(Skewed(kCount))];
  }

 private:
  static std::int64_t Scale(double fraction, std::int64_t limit) {
    return static_cast<std::int64_t>(fraction * static_cast<double>(limit));
  }

  std::uint64_t state_;
};

}  // namespace parallax::bench
