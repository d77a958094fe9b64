#include <algorithm>
#include <print>

#include "base/format.h"
#include "cli/lake_commands.h"
#include "cli/result_printer.h"
#include "cli/table_client.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "lang/tsql/quoting.h"

namespace parallax::cli {
namespace {

using document::JsonWriter;
using document::Value;

// As T-SQL spells it.
std::string ColumnText(const Value& steps) {
  const auto is_letter = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  const auto is_in_word = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  std::string text;
  for (const std::string& name : steps.strings()) {
    const bool is_word = is_letter(name[0]) && std::ranges::all_of(name, is_in_word);
    text.append(text.empty() ? "" : ".").append(is_word ? name : lang::tsql::QuoteName(name));
  }
  return text;
}

std::string Remark(const Value& type) {
  std::string remark;
  if (type["conflict"].boolean())
    remark = Formatted("conflict, as in {}", type["exampleId"].json());
  if (const Value& rounded = type["rounded"]; rounded.exists()) {
    remark += Formatted("{}{} rounded, as in {}", remark.empty() ? "" : "; ",
                        rounded["rows"].integer(), rounded["exampleId"].json());
  }
  return remark;
}

// The report in the shape of a query's result.
std::string Tabulate(const Value& report) {
  std::string text;
  JsonWriter json(text);
  json.BeginObject().Key("columns").BeginArray();
  for (const std::string_view name : {"path", "type", "rows", "stored as", "column", "remark"}) {
    json.BeginObject().Key("name").String(name);
    json.Key("type").String(name == "rows" ? "bigint" : "varchar").EndObject();
  }
  json.EndArray().Key("rows").BeginArray();
  for (const Value& path : report["paths"]) {
    for (const Value& type : path["types"]) {
      json.BeginArray().Write(path["path"]).Write(type["type"]).Write(type["rows"]);
      json.Write(type["storedAs"]).String(ColumnText(type["column"])).String(Remark(type));
      json.EndArray();
    }
  }
  json.EndArray().EndObject();
  return text;
}

Status Put(std::string_view target, std::string_view route, std::string_view body) {
  ASSIGN_OR_RETURN(TableClient client, TableClient::Connect(target));
  return client.Send("PUT", route, body).transform([](const Value* reply) {
    PrintProperties(*reply);
  });
}

}  // namespace

Status ShowSchema(const LakeArguments& arguments) {
  ASSIGN_OR_RETURN(TableClient client, TableClient::Connect(arguments.target));
  ASSIGN_OR_RETURN(const Value* report, client.Send("GET", "/schema"));
  if (arguments.format == "json") {
    std::println("{}", EscapeControls(report->json()));
    return {};
  }
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* table, parser.ParseObject(Tabulate(*report)));
  std::print("{} documents, in the {} representation\n\n{}", (*report)["rows"].integer(),
             (*report)["representation"].string(), FormatTable(*table));
  return {};
}

Status SetRepresentation(const LakeArguments& arguments) {
  std::string body;
  JsonWriter(body).BeginObject().Key("representation").String(arguments.representation).EndObject();
  return Put(arguments.target, "/representation", body);
}

Status SetPlainType(const LakeArguments& arguments) {
  std::string body;
  JsonWriter json(body);
  json.BeginObject().Key("path").String(arguments.path);
  json.Key("type").String(arguments.type).EndObject();
  return Put(arguments.target, "/type", body);
}

}  // namespace parallax::cli
