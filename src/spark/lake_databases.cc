#include "spark/lake_databases.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "base/text.h"
#include "document/json_writer.h"
#include "external/spark_table.h"
#include "lang/tsql/file_source.h"
#include "sql/descriptions.h"
#include "sql/directory.h"
#include "sql/rights.h"

namespace parallax::spark {
namespace {

using lang::tsql::kSparkOption;
using metastore::Entry;
using metastore::Kind;
using Editor = metastore::Metastore::Editor;

constexpr std::string_view kTableSchema = "dbo";
constexpr std::size_t kLongestSparkName = 128;

bool IsFromSpark(const Entry& entry) { return entry.options.contains(kSparkOption); }

Status CheckSparkName(std::string_view name) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) || c == '_';
  };
  if (!name.empty() && name.size() <= kLongestSparkName && std::ranges::all_of(name, is_plain))
    return {};
  return Fail(ErrorCode::kInvalidArgument,
              "the name '{}' must be 1 to {} letters, digits and underscores", Abbreviate(name),
              kLongestSparkName);
}

Result<sql::Database> FindOrMake(Editor& editor, std::string_view name) {
  const auto find = [&] { return sql::Directory(editor.Read(), {}).FindDatabase(name); };
  Result<sql::Database> found = find();
  if (found && found->id == metastore::kServer) {
    return Fail(ErrorCode::kUnsupported, "a table in master is not supported");
  }
  if (found || found.error().code != ErrorCode::kNotFound) return found;
  // Spark compares text as binary.
  RETURN_IF_ERROR(editor.Put(
      {.kind = Kind::kDatabase,
       .name = std::string(name),
       .options = {{"COLLATE", "Latin1_General_100_BIN2_UTF8"}, {std::string(kSparkOption), ""}}}));
  return find();
}

Status CheckIsFree(const Editor& editor, const sql::Database& home, std::string_view name) {
  ASSIGN_OR_RETURN(
      const auto current,
      sql::Directory(editor.Read(), {}).FindObject(home, {.parts = {std::string(name)}}));
  if (!current || (current->entry && IsFromSpark(*current->entry))) return {};
  return Fail(ErrorCode::kAlreadyExists,
              "database '{}' has a container, view or external table named '{}'", home.name,
              current->object.name);
}

// The id that the permissions under a name refer to, if any table has or had that name.
std::optional<metastore::Id> IdUnder(const Editor& editor, metastore::Id home,
                                     std::string_view name) {
  const auto find = [&](Kind kind) { return editor.Read().Find(kind, home, name, kTableSchema); };
  return find(Kind::kExternalTable)
      .or_else([&] { return find(Kind::kFormerTable); })
      .transform(sql::ObjectIdOf);
}

Status LeaveId(Editor& editor, const Entry& table, std::string_view name) {
  const metastore::Id id = sql::ObjectIdOf(table);
  if (sql::GrantsOn(editor.Read(), table.parent, id).empty()) return {};
  return editor.Put({.kind = Kind::kFormerTable,
                     .parent = table.parent,
                     .schema = std::string(kTableSchema),
                     .name = std::string(name),
                     .options = {{std::string(sql::kObjectId), std::to_string(id)}}});
}

// In this order, no crash leaves the id free for a second table.
Status PutWithId(Editor& editor, Entry table, metastore::Id id) {
  for (const Entry& former : editor.Read().List(Kind::kFormerTable, table.parent)) {
    if (sql::ObjectIdOf(former) == id && !EqualsIgnoreAsciiCase(former.name, table.name))
      RETURN_IF_ERROR(editor.Drop(former));
  }
  table.options.emplace(sql::kObjectId, std::to_string(id));
  RETURN_IF_ERROR(editor.Put(table));
  const auto former =
      editor.Read().Find(Kind::kFormerTable, table.parent, table.name, kTableSchema);
  return former ? editor.Drop(*former) : Status();
}

std::optional<std::pair<sql::Database, Entry>> FindSparkTable(const Editor& editor,
                                                              std::string_view database,
                                                              std::string_view name) {
  const Result<sql::Database> home = sql::Directory(editor.Read(), {}).FindDatabase(database);
  if (!home) return std::nullopt;
  const auto table = editor.Read().Find(Kind::kExternalTable, home->id, name, kTableSchema);
  if (!table || !IsFromSpark(*table)) return std::nullopt;
  return std::pair(*home, *table);
}

}  // namespace

