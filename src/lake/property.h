#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lake/column.h"

namespace parallax::lake {

// The columns that hold the values of one property, whatever their types.
struct Property {
  // The columns with values of that type: a suffix such as "string", "num" or "array". Only a
  // collection has more than one, since BSON has several kinds of number and of text.
  std::vector<const Column*> OfType(std::string_view suffix) const;

  Column plain;               // As FindColumn gives it.
  std::vector<Column> typed;  // With the plain column's siblings, or what its wrapper holds.
  Column text;                // Every value as text, unless `plain` is a share of the numbers.
};

// As FindColumn, but each name must be in its exact case.
std::optional<Property> FindProperty(const Field& root, std::span<const std::string> path);

}  // namespace parallax::lake
