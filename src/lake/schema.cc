#include "lake/schema.h"

#include <algorithm>
#include <array>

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
              .overflowed = json["overflowed"].boolean()};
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

Field PlainField(std::string_view name, Type type) {
  return {std::string(name), std::string(name), std::string(name), type};
}

Field EmptySchema() {
  return {.type = Type::kObject,
          .children = {PlainField(kRidColumn, Type::kString),
                       PlainField(kTimestampColumn, Type::kInteger),
                       PlainField(kEtagColumn, Type::kString), PlainField("id", Type::kString)}};
}

std::size_t CountFields(const Field& root) {
  std::size_t count = root.children.size();
  for (const Field& child : root.children) count += CountFields(child);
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
