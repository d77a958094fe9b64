#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lake/schema.h"

namespace parallax::lake {

enum class ColumnType : std::uint8_t {
  kNull,  // Null in every row.
  kBoolean,
  kInteger,  // 64 bits.
  kDouble,
  kString,
  kJson,  // An object or an array, as JSON text.
  kAny,   // A property that a limit left with no field: a value of any type, as text.
};

ColumnType ColumnTypeOf(document::Type type);

// Something that a query can read from each row. Points into the schema that it came from.
struct Column {
  // What the column makes of the value at its path.
  enum class View : std::uint8_t {
    kStored,    // Whatever the last field holds.
    kOneType,   // The value, if it is of the type that `suffix` names.
    kWrapped,   // The value in its full-fidelity wrapper.
    kText,      // A string as it is, and any other value but null as exact JSON.
    kOverflow,  // The top-level properties that have no field, as one object.
  };

  // True if the values are simply those of `fields` in a part, which has bounds for them.
  bool is_stored() const { return view == View::kStored && type != ColumnType::kNull; }

  std::string name;
  ColumnType type = ColumnType::kNull;
  std::vector<const Field*> fields;  // From a child of the root, down through objects.
  // The rest of the path, if it leads past the fields into the residual.
  std::vector<std::string> residual_keys;
  View view = View::kStored;
  std::string_view suffix;
  const Field* root = nullptr;

  bool operator==(const Column&) const = default;
};

// What SELECT * shows: the top-level properties and their siblings, any overflow, and then the
// system properties.
std::vector<Column> TopLevelColumns(const Field& root);

// Follows a path such as {"device", "model"}, or in full fidelity {"device", "object", "model",
// "string"}. A step is a column's exact name, or else a property's, or else a column's in any
// case, or else one of those with "__text" or a type after it. Empty if no document has had that
// path.
std::optional<Column> FindColumn(const Field& root, std::span<const std::string> path);

}  // namespace parallax::lake
