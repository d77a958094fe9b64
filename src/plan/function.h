#pragma once

#include <cstdint>

namespace parallax::plan {

enum class Rounding : std::uint8_t { kHalfAwayFromZero, kTowardZero, kDown, kUp };

// How many digits the year of a written date must have, where separators part its numbers.
enum class YearDigits : std::uint8_t { kAny, kTwo, kFour };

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
  kIsDistinct,  // Takes null for a value like any other.
  kGreatest,    // Of the arguments that are not null.
  kLeast,       // Likewise.
  kIn,          // (value, candidate...)
  kCase,        // (condition, result, condition, result..., otherwise)
  kCoalesce,    // (value...)
  kRequire,     // (condition, error number, message). Gives true, or fails with those.

  // On integers or doubles. Integer division truncates.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  // On integers, taken as the bits of the integer type `kind`.
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,  // (value, places, kind). To the right if `places` is negative. Brings in zeros.
  kCountBits,  // (value, kind)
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
  kSin,
  kCos,
  kTan,
  kCot,
  kAsin,
  kAcos,
  kAtan,
  kAtan2,
  kSeededRandom,  // (integer). From 0 to 1.
  kRoundDouble,   // (value, digits, rounding)
  // On decimals: (a, a's scale, b, b's scale, precision, scale). Only division truncates.
  kAddDecimals,
  kMultiplyDecimals,
  kDivideDecimals,
  kDecimalRemainder,
  kRoundDecimal,  // (value, its scale, digits, rounding, precision, scale)

  // Conversions. `name` is the target type as error messages should call it.
  kCast,        // From a boolean or an integer; a wide to integer; any number to boolean.
  kCheckRange,  // (integer, least, greatest, name, error number)
  kFitReal,
  kFitMoney,         // (decimal of scale 4, TypeKind)
  kDoubleToInteger,  // Truncates.
  kDoubleToDecimal,  // (value, precision, scale)
  kDecimalToDouble,  // (value, scale)
  kIntegerToText,
  kDecimalToText,       // (value, scale)
  kDoubleToText,        // Six significant digits.
  kDoubleToScientific,  // (value, significant digits)
  kDoubleToFixed,       // (value, length, decimals), as STR.
  kTimeToText,          // (ticks, pattern, scale), as FormatTime.
  kOffsetToText,        // (minutes)
  kTextToBoolean,
  kTextToInteger,  // (text, name)
  kTextToDecimal,  // (text, precision, scale)
  kTextToMoney,
  kTextToDouble,
  kTextToTime,    // (text, TypeKind, DateFormat, YearDigits). Ignores an offset from UTC.
  kTextToUtc,     // (text, DateFormat). Applies the offset.
  kTextToZoned,   // (text, DateFormat, YearDigits). Keeps it.
  kTextToOffset,  // From such as +05:30, to minutes.
  kTextToUuid,
  kIsNumeral,   // Whether text converts to some type of number.
  kDaysToTime,  // From a double that counts days since 1900.
  kTimeToDays,
  kFitTime,     // (ticks, TypeKind, scale). Rounds to what the type holds.
  kFitNumeral,  // (text, length, whether to give "*" and not an error if it is too long)
  kPad,         // (text, length)

  // As .NET writes and reads values in a culture, such as en-US.
  kFormat,        // (variant, pattern, culture). Null if the pattern is not valid.
  kPlainNumeral,  // (text, culture). Gives the number as kTextToDouble reads it.
  kPlainTime,     // (text, culture). Gives ISO 8601.

  // These give back their argument, or fail. A count or a kLike pattern must pass through one, so
  // that the functions which take it cannot fail, and can run once per distinct value in a scan.
  kCheckCount,
  kCheckPattern,
  kCheckEscape,

  kConcat,  // (a, b)
  kLength,
  kLower,
  kUpper,
  kReverse,
  kTrimStart,    // (text, characters)
  kTrimEnd,      // (text, characters)
  kLeft,         // (text, count)
  kRight,        // (text, count)
  kSubstring,    // (text, position, count)
  kSplice,       // (text, position, count, replacement). Null if that is outside the text.
  kRepeat,       // (text, count, the most characters or 0). Null if the count is negative.
  kFind,         // (text, sought, position). Gives 0 if it is absent or empty.
  kReplace,      // (text, sought, replacement, Collation)
  kTranslate,    // (text, characters, replacements, Collation)
  kSimpleLike,   // (text, pattern). The pattern is a literal with no NUL, and no wildcard but '%'.
  kLike,         // (text, pattern, escape, Collation, whether to ignore trailing spaces in text)
  kFindPattern,  // (text, pattern, Collation, likewise): where a match starts, after any first '%'.
  kFold,         // (text, Collation). Drops what that ignores, character for character.
  kDictionaryKey,  // (text, Collation). Sorts by letters, then by accents, then by case.
  kFirstCode,      // (text, whether in Unicode and not Windows-1252). Null for empty text.
  kCharacter,      // (code, likewise). Null if there is no such code.
  kSoundex,
  kSoundexLikeness,  // (a, b). From 0 to 4.
  kQuoteName,        // (text, either mark). Null for an unknown mark, or too long a name.
  kNamePart,         // (dotted name, position from the end). Null if there is none.

