#pragma once

#include <string_view>

#include "plan/type.h"

// What SQL Server says of a type.
namespace parallax::plan {

// datetime and smalldatetime, which are also numbers of days since 1900, and have rules of their
// own.
inline bool CountsDays(const Type& type) {
  return type.is(TypeKind::kCoarseTime) || type.is(TypeKind::kMinuteTime);
}

// The temporal types whose scale can be chosen.
inline bool HasTimeScale(const Type& type) {
  return type.is(TypeKind::kTimeOfDay) || type.is(TypeKind::kTime) || type.is(TypeKind::kZonedTime);
}

// With no size. A bare NULL is an int.
std::string_view BaseTypeName(const Type& type);

// The most that a value takes. Zero for text or bytes of any length.
int StorageBytes(const Type& type);

// The digits of a number, the bits of a float, or the characters of a time. Otherwise zero.
int PrecisionOf(const Type& type);

// Digits after the point.
int ScaleOf(const Type& type);

// One of the names that have this meaning.
std::string_view CollationName(Collation collation);

}  // namespace parallax::plan
