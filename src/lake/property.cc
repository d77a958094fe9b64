#include "lake/property.h"

#include <algorithm>

#include "lake/bson_types.h"
#include "lake/suffix.h"

namespace parallax::lake {
namespace {

std::string_view SuffixOfValues(const Column& column) {
  switch (column.type) {
    case ColumnType::kBoolean: return SuffixOf(document::Type::kBoolean);
    case ColumnType::kInteger:
    case ColumnType::kDouble: return kNumberSuffix;
    case ColumnType::kString:
      return column.root->holds_bson && column.name == kDecimalSuffix
                 ? kNumberSuffix
                 : SuffixOf(document::Type::kString);
    default: return column.suffix;
  }
}

const Field& ParentOf(const Column& column, std::size_t step) {
  return step == 0 ? *column.root : *column.fields[step - 1];
}

// A suffix may be in any case, and need not be the key of its field.
bool IsSpelledExactly(const Column& column, std::span<const std::string> path) {
  for (std::size_t step = 0; step < column.fields.size(); ++step) {
    const Field& field = *column.fields[step];
    if (!ParentOf(column, step).is_wrapper && path[step] != field.key && path[step] != field.name) {
      return false;
    }
  }
  return column.view != Column::View::kOverflow || path[0] == kOverflowColumn;
}

}  // namespace

std::vector<const Column*> Property::OfType(std::string_view suffix) const {
  std::vector<const Column*> columns;
  for (const Column& column : typed) {
    if (SuffixOfValues(column) == suffix) columns.push_back(&column);
  }
  return columns;
}

std::optional<Property> FindProperty(const Field& root, std::span<const std::string> path) {
  const std::optional<Column> plain = FindColumn(root, path);
  if (!plain || !IsSpelledExactly(*plain, path)) return std::nullopt;
  Property property{.plain = *plain, .text = *plain};
  const Field* field = plain->fields.size() == path.size() ? plain->fields.back() : nullptr;
  const auto add = [&](std::span<const std::string> parent, const std::string& step) {
    std::vector<std::string> steps(parent.begin(), parent.end());
    steps.push_back(step);
    property.typed.push_back(FindColumn(root, steps).value_or(Column()));
  };
  if (field != nullptr && field->is_wrapper) {
    for (const Field& member : field->children) add(path, member.key);
    return property;
  }
  if (field == nullptr || field->key != path.back()) {
    property.typed.push_back(*plain);
    return property;
  }
  const Field& parent = ParentOf(*plain, path.size() - 1);
  for (const Field& sibling : parent.children) {
    if (sibling.key != field->key) continue;
    add(path.first(path.size() - 1), parent.is_wrapper ? sibling.key : sibling.name);
  }
  if (property.typed.size() > 1 || (plain->is_stored() && plain->type != ColumnType::kString)) {
    property.text.view = Column::View::kText;
    property.text.type = ColumnType::kString;
    property.text.suffix = {};
  }
  return property;
}

}  // namespace parallax::lake
