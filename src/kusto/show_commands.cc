#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "kusto/command.h"
#include "kusto/summary.h"
#include "kusto/view_state.h"
#include "routines/types.h"

namespace parallax::kusto {
namespace {

using document::JsonWriter;
using Kind = Entity::Kind;
using Directories = std::vector<std::shared_ptr<const Directory>>;

std::string CslType(const kql::Column& column) {
  return std::string(routines::TypeName(routines::TypeOf(column.type)));
}

std::string DotNetType(const kql::Column& column) {
  return std::string(routines::DotNetName(routines::TypeOf(column.type)));
}

std::string Spell(const std::string& name) {
  const bool is_plain =
      std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
      std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  return is_plain ? name : kql::QuoteName(name);
}

std::string Quote(std::string_view text) {
  std::string quoted;
  JsonWriter(quoted).String(text);
  return quoted;
}

std::string CslSchema(std::span<const kql::Column> columns) {
  std::string text;
  for (const kql::Column& column : columns)
    text += Formatted("{}{}:{}", text.empty() ? "" : ",", Spell(column.name), CslType(column));
  return text;
}

// A container has no entity, and stands in as a table with no folder.
Entity EntityOf(const Directory& directory, const std::string& name) {
  const Entity* entity = directory.Find(name);
  return entity != nullptr ? *entity : Entity{.name = name};
}

// Null if the view has no state.
Result<plan::OwnedValue> MaterializedTo(const Call& call, const Directory& directory,
                                        const Entity& view) {
  const store::Store& store = call.service.tables.store();
  if (!Summary::Of(directory, view)) return plan::OwnedValue();
  ASSIGN_OR_RETURN(const auto state, ViewState::Read(store, directory, view));
  if (!state || !state->IsUsable(directory, view, store.clock().Now())) return plan::OwnedValue();
  ASSIGN_OR_RETURN(const auto next,
                   FirstRowAfter(store, *directory.Find(view.source), state->checkpoint));
  return next ? plan::ToTicks(next->time) : call.now;
}

Status CheckExists(const Directory& directory, Kind kind, const std::string& name) {
  if (kind == Kind::kTable && !directory.Find(name) && directory.FindContainer(name)) return {};
  return directory.Get(kind, name).transform([](const Entity*) {});
}

std::vector<std::string> NamesOf(const Directory& directory, Kind kind) {
  if (kind == Kind::kTable) return directory.TableNames();
  std::vector<std::string> names;
  for (const Entity* entity : directory.List(kind)) names.push_back(entity->name);
  return names;
}

void WriteColumns(JsonWriter& json, std::span<const kql::Column> columns) {
  json.Key("OrderedColumns").BeginArray();
  for (const kql::Column& column : columns) {
    json.BeginObject().Key("Name").String(column.name).Key("Type").String(DotNetType(column));
    json.Key("CslType").String(CslType(column)).EndObject();
  }
  json.EndArray();
}

// A tabular parameter has no type.
Status WriteParameters(JsonWriter& json, const Entity& function) {
  ASSIGN_OR_RETURN(auto tokens, kql::Tokenize(function.function.parameters));
  json.Key("InputParameters").BeginArray();
  for (int depth = 0; tokens.Peek().kind != lang::syntax::TokenKind::kEnd;) {
    const std::string_view mark = tokens.Next().spelling;
    depth += mark == "(" ? 1 : mark == ")" ? -1 : 0;
    if (depth != 1 || (mark != "(" && mark != ",") || !kql::SeesName(tokens)) continue;
    json.BeginObject().Key("Name").String(kql::ParseName(tokens).value());
    if (const auto type = routines::FindType(tokens.Peek(1).text)) {
      json.Key("Type").String(routines::DotNetName(*type));
      json.Key("CslType").String(routines::TypeName(*type));
    }
    json.EndObject();
  }
  json.EndArray();
  return {};
}

Status WriteDatabase(JsonWriter& json, const Call& call, const Directory& directory) {
  json.Key(directory.database->name).BeginObject().Key("Name").String(directory.database->name);
  for (const auto& [key, kind] : {std::pair("Tables", Kind::kTable),
                                  {"MaterializedViews", Kind::kView},
                                  {"Functions", Kind::kFunction}}) {
    json.Key(key).BeginObject();
    for (const std::string& name : NamesOf(directory, kind)) {
      const Entity entity = EntityOf(directory, name);
      json.Key(name).BeginObject().Key("Name").String(name).Key("Folder").String(entity.folder);
      json.Key("DocString").String(entity.doc_string);
      if (kind == Kind::kFunction) {
        RETURN_IF_ERROR(WriteParameters(json, entity));
        json.Key("Body").String(entity.function.body).Key("OutputColumns").Json("[]");
      } else {
        // One that cannot be read just now must not hide the rest.
        WriteColumns(json, FindColumns(call, directory, name).value_or(std::vector<kql::Column>()));
      }
      if (kind == Kind::kView) json.Key("SourceTable").String(entity.source);
      json.EndObject();
    }
    json.EndObject();
  }
  json.Key("ExternalTables").Json("{}").EndObject();
  return {};
}

// Those that the command names, or else all, or else the request's own.
Result<Directories> ChooseDatabases(Command& command) {
  Tables& tables = command.call.service.tables;
  if (command.Has("databases") && command.tokens.Sees("(")) {
    ASSIGN_OR_RETURN(command.names, command.ParseNames());
  } else if (command.Has("databases")) {
    for (const auto catalog = tables.store().catalog();
         const auto& [name, each] : catalog->databases)
      command.names.push_back(name);
  } else if (command.names.empty()) {
    command.names = {command.call.request.database};
  }
  Directories directories;
  for (const std::string& name : command.names) {
    ASSIGN_OR_RETURN(directories.emplace_back(), tables.Read(name));
  }
  return directories;
}

Rows SchemaAsScript(const Directory& directory) {
  Rows rows = RowsOf("DatabaseSchemaScript");
  const auto add = [&](std::string text) { rows.values.push_back({std::move(text)}); };
  const auto notes = [](const Entity& entity) {
    return Formatted("folder={}, docstring={}", Quote(entity.folder), Quote(entity.doc_string));
  };
  for (const Entity* table : directory.List(Kind::kTable)) {
    const std::string name = kql::QuoteName(table->name);
    add(Formatted(".create-merge table {} ({}) with ({})", name, CslSchema(table->Schema()),
                  notes(*table)));
    for (const Mapping& mapping : table->mappings) {
      add(Formatted(".create-or-alter table {} ingestion {} mapping {} {}", name,
                    AsciiLower(mapping.kind()), Quote(mapping.name), Quote(mapping.ToJson())));
    }
  }
  for (const Entity* each : directory.List(Kind::kFunction)) {
    add(Formatted(".create-or-alter function with ({}, skipvalidation=true) {}{} {}", notes(*each),
                  kql::QuoteName(each->name), each->function.parameters, each->function.body));
  }
  for (const Entity* view : directory.List(Kind::kView)) {
    add(Formatted(".create-or-alter materialized-view with ({}) {} on table {} {}", notes(*view),
                  kql::QuoteName(view->name), kql::QuoteName(view->source), view->function.body));
  }
  for (const auto& [name, entity] : directory.entities) {
    for (const auto& [policy, json] : entity.policies) {
      add(Formatted(".alter {} {} policy {} {}",
                    entity.kind == Kind::kView ? "materialized-view" : KindName(entity.kind),
                    kql::QuoteName(name.empty() ? directory.database->name : name), policy,
                    Quote(json)));
    }
  }
  return rows;
}

Result<Rows> SchemaAsJson(const Call& call, const Directories& directories,
                          std::string_view column) {
  std::string text;
  JsonWriter json(text);
  json.BeginObject().Key("Databases").BeginObject();
  for (const auto& directory : directories) RETURN_IF_ERROR(WriteDatabase(json, call, *directory));
  json.EndObject().EndObject();
  Rows rows = RowsOf(column);
  rows.values.push_back({std::move(text)});
  return rows;
}

Rows SchemaAsRows(const Call& call, const Directories& directories) {
  Rows rows = RowsOf("DatabaseName TableName ColumnName ColumnType Folder DocString");
  for (const auto& directory : directories) {
    const std::string& database = directory->database->name;
    rows.values.push_back({database, "", "", "", "", ""});
    for (const std::string& name : directory->TableNames()) {
      const Entity table = EntityOf(*directory, name);
      rows.values.push_back({database, name, "", "", table.folder, table.doc_string});
      for (const auto& column : FindColumns(call, *directory, name).value_or(table.Schema()))
        rows.values.push_back({database, name, column.name, DotNetType(column), "", ""});
    }
  }
  return rows;
}

Result<Rows> ShowDatabases(Command& command) {
  ASSIGN_OR_RETURN(const Directories directories, ChooseDatabases(command));
  const bool shows_schema = command.Has("schema") || command.tokens.Accept("schema");
  const bool as_json = shows_schema && command.tokens.Accept("as json");
  const bool as_script =
      shows_schema && !command.Has("databases") && command.tokens.Accept("as csl script");
  RETURN_IF_ERROR(command.ExpectEnd());
  if (as_json) return SchemaAsJson(command.call, directories, "DatabaseSchema");
  if (as_script) return SchemaAsScript(*directories.front());
  if (shows_schema) return SchemaAsRows(command.call, directories);
  const Request& request = command.call.request;
  Rows rows =
      RowsOf("DatabaseName PersistentStorage Version IsCurrent:bool DatabaseAccessMode PrettyName");
  for (const std::string& name : command.names)
    rows.values.push_back({name, "", "v1.0", name == request.database, "ReadWrite", ""});
  return rows;
}

Result<Rows> ShowEntities(Command& command) {
  if (command.names.empty() && command.tokens.Sees("(")) {
    ASSIGN_OR_RETURN(command.names, command.ParseNames());
  }
  RETURN_IF_ERROR(command.ExpectEnd());
  return Describe(command.call, KindOf(command), command.names);
}

Result<Rows> ShowSchema(Command& command) {
  ASSIGN_OR_RETURN(const auto directory, command.Read());
  const std::string& name = command.names[0];
  RETURN_IF_ERROR(CheckExists(*directory, KindOf(command), name));
  if (command.Has("schema") || command.Has("cslschema"))
    return DescribeSchema(command.call, name, command.Has("json"));
  ASSIGN_OR_RETURN(const auto columns, FindColumns(command.call, *directory, name));
  Rows rows = RowsOf("AttributeName AttributeType");
  for (const kql::Column& column : columns) rows.values.push_back({column.name, CslType(column)});
  return rows;
}

Result<Rows> ShowDetails(Command& command) {
  ASSIGN_OR_RETURN(const auto directory, command.Read());
  lake::Lake& lake = command.call.service.lake;
  Rows rows = RowsOf(
      "TableName DatabaseName Folder DocString TotalExtents:long TotalExtentSize:real "
      "TotalRowCount:long RetentionPolicy Location");
  for (const std::string& name : command.names.empty() ? directory->TableNames() : command.names) {
    RETURN_IF_ERROR(CheckExists(*directory, Kind::kTable, name));
    const Entity table = EntityOf(*directory, name);
    const auto id = table.container != 0 ? table.container : directory->FindContainer(name)->id;
    RETURN_IF_ERROR(lake.TakeSnapshots({&id, 1}));  // So that the latest rows are counted.
    ASSIGN_OR_RETURN(const lake::TableStatus status, lake.Describe(id));
    const auto retention = table.policies.find("retention");
    rows.values.push_back(
        {name, directory->database->name, table.folder, table.doc_string,
         static_cast<std::int64_t>(status.files), static_cast<double>(status.bytes),
         static_cast<std::int64_t>(status.rows),
         retention != table.policies.end() ? retention->second : "null", status.location});
  }
  return rows;
}

Result<Rows> ShowVersion(Command& command) {
  RETURN_IF_ERROR(command.ExpectEnd());
  const std::string& version = command.call.service.version;
  Rows rows = RowsOf("BuildVersion BuildTime:datetime ServiceType ProductVersion");
  rows.values.push_back({version, {}, "Engine", "Parallax " + version});
  return rows;
}

Result<Rows> ShowQueries(Command& command) {
  RETURN_IF_ERROR(command.ExpectEnd());
  const Service& service = command.call.service;
  const plan::Ticks now = plan::ToTicks(service.tables.store().clock().Now());
  Rows rows = RowsOf(
      "ClientActivityId Text Database StartedOn:datetime Duration:timespan State User Application "
      "Protocol SessionId:long");
  for (const sql::Activity& session : service.registry.List()) {
    const sql::Client& client = session.client;
    if (!session.request || client.request_id == command.call.request.client.request_id) continue;
    const plan::Ticks started = plan::ToTicks(session.request->started);
    rows.values.push_back({client.request_id, session.request->text, session.database, started,
                           now - started, "InProgress", session.login, client.program,
                           client.protocol, std::int64_t{session.session_id}});
  }
  return rows;
}

Result<Rows> CancelQuery(Command& command) {
  ASSIGN_OR_RETURN(const std::string id, kql::ParseString(command.tokens));
  command.names.push_back(id);
  RETURN_IF_ERROR(command.ParseProperties({"reason"}));
  RETURN_IF_ERROR(command.ExpectEnd());
  sql::Registry& registry = command.call.service.registry;
  bool has_cancelled = false;
  for (const sql::Activity& session : registry.List()) {
    if (!id.empty() && session.client.request_id == id && registry.Cancel(session.session_id))
      has_cancelled = true;
  }
  Rows rows = RowsOf("RunningQueryCanceled:bool ClientRequestId ReasonPhrase");
  rows.values.push_back({has_cancelled, id, has_cancelled ? "" : "no such query is running"});
  return rows;
}

Result<Rows> ShowOperations(Command& command) {
  const std::string wanted = AsciiLower(command.TakeUntil({"|"}));
  Rows rows = RowsOf(
      "OperationId:guid Operation StartedOn:datetime LastUpdatedOn:datetime Duration:timespan "
      "State "
      "Status Database");
  for (const Operations::Operation& each : command.call.service.operations.List()) {
    if (!wanted.empty() && !wanted.contains(AsciiLower(each.id))) continue;
    const plan::Ticks started = plan::ToTicks(each.started);
    const plan::Ticks ended = plan::ToTicks(each.ended);
    rows.values.push_back(
        {each.id, each.name, started, ended, ended - started, "Completed", "", each.database});
  }
  return rows;
}

constexpr auto kShowForms = std::to_array<CommandForm>({
    {"cancel query", CancelQuery},
    {"show cluster| databases", ShowDatabases},
    {"show database| schema", ShowDatabases},
    {"show database", ShowDatabases},
    {"show database * schema|", ShowDatabases},
    {"show function|materialized-view *", ShowEntities},
    {"show operations", ShowOperations},
    {"show running| queries", ShowQueries},
    {"show table *", ShowSchema},
    {"show table * details", ShowDetails},
    {"show table|materialized-view * cslschema", ShowSchema},
    {"show table|materialized-view * schema as json|csl", ShowSchema},
    {"show tables details", ShowDetails},
    {"show tables|functions|materialized-views", ShowEntities},
    {"show version", ShowVersion},
});

}  // namespace

std::span<const CommandForm> ShowCommands() { return kShowForms; }

Result<Rows> Describe(const Call& call, Kind kind, std::span<const std::string> names) {
  ASSIGN_OR_RETURN(const auto directory, call.service.tables.Read(call.request.database));
  const std::vector<std::string> all = NamesOf(*directory, kind);
  Rows rows = RowsOf(kind == Kind::kTable      ? "TableName DatabaseName Folder DocString"
                     : kind == Kind::kFunction ? "Name Parameters Body Folder DocString"
                                               : "Name SourceTable Query MaterializedTo:datetime "
                                                 "IsHealthy:bool IsEnabled:bool Folder DocString");
  for (const std::string& name : names.empty() ? all : names) {
    RETURN_IF_ERROR(CheckExists(*directory, kind, name));
    const Entity entity = EntityOf(*directory, name);
    const std::string& body = entity.function.body;
    std::vector<plan::OwnedValue> row{name, directory->database->name};
    if (kind == Kind::kFunction) row = {name, entity.function.parameters, body};
    if (kind == Kind::kView) {
      ASSIGN_OR_RETURN(plan::OwnedValue materialized_to, MaterializedTo(call, *directory, entity));
      row = {name,
             entity.source,
             std::string(TrimWhitespace(body.substr(1, body.size() - 2))),
             std::move(materialized_to),
             FindColumns(call, *directory, name).has_value(),
             true};
    }
    row.insert(row.end(), {entity.folder, entity.doc_string});
    rows.values.push_back(std::move(row));
  }
  return rows;
}

Result<Rows> DescribeSchema(const Call& call, const std::string& name, bool as_json) {
  ASSIGN_OR_RETURN(const auto directory, call.service.tables.Read(call.request.database));
  ASSIGN_OR_RETURN(const auto columns, FindColumns(call, *directory, name));
  std::string text;
  JsonWriter json(text);
  WriteColumns(json.BeginObject().Key("Name").String(name), columns);
  json.EndObject();
  const Entity entity = EntityOf(*directory, name);
  Rows rows = RowsOf("TableName Schema DatabaseName Folder DocString");
  rows.values.push_back({name, as_json ? text : CslSchema(columns), directory->database->name,
                         entity.folder, entity.doc_string});
  return rows;
}

}  // namespace parallax::kusto
