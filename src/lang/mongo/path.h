#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/bson.h"

// Dotted paths, such as "items.0.price".
namespace parallax::lang::mongo {

using Path = std::vector<std::string_view>;

// These are the only names with a dollar first that are no operators.
inline bool IsDbRefField(std::string_view name) {
  return name == "$ref" || name == "$id" || name == "$db";
}

// The position in an array that a step names: digits, with no needless zero.
std::optional<std::size_t> PositionOf(std::string_view step);

// As pipelines, projections and sorts require it: no step is empty or starts with a dollar.
Result<Path> ParseFieldPath(std::string_view dotted);

// Through objects only.
bson::Value FindThroughObjects(bson::Value document, const Path& path);

// Appends the values that a filter on `path` is tested against, which are those that an index must
// hold: what the path reaches through objects and arrays, with a missing value wherever it ends
// early. An array at the end gives its elements, and then itself.
void FindTested(bson::Value document, const Path& path, std::vector<bson::Value>& out);

// Appends the values that `distinct` counts: only those that exist, and of an array at the end
// only its elements.
void FindDistinct(bson::Value document, const Path& path, std::vector<bson::Value>& out);

}  // namespace parallax::lang::mongo
