#pragma once

#include <cstdint>

namespace parallax::plan {

// From the lowest to the highest in SQL's order of precedence.
enum class TypeKind : std::uint8_t {
  kNull,  // A null literal that nothing has given a type.
  kText,
  kBoolean,
  kUint8,
  kInt16,
  kInt32,
  kInt64,
  kDecimal,
  kDouble,  // Always finite.
  kDate,
  kCoarseTime,  // A date and a time in steps of 1/300 s, from the year 1753.
  kTime,        // A date and a time with `scale` digits after the second.
};

// How values are held. Types that share one convert to each other at no cost, if the value fits.
enum class Representation : std::uint8_t {
  kBoolean,
  kInteger,  // 64 bits. Dates and times are Ticks.
  kWide,     // 128 bits: a decimal without its point.
  kDouble,
  kText,  // UTF-8.
};

// A front end's note of how text compares. The engine always compares bytes, so any other collation
// is spelled out in the plan, with kLower or kDictionaryKey.
enum class Collation : std::uint8_t { kCaseInsensitive, kBinary };

inline constexpr int kMaxPrecision = 38;
inline constexpr int kMaxTimeScale = 7;

struct Type {
  TypeKind kind = TypeKind::kNull;
  int precision = 0;  // Digits in a decimal, or in an integer literal.
  int scale = 0;      // Digits after the point, in a decimal or a time.

  int length = 0;  // The most characters in text, or 0 for any number.
  bool is_padded = false;
  bool is_national = false;
  Collation collation = Collation::kCaseInsensitive;

  bool is(TypeKind other) const { return kind == other; }
  bool is_integer() const { return kind >= TypeKind::kUint8 && kind <= TypeKind::kInt64; }
  bool is_number() const { return kind >= TypeKind::kUint8 && kind <= TypeKind::kDouble; }
  bool is_temporal() const { return kind >= TypeKind::kDate; }

  Representation representation() const {
    switch (kind) {
      case TypeKind::kText: return Representation::kText;
      case TypeKind::kBoolean: return Representation::kBoolean;
      case TypeKind::kDecimal: return Representation::kWide;
      case TypeKind::kDouble: return Representation::kDouble;
      default: return Representation::kInteger;
    }
  }

  bool operator==(const Type&) const = default;
};

inline constexpr Type kBoolean{TypeKind::kBoolean};
inline constexpr Type kInt32{TypeKind::kInt32};
inline constexpr Type kInt64{TypeKind::kInt64};
inline constexpr Type kDouble{TypeKind::kDouble};
inline constexpr Type kText{TypeKind::kText};
inline constexpr Type kDate{TypeKind::kDate};
inline constexpr Type kCoarseTime{TypeKind::kCoarseTime};
inline constexpr Type kTime{.kind = TypeKind::kTime, .scale = kMaxTimeScale};

constexpr Type Decimal(int precision, int scale) { return {TypeKind::kDecimal, precision, scale}; }

}  // namespace parallax::plan
