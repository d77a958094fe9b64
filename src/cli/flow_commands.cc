#include "cli/flow_commands.h"

#include <algorithm>
#include <chrono>
#include <print>
#include <thread>

#include "base/encoding.h"
#include "base/format.h"
#include "cli/api_client.h"
#include "cli/json_file.h"
#include "cli/result_printer.h"
#include "document/json_writer.h"

namespace parallax::cli {
namespace {

// Each is NAME=VALUE, where the value is JSON or else a string.
Status WriteFlowParameters(document::JsonWriter& json, const std::vector<std::string>& parameters) {
  document::Parser parser;
  for (const std::string_view parameter : parameters) {
    const std::size_t mark = parameter.find('=');
    if (mark == std::string_view::npos)
      return Fail(ErrorCode::kInvalidArgument, "--parameter takes NAME=VALUE");
    const std::string_view text = parameter.substr(mark + 1);
    json.Key(parameter.substr(0, mark));
    parser.Parse(text) ? json.Json(text) : json.String(text);
  }
  return {};
}

void PrintRun(const document::Value& run) {
  std::print("run {} ({}): {}", run["number"].integer(), EscapeControls(run["trigger"].string()),
             EscapeControls(run["state"].string()));
  if (!run["started"].string().empty())
    std::print(", started {}", EscapeControls(run["started"].string()));
  if (run["milliseconds"].is_number())
    std::print(", took {:.3f} s", run["milliseconds"].number() / 1000);
  std::println();
  for (const document::Value& source : run["sources"]) {
    if (source["rows"].is_number())
      std::println("  {}: {} read", EscapeControls(source["name"].string()),
                   source["rows"].integer());
  }
  for (const document::Value& sink : run["sinks"]) {
    std::string counts;
    for (const char* what : {"inserted", "updated", "upserted", "deleted"}) {
      if (sink[what].integer() > 0)
        counts += Formatted("{}{} {}", counts.empty() ? "" : ", ", sink[what].integer(), what);
    }
    std::println("  {}: {}", EscapeControls(sink["name"].string()),
                 counts.empty() ? "no rows" : counts);
  }
}

Status ListFlowRuns(ApiClient& client, const std::string& job) {
  ASSIGN_OR_RETURN(const std::string reply, client.Send("GET", job + "/runs"));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* listing, parser.ParseObject(reply));
  if ((*listing)["runs"].empty()) std::println("It has not run yet");
  for (const document::Value& run : (*listing)["runs"]) {
    PrintRun(run);
    if (!run["error"].string().empty())
      std::println("  error: {}", EscapeControls(run["error"].string()));
  }
  return {};
}

Status RunFlow(ApiClient& client, const std::string& job, const JobArguments& arguments) {
  std::string request;
  document::JsonWriter json(request);
  RETURN_IF_ERROR(WriteFlowParameters(json.BeginObject().Key("parameters").BeginObject(),
                                      arguments.parameters));
  json.EndObject().EndObject();
  ASSIGN_OR_RETURN(const std::string queued, client.Post(job + "/run", request));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* first, parser.ParseObject(queued));
  const std::int64_t number = (*first)["number"].integer();
  for (std::chrono::milliseconds pause(2);;
       pause = std::min(pause + pause / 2, std::chrono::milliseconds(500))) {
    std::this_thread::sleep_for(pause);
    ASSIGN_OR_RETURN(const std::string reply, client.Send("GET", job + "/runs"));
    ASSIGN_OR_RETURN(const document::Value* listing, parser.ParseObject(reply));
    for (const document::Value& run : (*listing)["runs"]) {
      const std::string_view error = run["error"].string();
      if (run["state"].string() == "running" && !error.empty())
        return Fail(ErrorCode::kUnavailable, "run {} is being retried: {}", run["number"].integer(),
                    error);
      if (run["number"].integer() != number || run["ended"].string().empty()) continue;
      PrintRun(run);
      return error.empty() ? Status() : Fail(ErrorCode::kInvalidArgument, "{}", error);
    }
  }
}

Status PreviewFlow(ApiClient& client, const JobArguments& arguments) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* definition, ReadJsonFile(arguments.name, parser));
  std::string request;
  document::JsonWriter json(request);
  json.BeginObject().Key("step").String(arguments.step);
  for (const document::Value& field : *definition) json.Key(field.key()).Write(field);
  json.EndObject();
  ASSIGN_OR_RETURN(const std::string reply, client.Post("/api/flows/preview", request));
  ASSIGN_OR_RETURN(const document::Value* rows, parser.ParseObject(reply));
  std::print("{}", FormatTable(*rows));
  return {};
}

}  // namespace

bool IsFlowAction(const JobArguments& arguments) {
  return arguments.action == "run" || arguments.action == "runs" || arguments.action == "preview";
}

Status ControlFlow(const JobArguments& arguments) {
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  if (arguments.action == "preview") return PreviewFlow(client, arguments);
  const std::string job = "/api/jobs/" + EncodePercent(arguments.name);
  return arguments.action == "run" ? RunFlow(client, job, arguments) : ListFlowRuns(client, job);
}

}  // namespace parallax::cli
