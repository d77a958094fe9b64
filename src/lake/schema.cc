#include "lake/schema.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::lake {
namespace {

using document::JsonWriter;
using document::Type;
using document::Value;

constexpr std::array<std::string_view, 8> kTypeNames = {"missing", "null",   "boolean", "integer",
                                                        "double",  "string", "array",   "object"};

void WriteField(JsonWriter& json, const Field& field) {
  json.BeginObject().Key("key").String(field.key).Key("type").String(TypeName(field.type));
  if (field.name != field.key) json.Key("name").String(field.name);
  if (field.stored_name != field.key) json.Key("storedName").String(field.stored_name);
  if (field.overflowed) json.Key("overflowed").Boolean(true);
  if (field.has_namesake) json.Key("hasNamesake").Boolean(true);
  if (field.is_wrapper) json.Key("isWrapper").Boolean(true);
  if (field.representation == Representation::kFullFidelity) json.Key("fullFidelity").Boolean(true);
  if (field.holds_bson) json.Key("bson").Boolean(true);
  if (!field.children.empty()) {
    json.Key("children").BeginArray();
    for (const Field& child : field.children) WriteField(json, child);
    json.EndArray();
  }
  json.EndObject();
}

Result<Field> ReadField(const Value& json) {
  const auto* type = std::ranges::find(kTypeNames, json["type"].string());
  if (type == kTypeNames.end()) {
    return Fail(ErrorCode::kCorruption, "the schema has a field of unknown type");
  }
  const auto name_or_key = [&](std::string_view property) {
    return std::string(json[json[property].exists() ? property : "key"].string());
  };
  Field field{.key = std::string(json["key"].string()),
              .name = name_or_key("name"),
              .stored_name = name_or_key("storedName"),
              .type = static_cast<Type>(type - kTypeNames.begin()),
              .overflowed = json["overflowed"].boolean(),
              .has_namesake = json["hasNamesake"].boolean(),
              .is_wrapper = json["isWrapper"].boolean(),
              .holds_bson = json["bson"].boolean()};
  if (json["fullFidelity"].boolean()) field.representation = Representation::kFullFidelity;
  for (const Value& child : json["children"]) {
    ASSIGN_OR_RETURN(field.children.emplace_back(), ReadField(child));
  }
  return field;
}

}  // namespace

bool Field::is_stored() const {
  if (type != Type::kArray && type != Type::kObject) return type != Type::kNull;
  return std::ranges::any_of(children, &Field::is_stored);
}

std::string_view TypeName(Type type) { return kTypeNames[static_cast<std::size_t>(type)]; }

std::string_view FamilyName(Type type) {
  return Family(type) == Type::kInteger ? "number" : TypeName(type);
}

std::string_view RepresentationName(Representation representation) {
  return representation == Representation::kFullFidelity ? "full-fidelity" : "well-defined";
}

Result<Representation> ParseRepresentation(std::string_view name) {
  std::string letters = AsciiLower(name);
  std::erase(letters, '-');
  if (letters == "welldefined") return Representation::kWellDefined;
  if (letters == "fullfidelity") return Representation::kFullFidelity;
  return Fail(ErrorCode::kInvalidArgument,
              "a schema representation is well-defined or full-fidelity, not '{}'",
              Abbreviate(name));
}

Field PlainField(std::string_view name, Type type) {
  return {std::string(name), std::string(name), std::string(name), type};
}

Field EmptySchema(Representation representation) {
  return {.type = Type::kObject,
          .children = {PlainField(kRidColumn, Type::kString),
                       PlainField(kTimestampColumn, Type::kInteger),
                       PlainField(kEtagColumn, Type::kString), PlainField("id", Type::kString)},
          .representation = representation};
}

Field EmptyBsonSchema() {
  Field root = EmptySchema(Representation::kFullFidelity);
  root.children.resize(kSystemFields);
  root.holds_bson = true;
  return root;
}

std::size_t CountFields(const Field& root) {
  std::size_t count = 0;
  for (const Field& child : root.children) count += CountFields(child) + (child.is_wrapper ? 0 : 1);
  return count;
}

bool IsWidened(const Field& before, const Field& after) {
  if (before.type == Type::kInteger) return after.type == Type::kDouble;
  for (std::size_t i = 0; i < before.children.size(); ++i) {
    if (IsWidened(before.children[i], after.children[i])) return true;
  }
  return false;
}

std::string SerializeSchema(const Field& root) {
  std::string text;
  JsonWriter json(text);
  WriteField(json, root);
  return text;
}

Result<Field> ParseSchema(std::string_view json) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* root, parser.ParseObject(json));
  return ReadField(*root);
}

}  // namespace parallax::lake
