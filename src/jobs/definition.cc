#include "jobs/definition.h"

#include <algorithm>
#include <array>
#include <vector>

#include "document/json_writer.h"
#include "jobs/fields.h"

namespace parallax::jobs {
namespace {

using document::Value;

constexpr std::string_view kHoldField = "holdLogSeconds";
constexpr std::chrono::seconds kDefaultHold = std::chrono::days(7);
constexpr std::chrono::seconds kLongestHold = std::chrono::years(10);

std::vector<Preset::Field> FieldsOf(const Preset& preset) {
  std::vector<Preset::Field> fields = {{"kind"}, {"name"}};
  fields.append_range(preset.fields);
  fields.push_back({.name = kHoldField, .can_change = true});
  return fields;
}

bool AreSame(const Value& a, const Value& b) {
  if (a.type() != b.type()) return false;
  if (a.is(document::Type::kArray)) return std::ranges::equal(a, b, AreSame);
  if (!a.is(document::Type::kObject)) return a.json() == b.json();
  return std::ranges::distance(a) == std::ranges::distance(b) &&
         std::ranges::all_of(a, [&](const Value& field) { return AreSame(field, b[field.key()]); });
}

}  // namespace

Result<std::chrono::seconds> LongestHold(const Value& definition) {
  ASSIGN_OR_RETURN(
      const std::int64_t seconds,
      IntegerField(definition, kHoldField, 1, kLongestHold.count(), kDefaultHold.count()));
  return std::chrono::seconds(seconds);
}

Status CheckDefinition(const Preset& preset, const Value& definition) {
  ASSIGN_OR_RETURN(const std::string_view name, TextField(definition, "name"));
  RETURN_IF_ERROR(store::CheckName("job", name));
  std::vector<std::string_view> known;
  for (const Preset::Field& field : FieldsOf(preset)) known.push_back(field.name);
  RETURN_IF_ERROR(CheckFields(definition, known, "a " + preset.kind));
  RETURN_IF_ERROR(LongestHold(definition));
  return {};
}

Result<bool> CheckChange(const Preset& preset, const Value& before, const Value& after) {
  for (const Preset::Field& field : FieldsOf(preset)) {
    if (!field.can_change && !AreSame(before[field.name], after[field.name])) {
      return Fail(ErrorCode::kInvalidArgument,
                  "job '{}' exists, and its '{}' cannot be changed: delete the job first",
                  after["name"].string(), field.name);
    }
  }
  return !AreSame(before, after);
}

std::string WithKeptFields(const Preset& preset, const Value& before, const Value& after) {
  std::string whole;
  document::JsonWriter json(whole);
  json.BeginObject();
  for (const Value& field : after) json.Key(field.key()).Write(field);
  for (const Preset::Field& field : preset.fields) {
    if (field.is_kept && before[field.name].exists() && !after[field.name].exists())
      json.Key(field.name).Write(before[field.name]);
  }
  json.EndObject();
  return whole;
}

std::string Redact(const Preset& preset, const Value& definition) {
  std::string shown;
  document::JsonWriter json(shown);
  json.BeginObject();
  for (const Value& field : definition) {
    const auto known = std::ranges::find(preset.fields, field.key(), &Preset::Field::name);
    if (known == preset.fields.end() || !known->is_secret) json.Key(field.key()).Write(field);
  }
  json.EndObject();
  return shown;
}

}  // namespace parallax::jobs
