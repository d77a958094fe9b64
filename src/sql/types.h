#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "plan/type.h"
#include "plan/type_facts.h"

namespace parallax::sql {

// A type as sys.types and sys.columns describe it.
struct TypeFacts {
  std::string_view name;
  std::int64_t id = 0;
  std::int64_t bytes = 0;  // The most that a value takes, or -1 for (max).
  std::int64_t precision = 0;
  std::int64_t scale = 0;
};

inline constexpr auto kTypes = std::to_array<TypeFacts>({
    {"image", 34, 16},
    {"text", 35, 16},
    {"uniqueidentifier", 36, 16},
    {"date", 40, 3, 10},
    {"time", 41, 5, 16, 7},
    {"datetime2", 42, 8, 27, 7},
    {"datetimeoffset", 43, 10, 34, 7},
    {"tinyint", 48, 1, 3},
    {"smallint", 52, 2, 5},
    {"int", 56, 4, 10},
    {"smalldatetime", 58, 4, 16},
    {"real", 59, 4, 24},
    {"money", 60, 8, 19, 4},
    {"datetime", 61, 8, 23, 3},
    {"float", 62, 8, 53},
    {"sql_variant", 98, 8016},
    {"ntext", 99, 16},
    {"bit", 104, 1, 1},
    {"decimal", 106, 17, 38, 38},
    {"numeric", 108, 17, 38, 38},
    {"smallmoney", 122, 4, 10, 4},
    {"bigint", 127, 8, 19},
    {"varbinary", 165, 8000},
    {"varchar", 167, 8000},
    {"binary", 173, 8000},
    {"char", 175, 8000},
    {"nvarchar", 231, 8000},
    {"nchar", 239, 8000},
    {"sysname", 256, 256},
});

// With the length, precision and scale of this very type.
inline TypeFacts FactsOf(const plan::Type& type) {
  const std::string_view name = plan::BaseTypeName(type);
  const int bytes = plan::StorageBytes(type);
  return {name, std::ranges::find(kTypes, name, &TypeFacts::name)->id, bytes == 0 ? -1 : bytes,
          plan::PrecisionOf(type), plan::ScaleOf(type)};
}

}  // namespace parallax::sql