  // On bytes.
  kByteCount,
  kConcatBytes,
  kSliceBytes,      // As kSubstring.
  kFitBytes,        // (bytes, length, whether to pad, whether to cut and pad at the start)
  kTrimZeros,       // From the end.
  kTextToBytes,     // (text, whether in UTF-16 and not UTF-8)
  kBytesToText,     // (bytes, likewise)
  kHexToBytes,      // (text, whether it starts with 0x)
  kBytesToHex,      // With no 0x.
  kBytesToInteger,  // (bytes, how many of the last to read). Big-endian, and signed from two up.
  kBytesToTime,     // (bytes, TypeKind). Undoes kVariantToBytes, for types with no scale.
  kBytesToUuid,
  kHash,      // (algorithm, bytes). Null for an unknown algorithm.
  kChecksum,  // (checksum so far, variant). Fits 32 bits.
  kUuidKey,   // Sorts as SQL Server does: by the last group first.
  kNewUuid,   // Differs for each row.

  // On variants. Each kPack takes a Variant packed with an empty string, and then the value.
  kPackInteger,
  kPackWide,
  kPackDouble,
  kPackBytes,
  kVariantKind,      // The TypeKind.
  kVariantKey,       // Bytes that compare as the values do.
  kVariantToText,    // (variant, whether as FormatValue and not as CAST)
  kVariantToBytes,   // As SQL Server stores the value.
  kVariantToJson,    // As FOR JSON writes it.
  kVariantSize,      // In bytes.
  kVariantProperty,  // (variant, name), as SQL_VARIANT_PROPERTY.

  // On JSON text, and paths as JsonPath reads them.
  kJsonValue,   // (json, path, the most characters or 0). A scalar, as text.
  kJsonQuery,   // (json, path). An object or an array.
  kJsonExists,  // (json, path). False for anything malformed.
  kJsonKind,    // The JsonKind, or -1 if it is not JSON.
  kJsonModify,  // (json, path, the new value as JSON)
  kEscapeJson,

  // These work out `value`, which is text, for each element of a JSON array; a null array has none.
  // `element` and the argument after it are columns of no relation, which only `value` refers to.
  // An element is JSON, with null as null. `value` may have no subquery.
  // (array, element, its position, value): the values that are not null, joined by commas, or null.
  kMapElements,
  kReduceElements,  // (array, element, the value before, value, the value before the first)

  kTimePart,      // (TimePart, ticks)
  kAddTime,       // (TimePart, count, ticks)
  kCountTime,     // (TimePart, from, to): the boundaries crossed.
  kTruncateTime,  // (TimePart, ticks)
  kBucketTime,    // (TimePart, width, ticks, origin): the start of the bucket.
  kEndOfMonth,
  kMakeDate,       // (year, month, day)
  kMakeTimeOfDay,  // (hour, minute, second, fraction, its scale)
  kMakeOffset,     // (hours, minutes)
  kMakeZoned,      // (local ticks, offset in minutes)
  kZonedLocal,
  kZonedUtc,
  kZonedOffset,
  kUtcInZone,    // (ticks, Windows' name for a time zone). Gives a ZonedTime.
  kLocalInZone,  // Likewise, for ticks that are that zone's own time.

  // These never fail: they wrap round, or give null or NaN. routines/kernels.h describes them.
  kWrappingAdd,
  kWrappingSubtract,
  kWrappingMultiply,
  kQuotient,
  kModulo,
  kIeeeDivide,
  kRoundDown,
  kShiftTime,
  kUnixTime,
  kParseTime,
  kMatchText,
  kRandom,   // From 0 to 1. Differs for each row.
  kRoutine,  // (its number in routines/routine.h, argument...)

  // Only the engine makes this. (code, the number of a scan, that of one of its coded columns)
  kTextOfCode,
};

}  // namespace parallax::plan
