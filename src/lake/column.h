#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lake/schema.h"

namespace parallax::lake {

enum class ColumnType : std::uint8_t {
  kNull,  // A property that has only been null.
  kBoolean,
  kInteger,  // 64 bits.
  kDouble,
  kString,
  kJson,  // An object or an array, as JSON text.
  kAny,   // A property that a limit left with no field: a value of any type, as text.
};

// Something that a query can read from each row. Points into the schema that it came from.
struct Column {
  std::string name;
  ColumnType type = ColumnType::kNull;
  std::vector<const Field*> fields;  // From a child of the root, down through objects.
  // The rest of the path, if it leads past the fields into the residual.
  std::vector<std::string> residual_keys;

  bool operator==(const Column&) const = default;
};

// What SELECT * shows: the top-level properties and their siblings, then the system properties.
std::vector<Column> TopLevelColumns(const Field& root);

// Follows a path such as {"device", "model"}. Each step is a column's exact name, or else a
// property's, or else a column's in any case. Empty if no document has had that path.
std::optional<Column> FindColumn(const Field& root, std::span<const std::string> path);

}  // namespace parallax::lake
