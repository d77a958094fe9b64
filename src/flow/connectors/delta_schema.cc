#include "flow/connectors/delta_schema.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "external/delta_table.h"
#include "flow/connectors/draft.h"

namespace parallax::flow {
namespace {

// Delta spells the scalar types as a script does.
Status WriteDeltaType(document::JsonWriter& json, const dataflow::Type& type) {
  if (!type.is_json()) {
    json.String(dataflow::TypeName(type));
    return {};
  }
  json.BeginObject().Key("type");
  if (type.is(dataflow::Kind::kArray)) {
    json.String("array").Key("containsNull").Boolean(true).Key("elementType");
    RETURN_IF_ERROR(WriteDeltaType(json, type.element()));
  } else if (type.is(dataflow::Kind::kMap)) {
    json.String("map").Key("keyType").String("string").Key("valueContainsNull").Boolean(true);
    RETURN_IF_ERROR(WriteDeltaType(json.Key("valueType"), type.element()));
  } else {
    json.String("struct").Key("fields").BeginArray();
    std::set<std::string> names;
    for (const auto& [name, member] : type.members) {
      if (name.empty() || name.find_first_of(" ,;{}()\n\t=") != std::string::npos) {
        return Fail(ErrorCode::kInvalidArgument,
                    "Delta takes no space and none of ,;{{}}()= in a name: rename '{}' with select",
                    Abbreviate(name));
      }
      if (!names.insert(FoldCase(name)).second) {
        return Fail(ErrorCode::kInvalidArgument,
                    "Delta takes no names that differ only in case, as '{}' does",
                    Abbreviate(name));
      }
      RETURN_IF_ERROR(
          WriteDeltaType(json.BeginObject().Key("name").String(name).Key("type"), member));
      json.Key("nullable").Boolean(true).Key("metadata").Json("{}").EndObject();
    }
    json.EndArray();
  }
  json.EndObject();
  return {};
}

Result<dataflow::Type> ReadDeltaType(const document::Value& json) {
  const std::string_view nested = json["type"].string();
  if (nested == "array") return ReadDeltaType(json["elementType"]).transform(dataflow::ArrayOf);
  if (nested == "map" && json["keyType"].string() == "string") {
    ASSIGN_OR_RETURN(dataflow::Type value, ReadDeltaType(json["valueType"]));
    return dataflow::MapOf({dataflow::Kind::kString}, std::move(value));
  }
  if (nested == "struct") {
    dataflow::Type type{dataflow::Kind::kStruct};
    for (const document::Value& field : json["fields"]) {
      if (!field["nullable"].boolean() || field["metadata"]["delta.invariants"].exists()) {
        return Fail(ErrorCode::kUnsupported,
                    "writing to a column with a constraint, as '{}' has, is not supported",
                    Abbreviate(field["name"].string()));
      }
      type.members.push_back({std::string(field["name"].string())});
      ASSIGN_OR_RETURN(type.members.back().type, ReadDeltaType(field["type"]));
    }
    return type;
  }
  dataflow::Type type = dataflow::TypeOf(external::SparkTypeNamed(json.string()));
  if (dataflow::TypeName(type) == json.string()) return type;
  return Fail(ErrorCode::kUnsupported, "writing to a column of the type {} is not supported",
              Abbreviate(json.json()));
}

Result<bool> GrowType(dataflow::Type& held, const dataflow::Type& given, std::string_view name) {
  using dataflow::Kind;
  const dataflow::Type stored = StoredType(given);
  if (held == stored || given.is(Kind::kNull) || held.is(Kind::kString)) return false;
  if (held.kind == given.kind && held.is(Kind::kStruct))
    return GrowToHold(held.members, given.members);
  if (held.kind == given.kind && held.is_json())
    return GrowType(held.members.back().type, given.element(), name);
  const auto is_plain_number = [](const dataflow::Type& type) {
    return type.is_integer() || type.is_floating();
  };
  if (!is_plain_number(held) || !is_plain_number(stored)) {
    return Fail(ErrorCode::kInvalidArgument,
                "the table's '{}' is {}, and the flow's is {}: cast it", Abbreviate(name),
                dataflow::TypeName(held), dataflow::TypeName(given));
  }
  const Kind wider =
      held.is_integer() == stored.is_integer() ? std::max(held.kind, stored.kind) : Kind::kDouble;
  return std::exchange(held.kind, wider) != wider;
}

}  // namespace

Result<std::string> WriteDeltaSchema(const DeltaColumns& columns) {
  std::string text;
  document::JsonWriter json(text);
  RETURN_IF_ERROR(WriteDeltaType(json, {.kind = dataflow::Kind::kStruct, .members = columns}));
  return text;
}

Result<DeltaColumns> ReadDeltaSchema(std::string_view json) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* schema, parser.ParseObject(json));
  ASSIGN_OR_RETURN(dataflow::Type row, ReadDeltaType(*schema));
  return std::move(row.members);
}

Result<bool> GrowToHold(DeltaColumns& table, std::span<const dataflow::Column> given) {
  StringMap<std::size_t> places;
  for (std::size_t i = 0; i < table.size(); ++i) places.emplace(FoldCase(table[i].name), i);
  bool is_widened = false;
  for (const auto& [name, type] : given) {
    const auto place = places.extract(FoldCase(name));
    if (place.empty()) {
      table.push_back({name, StoredType(type)});
      continue;
    }
    ASSIGN_OR_RETURN(const bool has_widened, GrowType(table[place.mapped()].type, type, name));
    is_widened |= has_widened;
  }
  return is_widened;
}

}  // namespace parallax::flow
