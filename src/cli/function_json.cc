#include "cli/function_json.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/json_file.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::cli {
namespace {

using document::Type;
using document::Value;
using Path = std::filesystem::path;

// A property of the binding, and the setting that it gives. One that gives none is about
// connections, leases or polling, and a trigger inside the server has none of those.
struct Property {
  std::string_view name;
  std::string_view setting;
};

constexpr auto kProperties = std::to_array<Property>({
    {"name", "binding"},
    {"databaseName", "database"},
    {"containerName", "container"},
    {"collectionName", "container"},
    {"maxItemsPerInvocation", "maxItems"},
    {"startFromBeginning", "fromBeginning"},
    {"startFromTime", "start"},
    {"changeFeedMode", "mode"},
    {"type"},
    {"direction"},
    {"dataType"},
    {"connection"},
    {"connectionStringSetting"},
    {"preferredLocations"},
    {"useMultipleWriteLocations"},
    {"useDefaultJsonSerialization"},
    {"feedPollDelay"},
    {"checkpointInterval"},
    {"checkpointDocumentCount"},
    {"checkpointFrequency"},
    {"createLeaseContainerIfNotExists"},
    {"createLeaseCollectionIfNotExists"},
    {"leaseAcquireInterval"},
    {"leaseCollectionName"},
    {"leaseCollectionPrefix"},
    {"leaseCollectionThroughput"},
    {"leaseConnection"},
    {"leaseConnectionStringSetting"},
    {"leaseContainerName"},
    {"leaseContainerPrefix"},
    {"leaseDatabaseName"},
    {"leaseExpirationInterval"},
    {"leaseRenewInterval"},
    {"leasesCollectionThroughput"},
    {"leasesContainerThroughput"},
});

// These tell the Functions host how to find and run the code, and the handler is already running.
constexpr auto kOtherSections =
    std::to_array<std::string_view>({"$schema", "bindings", "configurationsource", "disabled",
                                     "entrypoint", "generatedby", "retry", "scriptfile"});

// The Functions host reads names without regard to case.
const Value& Find(const Value& object, std::string_view name) {
  const auto found = std::ranges::find_if(
      object, [&](const Value& each) { return EqualsIgnoreAsciiCase(each.key(), name); });
  return found != object.end() ? *found : object[name];
}

// It also reads "true" as true, and "5" as 5.
std::string_view TextOf(const Value& value) {
  return value.is(Type::kString) ? value.string() : value.json();
}

Result<std::string> AppSetting(const std::string& name, const Path& app) {
  if (const char* variable = std::getenv(name.c_str())) return variable;
  document::Parser parser;
  const Result<const Value*> settings = ReadJsonFile(app / "local.settings.json", parser);
  if (!settings && settings.error().code != ErrorCode::kNotFound)
    return std::unexpected(settings.error());
  if (settings) {
    if (const Value& value = Find(Find(**settings, "Values"), name); value.exists())
      return std::string(TextOf(value));
  }
  return Fail(ErrorCode::kInvalidArgument,
              "%{}% is in neither the environment nor local.settings.json", name);
}

Result<std::string> Expand(std::string_view text, const Path& app) {
  const std::vector<std::string_view> pieces = Split(text, '%');
  if (pieces.size() % 2 == 0)
    return Fail(ErrorCode::kInvalidArgument, "'{}' has a % with no partner", Abbreviate(text));
  std::string expanded(pieces.front());
  for (std::size_t i = 1; i < pieces.size(); i += 2) {
    ASSIGN_OR_RETURN(const std::string value, AppSetting(std::string(pieces[i]), app));
    expanded.append(value).append(pieces[i + 1]);
  }
  return expanded;
}

Result<const Value*> OnlyBinding(const Value& json) {
  for (const Value& section : json) {
    if (!std::ranges::contains(kOtherSections, AsciiLower(section.key())))
      return Fail(ErrorCode::kUnsupported, "'{}' is not supported", Abbreviate(section.key()));
  }
  if (const Value& disabled = Find(json, "disabled");
      disabled.exists() && !EqualsIgnoreAsciiCase(TextOf(disabled), "false")) {
    return Fail(ErrorCode::kUnsupported,
                "'disabled' is not supported: remove it, and pause the job");
  }
  const Value& bindings = Find(json, "bindings");
  for (const Value& binding : bindings) {
    if (const std::string_view type = Find(binding, "type").string();
        !EqualsIgnoreAsciiCase(type, "cosmosDBTrigger")) {
      return Fail(ErrorCode::kUnsupported,
                  "a binding of type '{}' is not supported, only cosmosDBTrigger: the handler must "
                  "do its other reading and writing itself",
                  Abbreviate(type));
    }
  }
  if (std::ranges::distance(bindings) != 1)
    return Fail(ErrorCode::kInvalidArgument, "a function must have one cosmosDBTrigger binding");
  return &*bindings.begin();
}

using Settings = std::map<std::string_view, std::string>;

Result<Settings> SettingsOf(const Value& binding, const Path& app) {
  Settings settings;
  for (const Value& given : binding) {
    const auto* property = std::ranges::find_if(kProperties, [&](const Property& each) {
      return EqualsIgnoreAsciiCase(each.name, given.key());
    });
    if (property == kProperties.end()) {
      return Fail(ErrorCode::kUnsupported, "the binding's '{}' is not supported",
                  Abbreviate(given.key()));
    }
    if (property->setting.empty() || given.is(Type::kNull) || TextOf(given).empty()) continue;
    ASSIGN_OR_RETURN(const std::string value, Expand(TextOf(given), app));
    if (settings.try_emplace(property->setting, value).first->second != value)
      return Fail(ErrorCode::kInvalidArgument, "the binding gives its {} twice", property->setting);
  }
  return settings;
}

// Leaves only fields of a trigger, spelt as it wants them.
Status Respell(Settings& settings) {
  if (const auto from_beginning = settings.extract("fromBeginning")) {
    const std::string flag = AsciiLower(from_beginning.mapped());
    if (flag != "true" && flag != "false")
      return Fail(ErrorCode::kInvalidArgument, "startFromBeginning must be true or false");
    if (flag == "true" && !settings.try_emplace("start", "beginning").second)
      return Fail(ErrorCode::kInvalidArgument,
                  "give startFromBeginning or startFromTime, not both");
  }
  if (const auto mode = settings.find("mode"); mode != settings.end()) {
    for (const char* known : {"latestVersion", "allVersionsAndDeletes"}) {
      if (EqualsIgnoreAsciiCase(mode->second, known)) mode->second = known;
    }
  }
  return {};
}

}  // namespace

