#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "plan/type.h"

namespace parallax::plan {

using Wide = __int128;

// Null, or a value in one of the Representations. Its Type says what it means.
using Value = std::variant<std::monostate, bool, std::int64_t, Wide, double, std::string_view>;
using OwnedValue = std::variant<std::monostate, bool, std::int64_t, Wide, double, std::string>;

OwnedValue Own(const Value& value);
Value View(const OwnedValue& value);

// What a value of the type kVariant holds. A null is never packed.
struct Variant {
  Type type;
  Value value;

  std::string Pack() const;
  // Requires what Pack gave. Text and bytes point into it.
  static Variant Unpack(std::string_view packed);
};

// The 16 bytes of a kUuid, in Microsoft's order: the first three groups are little-endian.
std::string UuidToBytes(std::string_view uuid);
std::string UuidFromBytes(std::string_view bytes);

// For people and for JSON: numbers in full, 1 or 0, times in ISO 8601, and bytes as 0x1F.
// Requires a value that is not null.
std::string FormatValue(const Value& value, const Type& type);

// Requires 0 <= exponent <= kMaxPrecision.
Wide PowerOfTen(std::int64_t exponent);

// With exactly `scale` digits after the point.
std::string FormatDecimal(Wide unscaled, std::int64_t scale);

}  // namespace parallax::plan
