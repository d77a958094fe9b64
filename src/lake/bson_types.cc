#include "lake/bson_types.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"
#include "lake/suffix.h"

namespace parallax::lake {
namespace {

// A type that has only one value is a boolean that is never false.
constexpr auto kTaggedTypes = std::to_array<TaggedType>({
    {"$oid", "objectId", document::Type::kString},
    {"$date", kDateSuffix, document::Type::kString},
    {"$numberLong", kInt64Suffix, document::Type::kInteger},
    {"$numberDecimal", kDecimalSuffix, document::Type::kString},
    {"$binary", "binary", document::Type::kString},
    {"$timestamp", "timestamp", document::Type::kInteger},
    {"$numberDouble", kFloat64Suffix, document::Type::kDouble},
    {"$regularExpression", "regex", document::Type::kString},
    {"$code", "javascript", document::Type::kString},
    {"$symbol", "symbol", document::Type::kString},
    {"$dbPointer", "dbPointer", document::Type::kString},
    {"$minKey", "minKey", document::Type::kBoolean},
    {"$maxKey", "maxKey", document::Type::kBoolean},
    {"$undefined", "undefined", document::Type::kBoolean},
});

}  // namespace

bool IsBsonNumber(std::string_view suffix) {
  return suffix == kInt32Suffix || suffix == kInt64Suffix || suffix == kFloat64Suffix ||
         suffix == kDecimalSuffix;
}

std::span<const TaggedType> TaggedTypes() { return kTaggedTypes; }

TaggedValue ReadTagged(const document::Value& value) {
  using enum TaggedValue::Fit;
  if (!value.is(document::Type::kObject) || value.empty()) return {};
  const document::Value& inner = *value.begin();
  const std::string_view tag = inner.key();
  if (!tag.starts_with('$')) return {};
  const auto* type = std::ranges::find(kTaggedTypes, tag, &TaggedType::tag);
  if (type == kTaggedTypes.end()) return {};

  const auto text = [&](const document::Value& gist, bool is_all) {
    return TaggedValue{type, is_all ? kExact : kInPart, 0, gist.string()};
  };
  if (tag == "$numberLong")
    return {type, kExact, ParseNumber<std::int64_t>(inner.string()).value_or(0)};
  if (tag == "$timestamp") return {type, kExact, inner["t"].integer() << 32 | inner["i"].integer()};
  if (tag == "$numberDouble") return {type, kNotAtAll, 0, inner.string()};
  if (tag == "$date" && !inner.empty()) return {type, kNotAtAll, 0, inner["$numberLong"].string()};
  if (tag == "$binary") return text(inner["base64"], inner["subType"].string() == "00");
  if (tag == "$regularExpression") return text(inner["pattern"], inner["options"].string().empty());
  if (tag == "$dbPointer") return text(inner["$id"]["$oid"], false);
  return text(inner, !value["$scope"].exists());
}

const TaggedType* TaggedTypeOf(std::string_view suffix) {
  const auto* type = std::ranges::find(kTaggedTypes, suffix, &TaggedType::suffix);
  return type == kTaggedTypes.end() || suffix == kFloat64Suffix ? nullptr : type;
}

void WriteTagged(const TaggedValue& value, document::JsonWriter& json) {
  const std::string_view tag = value.type->tag;
  json.BeginObject().Key(tag);
  if (tag == "$numberLong") {
    json.String(std::to_string(value.integer));
  } else if (tag == "$timestamp") {
    json.BeginObject().Key("t").Integer(static_cast<std::uint32_t>(value.integer >> 32));
    json.Key("i").Integer(static_cast<std::uint32_t>(value.integer)).EndObject();
  } else if (tag == "$binary") {
    json.BeginObject().Key("base64").String(value.text).Key("subType").String("00").EndObject();
  } else if (tag == "$regularExpression") {
    json.BeginObject().Key("pattern").String(value.text).Key("options").String("").EndObject();
  } else if (value.type->field_type == document::Type::kBoolean) {
    json.Json(tag == "$undefined" ? "true" : "1");
  } else {
    json.String(value.text);
  }
  json.EndObject();
}

}  // namespace parallax::lake
