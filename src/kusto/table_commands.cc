#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "kusto/command.h"
#include "lang/kql/declarations.h"
#include "routines/types.h"

// Databases, tables, their columns and their mappings.
namespace parallax::kusto {
namespace {

using Kind = Entity::Kind;

Result<const kql::DeclaredColumn*> GetColumn(const Entity& table, std::string_view name) {
  if (const kql::DeclaredColumn* column = table.FindColumn(name)) return column;
  return Fail(ErrorCode::kNotFound, "the table '{}' has no column '{}'", table.name,
              Abbreviate(name));
}

// Has `change` work on a copy of the table that the command names first, and stores that.
template <typename Change>
Status EditTable(const Command& command, const Change& change) {
  ASSIGN_OR_RETURN(Tables::Editor editor, command.Edit());
  ASSIGN_OR_RETURN(const Entity* table, editor.directory().Get(Kind::kTable, command.names[0]));
  Entity changed = *table;
  RETURN_IF_ERROR(change(changed, editor.directory()));
  return editor.Put(std::move(changed));
}

template <typename Change>
Result<Rows> AlterTable(const Command& command, const Change& change) {
  RETURN_IF_ERROR(
      EditTable(command, [&](Entity& table, const Directory&) { return change(table); }));
  return DescribeSchema(command.call, command.names[0], true);
}

Result<Rows> CreateDatabase(Command& command) {
  command.tokens.Accept("volatile");
  const bool may_exist = command.tokens.Accept("ifnotexists");
  RETURN_IF_ERROR(command.ExpectEnd());
  const auto made = command.call.service.tables.store().CreateDatabase(command.names[0]);
  if (!made && !(may_exist && made.error().code == ErrorCode::kAlreadyExists))
    return std::unexpected(made.error());
  Rows rows = RowsOf("DatabaseName Created:bool");
  rows.values.push_back({command.names[0], made.has_value()});
  return rows;
}

// As `.alter table` does: the table is left with just these, in this order.
Status SetColumns(Entity& table, std::span<const kql::Column> columns) {
  std::vector<kql::DeclaredColumn> kept;
  for (const kql::Column& column : columns) {
    RETURN_IF_ERROR(table.MergeColumn(column));
    kept.push_back(*table.FindColumn(column.name));
  }
  for (const kql::DeclaredColumn& old : std::vector(table.columns)) {
    if (!std::ranges::contains(columns, old.column.name, &kql::Column::name))
      table.DropColumn(old.column.name);
  }
  table.columns = std::move(kept);
  return {};
}

Result<Rows> DefineTables(Command& command) {
  std::vector<std::pair<std::string, std::vector<kql::Column>>> schemas;
  do {
    ASSIGN_OR_RETURN(std::string name, kql::ParseName(command.tokens));
    command.names.push_back(name);
    if (schemas.empty() && !command.Has("tables") && !command.tokens.Sees("("))
      return command.tokens.Unexpected("columns in parentheses; no other form is supported");
    if (std::ranges::contains(schemas, name, [](const auto& each) { return each.first; }))
      return Fail(ErrorCode::kInvalidArgument, "the table '{}' is named twice", Abbreviate(name));
    ASSIGN_OR_RETURN(auto columns, kql::ParseSchema(command.tokens));
    schemas.emplace_back(std::move(name), std::move(columns));
  } while (command.Has("tables") && command.tokens.Accept(","));
  ASSIGN_OR_RETURN(const auto properties, command.ParseProperties({"folder", "docstring"}));
  ASSIGN_OR_RETURN(Tables::Editor editor, command.Edit());
  const bool may_create = command.Has("create") || command.Has("create-merge");
  std::vector<Entity> changed;
  for (const auto& [name, columns] : schemas) {
    const Result<const Entity*> existing = editor.directory().Get(Kind::kTable, name);
    if (existing && command.Has("create")) continue;
    if (!may_create) RETURN_IF_ERROR(Result<const Entity*>(existing));
    if (!existing) RETURN_IF_ERROR(editor.directory().CheckIsFree(name));
    Entity& table = changed.emplace_back(existing ? **existing : Entity{.name = name});
    for (const kql::Column& column : columns) RETURN_IF_ERROR(table.MergeColumn(column));
    if (command.Has("alter")) RETURN_IF_ERROR(SetColumns(table, columns));
    Annotate(table, properties);
  }
  for (Entity& table : changed) RETURN_IF_ERROR(editor.Put(std::move(table)));
  return command.Has("tables") ? Describe(command.call, Kind::kTable)
                               : DescribeSchema(command.call, schemas.front().first, true);
}

Result<Rows> AlterAnnotation(Command& command) {
  ASSIGN_OR_RETURN(std::string text, kql::ParseString(command.tokens));
  ASSIGN_OR_RETURN(Tables::Editor editor, command.Edit());
  ASSIGN_OR_RETURN(const Entity* found, editor.directory().Get(KindOf(command), command.names[0]));
  Entity entity = *found;
  Annotate(entity, {{std::string(command.words.back()), std::move(text)}});
  RETURN_IF_ERROR(editor.Put(std::move(entity)));
  return Describe(command.call, found->kind, command.names);
}

Result<Rows> Rename(Command& command) {
  ASSIGN_OR_RETURN(Tables::Editor editor, command.Edit());
  ASSIGN_OR_RETURN(const Entity* found, editor.directory().Get(KindOf(command), command.names[0]));
  RETURN_IF_ERROR(editor.directory().CheckIsFree(command.names[1]));
  RETURN_IF_ERROR(editor.directory().CheckHasNoViews(found->name));
  Entity entity = *found;
  entity.name = command.names[1];
  RETURN_IF_ERROR(editor.Put(std::move(entity)));
  return Describe(command.call, found->kind);
}

Result<Rows> Drop(Command& command) {
  if (command.names.empty()) {
    ASSIGN_OR_RETURN(command.names, command.ParseNames());
  }
  const bool may_lack = command.tokens.Accept("ifexists");
  const Kind kind = KindOf(command);
  ASSIGN_OR_RETURN(Tables::Editor editor, command.Edit());
  std::vector<const Entity*> doomed;
  for (const std::string& name : command.names) {
    const Result<const Entity*> found = editor.directory().Get(kind, name);
    if (!found && may_lack && found.error().code == ErrorCode::kNotFound) continue;
    ASSIGN_OR_RETURN(const Entity* entity, found);
    RETURN_IF_ERROR(editor.directory().CheckHasNoViews(name));
    if (!std::ranges::contains(doomed, entity)) doomed.push_back(entity);
  }
  for (const Entity* entity : doomed) RETURN_IF_ERROR(editor.Drop(*entity));
  return Describe(command.call, kind);
}

Result<Rows> Succeed(Command& command) {
  RETURN_IF_ERROR(command.Read());
  Rows rows = RowsOf("Status");
  rows.values.push_back({"Succeeded"});
  return rows;
}

Result<Rows> Clear(Command& command) {
  RETURN_IF_ERROR(EditTable(command, [](Entity& table, const Directory& directory) {
    table.container = 0;
    return directory.CheckHasNoViews(table.name);
  }));
  return Succeed(command);
}

Result<Rows> DropColumns(Command& command) {
  ASSIGN_OR_RETURN(const auto columns,
                   command.Has("columns") ? command.ParseNames() : std::vector{command.names[1]});
  const bool may_lack = command.tokens.Accept("ifexists");
  return AlterTable(command, [&](Entity& table) -> Status {
    for (const std::string& column : columns) {
      if (may_lack && table.FindColumn(column) == nullptr) continue;
      RETURN_IF_ERROR(GetColumn(table, column));
      table.DropColumn(column);
    }
    return {};
  });
}

Result<Rows> RenameColumn(Command& command) {
  const std::string& before = command.names[1];
  const std::string& after = command.names[2];
  return AlterTable(command, [&](Entity& table) -> Status {
    ASSIGN_OR_RETURN(const auto* column, GetColumn(table, before));
    RETURN_IF_ERROR(CheckName("column", after));
    if (table.FindColumn(after) != nullptr)
      return Fail(ErrorCode::kAlreadyExists, "'{}' already has a column '{}'", table.name, after);
    table.columns[column - table.columns.data()].column.name = after;
    for (Mapping& mapping : table.mappings) {
      for (Mapping::Rule& rule : mapping.rules)
        rule.column = rule.column == before ? after : rule.column;
    }
    return {};
  });
}

// As in Kusto, the rows that are there have no value in the column afterwards.
Result<Rows> RetypeColumn(Command& command) {
  ASSIGN_OR_RETURN(const plan::Type type, kql::ParseType(command.tokens));
  return AlterTable(command, [&](Entity& table) -> Status {
    ASSIGN_OR_RETURN(const auto* column, GetColumn(table, command.names[1]));
    if (routines::TypeOf(column->column.type) == routines::TypeOf(type)) return {};
    const auto place = column - table.columns.data();
    table.dropped_properties.push_back(column->property);
    table.columns.erase(table.columns.begin() + place);
    RETURN_IF_ERROR(table.MergeColumn({command.names[1], type}));
    std::rotate(table.columns.begin() + place, table.columns.end() - 1, table.columns.end());
    return {};
  });
}

// A column that the table lacks is added, if its rule gives a type.
Status FitMapping(Entity& table, const Mapping& mapping) {
  for (const Mapping::Rule& rule : mapping.rules) {
    if (table.FindColumn(rule.column) != nullptr) continue;
    const std::optional<routines::Type> type = routines::FindType(rule.type);
    RETURN_IF_ERROR(type ? table.MergeColumn({rule.column, routines::PlanType(*type)})
                         : GetColumn(table, rule.column).transform([](const auto*) {}));
  }
  return {};
}

Result<Rows> ShowMappings(const Command& command, std::optional<std::string_view> name) {
  ASSIGN_OR_RETURN(const auto directory, command.Read());
  std::vector<const Entity*> tables = directory->List(Kind::kTable);
  if (!command.names.empty()) {
    ASSIGN_OR_RETURN(const Entity* table, directory->Get(Kind::kTable, command.names[0]));
    tables = {table};
  }
  Rows rows = RowsOf("Name Kind Mapping LastUpdatedOn:datetime Database Table");
  for (const Entity* table : tables) {
    for (const Mapping& mapping : table->mappings) {
      if (command.Has(mapping.is_json ? "csv" : "json") || (name && name != mapping.name)) continue;
      rows.values.push_back({mapping.name, std::string(mapping.kind()), mapping.ToJson(),
                             plan::ToTicks(mapping.modified), directory->database->name,
                             table->name});
    }
  }
  return rows;
}

std::unexpected<Error> NoMapping(std::string_view table, std::string_view name) {
  return Fail(ErrorCode::kNotFound, "the table '{}' has no such mapping '{}'", table,
              Abbreviate(name));
}

Result<Rows> ListMappings(Command& command) { return ShowMappings(command, std::nullopt); }

Result<Rows> ShowMapping(Command& command) {
  ASSIGN_OR_RETURN(const std::string name, kql::ParseString(command.tokens));
  ASSIGN_OR_RETURN(Rows rows, ShowMappings(command, name));
  if (rows.values.empty()) return NoMapping(command.names[0], name);
  return rows;
}

Result<Rows> ChangeMapping(Command& command) {
  if (command.tokens.Peek().kind != lang::syntax::TokenKind::kString)
    return command.tokens.Unexpected("the mapping's name, in quotes");
  const std::string name = command.tokens.Next().text;
  command.names.push_back(name);
  RETURN_IF_ERROR(CheckName("mapping", name));
  const bool is_json = command.Has("json");
  std::optional<Mapping> mapping;
  if (!command.Has("drop")) {
    ASSIGN_OR_RETURN(const std::string text, kql::ParseString(command.tokens));
    ASSIGN_OR_RETURN(mapping, Mapping::Parse(text, is_json));
    mapping->name = name;
    mapping->modified = command.call.service.tables.store().clock().Now();
  }
  RETURN_IF_ERROR(command.ParseProperties({"removeoldestifrequired"}));
  RETURN_IF_ERROR(EditTable(command, [&](Entity& table, const Directory&) -> Status {
    const bool existed = std::erase_if(table.mappings, [&](const Mapping& each) {
                           return each.name == name && each.is_json == is_json;
                         }) > 0;
    if (existed && command.Has("create"))
      return Fail(ErrorCode::kAlreadyExists, "'{}' already has a mapping '{}'", table.name, name);
    if (!existed && (command.Has("alter") || !mapping)) return NoMapping(table.name, name);
    return mapping ? FitMapping(table, table.mappings.emplace_back(*mapping)) : Status();
  }));
  return ShowMappings(command, name);
}

constexpr auto kTableForms = std::to_array<CommandForm>({
    {"alter column * . * type =", RetypeColumn},
    {"alter table|function|materialized-view * docstring|folder", AlterAnnotation},
    // There is no such cache to clear: a change of schema holds at once.
    {"clear database cache streamingingestion schema", Succeed},
    {"clear table * cache streamingingestion schema", Succeed},
    {"clear async| table * data", Clear},
    {"create database *", CreateDatabase},
    {"create|create-merge|alter|alter-merge table|tables", DefineTables},
    {"create|create-or-alter|alter|drop table * ingestion json|csv mapping", ChangeMapping},
    {"drop column * . *", DropColumns},
    {"drop table * columns", DropColumns},
    {"drop table|function|materialized-view *", Drop},
    {"drop tables|functions", Drop},
    {"rename column * . * to *", RenameColumn},
    {"rename table|materialized-view * to *", Rename},
    {"show ingestion json|csv| mappings", ListMappings},
    {"show table * ingestion json|csv mapping", ShowMapping},
    {"show table * ingestion| json|csv| mappings", ListMappings},
});

}  // namespace

std::span<const CommandForm> TableCommands() { return kTableForms; }

}  // namespace parallax::kusto
