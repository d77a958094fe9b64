#pragma once

#include <cstdint>

namespace parallax::plan {

enum class Rounding : std::uint8_t { kHalfAwayFromZero, kTowardZero, kDown, kUp };

// The scalar operations. Nothing is converted implicitly: arguments must have the representations
// that the function takes, and enumerations are passed as integers. A null argument gives null,
// except in logic. Overflow and division by zero are errors. Positions count characters, from 1.
enum class Function : std::uint8_t {
  // Three-valued logic, and comparison within one representation.
  kAnd,  // Any number of arguments.
  kOr,   // Likewise.
  kNot,
  kIsNull,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kIn,        // (value, candidate...)
  kCase,      // (condition, result, condition, result..., otherwise)
  kCoalesce,  // (value...)

  // On integers or doubles. Integer division truncates.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  // On any number.
  kNegate,
  kAbs,
  kSign,  // Gives an integer.
  // On doubles.
  kFloor,
  kCeiling,
  kPower,
  kSqrt,
  kExp,
  kLog,
  kLog10,
  kRoundDouble,  // (value, digits, rounding)
  // On decimals: (a, a's scale, b, b's scale, precision, scale). Only division truncates.
  kAddDecimals,
  kMultiplyDecimals,
  kDivideDecimals,
  kDecimalRemainder,
  kRoundDecimal,  // (value, its scale, digits, rounding, precision, scale)

  // Conversions. `name` is the target type as error messages should call it.
  kCast,             // From a boolean or an integer; a wide to integer; any number to boolean.
  kCheckRange,       // (integer, least, greatest, name)
  kDoubleToInteger,  // Truncates.
  kDoubleToDecimal,  // (value, precision, scale)
  kDecimalToDouble,  // (value, scale)
  kIntegerToText,
  kDecimalToText,  // (value, scale)
  kDoubleToText,   // Six significant digits.
  kTimeToText,     // (ticks, pattern, scale), as FormatTime.
  kTextToBoolean,
  kTextToInteger,  // (text, name)
  kTextToDecimal,  // (text, precision, scale)
  kTextToDouble,
  kTextToTime,  // (text, TypeKind, DateOrder). Ignores an offset from UTC.
  kTextToUtc,   // (text). Applies the offset.
  kFitTime,     // (ticks, TypeKind, scale). Rounds to what the type holds.
  kFitNumeral,  // (text, length, whether to give "*" and not an error if it is too long)
  kPad,         // (text, length)

  // These give back their argument, or fail. A count or a kLike pattern must pass through one, so
  // that the functions which take it cannot fail, and can run once per distinct value in a scan.
  kCheckCount,
  kCheckPattern,

  kConcat,  // (a, b)
  kLength,
  kLower,
  kUpper,
  kReverse,
  kTrimStart,   // (text, characters)
  kTrimEnd,     // (text, characters)
  kLeft,        // (text, count)
  kRight,       // (text, count)
  kSubstring,   // (text, position, count)
  kFind,        // (text, sought, position). Gives 0 if it is absent or empty.
  kReplace,     // (text, sought, replacement, Collation)
  kSimpleLike,  // (text, pattern). The pattern is a literal with no NUL, and no wildcard but '%'.
  kLike,        // (text, pattern, escape, Collation, whether to ignore trailing spaces in text)
  kDictionaryKey,  // Sorts by letters, then by accents, and never by case.

  kTimePart,      // (TimePart, ticks)
  kAddTime,       // (TimePart, count, ticks)
  kCountTime,     // (TimePart, from, to): the boundaries crossed.
  kTruncateTime,  // (TimePart, ticks)
  kEndOfMonth,
  kMakeDate,  // (year, month, day)
};

}  // namespace parallax::plan
