#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "kusto/command.h"
#include "lang/kql/functions/values.h"

namespace parallax::kusto {
namespace {

using Kind = Entity::Kind;
using lang::syntax::TokenKind;
using routines::Type;

struct Policy {
  std::string_view word;
  std::string_view name;
};

constexpr auto kPolicies = std::to_array<Policy>({
    {"caching", "CachingPolicy"},
    {"ingestionbatching", "IngestionBatchingPolicy"},
    {"retention", "RetentionPolicy"},
    {"streamingingestion", "StreamingIngestionPolicy"},
});

struct Setting {
  std::string_view policy;
  std::string_view name;
  Type type;
  std::string_view word;  // For the form `word = value`.
};

// Only SoftDeletePeriod and IsEnabled have an effect, since ingestion never waits, and what is
// cached is what is read.
constexpr auto kSettings = std::to_array<Setting>({
    {"caching", "DataHotSpan", Type::kTimeSpan, "hot"},
    {"ingestionbatching", "MaximumBatchingTimeSpan", Type::kTimeSpan},
    {"ingestionbatching", "MaximumNumberOfItems", Type::kLong},
    {"ingestionbatching", "MaximumRawDataSizeMB", Type::kLong},
    {"retention", "Recoverability", Type::kString, "recoverability"},
    {"retention", "SoftDeletePeriod", Type::kTimeSpan, "softdelete"},
    {"streamingingestion", "HintAllocatedRate", Type::kReal},
    {"streamingingestion", "IsEnabled", Type::kBool},
});

using Values = std::map<std::string_view, std::string>;  // JSON, by Setting::name.

Status Set(Values& values, const Policy& policy, std::string_view name, std::string_view text) {
  const auto* setting = std::ranges::find_if(kSettings, [&](const Setting& each) {
    return each.policy == policy.word && !name.empty() &&
           (EqualsIgnoreAsciiCase(each.name, name) || EqualsIgnoreAsciiCase(each.word, name));
  });
  if (setting == kSettings.end()) {
    return Fail(ErrorCode::kUnsupported, "the {} policy has no setting '{}'", policy.word,
                Abbreviate(name));
  }
  values.erase(setting->name);
  if (text == "null") return {};
  plan::OwnedValue value;
  if (setting->type == Type::kString) {
    for (const char* choice : {"Enabled", "Disabled"}) {
      if (EqualsIgnoreAsciiCase(text, choice)) value = choice;
    }
  } else if (const auto literal = kql::ParseLiteral(setting->type, text)) {
    value = (*literal)->literal;
  }
  if (value.index() == 0 || text.starts_with('-')) {
    return Fail(ErrorCode::kInvalidArgument, "'{}' is not a value for {}", Abbreviate(text),
                setting->name);
  }
  routines::AppendCell(values[setting->name], plan::View(value), setting->type);
  return {};
}

Status SetFromJson(Values& values, const Policy& policy, std::string_view text) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* object, ParseLooseJson(parser, text));
  if (!object->is(document::Type::kObject))
    return Fail(ErrorCode::kInvalidArgument, "a policy must be a JSON object");
  for (const document::Value& property : *object) {
    RETURN_IF_ERROR(
        Set(values, policy, property.key(),
            property.is(document::Type::kString) ? property.string() : property.json()));
  }
  return {};
}

Status ParseSettings(lang::syntax::TokenStream& tokens, const Policy& policy, Values& values) {
  if (tokens.Peek().kind == TokenKind::kString)
    return SetFromJson(values, policy, kql::ParseString(tokens).value());
  if (tokens.Sees("enable") || tokens.Sees("disable"))
    return Set(values, policy, "IsEnabled", tokens.Next().text == "enable" ? "true" : "false");
  if (!tokens.Sees("=", 1)) return tokens.Unexpected("the policy, as a string of JSON");
  while (tokens.Sees("=", 1)) {
    const std::string name = tokens.Next().text;
    tokens.Next();
    RETURN_IF_ERROR(Set(values, policy, name, tokens.Next().text));
  }
  return {};
}

std::string ToJson(const Values& values) {
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject();
  for (const auto& [name, value] : values) json.Key(name).Json(value);
  json.EndObject();
  return text;
}

Result<Entity> FindOwner(const Directory& directory, Kind kind, const std::string& name) {
  if (kind != Kind::kDatabase)
    return directory.Get(kind, name).transform([](const Entity* entity) { return *entity; });
  const Entity* stored = directory.Find("");
  return stored != nullptr ? *stored : Entity{.kind = kind};
}

Status Change(Command& command, const Policy& policy, const std::string& database) {
  ASSIGN_OR_RETURN(Tables::Editor editor, command.call.service.tables.Edit(database));
  ASSIGN_OR_RETURN(Entity owner, FindOwner(editor.directory(), KindOf(command), command.names[0]));
  const auto before = owner.policies.extract(std::string(policy.word));
  if (!command.Has("delete")) {
    Values values;
    if (before && command.Has("alter-merge"))
      RETURN_IF_ERROR(SetFromJson(values, policy, before.mapped()));
    RETURN_IF_ERROR(ParseSettings(command.tokens, policy, values));
    owner.policies.emplace(policy.word, ToJson(values));
  }
  RETURN_IF_ERROR(command.ExpectEnd());
  return editor.Put(std::move(owner));
}

Result<Rows> OnPolicy(Command& command) {
  const auto* policy = std::ranges::find(kPolicies, command.names[1], &Policy::word);
  if (policy == kPolicies.end()) {
    return Fail(ErrorCode::kUnsupported, "the policy '{}' is not supported",
                Abbreviate(command.names[1]));
  }
  const Kind kind = KindOf(command);
  const std::string& database =
      kind == Kind::kDatabase ? command.names[0] : command.call.request.database;
  RETURN_IF_ERROR(command.Has("show") ? command.ExpectEnd() : Change(command, *policy, database));
  ASSIGN_OR_RETURN(const auto directory, command.call.service.tables.Read(database));
  ASSIGN_OR_RETURN(const Entity owner, FindOwner(*directory, kind, command.names[0]));
  const auto json = owner.policies.find(policy->word);
  Rows rows = RowsOf("PolicyName EntityName Policy ChildEntities EntityType");
  rows.values.push_back({std::string(policy->name),
                         kind == Kind::kDatabase ? Formatted("[{}]", database)
                                                 : Formatted("[{}].[{}]", database, owner.name),
                         json == owner.policies.end() ? "null" : json->second, "",
                         kind == Kind::kDatabase ? "Database"
                         : kind == Kind::kView   ? "MaterializedView"
                                                 : "Table"});
  return rows;
}

constexpr auto kPolicyForms = std::to_array<CommandForm>(
    {{"show|alter|alter-merge|delete database|table|materialized-view * policy *", OnPolicy}});

}  // namespace

std::span<const CommandForm> PolicyCommands() { return kPolicyForms; }

}  // namespace parallax::kusto
