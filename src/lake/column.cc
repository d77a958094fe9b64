#include "lake/column.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "lake/bson_types.h"
#include "lake/field_names.h"
#include "lake/suffix.h"

namespace parallax::lake {
namespace {

using document::Type;
using PropertyPath = std::span<const std::string>;
using View = Column::View;

constexpr std::string_view kTextName = "text";

struct Suffix {
  std::string_view name;
  ColumnType type;  // Unless a field says otherwise.
  bool is_part_of_number = false;
};

// Those of type kNull give NULL: a null does, and no JSON value has one of MongoDB's types.
constexpr auto kSuffixes = std::to_array<Suffix>({
    {"array", ColumnType::kJson},
    {"binary", ColumnType::kNull},
    {"bool", ColumnType::kBoolean},
    {"date", ColumnType::kNull},
    {kFloat64Suffix, ColumnType::kDouble, true},
    {kInt32Suffix, ColumnType::kInteger, true},
    {kInt64Suffix, ColumnType::kInteger, true},
    {kNullSuffix, ColumnType::kNull},
    {kNumberSuffix, ColumnType::kDouble},
    {"object", ColumnType::kJson},
    {"objectId", ColumnType::kNull},
    {"string", ColumnType::kString},
    {"timestamp", ColumnType::kNull},
});

std::optional<Suffix> FindSuffix(const Field& root, std::string_view name) {
  for (const TaggedType& tagged : TaggedTypes()) {
    if (root.holds_bson && EqualsIgnoreAsciiCase(tagged.suffix, name))
      return Suffix{tagged.suffix, ColumnTypeOf(tagged.field_type)};
  }
  const auto* found = std::ranges::find_if(
      kSuffixes, [&](const Suffix& suffix) { return EqualsIgnoreAsciiCase(suffix.name, name); });
  if (found == kSuffixes.end()) return std::nullopt;
  return Suffix{found->name, found->type, found->is_part_of_number && !root.holds_bson};
}

template <typename Predicate>
const Field* FindChild(const Field& object, Predicate matches) {
  const auto found = std::ranges::find_if(object.children, matches);
  return found == object.children.end() ? nullptr : &*found;
}

const Field* FindByKey(const Field& object, std::string_view key) {
  return FindChild(object, [&](const Field& child) { return child.key == key; });
}

const Field* FindByName(const Field& object, std::string_view name) {
  const Field* exact = FindChild(object, [&](const Field& child) { return child.name == name; });
  if (exact == nullptr) exact = FindByKey(object, name);
  if (exact != nullptr) return exact;
  const std::string folded = FoldCase(name);
  return FindChild(object, [&](const Field& child) {
    return !child.has_namesake && FoldCase(child.name) == folded;
  });
}

// The field that has the values of one type of the same property as `field`.
const Field* FindSibling(const Field& object, const Field& field, std::string_view type_name) {
  return FindChild(object, [&](const Field& sibling) {
    return sibling.key == field.key && !sibling.is_wrapper &&
           EqualsIgnoreAsciiCase(FamilyName(sibling.type), type_name);
  });
}

Column Into(Column column, const Field& field) {
  column.fields.push_back(&field);
  column.name = field.name;
  column.type = ColumnTypeOf(field.type);
  column.view = field.is_wrapper                   ? View::kWrapped
                : column.type == ColumnType::kJson ? View::kOneType
                                                   : View::kStored;
  column.suffix = column.view == View::kOneType ? SuffixOf(field.type) : "";
  return column;
}

Column Viewed(Column column, View view, ColumnType type, std::string_view suffix = {}) {
  column.view = view;
  column.type = type;
  column.suffix = suffix;
  return column;
}

Column Overflow(const Field& root) {
  return {.name = std::string(kOverflowColumn),
          .type = ColumnType::kJson,
          .view = View::kOverflow,
          .root = &root};
}

// Each of these extends `column` by the rest of its path.

std::optional<Column> FindInObject(Column column, const Field& object, PropertyPath path);

std::optional<Column> FindInResidual(Column column, PropertyPath path) {
  column.name = path.back();
  if (column.root->representation == Representation::kWellDefined) {
    column.residual_keys.append_range(path);
    return Viewed(std::move(column), View::kText, ColumnType::kAny);
  }
  column.residual_keys.push_back(path[0]);
  if (path.size() == 1) return Viewed(std::move(column), View::kWrapped, ColumnType::kJson);
  const std::optional<Suffix> suffix = FindSuffix(*column.root, path[1]);
  if (!suffix) return std::nullopt;
  column.name = suffix->name;
  if (path.size() == 2)
    return Viewed(std::move(column), View::kOneType, suffix->type, suffix->name);
  if (suffix->name != SuffixOf(Type::kObject)) return std::nullopt;
  return FindInResidual(std::move(column), path.subspan(2));
}

std::optional<Column> FindInWrapper(Column column, const Field& wrapper, PropertyPath path) {
  const std::optional<Suffix> suffix = FindSuffix(*column.root, path[0]);
  if (!suffix) return std::nullopt;
  const Field* member =
      FindByKey(wrapper, suffix->is_part_of_number ? kNumberSuffix : suffix->name);
  if (path.size() > 1) {
    if (member == nullptr || member->type != Type::kObject) return std::nullopt;
    return FindInObject(Into(std::move(column), *member), *member, path.subspan(1));
  }
  if (member != nullptr && suffix->type != ColumnType::kNull) {
    column = Into(std::move(column), *member);
    if (!suffix->is_part_of_number) return column;
  }
  column.name = suffix->name;
  return Viewed(std::move(column), View::kOneType, suffix->type, suffix->name);
}

// A name such as price__text, or price__number where numbers are in the plain column.
std::optional<Column> FindMarked(Column column, const Field& object, std::string_view name) {
  const std::size_t mark = name.rfind(kSiblingMark);
  if (mark == std::string_view::npos) return std::nullopt;
  const Field* field = FindByName(object, name.substr(0, mark));
  if (field == nullptr) return std::nullopt;
  const std::string_view type_name = name.substr(mark + kSiblingMark.size());
  if (EqualsIgnoreAsciiCase(type_name, kTextName)) {
    return Viewed(Into(std::move(column), *field), View::kText, ColumnType::kString);
  }
  field = FindSibling(object, *field, type_name);
  return field == nullptr ? std::nullopt : std::optional(Into(std::move(column), *field));
}

std::optional<Column> FindInObject(Column column, const Field& object, PropertyPath path) {
  const Field* field = FindByName(object, path[0]);
  if (field == nullptr) {
    if (std::optional<Column> marked = FindMarked(column, object, path[0])) {
      if (path.size() == 1) return marked;
      field = marked->fields.back();
    } else {
      return object.overflowed ? FindInResidual(std::move(column), path) : std::nullopt;
    }
  }
  if (path.size() == 1) return Into(std::move(column), *field);
  if (field->is_wrapper) {
    return FindInWrapper(Into(std::move(column), *field), *field, path.subspan(1));
  }
  // Whatever the plain column's type is, only the property's objects lead further.
  field = FindSibling(object, *field, TypeName(Type::kObject));
  if (field == nullptr) return std::nullopt;
  return FindInObject(Into(std::move(column), *field), *field, path.subspan(1));
}

}  // namespace

ColumnType ColumnTypeOf(Type type) {
  switch (type) {
    case Type::kNull: return ColumnType::kNull;
    case Type::kBoolean: return ColumnType::kBoolean;
    case Type::kInteger: return ColumnType::kInteger;
    case Type::kDouble: return ColumnType::kDouble;
    case Type::kArray:
    case Type::kObject: return ColumnType::kJson;
    default: return ColumnType::kString;
  }
}

std::vector<Column> TopLevelColumns(const Field& root) {
  std::vector<Column> columns;
  columns.reserve(root.children.size() + 1);
  for (const Field& field : root.children) columns.push_back(Into({.root = &root}, field));
  if (root.overflowed) columns.push_back(Overflow(root));
  std::ranges::rotate(columns, columns.begin() + kSystemFields);
  return columns;
}

std::optional<Column> FindColumn(const Field& root, PropertyPath path) {
  if (root.overflowed && path.size() == 1 && EqualsIgnoreAsciiCase(path[0], kOverflowColumn)) {
    return Overflow(root);
  }
  return FindInObject({.root = &root}, root, path);
}

}  // namespace parallax::lake
