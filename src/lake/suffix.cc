#include "lake/suffix.h"

#include "lake/bson_types.h"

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

std::string_view Style::SuffixOf(const Value& value) const {
  if (!holds_bson) return lake::SuffixOf(value.type());
  if (value.is_number()) return value.is(Type::kInteger) ? kInt32Suffix : kFloat64Suffix;
  const TaggedType* tagged = ReadTagged(value).type;
  return tagged != nullptr ? tagged->suffix : lake::SuffixOf(value.type());
}

void Style::Write(const Value& value, document::JsonWriter& json) const {
  if (form != Form::kWrapped) return WriteContents(value, json);
  WriteContents(value, json.BeginObject().Key(SuffixOf(value)));
  json.EndObject();
}

void Style::WriteContents(const Value& value, document::JsonWriter& json) const {
  const TaggedValue tagged = holds_bson && form != Form::kExact ? ReadTagged(value) : TaggedValue();
  if (tagged.type != nullptr) {
    switch (tagged.type->field_type) {
      case Type::kInteger: json.Integer(tagged.integer); break;
      case Type::kBoolean: json.Boolean(true); break;
      default: json.String(tagged.text);
    }
  } else if (value.is(Type::kObject)) {
    json.BeginObject();
    for (const Value& property : value) Write(property, json.Key(property.key()));
    json.EndObject();
  } else if (value.is(Type::kArray)) {
    json.BeginArray();
    for (const Value& element : value) Write(element, json);
    json.EndArray();
  } else if (holds_bson && form != Form::kExact && value.is(Type::kDouble)) {
    json.Double(value.number());
  } else {
    json.Write(value);
  }
}

}  // namespace parallax::lake
