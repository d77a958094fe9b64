#include "cli/lake_commands.h"

#include <chrono>
#include <cstdio>
#include <print>
#include <thread>

#include "base/format.h"
#include "base/text.h"
#include "cli/job_commands.h"
#include "cli/progress_bar.h"
#include "cli/result_printer.h"
#include "cli/table_client.h"
#include "document/json_writer.h"

namespace parallax::cli {
namespace {

using document::JsonWriter;
using document::Value;

constexpr auto kPollPace = std::chrono::milliseconds(200);

Status Show(std::string_view target, std::string_view method, std::string_view route) {
  ASSIGN_OR_RETURN(TableClient client, TableClient::Connect(target));
  return client.Send(method, route).transform([](const Value* reply) { PrintProperties(*reply); });
}

// Changes a setting, and reports until the table has caught up with it.
Status Change(std::string_view target, std::string_view route, std::string_view body) {
  ASSIGN_OR_RETURN(TableClient client, TableClient::Connect(target));
  ASSIGN_OR_RETURN(const Value* table, client.Send("PUT", route, body));
  for (const std::string& path : (*table)["unknownPaths"].strings()) {
    std::println(stderr,
                 "warning: no column of strings, numbers or booleans has the path {}, spelled in "
                 "that case, so that key sorts no rows yet",
                 EscapeControls(path));
  }
  for (std::string shown;; std::this_thread::sleep_for(kPollPace)) {
    ASSIGN_OR_RETURN(table, client.Send("GET", ""));
    const Value& percent = (*table)["percentBuilt"];
    const std::int64_t files = (*table)["filesToRepartition"].integer();
    if (!percent.exists() && files == 0) break;
    std::string progress = percent.exists() ? Formatted("{}% built", percent.integer())
                                            : Formatted("{} files to repartition", files);
    if (progress != shown) std::println(stderr, "{}", progress);
    shown = std::move(progress);
  }
  PrintProperties(*table);
  return {};
}

}  // namespace

Status ShowTable(const LakeArguments& arguments) { return Show(arguments.target, "GET", ""); }

Status FlushTable(const LakeArguments& arguments) {
  return Show(arguments.target, "POST", "/flush");
}

Status SetAnalyticalTtl(const LakeArguments& arguments) {
  const std::string word = AsciiLower(arguments.ttl);
  const auto ttl = ParseNumber<std::int64_t>(word == "forever" ? "-1" : word == "off" ? "0" : word);
  if (!ttl)
    return Fail(ErrorCode::kInvalidArgument, "the TTL must be forever, off or a number of seconds");
  return Change(arguments.target, "/ttl",
                Formatted(R"({{"ttl":{},"discardArchive":{}}})", *ttl, arguments.discard_archive));
}

Status SetPartitioning(const LakeArguments& arguments) {
  const bool is_none = arguments.keys == std::vector<std::string>{"none"};
  std::string body;
  JsonWriter json(body);
  json.BeginObject()
      .Key("partitionBy")
      .Strings(is_none ? std::vector<std::string>() : arguments.keys);
  json.EndObject();
  return Change(arguments.target, "/partitioning", body);
}

Status Purge(const LakeArguments& arguments) {
  std::string body;
  JsonWriter json(body);
  json.BeginObject().Key("confirm").Boolean(arguments.is_confirmed);
  if (arguments.where) json.Key("where").String(*arguments.where);
  json.EndObject();
  ASSIGN_OR_RETURN(TableClient client, TableClient::Connect(arguments.target));
  ASSIGN_OR_RETURN(const std::vector<std::string> outputs, ListOutputsOf(arguments.target));
  ASSIGN_OR_RETURN(const Value* reply, client.Send("POST", "/purge", body));
  const std::int64_t rows = (*reply)["rows"].integer();
  if (arguments.is_confirmed)
    std::println("Erased {}, and the container's history.", Counted(rows, "row"));
  if (!outputs.empty())
    std::println("A purge does not reach these, which may hold the same values:");
  for (const std::string& output : outputs) std::println("  {}", EscapeControls(output));
  if (!arguments.is_confirmed) {
    return Fail(ErrorCode::kPreconditionFailed,
                "nothing was erased. With --yes, this erases {}, documents included, and all "
                "of the container's history",
                Counted(rows, "row"));
  }
  return {};
}

}  // namespace parallax::cli
