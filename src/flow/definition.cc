#include "flow/definition.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "jobs/fields.h"

namespace parallax::flow {
namespace {

Result<lang::dataflow::Resource> ReadScriptOrResource(const document::Value& json) {
  const document::Value& script = json["script"];
  if (script.exists() == json["flow"].exists())
    return Fail(ErrorCode::kInvalidArgument,
                "a flow takes either 'script' or 'flow', which is a MappingDataFlow resource");
  if (!script.exists()) return lang::dataflow::ReadResource(json["flow"].json());
  const auto is_text = [](const document::Value& line) { return line.is(document::Type::kString); };
  if (!is_text(script) &&
      !(script.is(document::Type::kArray) && std::ranges::all_of(script, is_text)))
    return Fail(ErrorCode::kInvalidArgument, "'script' must be a string, or an array of lines");
  lang::dataflow::Resource resource{.script = std::string(script.string())};
  for (const document::Value& line : script) resource.script.append(line.string()) += '\n';
  return resource;
}

Result<std::string> ReadNamedResources(const document::Value& json, std::string_view field) {
  const document::Value& list = json[field];
  const auto is_resource = [](const document::Value& each) {
    return !each["name"].string().empty() && !each["properties"]["type"].string().empty();
  };
  if (!list.exists() || (list.is(document::Type::kArray) && std::ranges::all_of(list, is_resource)))
    return std::string(list.json());
  return Fail(ErrorCode::kInvalidArgument,
              "'{}' must be an array of {{name, properties: {{type, typeProperties}}}}", field);
}

Status ReadMode(const document::Value& json, Definition& definition) {
  constexpr auto kModes = std::to_array<std::string_view>({"once", "manual", "continuous"});
  constexpr auto kScheduleFields = std::to_array<std::string_view>({"everySeconds", "startTime"});
  const document::Value& run = json["run"];
  if (!run.is(document::Type::kObject)) {
    const auto mode = std::ranges::find(kModes, run.exists() ? run.string() : kModes[0]);
    definition.mode = static_cast<Definition::Mode>(mode - kModes.begin());
    if (mode != kModes.end()) return {};
    return Fail(ErrorCode::kInvalidArgument,
                R"('run' must be "once", "manual", "continuous" or {{"everySeconds": N}})");
  }
  RETURN_IF_ERROR(jobs::CheckFields(run, kScheduleFields, "a schedule"));
  ASSIGN_OR_RETURN(const std::int64_t seconds,
                   jobs::IntegerField(run, "everySeconds", 1,
                                      std::chrono::seconds(std::chrono::years(10)).count(), 0));
  if (seconds == 0) return Fail(ErrorCode::kInvalidArgument, "a schedule needs 'everySeconds'");
  ASSIGN_OR_RETURN(const jobs::Start start, jobs::StartField(run, "startTime", "now"));
  definition.mode = Definition::Mode::kScheduled;
  definition.interval = std::chrono::seconds(seconds);
  if (start.kind == jobs::Start::Kind::kTime) definition.first_time = start.time;
  return {};
}

}  // namespace

std::vector<jobs::Preset::Field> Definition::Fields() {
  return {{"flow", true},
          {"script", true},
          {"database", true},
          {"parameters", true},
          {"datasets", true},
          {"run", true},
          {.name = "linkedServices", .can_change = true, .is_secret = true, .is_kept = true}};
}

Result<Definition> Definition::Read(const document::Value& json, std::string_view saved_services) {
  Definition definition;
  ASSIGN_OR_RETURN(definition.resource, ReadScriptOrResource(json));
  ASSIGN_OR_RETURN(definition.script, lang::dataflow::ParseScript(definition.resource.script));
  ASSIGN_OR_RETURN(definition.database, jobs::TextField(json, "database", ""));
  ASSIGN_OR_RETURN(definition.parameters, definition.ParametersWith(json["parameters"]));
  ASSIGN_OR_RETURN(definition.linked_services, ReadNamedResources(json, "linkedServices"));
  if (definition.linked_services.empty()) definition.linked_services = saved_services;
  ASSIGN_OR_RETURN(definition.datasets, ReadNamedResources(json, "datasets"));
  RETURN_IF_ERROR(ReadMode(json, definition));
  std::string all;
  for (const jobs::Preset::Field& field : Fields()) all.append(json[field.name].json()) += '\n';
  definition.fingerprint = EncodeHex(Sha256(all));
  return definition;
}

Result<Parameters> Definition::ParametersWith(const document::Value& given) const {
  if (given.exists() && !given.is(document::Type::kObject))
    return Fail(ErrorCode::kInvalidArgument, "'parameters' must be an object");
  Parameters all = parameters;
  for (const document::Value& value : given) {
    if (!std::ranges::contains(script.parameters, value.key(), &lang::dataflow::Parameter::name))
      return Fail(ErrorCode::kInvalidArgument, "the script has no parameter '{}'",
                  Abbreviate(value.key()));
    all[std::string(value.key())] = value.json();
  }
  return all;
}

}  // namespace parallax::flow
