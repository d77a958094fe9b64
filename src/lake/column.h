#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lake/schema.h"

namespace parallax::lake {

enum class ColumnType : std::uint8_t {
  kBoolean,
  kInteger,  // 64 bits.
  kDouble,
  kString,  // Also a property that has only been null, and one that a limit left with no field.
  kJson,    // An object or an array, as JSON text.
};

// Something that a query can read from each row. Points into the schema that it came from.
struct Column {
  std::string name;
  ColumnType type = ColumnType::kString;
  std::vector<const Field*> fields;  // From a child of the root, down through objects.
  // The rest of the path, if it leads past the fields into the residual.
  std::vector<std::string> residual_keys;

  bool operator==(const Column&) const = default;
};

// What SELECT * shows: the top-level properties and their siblings, then the system properties.
std::vector<Column> TopLevelColumns(const Field& root);

// Follows a path such as {"device", "model"}. Each step is a property's exact name or, failing
// that, a column name in any case. Empty if no document has had that path.
std::optional<Column> FindColumn(const Field& root, std::span<const std::string> path);

}  // namespace parallax::lake
