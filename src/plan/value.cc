#include "plan/value.h"

#include <array>
#include <format>

#include "plan/type.h"

namespace parallax::plan {

Wide PowerOfTen(std::int64_t exponent) {
  static constexpr auto kPowers = [] {
    std::array<Wide, kMaxPrecision + 1> powers{1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();
  return kPowers[exponent];
}

std::string FormatDecimal(Wide unscaled, std::int64_t scale) {
  std::string text = std::format("{:0{}}", unscaled, scale + (unscaled < 0 ? 2 : 1));
  if (scale > 0) text.insert(text.size() - scale, ".");
  return text;
}

}  // namespace parallax::plan
