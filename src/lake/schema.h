#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/value.h"

namespace parallax::lake {

// How properties become fields.
enum class Representation : std::uint8_t {
  // A property's first field is its plain column. Values of other types go to sibling fields with
  // the same key.
  kWellDefined,
  // A property or an array element is a wrapper: an object with a field for each type of value,
  // whose key is that type's suffix. Only `id` and the system properties are plain.
  kFullFidelity,
};

// The values of one type at one place in a table's documents.
//
// As documents come, a schema only grows: fields are appended, a kNull field takes the first other
// type that comes, and a kInteger field widens to kDouble. A property that is once refused a field
// is always refused. Any other change means shredding every row again: see lake/schema_change.h.
struct Field {
  std::string key;          // The property's true name. Empty for the root and array elements.
  std::string name;         // For queries. Unique among its siblings without regard to case.
  std::string stored_name;  // For files: as unique, and free of characters that readers refuse.
  document::Type type = document::Type::kNull;
  std::vector<Field> children;  // An object's properties, or an array's one element field.
  bool overflowed = false;      // A limit has left some property of this object without a field.
  bool has_namesake = false;    // Such a property of the parent has this name, in another case.
  bool is_wrapper = false;
  Representation representation = Representation::kWellDefined;  // Only the root's counts.
  // Likewise. The table is a collection's, in full fidelity with BSON's types: see lake/suffix.h.
  bool holds_bson = false;

  // False if no typed value has been seen at or below this field. Files cannot have an empty
  // column, so until then its values ({} or [], say) are all in the residual.
  bool is_stored() const;

  bool operator==(const Field&) const = default;
};

// What a document's own properties come after, in the root of every schema.
inline constexpr std::string_view kRidColumn = "_rid";
inline constexpr std::string_view kTimestampColumn = "_ts";
inline constexpr std::string_view kEtagColumn = "_etag";
inline constexpr std::size_t kSystemFields = 3;

// Columns that every file has and no query sees.
inline constexpr std::string_view kSequenceColumn = "_sequence";
inline constexpr std::string_view kResidualColumn = "_residual";

// What SELECT * calls the top-level properties that have no field.
inline constexpr std::string_view kOverflowColumn = "_overflow";

std::string_view TypeName(document::Type type);
// As TypeName, but integers and fractions are both a "number".
std::string_view FamilyName(document::Type type);
// The same for two types just when their values share a field.
constexpr document::Type Family(document::Type type) {
  return type == document::Type::kDouble ? document::Type::kInteger : type;
}

std::string_view RepresentationName(Representation representation);
// Takes "well-defined" or "full-fidelity", or Azure's "WellDefined" or "FullFidelity".
[[nodiscard]] Result<Representation> ParseRepresentation(std::string_view name);

// A field whose three names are the same.
Field PlainField(std::string_view name, document::Type type);

// The root field of a table that has had no documents.
Field EmptySchema(Representation representation = Representation::kWellDefined);

// The same for a collection, whose `id` is a property like any other.
Field EmptyBsonSchema();

// Those below `root`, less the wrappers.
std::size_t CountFields(const Field& root);

// True if some integer field has become a double. Requires that `after` grew from `before`.
bool IsWidened(const Field& before, const Field& after);

std::string SerializeSchema(const Field& root);
[[nodiscard]] Result<Field> ParseSchema(std::string_view json);

}  // namespace parallax::lake
