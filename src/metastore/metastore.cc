#include "metastore/metastore.h"

#include <array>
#include <chrono>

#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::metastore {
namespace {

// These are also the kinds of the store's children, after a prefix, so they are on disk.
constexpr auto kKindNames = std::to_array<std::string_view>(
    {"database", "login", "server credential", "settings", "schema", "view", "external table",
     "former table", "master key", "credential", "external data source", "external file format",
     "user", "role", "Kusto entity", "grant", "membership"});
static_assert(kKindNames.size() == std::to_underlying(Kind::kMembership) + 1);

std::string ChildKind(Kind kind) { return std::string("meta ").append(KindName(kind)); }

// Requires a schema with no control character in it, or two names could give one key.
std::string ChildName(std::string_view schema, std::string_view name) {
  return FoldCase(schema) + '\t' + FoldCase(name);
}

std::string Encode(const Entry& entry) {
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("schema").String(entry.schema).Key("name").String(entry.name);
  json.Key("definition").String(entry.definition).Key("secret").String(entry.secret);
  json.Key("created").Integer(entry.created.time_since_epoch().count());
  json.Key("columns").BeginArray();
  for (const Entry::Column& column : entry.columns) {
    json.BeginObject().Key("name").String(column.name).Key("type").String(column.type);
    json.Key("path").String(column.path).EndObject();
  }
  json.EndArray().Key("options").BeginObject();
  for (const auto& [key, value] : entry.options) json.Key(key).String(value);
  json.EndObject().EndObject();
  return body;
}

// Editor::Put has shown that the body parses, and the store checks its bytes.
Entry Decode(Kind kind, const store::Child& child) {
  thread_local document::Parser parser;
  const document::Value& body = *parser.ParseObject(child.body).value();
  const auto text = [](const document::Value& value) { return std::string(value.string()); };
  Entry entry{.kind = kind,
              .parent = child.parent,
              .schema = text(body["schema"]),
              .name = text(body["name"]),
              .definition = text(body["definition"]),
              .secret = text(body["secret"]),
              .id = child.id,
              .created = Timestamp(std::chrono::milliseconds(body["created"].integer())),
              .modified = child.modified};
  for (const document::Value& column : body["columns"]) {
    entry.columns.push_back({text(column["name"]), text(column["type"]), text(column["path"])});
  }
  for (const document::Value& option : body["options"]) {
    entry.options.emplace(option.key(), option.string());
  }
  return entry;
}

Status Allow(const store::Child* /*current*/) { return {}; }

}  // namespace

std::string_view KindName(Kind kind) { return kKindNames[std::to_underlying(kind)]; }

std::optional<Entry> Snapshot::Find(Kind kind, Id parent, std::string_view name,
                                    std::string_view schema) const {
  const store::Child* child = catalog_->FindChild(parent, ChildKind(kind), ChildName(schema, name));
  if (child == nullptr) return std::nullopt;
  return Decode(kind, *child);
}

std::vector<Entry> Snapshot::List(Kind kind, Id parent) const {
  std::vector<Entry> entries;
  for (const auto& [name, child] : catalog_->ChildrenOf(parent, ChildKind(kind))) {
    entries.push_back(Decode(kind, *child));
  }
  return entries;
}

Status Metastore::Editor::Put(Entry entry) {
  const std::optional<Entry> current =
      Read().Find(entry.kind, entry.parent, entry.name, entry.schema);
  entry.created = current ? current->created : store_.clock().Now();
  store::Child child{.parent = entry.parent,
                     .kind = ChildKind(entry.kind),
                     .name = ChildName(entry.schema, entry.name),
                     .body = Encode(entry)};
  RETURN_IF_ERROR(document::Parser().ParseObject(child.body));
  RETURN_IF_ERROR(store_.PutChild(std::move(child), Allow));
  return {};
}

Status Metastore::Editor::Drop(const Entry& entry) {
  return store_.DeleteChild(entry.parent, ChildKind(entry.kind),
                            ChildName(entry.schema, entry.name), Allow);
}

}  // namespace parallax::metastore
