#include "store/catalog_codec.h"

#include "base/encoding.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "store/dropped_collection.h"
#include "store/expiry.h"

namespace parallax::store {
namespace {

using document::JsonWriter;
using document::Value;

template <typename Resource>
void WriteCommon(JsonWriter& json, const Resource& resource) {
  json.Key("id").Integer(resource.id);
  json.Key("name").String(resource.name);
  json.Key("version").Integer(static_cast<std::int64_t>(resource.version));
  json.Key("modified").Integer(resource.modified.time_since_epoch().count());
}

template <typename Resource>
Resource ReadCommon(const Value& json) {
  Resource resource;
  resource.id = json["id"].integer();
  resource.name = json["name"].string();
  resource.version = json["version"].integer();
  resource.modified = Timestamp(std::chrono::milliseconds(json["modified"].integer()));
  return resource;
}

void WriteCollection(JsonWriter& json, const CollectionSettings& collection) {
  json.BeginObject().Key("options").String(EncodeBase64(collection.options));
  json.Key("hasTtlIndex").Boolean(collection.has_ttl_index).Key("indexes").BeginArray();
  for (const CollectionIndex& index : collection.indexes) {
    json.BeginObject().Key("id").Integer(static_cast<std::int64_t>(index.id));
    json.Key("specification").String(EncodeBase64(index.specification));
    json.Key("isReady").Boolean(index.is_ready).EndObject();
  }
  json.EndArray().EndObject();
}

CollectionSettings ReadCollection(const Value& json) {
  const auto bytes = [](const Value& text) { return DecodeBase64(text.string()).value_or(""); };
  CollectionSettings collection{.options = bytes(json["options"]),
                                .has_ttl_index = json["hasTtlIndex"].boolean()};
  for (const Value& index : json["indexes"]) {
    collection.indexes.push_back({static_cast<Sequence>(index["id"].integer()),
                                  bytes(index["specification"]), index["isReady"].boolean()});
  }
  return collection;
}

}  // namespace

std::string EncodeDatabase(const Database& database) {
  std::string text;
  JsonWriter json(text);
  WriteCommon(json.BeginObject(), database);
  json.EndObject();
  return text;
}

std::string EncodeContainer(const Container& container) {
  const ContainerSettings& settings = container.settings;
  std::string text;
  JsonWriter json(text);
  WriteCommon(json.BeginObject(), container);
  json.Key("database").Integer(container.database_id);
  if (IsDropped(settings)) json.Key("droppedFrom").String(container.database_name);
  json.Key("hash").Integer(static_cast<int>(settings.partitioning.kind()));
  json.Key("paths").Strings(settings.partitioning.paths());
  json.Key("uniqueKeys").BeginArray();
  for (const UniqueKey& key : settings.unique_keys) json.Strings(key.paths());
  json.EndArray();
  if (settings.analytical_ttl_seconds) {
    json.Key("analyticalTtl").Integer(*settings.analytical_ttl_seconds);
    json.Key("analyticalSince").Integer(static_cast<std::int64_t>(container.analytical_since));
    json.Key("rowsAreDocuments").Boolean(container.rows_are_documents);
  }
  if (settings.default_ttl_seconds) json.Key("defaultTtl").Integer(*settings.default_ttl_seconds);
  if (settings.feed_retention_minutes)
    json.Key("feedRetention").Integer(*settings.feed_retention_minutes);
  if (settings.view) {
    json.Key("viewSource").Integer(settings.view->source);
    json.Key("viewQuery").String(settings.view->query);
  }
  if (settings.collection) WriteCollection(json.Key("collection"), *settings.collection);
  if (!settings.link.empty()) json.Key("link").String(settings.link);
  json.Key("clientProperties").String(settings.client_properties).EndObject();
  return text;
}

std::string EncodeChild(const Child& child) {
  std::string text;
  JsonWriter json(text);
  WriteCommon(json.BeginObject(), child);
  json.Key("parent").Integer(child.parent).Key("kind").String(child.kind);
  json.Key("body").String(child.body).EndObject();
  return text;
}

Status DecodeDatabase(std::string_view json, Catalog& catalog) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* root, parser.ParseObject(json));
  const auto database = ReadCommon<Database>(*root);
  catalog.databases[database.name] = database;
  return {};
}

Status DecodeContainer(std::string_view json, Catalog& catalog) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* root, parser.ParseObject(json));
  auto container = ReadCommon<Container>(*root);
  const Database* database = catalog.DatabaseWithId((*root)["database"].integer());
  const Value& dropped_from = (*root)["droppedFrom"];
  if (database == nullptr && !dropped_from.exists()) {
    return Fail(ErrorCode::kCorruption, "container '{}' has no database", container.name);
  }
  container.database_id = (*root)["database"].integer();
  container.database_name = database != nullptr ? database->name : dropped_from.string();

  ContainerSettings& settings = container.settings;
  const auto kind = static_cast<PartitionScheme::Kind>((*root)["hash"].integer());
  if (const Value& paths = (*root)["paths"]; !paths.empty()) {
    ASSIGN_OR_RETURN(settings.partitioning, PartitionScheme::Make(kind, paths.strings()));
  }
  for (const Value& paths : (*root)["uniqueKeys"]) {
    ASSIGN_OR_RETURN(settings.unique_keys.emplace_back(), UniqueKey::Make(paths.strings()));
  }
  if (const Value& ttl = (*root)["analyticalTtl"]; ttl.exists()) {
    settings.analytical_ttl_seconds = ttl.integer();
    container.analytical_since = (*root)["analyticalSince"].integer();
    container.rows_are_documents = (*root)["rowsAreDocuments"].boolean();
  }
  ASSIGN_OR_RETURN(settings.default_ttl_seconds, ReadTtl((*root)["defaultTtl"]));
  if (const Value& minutes = (*root)["feedRetention"]; minutes.exists())
    settings.feed_retention_minutes = minutes.integer();
  if (const Value& source = (*root)["viewSource"]; source.exists()) {
    settings.view = {static_cast<ContainerId>(source.integer()),
                     std::string((*root)["viewQuery"].string())};
  }
  if (const Value& collection = (*root)["collection"]; collection.exists())
    settings.collection = ReadCollection(collection);
  settings.link = (*root)["link"].string();
  settings.client_properties = (*root)["clientProperties"].string();
  catalog.Put(std::make_shared<const Container>(std::move(container)));
  return {};
}

Status DecodeChild(std::string_view json, Catalog& catalog) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* root, parser.ParseObject(json));
  const auto child = std::make_shared<Child>(ReadCommon<Child>(*root));
  child->parent = (*root)["parent"].integer();
  child->kind = (*root)["kind"].string();
  child->body = (*root)["body"].string();
  catalog.children[child->parent][child->kind][child->name] = child;
  return {};
}

}  // namespace parallax::store