bool IsFunctionJson(const Value& json) {
  return Find(json, "bindings").exists() && !json["kind"].exists();
}

Result<std::string> TriggerOfFunction(const Value& json, const Path& file, std::string_view handler,
                                      std::string_view name) {
  std::error_code ignored;
  const Path folder = std::filesystem::absolute(file, ignored).lexically_normal().parent_path();
  ASSIGN_OR_RETURN(const Value* binding, OnlyBinding(json));
  ASSIGN_OR_RETURN(Settings settings, SettingsOf(*binding, folder.parent_path()));
  RETURN_IF_ERROR(Respell(settings));
  if (handler.empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "say where the function's custom handler listens, with --handler URL");
  }
  if (handler.ends_with('/')) handler.remove_suffix(1);
  const std::string function = folder.filename();
  const std::string usual_name = folder.parent_path().filename().string() + '-' + function;
  if (name.empty()) name = usual_name;

  std::string definition;
  document::JsonWriter trigger(definition);
  trigger.BeginObject().Key("kind").String("trigger").Key("name").String(name);
  trigger.Key("format").String("azureFunctions").Key("function").String(function);
  trigger.Key("url").String(Formatted("{}/{}", handler, EncodePercent(function)));
  for (const auto& [field, value] : settings) {
    const auto number = field == "maxItems" ? ParseNumber<std::int64_t>(value) : std::nullopt;
    if (!number) {
      trigger.Key(field).String(value);
    } else if (*number > 0) {  // -1 asks for the default.
      trigger.Key(field).Integer(*number);
    }
  }
  trigger.EndObject();
  return definition;
}

}  // namespace parallax::cli