std::string LakeDatabases::List() const {
  const sql::Directory directory(metastore_.Read(), {});
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("warehouse").String(locations_.warehouse()).Key("tables").BeginArray();
  for (const sql::Database& database : directory.Databases()) {
    for (const Entry& table : directory.entries().List(Kind::kExternalTable, database.id)) {
      if (!IsFromSpark(table)) continue;
      json.BeginObject().Key("database").String(AsciiLower(database.name));
      json.Key("name").String(table.name).Key("definition").Json(table.option(kSparkOption));
      json.EndObject();
    }
  }
  json.EndArray().EndObject();
  return body;
}

Status LakeDatabases::PutTable(std::string_view database, std::string_view name,
                               std::string_view definition) {
  RETURN_IF_ERROR(CheckSparkName(database));
  RETURN_IF_ERROR(CheckSparkName(name));
  ASSIGN_OR_RETURN(const auto described, external::SparkTable::Parse(definition));
  RETURN_IF_ERROR(locations_.Check(described.location));
  Entry table{.kind = Kind::kExternalTable,
              .schema = std::string(kTableSchema),
              .name = std::string(name),
              .options = {{"LOCATION", described.location},
                          {std::string(kSparkOption), std::string(definition)}}};
  for (const external::Field& column : described.columns) {
    table.columns.push_back({column.name, sql::Declaration(column.type)});
  }

  Editor editor = metastore_.Edit();
  ASSIGN_OR_RETURN(const sql::Database home, FindOrMake(editor, database));
  RETURN_IF_ERROR(CheckIsFree(editor, home, name));
  table.parent = home.id;
  const std::optional<metastore::Id> id = IdUnder(editor, home.id, name);
  return id ? PutWithId(editor, std::move(table), *id) : editor.Put(std::move(table));
}

Status LakeDatabases::DropTable(std::string_view database, std::string_view name) {
  Editor editor = metastore_.Edit();
  const auto found = FindSparkTable(editor, database, name);
  if (!found) return {};
  const auto& [home, table] = *found;
  for (const sql::Permission& each :
       sql::GrantsOn(editor.Read(), home.id, sql::ObjectIdOf(table))) {
    if (!each.is_denied) RETURN_IF_ERROR(editor.Drop(sql::GrantEntry(each.grantee, each)));
  }
  RETURN_IF_ERROR(LeaveId(editor, table, name));
  return editor.Drop(table);
}

Status LakeDatabases::MoveTable(std::string_view database, std::string_view name,
                                std::string_view new_name) {
  RETURN_IF_ERROR(CheckSparkName(new_name));
  Editor editor = metastore_.Edit();
  const auto found = FindSparkTable(editor, database, name);
  if (!found) return {};
  const auto& [home, table] = *found;
  RETURN_IF_ERROR(CheckIsFree(editor, home, new_name));
  if (const auto replaced = IdUnder(editor, home.id, new_name)) {
    for (sql::Permission& each : sql::GrantsOn(editor.Read(), home.id, *replaced)) {
      each.target = sql::ObjectIdOf(table);
      if (each.is_denied) RETURN_IF_ERROR(editor.Put(sql::GrantEntry(each.grantee, each)));
    }
  }
  // Another session's table of the new name gives way, as it would to PutTable.
  if (const auto other = FindSparkTable(editor, database, new_name);
      other && other->second.id != table.id) {
    RETURN_IF_ERROR(editor.Drop(other->second));
  }
  RETURN_IF_ERROR(LeaveId(editor, table, name));
  RETURN_IF_ERROR(LeaveId(editor, table, new_name));
  return editor.Drop(table);
}

Status LakeDatabases::DropDatabase(std::string_view database) {
  Editor editor = metastore_.Edit();
  const Result<sql::Database> home = sql::Directory(editor.Read(), {}).FindDatabase(database);
  if (!home) return {};
  for (const Entry& table : editor.Read().List(Kind::kExternalTable, home->id)) {
    if (IsFromSpark(table)) RETURN_IF_ERROR(editor.Drop(table));
  }
  for (const Entry& former : editor.Read().List(Kind::kFormerTable, home->id))
    RETURN_IF_ERROR(editor.Drop(former));
  const sql::Directory directory(editor.Read(), {});
  const auto made = directory.entries().Find(Kind::kDatabase, metastore::kServer, home->name);
  const bool is_unused = made && IsFromSpark(*made) && directory.Objects(*home).empty();
  return is_unused ? editor.Drop(*made) : Status();
}

}  // namespace parallax::spark
