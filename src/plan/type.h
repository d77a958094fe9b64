#pragma once

#include <cstdint>

namespace parallax::plan {

// From the lowest to the highest in SQL's order of precedence.
enum class TypeKind : std::uint8_t {
  kNull,  // A null literal that nothing has given a type.
  kBytes,
  kText,
  kUuid,  // Text in the 8-4-4-4-12 form, in upper case.
  kBoolean,
  kUint8,
  kInt16,
  kInt32,
  kInt64,
  kSmallMoney,  // A decimal of scale 4 whose digits fit 32 bits.
  kMoney,       // Likewise, in 64 bits.
  kDecimal,
  kReal,       // A double that a float holds exactly.
  kDouble,     // Finite, unless `is_ieee`.
  kTimeOfDay,  // Ticks since midnight, with `scale` digits after the second.
  kDate,
  kMinuteTime,  // A date and a time in whole minutes, from 1900-01-01 to 2079-06-06.
  kCoarseTime,  // A date and a time in steps of 1/300 s, from the year 1753.
  kTime,        // A date and a time with `scale` digits after the second.
  kZonedTime,   // The same with an offset from UTC, packed as ZonedTime says.
  kVariant,     // A value together with its type, packed as Variant says.
};

// How values are held. Types that share one convert to each other at no cost, if the value fits.
enum class Representation : std::uint8_t {
  kBoolean,
  kInteger,  // 64 bits. Dates and times are Ticks.
  kWide,     // 128 bits: a decimal or money without its point, or a ZonedTime.
  kDouble,
  kText,   // UTF-8.
  kBytes,  // In a Value, a string like text.
};

// A front end's note of how text compares. The engine always compares bytes, so any other collation
// is spelled out in the plan, with keys.
enum class Collation : std::uint8_t {
  kCaseInsensitive,
  kCaseAndAccentInsensitive,
  kAccentInsensitive,
  kCaseSensitive,  // Tells all text apart, but sorts as a dictionary does.
  kBinary,
};

// Where a collation came from. When two meet, the later of these wins.
enum class CollationSource : std::uint8_t { kDefault, kColumn, kConflict, kExplicit };

// The order in which the numbers of a written date stand, where their digits leave it open.
enum class DateFormat : std::uint8_t { kMdy, kMyd, kYmd, kDmy, kDym, kYdm };

inline constexpr int kMaxPrecision = 38;
inline constexpr int kMaxTimeScale = 7;
inline constexpr int kMoneyScale = 4;

// SQL Server's sysname is nvarchar(128), and its text, ntext and image are the unbounded types.
struct Type {
  TypeKind kind = TypeKind::kNull;
  int precision = 0;  // Digits in a decimal or money, or in an integer literal.
  int scale = 0;      // Digits after the point, in a decimal, money or a time.

  int length = 0;          // The most characters in text, or bytes, or 0 for any number.
  bool is_padded = false;  // To `length`: text with spaces, and bytes with zeros.
  bool is_national = false;
  Collation collation = Collation::kCaseInsensitive;
  CollationSource collation_source = CollationSource::kDefault;
  DateFormat date_format = DateFormat::kMdy;  // How text is to be read, should it become a date.
  bool is_json = false;     // Text that a JSON function made, which another does not quote again.
  bool is_numeric = false;  // A decimal that goes by the name numeric.
  // A double that may be NaN or infinite, or a decimal whose point floats (routines/decimal.h).
  bool is_ieee = false;
  bool is_duration = false;  // An integer that counts ticks.

  bool is(TypeKind other) const { return kind == other; }
  bool is_integer() const { return kind >= TypeKind::kUint8 && kind <= TypeKind::kInt64; }
  bool is_money() const { return kind == TypeKind::kSmallMoney || kind == TypeKind::kMoney; }
  bool is_fixed_point() const { return is_money() || kind == TypeKind::kDecimal; }
  bool is_floating() const { return kind == TypeKind::kReal || kind == TypeKind::kDouble; }
  bool is_number() const { return kind >= TypeKind::kUint8 && kind <= TypeKind::kDouble; }
  bool is_temporal() const { return kind >= TypeKind::kTimeOfDay && kind <= TypeKind::kZonedTime; }

  Representation representation() const {
    if (is(TypeKind::kText) || is(TypeKind::kUuid)) return Representation::kText;
    if (is(TypeKind::kBytes) || is(TypeKind::kVariant)) return Representation::kBytes;
    if (is(TypeKind::kBoolean)) return Representation::kBoolean;
    if (is_fixed_point() || is(TypeKind::kZonedTime)) return Representation::kWide;
    return is_floating() ? Representation::kDouble : Representation::kInteger;
  }

  bool operator==(const Type&) const = default;
};

inline constexpr Type kBytes{TypeKind::kBytes};
inline constexpr Type kText{TypeKind::kText};
inline constexpr Type kUuid{TypeKind::kUuid};
inline constexpr Type kBoolean{TypeKind::kBoolean};
inline constexpr Type kUint8{TypeKind::kUint8};
inline constexpr Type kInt16{TypeKind::kInt16};
inline constexpr Type kInt32{TypeKind::kInt32};
inline constexpr Type kInt64{TypeKind::kInt64};
inline constexpr Type kSmallMoney{TypeKind::kSmallMoney, 10, kMoneyScale};
inline constexpr Type kMoney{TypeKind::kMoney, 19, kMoneyScale};
inline constexpr Type kReal{TypeKind::kReal};
inline constexpr Type kDouble{TypeKind::kDouble};
inline constexpr Type kTimeOfDay{.kind = TypeKind::kTimeOfDay, .scale = kMaxTimeScale};
inline constexpr Type kDate{TypeKind::kDate};
inline constexpr Type kMinuteTime{TypeKind::kMinuteTime};
inline constexpr Type kCoarseTime{TypeKind::kCoarseTime};
inline constexpr Type kTime{.kind = TypeKind::kTime, .scale = kMaxTimeScale};
inline constexpr Type kZonedTime{.kind = TypeKind::kZonedTime, .scale = kMaxTimeScale};
inline constexpr Type kVariant{TypeKind::kVariant};

constexpr Type Decimal(int precision, int scale) { return {TypeKind::kDecimal, precision, scale}; }
constexpr Type NationalText(int length = 0) {
  return {.kind = TypeKind::kText, .length = length, .is_national = true};
}

}  // namespace parallax::plan
