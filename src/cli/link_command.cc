#include "cli/link_command.h"

#include <chrono>
#include <iostream>
#include <print>
#include <thread>
#include <utility>

#include "base/encoding.h"
#include "base/file_system.h"
#include "base/format.h"
#include "cli/api_client.h"
#include "cli/progress_bar.h"
#include "cli/result_printer.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::cli {
namespace {

// The command gives up after so many failures with no progress. The job does not.
constexpr std::int64_t kMostLinkFailures = 6;

std::string LinkNameOf(const LinkArguments& arguments) {
  if (!arguments.name.empty()) return arguments.name;
  if (arguments.database.empty()) return "link";
  return arguments.database + (arguments.container.empty() ? "" : "-" + arguments.container);
}

Result<std::string> DefineLink(const LinkArguments& arguments) {
  std::string connection = arguments.connection_string;
  if (connection == "-") std::getline(std::cin, connection);
  std::string certificate;
  if (!arguments.certificate_file.empty()) {
    ASSIGN_OR_RETURN(certificate, FileSystem::Local().ReadWhole(arguments.certificate_file));
  }
  std::string definition;
  document::JsonWriter json(definition);
  json.BeginObject().Key("kind").String("link").Key("name").String(LinkNameOf(arguments));
  json.Key("connectionString").String(connection);
  if (!arguments.database.empty()) json.Key("database").String(arguments.database);
  if (!arguments.container.empty()) json.Key("container").String(arguments.container);
  if (!certificate.empty()) json.Key("certificate").String(certificate);
  for (const auto& [field, number] :
       {std::pair("requestUnitsPerSecond", arguments.request_units_per_second),
        std::pair("pollMilliseconds", arguments.poll_milliseconds),
        std::pair("reconcileSeconds", arguments.reconcile_seconds)}) {
    if (number) json.Key(field).Integer(*number);
  }
  json.EndObject();
  return definition;
}

// Two sources would otherwise get the same name, and the second would replace the first.
Status CheckLinkNameIsNew(ApiClient& client, const std::string& name, const std::string& route) {
  if (!client.Send("GET", route)) return {};
  return Fail(ErrorCode::kAlreadyExists,
              "the job '{}' exists: give that name with --name to change it, or another to add a "
              "link",
              EscapeControls(name));
}

void PrintLoadedLink(const document::Value& job) {
  for (const document::Value& container : job["progress"]["containers"]) {
    const std::string_view deletes = container["deletes"].string();
    std::println("{}: {} documents{}", EscapeControls(container["name"].string()),
                 container["documents"].integer(),
                 deletes == "reconciliation" ? "; deletes are found by reconciliation"
                 : deletes == "none"         ? "; deletes are not followed"
                                             : "");
  }
  for (const document::Value& warning : job["warnings"])
    std::println("warning: {}", EscapeControls(warning.string()));
  std::println("link {}: loaded, and following {}", EscapeControls(job["name"].string()),
               EscapeControls(job["source"].string()));
}

Status AwaitFirstLoad(ApiClient& client, const std::string& route) {
  ProgressBar bar;
  document::Parser parser;
  std::int64_t changes = -1;
  std::int64_t errors_at_progress = 0;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    ASSIGN_OR_RETURN(const std::string reply, client.Send("GET", route));
    ASSIGN_OR_RETURN(const document::Value* parsed, parser.ParseObject(reply));
    const document::Value& job = *parsed;
    if (job["progress"]["phase"].string() == "following" && job["state"].string() == "running") {
      bar.Clear();
      PrintLoadedLink(job);
      return {};
    }
    if (job["state"].string() == "paused")
      return Fail(ErrorCode::kUnavailable, "the link is paused");
    if (std::exchange(changes, job["changes"].integer()) != job["changes"].integer())
      errors_at_progress = job["errors"].integer();
    if (job["errors"].integer() >= errors_at_progress + kMostLinkFailures) {
      return Fail(ErrorCode::kUnavailable, "{}. The link goes on trying until its job is deleted",
                  EscapeControls(job["lastError"]["message"].string()));
    }
    std::int64_t documents = 0;
    int containers = 0;
    int loaded = 0;
    for (const document::Value& container : job["progress"]["containers"]) {
      documents += container["documents"].integer();
      ++containers;
      loaded += container["phase"].string() == "following";
    }
    bar.Show(std::nullopt,
             Formatted("{} documents, {} of {} containers loaded", documents, loaded, containers));
  }
}

}  // namespace

Status Link(const LinkArguments& arguments) {
  ASSIGN_OR_RETURN(const std::string definition, DefineLink(arguments));
  if (!document::IsValidUtf8(definition))
    return Fail(ErrorCode::kInvalidArgument, "an argument is not in UTF-8");
  const std::string name = LinkNameOf(arguments);
  const std::string route = "/api/jobs/" + EncodePercent(name);
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  if (arguments.name.empty()) RETURN_IF_ERROR(CheckLinkNameIsNew(client, name, route));
  RETURN_IF_ERROR(client.Post("/api/jobs", definition));
  return AwaitFirstLoad(client, route);
}

Status CutOver(const std::string& link) {
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  ASSIGN_OR_RETURN(const std::string reply,
                   client.Post("/api/jobs/" + EncodePercent(link) + "/cutover", ""));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* result, parser.ParseObject(reply));
  for (const document::Value& path : (*result)["containers"])
    std::println("{}: writable", EscapeControls(path.string()));
  std::println("link {}: cut over", EscapeControls(link));
  return {};
}

}  // namespace parallax::cli
