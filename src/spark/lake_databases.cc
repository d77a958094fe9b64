#include "spark/lake_databases.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.h"
#include "document/json_writer.h"
#include "external/spark_table.h"
#include "lang/tsql/file_source.h"
#include "sql/descriptions.h"
#include "sql/directory.h"

namespace parallax::spark {
namespace {

using lang::tsql::kSparkOption;
using metastore::Entry;
using metastore::Kind;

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

Result<sql::Database> FindOrMake(metastore::Metastore::Editor& editor, std::string_view name) {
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

  metastore::Metastore::Editor editor = metastore_.Edit();
  ASSIGN_OR_RETURN(const sql::Database home, FindOrMake(editor, database));
  ASSIGN_OR_RETURN(const auto current,
                   sql::Directory(editor.Read(), {}).FindObject(home, {.parts = {table.name}}));
  if (current && !(current->entry && IsFromSpark(*current->entry))) {
    return Fail(ErrorCode::kAlreadyExists,
                "database '{}' has a container, view or external table named '{}'", home.name,
                current->object.name);
  }
  table.parent = home.id;
  return editor.Put(std::move(table));
}

Status LakeDatabases::DropTable(std::string_view database, std::string_view name) {
  metastore::Metastore::Editor editor = metastore_.Edit();
  const Result<sql::Database> home = sql::Directory(editor.Read(), {}).FindDatabase(database);
  if (!home) return {};
  const auto table = editor.Read().Find(Kind::kExternalTable, home->id, name, kTableSchema);
  return table && IsFromSpark(*table) ? editor.Drop(*table) : Status();
}

Status LakeDatabases::DropDatabase(std::string_view database) {
  metastore::Metastore::Editor editor = metastore_.Edit();
  const Result<sql::Database> home = sql::Directory(editor.Read(), {}).FindDatabase(database);
  if (!home) return {};
  for (const Entry& table : editor.Read().List(Kind::kExternalTable, home->id)) {
    if (IsFromSpark(table)) RETURN_IF_ERROR(editor.Drop(table));
  }
  const sql::Directory directory(editor.Read(), {});
  const auto made = directory.entries().Find(Kind::kDatabase, metastore::kServer, home->name);
  const bool is_unused = made && IsFromSpark(*made) && directory.Objects(*home).empty();
  return is_unused ? editor.Drop(*made) : Status();
}

}  // namespace parallax::spark
