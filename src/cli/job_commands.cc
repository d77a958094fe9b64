#include "cli/job_commands.h"

#include <algorithm>
#include <chrono>
#include <print>
#include <sstream>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/api_client.h"
#include "cli/flow_commands.h"
#include "cli/function_json.h"
#include "cli/json_file.h"
#include "cli/link_command.h"
#include "cli/region_commands.h"
#include "cli/result_printer.h"
#include "document/json_writer.h"
#include "jobs/trigger/endpoint.h"

namespace parallax::cli {
namespace {

using document::JsonWriter;
using document::Value;

struct Request {
  std::string origin;  // For messages.
  std::string definition;
  bool is_named_by_folders = false;
};

Status AddRequests(const std::string& file, const ApplyArguments& arguments,
                   std::vector<Request>& requests) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* json, ReadJsonFile(file, parser));
  if (!arguments.name.empty() && (arguments.files.size() > 1 || !IsFunctionJson(*json)))
    return Fail(ErrorCode::kInvalidArgument, "--name is only for a single function.json");
  if (IsFunctionJson(*json)) {
    if (file == "-")
      return Fail(ErrorCode::kInvalidArgument, "name the function.json: its folder names the job");
    const Result<std::string> trigger =
        TriggerOfFunction(*json, file, arguments.handler, arguments.name);
    if (!trigger) return WithContext(file, trigger.error());
    requests.emplace_back(file, *trigger, arguments.name.empty());
  } else if (json->is(document::Type::kArray)) {
    for (int number = 1; const Value& job : *json)
      requests.emplace_back(Formatted("{}, job {}", file, number++), std::string(job.json()));
  } else {
    requests.emplace_back(file, std::string(json->json()));
  }
  return {};
}

// The folders of two apps may well have the same names. Their handlers then tell them apart.
Status CheckIsSameFunction(ApiClient& client, std::string_view definition) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* trigger, parser.ParseObject(definition));
  const std::string name((*trigger)["name"].string());
  ASSIGN_OR_RETURN(const auto endpoint,
                   jobs::trigger::Endpoint::Make({.url = std::string((*trigger)["url"].string())}));
  ASSIGN_OR_RETURN(const std::string reply, client.Send("GET", "/api/jobs"));
  ASSIGN_OR_RETURN(const Value* listing, parser.ParseObject(reply));
  for (const Value& job : (*listing)["jobs"]) {
    if (job["name"].string() != name || job["target"].string() == endpoint->origin()) continue;
    return Fail(ErrorCode::kAlreadyExists,
                "the job '{}' exists, and calls another handler: give that name with --name to "
                "change it, or a new one to add a job",
                name);
  }
  return {};
}

// Where a job keeps documents of its source. Empty if it keeps none.
std::string OutputOf(const Value& job) {
  if (job["kind"].string() != "trigger") return std::string(job["target"].string());
  const Value& definition = job["definition"];
  const Value& letters = definition["deadLetter"];
  if (!letters.exists()) return "";
  const Value& database = (letters["database"].exists() ? letters : definition)["database"];
  return Formatted("{}/{}", database.string(), letters["container"].string());
}

Status Report(std::string_view reply, std::string_view field) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* job, parser.ParseObject(reply));
  std::println("{} {}: {}", EscapeControls((*job)["kind"].string()),
               EscapeControls((*job)["name"].string()), EscapeControls((*job)[field].string()));
  return {};
}

void WriteQueryRow(document::JsonWriter& row, const Value& query) {
  std::string text;
  std::istringstream words{std::string(query["text"].string())};
  for (std::string word; words >> word;) text.append(text.empty() ? "" : " ").append(word);
  for (const char* key : {"id", "login", "database", "protocol"}) row.Write(query[key]);
  row.Json(Formatted("{:.1f}", query["seconds"].number())).Write(query["rows"]);
  row.String(Abbreviate(text));
}

void WriteContainerRow(JsonWriter& row, const Value& container) {
  std::string paths;
  for (const Value& path : container["partitionKey"])
    paths.append(paths.empty() ? "" : ", ").append(path.string());
  row.String(Formatted("{}/{}", container["database"].string(), container["name"].string()));
  row.String(paths).Write(container["documents"]).Write(container["bytes"]);
  row.String(container["analyticalStore"].boolean() ? "on" : "off");
}

void WriteJobRow(JsonWriter& row, const Value& job) {
  for (const char* field : {"name", "kind", "source", "target"}) row.Write(job[field]);
  const Value& phase = job["progress"]["phase"];
  row.Write(phase.exists() && job["state"].string() == "running" ? phase : job["state"]);
  row.Write(job["lag"]["transactions"]).Double(job["lag"]["milliseconds"].number() / 1000);
  row.Write(job["errors"]);
}

