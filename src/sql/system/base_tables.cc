#include "sql/system/base_tables.h"

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "base/characters.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "plan/calendar.h"
#include "sql/rights.h"
#include "sql/types.h"

namespace parallax::sql::system {
namespace {

using lang::tsql::Rows;
using metastore::Kind;

// Empty text is a null.
struct Cell {
  Cell() = default;
  Cell(bool flag) : value(flag) {}
  Cell(std::integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Cell(std::string_view text) {
    if (!text.empty()) value = std::string(text);
  }
  Cell(const std::string& text) : Cell(std::string_view(text)) {}
  Cell(const char* text) : Cell(std::string_view(text)) {}
  // A datetime holds any hundredth of a second.
  Cell(Timestamp time) : value(plan::ToTicks(time) / 100'000 * 100'000) {}

  plan::OwnedValue value;
};

// A name may be longer than sysname allows. It stays whole if a client can still be sent it.
void Shorten(std::string& text, std::size_t characters) {
  if (characters == 0 || text.size() <= 2 * characters) return;
  text.resize(text.size() - Skip(text, characters).size());
}

void Add(Rows& rows, std::initializer_list<Cell> cells) {
  std::vector<plan::OwnedValue>& row = rows.values.emplace_back();
  for (const Cell& cell : cells) {
    const int length = rows.columns[row.size()].type.length;
    if (auto* text = std::get_if<std::string>(&row.emplace_back(cell.value)))
      Shorten(*text, length);
  }
}

void FillDatabases(const Sources& from, Rows& rows) {
  for (const Database& each : from.inspector.Databases())
    Add(rows, {each.number(), each.name, each.collation, each.created});
}

void FillSchemas(const Sources& from, Rows& rows) {
  for (const Schema& schema : from.inspector.Schemas(from.database))
    Add(rows, {from.database.name, schema.number, schema.name});
}

void FillObjects(const Sources& from, Rows& rows) {
  for (const Object& each : from.inspector.Objects(from.database)) {
    Add(rows, {from.database.name, each.schema.number, each.schema.name, each.id, each.name,
               each.kind == Object::Kind::kView, each.kind == Object::Kind::kExternalTable,
               each.created, each.modified});
  }
}

void FillDefinitions(const Sources& from, Rows& rows) {
  for (const Object& each : from.inspector.Objects(from.database)) {
    if (each.kind == Object::Kind::kView) Add(rows, {each.id, each.definition});
  }
}

// An object that cannot be read just now, such as a view whose container is gone, has no columns.
void FillColumns(const Sources& from, Rows& rows) {
  for (const Object& object : from.inspector.Objects(from.database)) {
    std::string list;
    document::JsonWriter json(list);
    json.BeginArray();
    int position = 0;
    for (const Column& column : from.inspector.Columns(from.database, object).value_or({})) {
      const TypeFacts type = FactsOf(column.type);
      json.BeginArray().Integer(++position).String(column.name).Integer(type.id);
      json.Integer(type.bytes)
          .Integer(type.precision)
          .Integer(type.scale)
          .Boolean(column.is_nullable);
      if (column.type.is(plan::TypeKind::kText))
        json.String(plan::CollationName(column.type.collation));
      json.EndArray();
    }
    json.EndArray();
    Add(rows, {object.id, list});
  }
}

void FillTypes(const Sources& from, Rows& rows) {
  for (const TypeFacts& type : kTypes) {
    const bool is_text =
        type.name.ends_with("char") || type.name.ends_with("text") || type.name == "sysname";
    Add(rows, {type.name, type.id, type.bytes, type.precision, type.scale,
               is_text ? from.database.collation : ""});
  }
}

void FillSystemObjects(const Sources& from, Rows& rows) {
  int id = 0;
  for (const SystemObject& object : from.system_objects) {
    const std::vector<std::string_view> name = Split(object.name, '.');
    Add(rows, {--id, name.front(), name.back(), object.is_procedure});
  }
}

void FillPrincipals(const Sources& from, Rows& rows) {
  for (const Principal& each : from.inspector.Principals(from.database))
    Add(rows, {each.number, each.name, each.is_role, each.login});
}

void FillMemberships(const Sources& from, Rows& rows) {
  for (const Principal& each : from.inspector.Principals(from.database)) {
    for (const std::string& role : each.roles) Add(rows, {each.number, role});
  }
}

void FillPermissions(const Sources& from, Rows& rows) {
  constexpr std::array kClasses = {0, 3, 1, 32};  // By Permission::On.
  for (const Permission& each : from.inspector.Permissions(from.database)) {
    Add(rows, {kClasses[std::to_underlying(each.on)], each.target, each.grantee, each.name,
               each.is_denied});
  }
}

void FillSessions(const Sources& from, Rows& rows) {
  for (const Activity& each : from.inspector.Sessions()) {
    const Client& client = each.client;
    const auto& request = each.request;
    Add(rows, {each.session_id, each.login, each.database, client.program, client.host,
               client.library, client.address, client.protocol, client.is_encrypted, each.opened,
               each.open_transactions, request ? request->text : "",
               request ? request->started : Cell(), request ? request->rows : 0});
  }
}

template <Kind kKind>
void FillEntries(const Sources& from, Rows& rows) {
  for (const metastore::Entry& entry : from.inspector.Entries(kKind, from.database)) {
    std::string options;
    document::JsonWriter json(options);
    json.BeginObject();
    for (const auto& [name, value] : entry.options) json.Key(name).String(value);
    json.EndObject();
    Add(rows, {ObjectIdOf(entry), entry.name, entry.created, entry.modified, options});
  }
}

using Filler = std::pair<std::string_view, void (*)(const Sources&, Rows&)>;

constexpr auto kFillers = std::to_array<Filler>({
    {"spt_column_lists", FillColumns},
    {"spt_credentials", FillEntries<Kind::kCredential>},
    {"spt_data_sources", FillEntries<Kind::kDataSource>},
    {"spt_databases", FillDatabases},
    {"spt_definitions", FillDefinitions},
    {"spt_external_tables", FillEntries<Kind::kExternalTable>},
    {"spt_file_formats", FillEntries<Kind::kFileFormat>},
    {"spt_logins", FillEntries<Kind::kLogin>},
    {"spt_master_keys", FillEntries<Kind::kMasterKey>},
    {"spt_memberships", FillMemberships},
    {"spt_objects", FillObjects},
    {"spt_permissions", FillPermissions},
    {"spt_principals", FillPrincipals},
    {"spt_schemas", FillSchemas},
    {"spt_server_credentials", FillEntries<Kind::kServerCredential>},
    {"spt_sessions", FillSessions},
    {"spt_system_objects", FillSystemObjects},
    {"spt_types", FillTypes},
});

}  // namespace

void Fill(std::string_view table, const Sources& sources, Rows& rows) {
  const auto* filler = std::ranges::find(kFillers, table, &Filler::first);
  if (filler != kFillers.end()) filler->second(sources, rows);
}

}  // namespace parallax::sql::system
