#include "kusto/entity.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <set>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "kusto/limits.h"
#include "plan/calendar.h"
#include "routines/types.h"
#include "store/item.h"

namespace parallax::kusto {
namespace {

using Kind = Entity::Kind;
using routines::Type;

// These are on disk too.
constexpr auto kKindNames =
    std::to_array<std::string_view>({"table", "function", "materialized view", "database"});
constexpr std::string_view kPolicyPrefix = "POLICY ";
constexpr std::string_view kMappingPrefix = "MAPPING ";

// The store and the lake give these meanings of their own, and the lake's `id` is a string.
bool IsReserved(std::string_view property, Type type) {
  return store::IsSystemProperty(property) || property == "ttl" ||
         (property == "id" && type != Type::kString);
}

// An option "MAPPING Json name" holds the time of its last change, a space and its rules.
Result<Mapping> DecodeMapping(std::string_view key, std::string_view value) {
  const std::size_t space = value.find(' ');
  ASSIGN_OR_RETURN(Mapping mapping, Mapping::Parse(value.substr(space), key.starts_with("Json")));
  mapping.name = key.substr(key.find(' ') + 1);
  mapping.modified += std::chrono::milliseconds(*ParseNumber<std::int64_t>(value.substr(0, space)));
  return mapping;
}

}  // namespace

std::string_view KindName(Kind kind) { return kKindNames[std::to_underlying(kind)]; }

Status CheckName(std::string_view what, std::string_view name) {
  const bool has_control = std::ranges::any_of(name, [](unsigned char c) { return c < ' '; });
  if (!name.empty() && name.size() <= limits::kNameCharacters && !name.starts_with('$') &&
      !has_control) {
    return {};
  }
  return Fail(ErrorCode::kInvalidArgument,
              "'{}' cannot name a {}: a name has 1 to {} bytes and no control character, and does "
              "not start with $",
              Abbreviate(name), what, limits::kNameCharacters);
}

metastore::Entry Entity::ToEntry(metastore::Id database) const {
  metastore::Entry entry{.kind = metastore::Kind::kKustoEntity,
                         .parent = database,
                         .name = key,
                         .definition = function.body,
                         .options = {{"KIND", std::string(KindName(kind))},
                                     {"NAME", name},
                                     {"VERSION", std::to_string(version)},
                                     {"FOLDER", folder},
                                     {"DOCSTRING", doc_string},
                                     {"CONTAINER", std::to_string(container)},
                                     {"PARAMETERS", function.parameters},
                                     {"SOURCE", source},
                                     {"OLDEST_SECOND", std::to_string(oldest_second)}}};
  for (const auto& [column, property] : columns) {
    entry.columns.push_back(
        {column.name, std::string(routines::TypeName(routines::TypeOf(column.type))), property});
  }
  for (const std::string& property : dropped_properties)
    entry.columns.push_back({.path = property});
  for (const auto& [policy, json] : policies)
    entry.options[std::string(kPolicyPrefix) + policy] = json;
  for (const Mapping& mapping : mappings) {
    entry.options[Formatted("{}{} {}", kMappingPrefix, mapping.kind(), mapping.name)] =
        Formatted("{} {}", mapping.modified.time_since_epoch().count(), mapping.ToJson());
  }
  return entry;
}

Result<Entity> Entity::FromEntry(const metastore::Entry& entry) {
  const auto text = [&](std::string_view key) { return std::string(entry.option(key)); };
  Entity entity{
      .kind = static_cast<Kind>(std::ranges::find(kKindNames, text("KIND")) - kKindNames.begin()),
      .name = text("NAME"),
      .key = entry.name,
      .version = ParseNumber<std::int64_t>(text("VERSION")).value_or(0),
      .folder = text("FOLDER"),
      .doc_string = text("DOCSTRING"),
      .container = ParseNumber<store::ContainerId>(text("CONTAINER")).value_or(0),
      .function = {text("PARAMETERS"), entry.definition},
      .source = text("SOURCE"),
      .oldest_second = ParseNumber<std::int64_t>(text("OLDEST_SECOND")).value_or(0)};
  for (const metastore::Entry::Column& column : entry.columns) {
    if (const std::optional<Type> type = routines::FindType(column.type)) {
      entity.columns.push_back({{column.name, routines::PlanType(*type)}, column.path});
    } else {
      entity.dropped_properties.push_back(column.path);
    }
  }
  for (const auto& [key, value] : entry.options) {
    if (key.starts_with(kPolicyPrefix)) entity.policies[key.substr(kPolicyPrefix.size())] = value;
    if (!key.starts_with(kMappingPrefix)) continue;
    ASSIGN_OR_RETURN(entity.mappings.emplace_back(),
                     DecodeMapping(key.substr(kMappingPrefix.size()), value));
  }
  return entity;
}

std::vector<kql::Column> Entity::Schema() const {
  std::vector<kql::Column> schema(columns.size());
  std::ranges::transform(columns, schema.begin(), &kql::DeclaredColumn::column);
  return schema;
}

const kql::DeclaredColumn* Entity::FindColumn(std::string_view column) const {
  const auto found =
      std::ranges::find_if(columns, [&](const auto& each) { return each.column.name == column; });
  return found == columns.end() ? nullptr : &*found;
}

const Mapping* Entity::FindMapping(std::string_view mapping, bool is_json) const {
  const auto found = std::ranges::find_if(mappings, [&](const Mapping& each) {
    return each.name == mapping && each.is_json == is_json;
  });
  return found == mappings.end() ? nullptr : &*found;
}

Status Entity::MergeColumn(const kql::Column& column) {
  const Type type = routines::TypeOf(column.type);
  if (const kql::DeclaredColumn* existing = FindColumn(column.name)) {
    const Type before = routines::TypeOf(existing->column.type);
    if (before == type) return {};
    return Fail(ErrorCode::kInvalidArgument, "the column '{}' of '{}' is of the type {}, not {}",
                column.name, name, routines::TypeName(before), routines::TypeName(type));
  }
  RETURN_IF_ERROR(CheckName("column", column.name));
  if (columns.size() + dropped_properties.size() >= limits::kKustoColumns) {
    return Fail(ErrorCode::kTooLarge,
                "a table can have {} columns, counting those dropped since it was last cleared",
                limits::kKustoColumns);
  }
  std::string property = column.name;
  const auto is_taken = [&] {
    return IsReserved(property, type) || std::ranges::contains(dropped_properties, property) ||
           std::ranges::contains(columns, property, &kql::DeclaredColumn::property);
  };
  for (int number = 1; is_taken(); ++number) property = Formatted("{}_{}", column.name, number);
  columns.push_back({{column.name, routines::PlanType(type)}, std::move(property)});
  return {};
}

void Entity::DropColumn(const std::string& column) {
  dropped_properties.push_back(FindColumn(column)->property);
  std::erase_if(columns, [&](const auto& each) { return each.column.name == column; });
  for (Mapping& mapping : mappings)
    std::erase_if(mapping.rules, [&](const Mapping::Rule& rule) { return rule.column == column; });
}

const Entity* Directory::Find(std::string_view name) const {
  const auto found = entities.find(name);
  return found == entities.end() ? nullptr : &found->second;
}

const store::Container* Directory::FindContainer(std::string_view name) const {
  const auto found = database->containers.find(name);
  return found == database->containers.end() || found->second->analytical_since == 0
             ? nullptr
             : found->second.get();
}

Result<const Entity*> Directory::Get(Kind kind, std::string_view name) const {
  const Entity* entity = Find(name);
  if (entity != nullptr && entity->kind == kind) return entity;
  if (entity == nullptr && kind == Kind::kTable && FindContainer(name) != nullptr) {
    return Fail(ErrorCode::kInvalidArgument,
                "'{}' is a container, which only document clients can change", name);
  }
  return Fail(ErrorCode::kNotFound, "database '{}' has no {} '{}'", database->name, KindName(kind),
              Abbreviate(name));
}

Status Directory::CheckIsFree(std::string_view name) const {
  const Entity* entity = Find(name);
  if (entity == nullptr && FindContainer(name) == nullptr) return {};
  return Fail(ErrorCode::kAlreadyExists, "database '{}' already has a {} '{}'", database->name,
              entity != nullptr ? KindName(entity->kind) : "container", name);
}

Status Directory::CheckHasNoViews(std::string_view table) const {
  const std::vector<const Entity*> views = ViewsOf(table);
  if (views.empty()) return {};
  return Fail(ErrorCode::kInvalidArgument,
              "'{}' is the source of the materialized view '{}': drop that first", table,
              views.front()->name);
}

std::vector<const Entity*> Directory::List(Kind kind) const {
  std::vector<const Entity*> found;
  for (const auto& [name, entity] : entities) {
    if (entity.kind == kind) found.push_back(&entity);
  }
  return found;
}

std::vector<const Entity*> Directory::ViewsOf(std::string_view table) const {
  std::vector<const Entity*> views = List(Kind::kView);
  std::erase_if(views, [&](const Entity* view) { return view->source != table; });
  return views;
}

std::vector<std::string> Directory::TableNames() const {
  std::set<std::string> names;
  for (const Entity* table : List(Kind::kTable)) names.insert(table->name);
  for (const auto& [name, container] : database->containers) {
    if (container->analytical_since != 0 && Find(name) == nullptr) names.insert(name);
  }
  return {names.begin(), names.end()};
}

std::string Directory::PolicySetting(const Entity& entity, std::string_view policy,
                                     std::string_view property) const {
  for (const Entity* owner : {&entity, Find("")}) {
    if (owner == nullptr) continue;
    const auto json = owner->policies.find(policy);
    if (json == owner->policies.end()) continue;
    const plan::JsonPath::Step step = std::string(property);
    if (const auto item = plan::FindJson(json->second, {&step, 1}).value_or(std::nullopt))
      return item->Text();
  }
  return {};
}

std::optional<std::int64_t> Directory::RetentionSeconds(const Entity& entity) const {
  const std::string period = PolicySetting(entity, "retention", "SoftDeletePeriod");
  if (period.empty()) return std::nullopt;
  const auto ticks = std::get<std::int64_t>(
      routines::ConvertValue(std::string_view(period), Type::kString, Type::kTimeSpan));
  return ticks / plan::kTicksPerSecond + (ticks % plan::kTicksPerSecond != 0 ? 1 : 0);
}

std::int64_t Directory::OldestSecond(const Entity& entity, Timestamp now) const {
  const std::optional<std::int64_t> seconds = RetentionSeconds(entity);
  return std::max(entity.oldest_second, seconds ? store::EpochSeconds(now) - *seconds + 1 : 0);
}

}  // namespace parallax::kusto