void PrintTroubles(const Value& job) {
  const Value& error = job["lastError"];
  if (error.empty() && job["warnings"].empty()) return;
  std::println("\n{}", EscapeControls(job["name"].string()));
  if (!error.empty()) {
    std::println("  last error, at {}: {}", EscapeControls(error["time"].string()),
                 EscapeControls(error["message"].string()));
  }
  for (const Value& warning : job["warnings"])
    std::println("  warning: {}", EscapeControls(warning.string()));
}

}  // namespace

Status Apply(const ApplyArguments& arguments) {
  std::vector<Request> requests;
  for (const std::string& file : arguments.files)
    RETURN_IF_ERROR(AddRequests(file, arguments, requests));
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  for (const Request& request : requests) {
    const Status is_free =
        request.is_named_by_folders ? CheckIsSameFunction(client, request.definition) : Status();
    const Result<std::string> reply =
        is_free.and_then([&] { return client.Post("/api/jobs", request.definition); });
    if (!reply) return WithContext(request.origin, reply.error());
    RETURN_IF_ERROR(Report(*reply, "outcome"));
  }
  return {};
}

Status ControlJob(const JobArguments& arguments) {
  std::string body;
  if (!arguments.from.empty()) {
    if (arguments.action != "replay")
      return Fail(ErrorCode::kInvalidArgument, "--from is only for a replay");
    JsonWriter(body).BeginObject().Key("from").String(arguments.from).EndObject();
  }
  if (!arguments.parameters.empty() && arguments.action != "run")
    return Fail(ErrorCode::kInvalidArgument, "--parameter is only for a run");
  if (arguments.step.empty() == (arguments.action == "preview"))
    return Fail(ErrorCode::kInvalidArgument,
                "a preview takes a file and a step, and any other action a job's name");
  if (arguments.action == "cutover") return CutOver(arguments.name);
  if (IsFlowAction(arguments)) return ControlFlow(arguments);
  const std::string job = "/api/jobs/" + EncodePercent(arguments.name);
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  if (arguments.action == "delete") {
    RETURN_IF_ERROR(client.Send("DELETE", job));
    std::println("{}: deleted", EscapeControls(arguments.name));
    return {};
  }
  ASSIGN_OR_RETURN(const std::string reply, client.Post(job + '/' + arguments.action, body));
  return Report(reply, "state");
}

Result<std::vector<std::string>> ListOutputsOf(const std::string& container) {
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  ASSIGN_OR_RETURN(const std::string reply, client.Send("GET", "/api/jobs"));
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* listing, parser.ParseObject(reply));
  std::vector<std::string> places = {container};
  std::vector<std::string> outputs;
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (const Value& job : (*listing)["jobs"]) {
      if (job["source"].string() != places[i]) continue;
      const std::string place = OutputOf(job);
      if (place.empty() || std::ranges::contains(places, place)) continue;
      places.push_back(place);
      const std::string_view kind = job["kind"].string();
      outputs.push_back(Formatted("{} ({})", place, kind == "trigger" ? "dead letters" : kind));
    }
  }
  return outputs;
}

Status ShowStatus(const std::string& format) {
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  ASSIGN_OR_RETURN(const std::string reply, client.Send("GET", "/api/status"));
  if (format == "json") {
    std::println("{}", reply);
    return {};
  }
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* parsed, parser.ParseObject(reply));
  const Value& status = *parsed;
  std::println(
      "Parallax {}, up for {:%T}, at sequence {}", EscapeControls(status["version"].string()),
      std::chrono::seconds(status["uptimeSeconds"].integer()), status["sequence"].integer());
  if (const Value& region = status["region"];
      region["primary"].exists() || !region["regions"].empty())
    PrintRole(region);
  RETURN_IF_ERROR(
      PrintTable({"container", "partition key", "documents", "bytes", "analytical store"},
                 status["containers"], WriteContainerRow));
  RETURN_IF_ERROR(PrintTable(
      {"job", "kind", "source", "target", "state", "lag, transactions", "lag, s", "errors"},
      status["jobs"], WriteJobRow));
  for (const Value& job : status["jobs"]) PrintTroubles(job);
  return {};
}

Status Queries(const QueriesArguments& arguments) {
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  for (const int id : arguments.cancelled) {
    RETURN_IF_ERROR(client.Send("DELETE", Formatted("/api/queries/{}", id)));
    std::println("query {}: cancelled", id);
  }
  if (!arguments.cancelled.empty()) return {};
  ASSIGN_OR_RETURN(const std::string reply, client.Send("GET", "/api/queries"));
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* listing, parser.ParseObject(reply));
  const Value& queries = (*listing)["queries"];
  if (arguments.format == "json") {
    std::println("{}", queries.json());
    return {};
  }
  std::println("Running: {}", std::ranges::distance(queries));
  return PrintTable({"id", "login", "database", "protocol", "seconds", "rows", "text"}, queries,
                    WriteQueryRow);
}

}  // namespace parallax::cli
