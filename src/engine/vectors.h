#pragma once

#include <string_view>
#include <type_traits>

#include <duckdb.hpp>

#include "plan/value.h"

// Reads DuckDB's vectors as the plan's representations. For this module's source files only.
namespace parallax::engine {

template <typename T>
inline constexpr bool kIsText = std::is_convertible_v<T, std::string_view>;

template <typename T>
using Stored =
    std::conditional_t<kIsText<T>, duckdb::string_t,
                       std::conditional_t<std::is_same_v<T, plan::Wide>, duckdb::hugeint_t,
                                          std::conditional_t<std::is_enum_v<T>, std::int64_t, T>>>;

inline bool IsNull(const duckdb::UnifiedVectorFormat& column, duckdb::idx_t row) {
  return !column.validity.RowIsValid(column.sel->get_index(row));
}

// Requires a value that is not null. Text points into the vector.
template <typename T>
T Read(const duckdb::UnifiedVectorFormat& column, duckdb::idx_t row) {
  const auto& stored =
      duckdb::UnifiedVectorFormat::GetDataUnsafe<Stored<T>>(column)[column.sel->get_index(row)];
  if constexpr (kIsText<T>) {
    return {stored.GetData(), stored.GetSize()};
  } else if constexpr (std::is_same_v<T, plan::Wide>) {
    return plan::Wide{stored.upper} << 64 | stored.lower;
  } else {
    return static_cast<T>(stored);
  }
}

inline plan::Value ReadValue(const duckdb::UnifiedVectorFormat& column, duckdb::idx_t row) {
  if (IsNull(column, row)) return {};
  switch (column.physical_type) {
    case duckdb::PhysicalType::BOOL: return Read<bool>(column, row);
    case duckdb::PhysicalType::INT64: return Read<std::int64_t>(column, row);
    case duckdb::PhysicalType::INT128: return Read<plan::Wide>(column, row);
    case duckdb::PhysicalType::DOUBLE: return Read<double>(column, row);
    case duckdb::PhysicalType::VARCHAR: return Read<std::string_view>(column, row);
    default: throw duckdb::InternalException("a column has a type that no plan has");
  }
}

}  // namespace parallax::engine
