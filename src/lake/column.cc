#include "lake/column.h"

#include <algorithm>

#include "base/text.h"

namespace parallax::lake {
namespace {

using document::Type;

ColumnType TypeOf(const Field& field) {
  switch (field.type) {
    case Type::kNull: return ColumnType::kNull;
    case Type::kBoolean: return ColumnType::kBoolean;
    case Type::kInteger: return ColumnType::kInteger;
    case Type::kDouble: return ColumnType::kDouble;
    case Type::kArray:
    case Type::kObject: return ColumnType::kJson;
    default: return ColumnType::kString;
  }
}

template <typename Predicate>
const Field* FindChild(const Field& object, Predicate matches) {
  const auto found = std::ranges::find_if(object.children, matches);
  return found == object.children.end() ? nullptr : &*found;
}

const Field* FindByName(const Field& object, std::string_view name) {
  for (const auto spelling : {&Field::name, &Field::key}) {
    const Field* exact =
        FindChild(object, [&](const Field& child) { return child.*spelling == name; });
    if (exact != nullptr) return exact;
  }
  const std::string folded = FoldCase(name);
  return FindChild(object, [&](const Field& child) { return FoldCase(child.name) == folded; });
}

}  // namespace

std::vector<Column> TopLevelColumns(const Field& root) {
  std::vector<Column> columns;
  columns.reserve(root.children.size());
  for (const Field& field : root.children) columns.push_back({field.name, TypeOf(field), {&field}});
  std::ranges::rotate(columns, columns.begin() + kSystemFields);
  return columns;
}

std::optional<Column> FindColumn(const Field& root, std::span<const std::string> path) {
  Column column;
  const Field* object = &root;
  for (; !path.empty(); path = path.subspan(1)) {
    const Field* field = FindByName(*object, path.front());
    const std::string& key = field != nullptr ? field->key : path.front();
    if (field != nullptr && path.size() > 1) {
      // Whatever the plain column's type is, only the property's objects lead further.
      field = FindChild(*object, [&](const Field& sibling) {
        return sibling.key == key && sibling.type == Type::kObject;
      });
    }
    if (field == nullptr) {
      if (!object->overflowed) return std::nullopt;
      column.residual_keys.assign(path.begin(), path.end());
      column.residual_keys.front() = key;
      column.name = path.back();
      column.type = ColumnType::kAny;
      break;
    }
    column.fields.push_back(field);
    column.name = field->name;
    column.type = TypeOf(*field);
    object = field;
  }
  return column;
}

}  // namespace parallax::lake
