#include "spark/lake_databases.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>
#include <vector>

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

std::optional<Entry> FindTable(const Editor& editor, Kind kind, metastore::Id home,
                               std::string_view name) {
  return editor.Read().Find(kind, home, name, kTableSchema);
}

std::vector<sql::Permission> GrantsOn(const Editor& editor, const Entry& table) {
  return sql::GrantsOn(editor.Read(), table.parent, sql::ObjectIdOf(table));
}

Status Withdraw(Editor& editor, const Entry& table) {
  if (!GrantsOn(editor, table).empty()) {
    const std::string id = std::to_string(sql::ObjectIdOf(table));
    RETURN_IF_ERROR(editor.Put({.kind = Kind::kFormerTable,
                                .parent = table.parent,
                                .schema = table.schema,
                                .name = table.name,
                                .options = {{std::string(sql::kObjectId), id}}}));
  }
  return editor.Drop(table);
}

// Leaves `heir` with the denials of `table`. If they are one, it loses its grants.
Status PassOnDenials(Editor& editor, const Entry& table, const Entry& heir) {
  for (sql::Permission& each : GrantsOn(editor, table)) {
    const Entry before = sql::GrantEntry(each.grantee, each);
    each.target = sql::ObjectIdOf(heir);
    RETURN_IF_ERROR(each.is_denied ? editor.Put(sql::GrantEntry(each.grantee, each))
                                   : editor.Drop(before));
  }
  return {};
}

Status Publish(Editor& editor, Entry table, std::string_view former_name) {
  const auto live = FindTable(editor, Kind::kExternalTable, table.parent, table.name);
  const auto namesake = FindTable(editor, Kind::kFormerTable, table.parent, table.name);
  const auto moved = FindTable(editor, Kind::kFormerTable, table.parent, former_name);
  const std::optional<Entry>& before = live ? live : namesake;
  const std::optional<Entry>& heir = moved ? moved : before;
  if (!heir) return editor.Put(std::move(table));
  const metastore::Id id = sql::ObjectIdOf(*heir);
  if (before && (moved ? sql::ObjectIdOf(*before) != id : !live))
    RETURN_IF_ERROR(PassOnDenials(editor, *before, *heir));
  table.options.emplace(sql::kObjectId, std::to_string(id));
  RETURN_IF_ERROR(editor.Put(std::move(table)));
  // Last, so that a crash can leave a denial under too many names, but never under too few.
  if (moved) RETURN_IF_ERROR(editor.Drop(*moved));
  return namesake && (!moved || moved->id != namesake->id) ? editor.Drop(*namesake) : Status();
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
                               std::string_view definition, std::string_view former_name) {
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
  return Publish(editor, std::move(table), former_name);
}

Status LakeDatabases::DropTable(std::string_view database, std::string_view name) {
  Editor editor = metastore_.Edit();
  const Result<sql::Database> home = sql::Directory(editor.Read(), {}).FindDatabase(database);
  if (!home) return {};
  const auto table = FindTable(editor, Kind::kExternalTable, home->id, name);
  return table && IsFromSpark(*table) ? Withdraw(editor, *table) : Status();
}

Status LakeDatabases::DropDatabase(std::string_view database) {
  Editor editor = metastore_.Edit();
  const Result<sql::Database> home = sql::Directory(editor.Read(), {}).FindDatabase(database);
  if (!home) return {};
  for (const Entry& table : editor.Read().List(Kind::kExternalTable, home->id)) {
    if (IsFromSpark(table)) RETURN_IF_ERROR(Withdraw(editor, table));
  }
  const sql::Directory directory(editor.Read(), {});
  const auto made = directory.entries().Find(Kind::kDatabase, metastore::kServer, home->name);
  const bool is_unused = made && IsFromSpark(*made) && directory.Objects(*home).empty();
  return is_unused ? editor.Drop(*made) : Status();
}

}  // namespace parallax::spark
