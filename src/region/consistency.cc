#include "region/consistency.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::region {
namespace {

constexpr std::string_view kSettingKind = "setting";
constexpr std::string_view kSettingName = "consistency";

constexpr auto kLevelNames = std::to_array<std::string_view>(
    {"Eventual", "ConsistentPrefix", "Session", "BoundedStaleness", "Strong"});

Result<std::int64_t> ReadBound(const document::Value& bound, std::int64_t most) {
  if (bound.integer() >= 1 && bound.integer() <= most) return bound.integer();
  return Fail(ErrorCode::kInvalidArgument, "'{}' must be a whole number from 1 to {}", bound.key(),
              most);
}

}  // namespace

std::string_view LevelName(Level level) { return kLevelNames[std::to_underlying(level)]; }

std::optional<Level> ParseLevel(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kLevelNames, [name](std::string_view each) { return EqualsIgnoreAsciiCase(each, name); });
  if (found == kLevelNames.end()) return std::nullopt;
  return static_cast<Level>(found - kLevelNames.begin());
}

Consistency Consistency::Of(const store::Catalog& catalog) {
  const store::Child* saved = catalog.FindChild(store::Child::kAccount, kSettingKind, kSettingName);
  return saved == nullptr ? Consistency() : FromJson(saved->body).value_or(Consistency());
}

Status Consistency::Save(store::Store& store) const {
  RETURN_IF_ERROR(store.PutChild(
      {.kind = std::string(kSettingKind), .name = std::string(kSettingName), .body = ToJson()},
      [](const store::Child*) { return Status(); }));
  return {};
}

Result<Consistency> Consistency::FromJson(std::string_view json) {
  thread_local document::Parser parser;  // A region comes here for each read.
  ASSIGN_OR_RETURN(const document::Value* object, parser.ParseObject(json));
  const std::optional<Level> level = ParseLevel((*object)["level"].string());
  if (!level) {
    return Fail(
        ErrorCode::kInvalidArgument,
        "the level must be Strong, BoundedStaleness, Session, ConsistentPrefix or Eventual");
  }
  Consistency consistency{.level = *level};
  for (const document::Value& value : *object) {
    if (value.key() == "maxSeconds") {
      ASSIGN_OR_RETURN(const std::int64_t seconds, ReadBound(value, 24L * 60 * 60));
      consistency.most_age = std::chrono::seconds(seconds);
    } else if (value.key() == "maxChanges") {
      ASSIGN_OR_RETURN(consistency.most_changes,
                       ReadBound(value, std::numeric_limits<std::int32_t>::max()));
    } else if (value.key() != "level") {
      return Fail(ErrorCode::kUnsupported, "the property '{}' is not supported",
                  Abbreviate(value.key()));
    }
  }
  return consistency;
}

std::string Consistency::ToJson() const {
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject().Key("level").String(LevelName(level));
  json.Key("maxSeconds").Integer(most_age.count());
  if (most_changes) json.Key("maxChanges").Integer(static_cast<std::int64_t>(*most_changes));
  json.EndObject();
  return text;
}

}  // namespace parallax::region
