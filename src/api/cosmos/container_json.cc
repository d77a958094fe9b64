#include "api/cosmos/container_json.h"

#include <algorithm>
#include <array>
#include <limits>

#include "api/cosmos/view_json.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/parser.h"
#include "index/policy.h"
#include "lang/nosql/settings.h"
#include "store/expiry.h"

namespace parallax::api::cosmos {
namespace {

using document::JsonWriter;
using document::Type;
using document::Value;
using SchemeKind = store::PartitionScheme::Kind;

struct EchoedSetting {
  std::string_view name;
  std::string_view default_json;  // Empty leaves the setting out.
  Type type = Type::kObject;
};

// The store does not act on these, so they are kept and given back. Indexes read the first, and
// queries the last four.
constexpr std::array<EchoedSetting, 6> kEchoedSettings = {{
    {"indexingPolicy", ""},
    {"conflictResolutionPolicy",
     R"({"mode":"LastWriterWins","conflictResolutionPath":"/_ts","conflictResolutionProcedure":""})"},
    {"geospatialConfig", R"({"type":"Geography"})"},
    {"computedProperties", "", Type::kArray},
    {"vectorEmbeddingPolicy", ""},
    {"fullTextPolicy", ""},
}};

// True for null, and for a policy with nothing in it, as in {"uniqueKeys": []}.
bool AsksNothing(const Value& value) {
  if (value.is(Type::kObject)) return std::ranges::all_of(value, AsksNothing);
  return value.is(Type::kNull) || (value.is(Type::kArray) && value.empty());
}

Status CheckSupported(const Value& definition) {
  for (const Value& setting : definition) {
    const std::string_view name = setting.key();
    const bool is_known = name == "id" || name == "partitionKey" ||
                          name == "analyticalStorageTtl" || name == "defaultTtl" ||
                          name == "uniqueKeyPolicy" || name == "changeFeedPolicy" ||
                          name.starts_with('_') || IsViewProperty(name) ||
                          std::ranges::contains(kEchoedSettings, name, &EchoedSetting::name);
    if (!is_known && !AsksNothing(setting)) {
      return Fail(ErrorCode::kUnsupported, "the container setting '{}' is not supported",
                  Abbreviate(name));
    }
  }
  return {};
}

Result<store::PartitionScheme> ReadPartitioning(const Value& key) {
  if (!key.is(Type::kObject)) {
    return Fail(ErrorCode::kInvalidArgument,
                R"(a container needs a partitionKey, such as {{"paths": ["/id"]}})");
  }
  std::vector<std::string> paths = key["paths"].strings();
  const std::string_view kind = key["kind"].exists() ? key["kind"].string() : "Hash";
  const Value& version = key["version"];
  // The Java SDK sends the name of its constant.
  const bool is_version_1 = version.number() == 1 || version.string() == "V1";
  const bool is_version_2 = version.number() == 2 || version.string() == "V2";
  if (version.exists() && !AsksNothing(version) && !is_version_1 && !is_version_2) {
    return Fail(ErrorCode::kInvalidArgument, "a partition key's version must be 1 or 2");
  }
  if (EqualsIgnoreAsciiCase(kind, "MultiHash")) {
    return store::PartitionScheme::Make(SchemeKind::kMultiHash, std::move(paths));
  }
  if (!EqualsIgnoreAsciiCase(kind, "Hash")) {
    return Fail(ErrorCode::kUnsupported,
                "the partition key kind {} is not supported: use Hash or MultiHash",
                Abbreviate(key["kind"].json()));
  }
  return store::PartitionScheme::Make(is_version_2 ? SchemeKind::kHashV2 : SchemeKind::kHashV1,
                                      std::move(paths));
}

Result<std::vector<store::UniqueKey>> ReadUniqueKeys(const Value& policy,
                                                     const store::Container* current) {
  std::vector<store::UniqueKey> keys;
  // Some SDKs leave the policy out of a replacement.
  if (!policy.exists() || AsksNothing(policy)) {
    return current != nullptr ? current->settings.unique_keys : keys;
  }
  const Value& list = policy["uniqueKeys"];
  if (!list.is(Type::kArray) ||
      std::cmp_greater(std::ranges::distance(list), limits::kUniqueKeys)) {
    return Fail(
        ErrorCode::kInvalidArgument,
        R"(uniqueKeyPolicy lists up to {} keys, as in {{"uniqueKeys": [{{"paths": ["/email"]}}]}})",
        limits::kUniqueKeys);
  }
  for (const Value& key : list) {
    ASSIGN_OR_RETURN(keys.emplace_back(), store::UniqueKey::Make(key["paths"].strings()));
  }
  return keys;
}

Result<std::optional<std::int32_t>> ReadAnalyticalTtl(const Value& ttl,
                                                      const store::Container* current) {
  if (!ttl.exists() || ttl.is(Type::kNull)) {
    return current != nullptr ? current->settings.analytical_ttl_seconds : std::nullopt;
  }
  if (!ttl.is(Type::kInteger) || ttl.integer() < store::kKeepForever ||
      ttl.integer() > std::numeric_limits<std::int32_t>::max()) {
    return Fail(
        ErrorCode::kInvalidArgument,
        "analyticalStorageTtl must be -1 (for ever), 0 (off) or a number of seconds, not {}",
        Abbreviate(ttl.json()));
  }
  if (ttl.integer() == 0) return std::nullopt;
  return static_cast<std::int32_t>(ttl.integer());
}

Result<std::optional<std::int32_t>> ReadFeedRetention(const Value& policy,
                                                      const store::Container* current) {
  // Some SDKs leave the policy out of a replacement, and a shorter retention cannot be undone.
  if (!policy.exists() || AsksNothing(policy)) {
    return current != nullptr ? current->settings.feed_retention_minutes : std::nullopt;
  }
  const Value& minutes = policy["retentionDuration"];
  if (!minutes.is(Type::kInteger) || std::ranges::distance(policy) != 1 || minutes.integer() < 0 ||
      minutes.integer() > std::numeric_limits<std::int32_t>::max()) {
    return Fail(
        ErrorCode::kInvalidArgument,
        "changeFeedPolicy must have only a retentionDuration, in whole minutes or 0 for the "
        "server's own, and is {}",
        Abbreviate(policy.json()));
  }
  if (minutes.integer() == 0) return std::nullopt;
  return static_cast<std::int32_t>(minutes.integer());
}

}  // namespace

Result<store::ContainerSettings> ReadSettings(const Value& definition,
                                              const store::Container* current) {
  RETURN_IF_ERROR(CheckSupported(definition));
  RETURN_IF_ERROR(lang::nosql::Settings::Of(definition).Check());
  RETURN_IF_ERROR(index::Policy::Of(definition["indexingPolicy"]));
  store::ContainerSettings settings{.client_properties = ""};
  if (current != nullptr) settings.link = current->settings.link;
  ASSIGN_OR_RETURN(settings.partitioning, ReadPartitioning(definition["partitionKey"]));
  // SDKs fill in a version of their own choosing, and a replacement cannot change it.
  if (current != nullptr &&
      settings.partitioning.paths() == current->settings.partitioning.paths()) {
    settings.partitioning = current->settings.partitioning;
  }
  ASSIGN_OR_RETURN(settings.unique_keys, ReadUniqueKeys(definition["uniqueKeyPolicy"], current));
  ASSIGN_OR_RETURN(settings.analytical_ttl_seconds,
                   ReadAnalyticalTtl(definition["analyticalStorageTtl"], current));
  ASSIGN_OR_RETURN(settings.default_ttl_seconds, store::ReadTtl(definition["defaultTtl"]));
  if (current != nullptr && settings.default_ttl_seconds != current->settings.default_ttl_seconds)
    RETURN_IF_ERROR(current->CheckNotLinked());
  ASSIGN_OR_RETURN(settings.feed_retention_minutes,
                   ReadFeedRetention(definition["changeFeedPolicy"], current));
  JsonWriter json(settings.client_properties);
  json.BeginObject();
  for (const EchoedSetting& setting : kEchoedSettings) {
    const Value& value = definition[setting.name];
    if (!value.exists() || value.is(Type::kNull)) continue;
    if (!value.is(setting.type)) {
      return Fail(ErrorCode::kInvalidArgument, "{} must be an {}", setting.name,
                  setting.type == Type::kArray ? "array" : "object");
    }
    json.Key(setting.name).Write(value);
  }
  json.EndObject();
  return settings;
}

void WriteSettings(const store::ContainerSettings& settings, JsonWriter& json) {
  const store::PartitionScheme& scheme = settings.partitioning;
  json.Key("partitionKey").BeginObject().Key("paths").Strings(scheme.paths());
  json.Key("kind").String(scheme.kind() == SchemeKind::kMultiHash ? "MultiHash" : "Hash");
  if (scheme.kind() != SchemeKind::kHashV1) json.Key("version").Integer(2);
  json.EndObject();
  json.Key("uniqueKeyPolicy").BeginObject().Key("uniqueKeys").BeginArray();
  for (const store::UniqueKey& key : settings.unique_keys) {
    json.BeginObject().Key("paths").Strings(key.paths()).EndObject();
  }
  json.EndArray().EndObject();
  if (settings.default_ttl_seconds) json.Key("defaultTtl").Integer(*settings.default_ttl_seconds);
  if (settings.analytical_ttl_seconds) {
    json.Key("analyticalStorageTtl").Integer(*settings.analytical_ttl_seconds);
  }
  if (settings.feed_retention_minutes) {
    json.Key("changeFeedPolicy").BeginObject();
    json.Key("retentionDuration").Integer(*settings.feed_retention_minutes).EndObject();
  }

  document::Parser parser;
  const Value none;
  const Value& given = *parser.Parse(settings.client_properties).value_or(&none);
  for (const auto& [name, default_json, type] : kEchoedSettings) {
    const std::string_view value = given[name].exists() ? given[name].json() : default_json;
    if (name == "indexingPolicy") {
      index::WriteWithDefaults(given[name], json.Key(name));
    } else if (!value.empty()) {
      json.Key(name).Json(value);
    }
  }
}

}  // namespace parallax::api::cosmos
