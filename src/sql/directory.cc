#include "sql/directory.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/secrets.h"

namespace parallax::sql {
namespace {

using metastore::Entry;
using metastore::Kind;

constexpr std::string_view kBinaryCollation = "Latin1_General_100_BIN2_UTF8";
constexpr std::string_view kCaseInsensitiveCollation = "Latin1_General_100_CI_AS_SC_UTF8";

// Numbered from 1, as in SQL Server.
constexpr auto kSystemSchemas =
    std::to_array<std::string_view>({"dbo", "guest", "INFORMATION_SCHEMA", "sys"});

Schema SystemSchema(std::size_t index) {
  return {static_cast<std::int64_t>(index) + 1, std::string(kSystemSchemas[index])};
}

Schema SchemaOf(const Entry& entry) { return {entry.id + std::ssize(kSystemSchemas), entry.name}; }

Database Master() {
  return {metastore::kServer, std::string(kMaster), std::string(kCaseInsensitiveCollation)};
}

Database DatabaseOf(const Entry& entry) {
  const std::string_view collation = entry.option("COLLATE");
  return {entry.id, entry.name,
          std::string(collation.empty() ? kCaseInsensitiveCollation : collation), entry.created};
}

Object ObjectOf(const store::Container& container) {
  return {Object::Kind::kContainer, container.id,      SystemSchema(0), container.name, "",
          container.modified,       container.modified};
}

// The visible entry with exactly this name, or else the only one in another case, or else null.
template <typename Map, typename Predicate>
Result<const typename Map::mapped_type*> FindIgnoringCase(const Map& map, std::string_view name,
                                                          const Predicate& is_visible) {
  if (const auto exact = map.find(name); exact != map.end() && is_visible(exact->second)) {
    return &exact->second;
  }
  const std::string folded = FoldCase(name);
  const typename Map::value_type* match = nullptr;
  for (const auto& entry : map) {
    if (FoldCase(entry.first) != folded || !is_visible(entry.second)) continue;
    if (match != nullptr) {
      return Fail(ErrorCode::kInvalidArgument,
                  "'{}' could be '{}' or '{}'; write it as one of them", name, match->first,
                  entry.first);
    }
    match = &entry;
  }
  return match != nullptr ? &match->second : nullptr;
}

}  // namespace

bool IsSystemSchema(std::string_view name) {
  return std::ranges::any_of(
      kSystemSchemas, [&](std::string_view each) { return EqualsIgnoreAsciiCase(each, name); });
}

const Rights& Directory::RightsIn(metastore::Id database) const {
  return rights_.try_emplace(database, entries_, identity_.login_id, database).first->second;
}

bool Directory::MayEnter(metastore::Id database) const {
  return !is_restricted() || RightsIn(database).user();
}

bool Directory::MayRead(metastore::Id database, const Object& object) const {
  return !is_restricted() || RightsIn(database).MayRead(object);
}

Database Directory::Describe(const store::Database& database) const {
  const std::optional<Entry> settings = entries_.Find(Kind::kSettings, database.id, "");
  return {database.id, database.name,
          std::string(settings ? settings->option("COLLATE") : kBinaryCollation), database.modified,
          true};
}

std::vector<Database> Directory::Databases() const {
  std::vector<Database> databases;
  for (const Entry& entry : entries_.List(Kind::kDatabase, metastore::kServer)) {
    if (MayEnter(entry.id)) databases.push_back(DatabaseOf(entry));
  }
  for (const auto& [name, database] : entries_.catalog().databases) {
    if (MayEnter(database.id) && !std::ranges::contains(databases, name, &Database::name)) {
      databases.push_back(Describe(database));
    }
  }
  if (!std::ranges::contains(databases, kMaster, &Database::name)) {
    databases.insert(databases.begin(), Master());
  }
  return databases;
}

Result<Database> Directory::FindDatabase(std::string_view name) const {
  if (name.empty()) return Master();
  std::optional<Entry> made = entries_.Find(Kind::kDatabase, metastore::kServer, name);
  if (made && !MayEnter(made->id)) made.reset();
  if (made && (made->name == name || !entries_.catalog().databases.contains(name))) {
    return DatabaseOf(*made);
  }
  ASSIGN_OR_RETURN(const store::Database* found, FindDocuments(name));
  if (found != nullptr && (!made || found->name == name)) return Describe(*found);
  if (made) return DatabaseOf(*made);
  if (EqualsIgnoreAsciiCase(name, kMaster)) return Master();
  return lang::tsql::NotFound(911, "there is no database '{}'", Abbreviate(name));
}

std::vector<Schema> Directory::Schemas(const Database& database) const {
  std::vector<Schema> schemas;
  schemas.reserve(kSystemSchemas.size());
  for (std::size_t i = 0; i < kSystemSchemas.size(); ++i) schemas.push_back(SystemSchema(i));
  const std::vector<Object> objects = is_restricted() ? Objects(database) : std::vector<Object>();
  for (const Entry& entry : entries_.List(Kind::kSchema, database.id)) {
    const Schema schema = SchemaOf(entry);
    const auto is_inside = [&](const Object& each) { return each.schema.number == schema.number; };
    if (!is_restricted() || std::ranges::any_of(objects, is_inside)) schemas.push_back(schema);
  }
  return schemas;
}

std::optional<Schema> Directory::FindSchema(const Database& database, std::string_view name) const {
  for (std::size_t i = 0; i < kSystemSchemas.size(); ++i) {
    if (EqualsIgnoreAsciiCase(kSystemSchemas[i], name)) return SystemSchema(i);
  }
  return entries_.Find(Kind::kSchema, database.id, name).transform(SchemaOf);
}

Object Directory::Describe(const Database& database, const Entry& entry) const {
  return {entry.kind == Kind::kView ? Object::Kind::kView : Object::Kind::kExternalTable,
          ObjectIdOf(entry),
          FindSchema(database, entry.schema).value_or(Schema()),
          entry.name,
          is_restricted() ? "" : lang::tsql::HideKeys(entry.definition),
          entry.created,
          entry.modified};
}

std::vector<Object> Directory::Objects(const Database& database) const {
  std::vector<Object> objects;
  const auto add = [&](Object object) {
    if (MayRead(database.id, object)) objects.push_back(std::move(object));
  };
  for (const Kind kind : {Kind::kView, Kind::kExternalTable}) {
    for (const Entry& entry : entries_.List(kind, database.id)) add(Describe(database, entry));
  }
  const std::size_t made = objects.size();
  const store::Database* documents = entries_.catalog().DatabaseWithId(database.id);
  if (documents == nullptr) return objects;
  for (const auto& [name, container] : documents->containers) {
    const bool is_hidden = std::any_of(objects.begin(), objects.begin() + made, [&](auto& each) {
      return each.schema.number == 1 && each.name == name;
    });
    if (container->settings.analytical_ttl_seconds && !is_hidden) add(ObjectOf(*container));
  }
  return objects;
}

Result<std::optional<Directory::Found>> Directory::FindObject(
    const Database& current, const lang::tsql::ast::Name& name) const {
  const std::vector<std::string>& parts = name.parts;
  if (parts.size() > 3) return lang::tsql::NotSupported("a name with more than three parts");
  Found found{current};
  if (parts.size() == 3 && !parts[0].empty()) {
    ASSIGN_OR_RETURN(found.database, FindDatabase(parts[0]));
  }
  const Database& database = found.database;
  const bool has_schema = parts.size() > 1 && !parts[parts.size() - 2].empty();
  const std::string schema = has_schema ? parts[parts.size() - 2] : "dbo";
  const store::Database* documents = EqualsIgnoreAsciiCase(schema, "dbo")
                                         ? entries_.catalog().DatabaseWithId(database.id)
                                         : nullptr;
  Result<std::shared_ptr<const store::Container>> container;
  if (documents != nullptr) container = FindIn(*documents, parts.back());
  const bool is_exact = container && *container && (*container)->name == parts.back();

  for (const Kind kind : {Kind::kView, Kind::kExternalTable}) {
    found.entry = entries_.Find(kind, database.id, parts.back(), schema);
    if (!found.entry || (is_exact && found.entry->name != parts.back())) continue;
    found.object = Describe(database, *found.entry);
    if (MayRead(database.id, found.object)) return found;
  }
  RETURN_IF_ERROR(container);
  if (*container == nullptr) return std::nullopt;
  return Found{database, ObjectOf(**container), *container};
}

Result<const store::Database*> Directory::FindDocuments(std::string_view name) const {
  return FindIgnoringCase(entries_.catalog().databases, name,
                          [&](const store::Database& each) { return MayEnter(each.id); });
}

Result<std::shared_ptr<const store::Container>> Directory::FindIn(const store::Database& database,
                                                                  std::string_view name) const {
  const auto is_visible = [&](const auto& each) { return MayRead(database.id, ObjectOf(*each)); };
  ASSIGN_OR_RETURN(const auto* found, FindIgnoringCase(database.containers, name, is_visible));
  return found != nullptr ? *found : nullptr;
}

Result<std::shared_ptr<const store::Container>> Directory::FindContainer(
    std::string_view database, std::string_view name) const {
  ASSIGN_OR_RETURN(const store::Database* documents, FindDocuments(database));
  if (documents == nullptr) {
    return lang::tsql::NotFound(15893, "there is no document database '{}'", Abbreviate(database));
  }
  ASSIGN_OR_RETURN(auto container, FindIn(*documents, name));
  if (container != nullptr) return container;
  return lang::tsql::NotFound(15893, "database '{}' has no container '{}'", documents->name,
                              Abbreviate(name));
}

Result<Entry> Directory::FindUsable(Kind kind, const Database& database,
                                    std::string_view name) const {
  const metastore::Id parent = kind == Kind::kServerCredential ? metastore::kServer : database.id;
  std::optional<Entry> entry = entries_.Find(kind, parent, name);
  if (entry && is_restricted()) {
    const std::optional<Entry> credential =
        kind == Kind::kDataSource
            ? entries_.Find(Kind::kCredential, parent, entry->option("CREDENTIAL"))
            : entry;
    if (!credential || !RightsIn(parent).MayUseCredential(credential->id)) entry.reset();
  }
  if (entry) return *std::move(entry);
  return lang::tsql::NotFound(15151, "there is no {} '{}', or you may not use it",
                              metastore::KindName(kind), Abbreviate(name));
}

}  // namespace parallax::sql
