#pragma once

#include <string_view>

#include "plan/type.h"

// What SQL Server says of a type.
namespace parallax::plan {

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
