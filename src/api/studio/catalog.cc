#include "api/studio/catalog.h"

#include <cstdint>
#include <ranges>
#include <string_view>
#include <system_error>

#include "document/json_writer.h"
#include "metastore/metastore.h"

namespace parallax::api::studio {
namespace {

using document::JsonWriter;

void WriteContainer(JsonWriter& json, const store::Store& store,
                    const store::Container& container) {
  const store::ContainerSettings& settings = container.settings;
  json.BeginObject().Key("database").String(container.database_name);
  json.Key("name").String(container.name).Key("kind");
  json.String(settings.collection ? "collection" : settings.view ? "view" : "container");
  if (!settings.link.empty()) json.Key("link").String(settings.link);
  json.Key("partitionKey").Strings(settings.partitioning.paths());
  json.Key("analyticalStore").Boolean(container.analytical_since != 0);
  store::Usage total;
  const store::LogEnd end = store.EndOfLog(container.id).value_or(store::LogEnd());
  for (const store::Usage& range : end.usage) {
    total.documents += range.documents;
    total.bytes += range.bytes;
  }
  json.Key("documents").Integer(static_cast<std::int64_t>(total.documents));
  json.Key("bytes").Integer(static_cast<std::int64_t>(total.bytes)).EndObject();
}

void WriteTable(JsonWriter& json, std::string_view database, std::string_view kind,
                std::string_view schema, std::string_view name) {
  json.BeginObject().Key("database").String(database).Key("kind").String(kind);
  json.Key("schema").String(schema).Key("name").String(name).EndObject();
}

void WriteSqlTables(JsonWriter& json, const metastore::Snapshot& entries, metastore::Id id,
                    std::string_view database) {
  for (const metastore::Entry& view : entries.List(metastore::Kind::kView, id))
    WriteTable(json, database, "sqlView", view.schema, view.name);
  for (const metastore::Entry& table : entries.List(metastore::Kind::kExternalTable, id))
    WriteTable(json, database, "externalTable", table.schema, table.name);
}

void WriteKqlTables(JsonWriter& json, kusto::Tables& tables, std::string_view database) {
  const auto directory = tables.Read(database);
  if (!directory) return;  // It has just been deleted.
  for (const kusto::Entity* table : (*directory)->List(kusto::Entity::Kind::kTable))
    WriteTable(json, database, "kqlTable", "", table->name);
  for (const kusto::Entity* view : (*directory)->List(kusto::Entity::Kind::kView))
    WriteTable(json, database, "kqlView", "", view->name);
}

// Files come and go meanwhile, so one that cannot be measured counts for nothing.
std::int64_t BytesUnder(const std::filesystem::path& folder) {
  std::uintmax_t total = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error);
       !error && entry != std::default_sentinel; entry.increment(error)) {
    std::error_code no_size;
    const std::uintmax_t size = entry->file_size(no_size);
    if (!no_size) total += size;
  }
  return static_cast<std::int64_t>(total);
}

}  // namespace

std::string DescribeCatalog(const store::Store& store, kusto::Tables& tables) {
  const metastore::Snapshot entries(store.catalog());
  std::string body;
  JsonWriter json(body);
  json.BeginObject().Key("databases").BeginArray();
  for (const auto& [name, database] : entries.catalog().databases) {
    json.BeginObject().Key("name").String(name).Key("kind").String("documents");
    json.Key("containers").BeginArray();
    for (const auto& container : std::views::values(database.containers))
      WriteContainer(json, store, *container);
    WriteKqlTables(json.EndArray().Key("tables").BeginArray(), tables, name);
    WriteSqlTables(json, entries, database.id, name);
    json.EndArray().EndObject();
  }
  const auto write_sql_database = [&](metastore::Id id, std::string_view name) {
    json.BeginObject().Key("name").String(name).Key("kind").String("sql");
    WriteSqlTables(json.Key("containers").Json("[]").Key("tables").BeginArray(), entries, id, name);
    json.EndArray().EndObject();
  };
  for (const metastore::Entry& made : entries.List(metastore::Kind::kDatabase, metastore::kServer))
    write_sql_database(made.id, made.name);
  if (!entries.catalog().databases.contains("master"))
    write_sql_database(metastore::kServer, "master");
  json.EndArray().EndObject();
  return body;
}

std::string DescribeStorage(const store::Store& store, lake::Lake& lake,
                            const std::filesystem::path& data_folder) {
  std::string body;
  JsonWriter json(body);
  json.BeginObject().Key("store").Integer(BytesUnder(data_folder / "store"));
  json.Key("indexes").Integer(BytesUnder(data_folder / "index"));
  std::error_code error;
  if (const auto space = std::filesystem::space(data_folder, error); !error)
    json.Key("free").Integer(static_cast<std::int64_t>(space.available));
  json.Key("tables").BeginArray();
  for (const auto catalog = store.catalog(); const auto& [id, container] : catalog->containers) {
    const Result<lake::TableStatus> table = lake.Describe(id);
    if (!table) continue;
    json.BeginObject().Key("database").String(container->database_name);
    json.Key("name").String(container->name).Key("bytes").Integer(table->bytes);
    json.Key("rows").Integer(static_cast<std::int64_t>(table->rows));
    json.Key("files").Integer(static_cast<std::int64_t>(table->files)).EndObject();
  }
  json.EndArray().EndObject();
  return body;
}

}  // namespace parallax::api::studio
