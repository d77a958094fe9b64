#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "plan/calendar.h"
#include "plan/type.h"
#include "plan/type_facts.h"

// How TDS lays out values, in results and in parameters alike.
namespace parallax::api::tds {

enum class DataType : std::uint8_t {
  kNull = 0x1F,
  // These have a length in one byte before each value, which is 0 for a null.
  kUuid = 0x24,
  kInteger = 0x26,
  kDate = 0x28,
  kTimeOfDay = 0x29,
  kTime = 0x2A,
  kZonedTime = 0x2B,
  kBoolean = 0x68,
  kDecimal = 0x6A,
  kNumeric = 0x6C,
  kFloat = 0x6D,
  kMoney = 0x6E,
  kOldTime = 0x6F,
  // These have it in two bytes, or if they are unbounded, come in chunks.
  kBytes = 0xA5,
  kText = 0xA7,
  kPaddedBytes = 0xAD,
  kPaddedText = 0xAF,
  kNationalText = 0xE7,
  kPaddedNationalText = 0xEF,
  // These have it in four.
  kImage = 0x22,
  kLongText = 0x23,
  kVariant = 0x62,
  kLongNationalText = 0x63,
  // These are refused.
  kUserDefined = 0xF0,
  kXml = 0xF1,
  kTable = 0xF3,
  kJson = 0xF4,
  kVector = 0xF5,
};

// A type whose values all have one size. It has a code of its own for where there is no length, as
// in a sql_variant, and otherwise shares one with its kin.
struct FixedType {
  plan::Type type;
  std::uint8_t own_code = 0;
  DataType shared_code = DataType::kNull;
  std::size_t bytes = 0;
};

inline constexpr auto kFixedTypes = std::to_array<FixedType>({
    {plan::kInt32, 0x38, DataType::kInteger, 4},
    {plan::kBoolean, 0x32, DataType::kBoolean, 1},
    {plan::kUint8, 0x30, DataType::kInteger, 1},
    {plan::kInt16, 0x34, DataType::kInteger, 2},
    {plan::kInt64, 0x7F, DataType::kInteger, 8},
    {plan::kReal, 0x3B, DataType::kFloat, 4},
    {plan::kDouble, 0x3E, DataType::kFloat, 8},
    {plan::kSmallMoney, 0x7A, DataType::kMoney, 4},
    {plan::kMoney, 0x3C, DataType::kMoney, 8},
    {plan::kMinuteTime, 0x3A, DataType::kOldTime, 4},
    {plan::kCoarseTime, 0x3D, DataType::kOldTime, 8},
    {plan::kUuid, 0x24, DataType::kUuid, 16},
});

inline constexpr std::size_t kDateBytes = 3;
inline std::size_t TimeOfDayBytes(int scale) {
  return plan::StorageBytes({.kind = plan::TypeKind::kTimeOfDay, .scale = scale});
}
inline constexpr plan::Ticks kCoarseStepsPerSecond = 300;

inline constexpr std::size_t kMostBoundedBytes = 8000;
inline constexpr std::uint16_t kUnbounded = 0xFFFF;   // As the size of a type.
inline constexpr std::uint16_t kNullLength = 0xFFFF;  // As the length of a value.
inline constexpr std::uint64_t kNullChunks = ~std::uint64_t{0};

inline constexpr std::size_t kCollationBytes = 5;
// SQL_Latin1_General_CP1_CI_AS, Latin1_General_100_CI_AS_SC_UTF8 and Latin1_General_100_BIN2_UTF8.
inline constexpr std::string_view kLatin1Collation{"\x09\x04\xD0\x00\x34", kCollationBytes};
inline constexpr std::string_view kUtf8Collation{"\x09\x04\xD0\x24\x00", kCollationBytes};
inline constexpr std::string_view kBinaryUtf8Collation{"\x09\x04\x00\x26\x00", kCollationBytes};

}  // namespace parallax::api::tds
