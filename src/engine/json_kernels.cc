#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/kernels.h"
#include "plan/json_path.h"
#include "plan/query_error.h"

namespace parallax::engine::kernels {
namespace {

using plan::JsonItem;
using plan::JsonKind;
using plan::JsonMember;
using plan::JsonPath;
using plan::QueryError;

// A path is nearly always the same from row to row. The result is valid until the next call.
Result<const JsonPath*> ParsePath(Text text) {
  thread_local std::string last_text = "$";
  thread_local JsonPath last_path;
  if (text != last_text) {
    ASSIGN_OR_RETURN(last_path, JsonPath::Parse(text));
    last_text = text;
  }
  return &last_path;
}

// Empty if a lax path finds nothing, or the wrong kind of thing.
Result<std::optional<JsonItem>> FindOfKind(Text json, const JsonPath& path, bool wants_scalar) {
  ASSIGN_OR_RETURN(const std::optional<JsonItem> item, plan::FindJson(json, path.steps));
  if (item && item->kind == JsonKind::kNull) return std::nullopt;
  if (item && item->is_scalar() == wants_scalar) return item;
  if (!path.is_strict) return std::nullopt;
  if (!item) return plan::JsonPathNotFound(path);
  return QueryError(wants_scalar ? 13623 : 13624, "the JSON path {} does not lead to {}",
                    Abbreviate(path.ToString()),
                    wants_scalar ? "a scalar" : "an object or an array");
}

// `from` and `to` point into `json`.
Result<std::string> Overwrite(Text json, const char* from, const char* to, Text replacement) {
  ASSIGN_OR_RETURN(const std::string start, Concat(Text(json.begin(), from), replacement));
  return Concat(start, Text(to, json.end()));
}

Result<std::string> AddMember(Text json, const JsonItem& container, Text member) {
  const char* close = container.json.end() - 1;
  const bool is_empty = TrimWhitespace(container.json.substr(1)).size() == 1;
  return Overwrite(json, close, close, Formatted("{}{}", is_empty ? "" : ",", member));
}

// One comma goes with it: that after it, or else that before.
Result<std::string> RemoveMember(Text json, const JsonItem& object, const JsonItem& value) {
  const std::vector<JsonMember> members = plan::ListJson(object);
  const auto member = std::ranges::find(
      members, value.json.begin(), [](const JsonMember& each) { return each.value.json.begin(); });
  if (member + 1 != members.end()) {
    return Overwrite(json, member->key.json.begin(), member[1].key.json.begin(), "");
  }
  const bool is_only = member == members.begin();
  return Overwrite(json, is_only ? member->key.json.begin() : member[-1].value.json.end(),
                   value.json.end(), "");
}

}  // namespace

Result<std::optional<std::string>> JsonValue(Text json, Text path, Integer most_characters) {
  ASSIGN_OR_RETURN(const JsonPath* parsed, ParsePath(path));
  ASSIGN_OR_RETURN(const std::optional<JsonItem> item, FindOfKind(json, *parsed, true));
  if (!item) return std::nullopt;
  std::string text = item->Text();
  if (most_characters == 0 || std::cmp_less_equal(CountCharacters(text), most_characters))
    return text;
  if (!parsed->is_strict) return std::nullopt;
  return QueryError(13625, "the string at the JSON path {} is longer than {} characters",
                    Abbreviate(path), most_characters);
}

Result<std::optional<Text>> JsonQuery(Text json, Text path) {
  ASSIGN_OR_RETURN(const JsonPath* parsed, ParsePath(path));
  ASSIGN_OR_RETURN(const std::optional<JsonItem> item, FindOfKind(json, *parsed, false));
  return item.transform([](const JsonItem& found) { return found.json; });
}

bool JsonExists(Text json, Text path) {
  const Result<const JsonPath*> parsed = ParsePath(path);
  return parsed && plan::FindJson(json, (*parsed)->steps).value_or(std::nullopt).has_value();
}

Integer JsonKindOf(Text json) {
  const Result<JsonItem> item = plan::ParseJson(json);
  return item ? std::to_underlying(item->kind) : -1;
}

Result<std::string> JsonModify(Text json, Text path, Text value) {
  ASSIGN_OR_RETURN(const JsonPath parsed, JsonPath::Parse(path, /*may_append=*/true));
  const std::span steps(parsed.steps);
  if (steps.empty() && !parsed.appends) {
    return QueryError(13619, "JSON_MODIFY cannot replace the whole text: the path needs a step");
  }
  RETURN_IF_ERROR(plan::ParseJson(json));
  ASSIGN_OR_RETURN(const std::optional<JsonItem> target, plan::FindJson(json, steps));
  if (!target && parsed.is_strict) return plan::JsonPathNotFound(parsed);
  if (target && parsed.appends) {
    if (target->kind == JsonKind::kArray) return AddMember(json, *target, value);
    if (!parsed.is_strict) return std::string(json);
    return QueryError(13621, "the JSON path {} does not lead to an array", Abbreviate(path));
  }
  const auto* key = std::get_if<std::string>(&steps.back());
  const bool removes = value == "null" && key != nullptr && !parsed.is_strict && !parsed.appends;
  if (target && !removes) return Overwrite(json, target->json.begin(), target->json.end(), value);
  ASSIGN_OR_RETURN(const auto parent, plan::FindJson(json, steps.first(steps.size() - 1)));
  if (!parent || parent->kind != JsonKind::kObject || key == nullptr) return std::string(json);
  if (removes) return target ? RemoveMember(json, *parent, *target) : std::string(json);
  return AddMember(json, *parent,
                   parsed.appends ? Formatted("\"{}\":[{}]", plan::EscapeJson(*key), value)
                                  : Formatted("\"{}\":{}", plan::EscapeJson(*key), value));
}

Result<std::string> EscapeJson(Text text) {
  std::string escaped = plan::EscapeJson(text);
  if (escaped.size() > limits::kComputedTextBytes) return TextTooLong();
  return escaped;
}

}  // namespace parallax::engine::kernels
