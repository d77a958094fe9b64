#include "spark/columns.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "lake/arrow_bridge.h"
#include "lake/delta_state.h"
#include "lake/field_names.h"

namespace parallax::spark {
namespace {

using document::Type;
using lake::Field;

const Field* FindShown(const Field& object, std::string_view name) {
  const auto found = std::ranges::find(object.children, name, &Field::name);
  return found == object.children.end() ? nullptr : &*found;
}

// No file has a column for a property that has only been null or empty, but a notebook may name it.
void GiveTypes(Field& field) {
  if (field.is_stored()) {
    std::ranges::for_each(field.children, GiveTypes);
  } else if (field.type == Type::kArray) {
    field.children = {lake::PlainField("", Type::kString)};
  } else {
    field.type = Type::kString;
    field.children.clear();
  }
}

// Spark takes a few more names than SQL does for the same.
void SeparateNames(Field& field) {
  std::unordered_set<std::string> taken;
  for (Field& child : field.children) {
    if (taken.contains(lake::FoldAsSpark(child.name))) child.name = child.stored_name;
    while (!taken.insert(lake::FoldAsSpark(child.name)).second) child.name += '_';
    SeparateNames(child);
  }
}

void UseShownNames(Field& field) {
  field.stored_name = field.name;
  std::ranges::for_each(field.children, UseShownNames);
}

Field Readable(Field root) {
  GiveTypes(root);
  SeparateNames(root);
  std::ranges::rotate(root.children, root.children.begin() + lake::kSystemFields);
  if (!FindShown(root, lake::kResidualColumn)) root.children.push_back(lake::ResidualField());
  return root;
}

Status KeepWanted(Field& field, const document::Value& type) {
  if (field.type == Type::kArray) return KeepWanted(field.children.front(), type["elementType"]);
  if (field.type != Type::kObject) return {};
  std::vector<Field> kept;
  for (const document::Value& member : type["fields"]) {
    const std::string_view name = member["name"].string();
    const Field* child = FindShown(field, name);
    if (!child || std::ranges::contains(kept, name, &Field::name)) {
      return Fail(ErrorCode::kInvalidArgument, "the column '{}' is unknown or repeated",
                  Abbreviate(name));
    }
    RETURN_IF_ERROR(KeepWanted(kept.emplace_back(*child), member["type"]));
  }
  field.children = std::move(kept);
  return {};
}

}  // namespace

std::string ShownSchema(const Field& root) {
  Field shown = Readable(root);
  UseShownNames(shown);
  return lake::SparkSchemaOf(shown);
}

Result<Field> ChooseFields(const Field& root, const document::Value& wanted) {
  Field chosen = Readable(root);
  RETURN_IF_ERROR(KeepWanted(chosen, wanted));
  return chosen;
}

std::vector<const Field*> FindFields(const Field& root, std::span<const std::string> names) {
  std::vector<const Field*> fields;
  for (const std::string& name : names) {
    const Field& parent = fields.empty() ? root : *fields.back();
    if (parent.type != Type::kObject || !fields.emplace_back(FindShown(parent, name))) return {};
  }
  return fields;
}

}  // namespace parallax::spark
