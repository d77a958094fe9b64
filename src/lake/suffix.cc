#include "lake/suffix.h"

namespace parallax::lake {

using document::Type;
using document::Value;

std::string_view SuffixOf(Type type) {
  switch (type) {
    case Type::kMissing: break;
    case Type::kNull: return kNullSuffix;
    case Type::kBoolean: return "bool";
    case Type::kInteger:
    case Type::kDouble: return kNumberSuffix;
    case Type::kString: return "string";
    case Type::kArray: return "array";
    case Type::kObject: return "object";
  }
  return {};
}

void WriteWrapped(const Value& value, document::JsonWriter& json) {
  WriteWithWrappedContents(value, json.BeginObject().Key(SuffixOf(value.type())));
  json.EndObject();
}

void WriteWithWrappedContents(const Value& value, document::JsonWriter& json) {
  if (value.is(Type::kObject)) {
    json.BeginObject();
    for (const Value& property : value) WriteWrapped(property, json.Key(property.key()));
    json.EndObject();
  } else if (value.is(Type::kArray)) {
    json.BeginArray();
    for (const Value& element : value) WriteWrapped(element, json);
    json.EndArray();
  } else {
    json.Write(value);
  }
}

}  // namespace parallax::lake
