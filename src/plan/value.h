#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace parallax::plan {

using Wide = __int128;

// Null, or a value in one of the Representations. Its Type says what it means.
using Value = std::variant<std::monostate, bool, std::int64_t, Wide, double, std::string_view>;
using OwnedValue = std::variant<std::monostate, bool, std::int64_t, Wide, double, std::string>;

// Requires 0 <= exponent <= kMaxPrecision.
Wide PowerOfTen(std::int64_t exponent);

// With exactly `scale` digits after the point.
std::string FormatDecimal(Wide unscaled, std::int64_t scale);

}  // namespace parallax::plan
