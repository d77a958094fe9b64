#include "backup/spark_tables.h"

#include <string>
#include <utility>

#include "document/json_writer.h"
#include "document/parser.h"
#include "lang/tsql/file_source.h"
#include "metastore/metastore.h"

namespace parallax::backup {
namespace {

Result<std::string> WithLocation(std::string_view definition, std::string_view location) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* before, parser.ParseObject(definition));
  std::string after;
  document::JsonWriter json(after);
  json.BeginObject().Key("location").String(location);
  for (const document::Value& member : *before) {
    if (member.key() != "location") json.Key(member.key()).Write(member);
  }
  json.EndObject();
  return after;
}

}  // namespace

Status MoveSparkTables(store::Store& store, std::string_view from, std::string_view to) {
  if (from.empty() || from == to) return {};
  metastore::Metastore definitions(store);
  metastore::Metastore::Editor editor = definitions.Edit();
  const metastore::Snapshot entries = editor.Read();
  for (const auto& [parent, children] : entries.catalog().children) {
    for (metastore::Entry& table : entries.List(metastore::Kind::kExternalTable, parent)) {
      const auto definition = table.options.find(lang::tsql::kSparkOption);
      if (definition == table.options.end()) continue;
      std::string& location = table.options["LOCATION"];
      const std::size_t start =
          location.find(std::string(from) + '/');  // It may have `file:` first.
      if (start == std::string::npos) continue;
      location = std::string(to) + location.substr(start + from.size());
      ASSIGN_OR_RETURN(definition->second, WithLocation(definition->second, location));
      RETURN_IF_ERROR(editor.Put(std::move(table)));
    }
  }
  return {};
}

}  // namespace parallax::backup
