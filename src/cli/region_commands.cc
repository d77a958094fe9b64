#include "cli/region_commands.h"

#include <chrono>
#include <print>
#include <thread>

#include "base/encoding.h"
#include "base/format.h"
#include "base/printable.h"
#include "cli/api_client.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::cli {
namespace {

constexpr std::chrono::minutes kRestartPatience{5};

void PrintFollowing(const document::Value& server) {
  const document::Value& primary = server["primary"];
  std::println("{} is a read region of {} at {}", server["name"].string(), primary["name"].string(),
               primary["endpoint"].string());
  std::println("  State: {}", server["state"].string());
  if (server["error"].exists()) std::println("  {}", EscapeControls(server["error"].string()));
  if (const document::Value& staleness = server["stalenessSeconds"]; staleness.is_number())
    std::println("  It has every write older than {:.1f} s", staleness.number());
}

void PrintMembers(const document::Value& server) {
  std::println("{} is the primary, and keeps {} bytes for its regions", server["name"].string(),
               server["backlogBytes"].integer());
  for (const document::Value& region : server["regions"]) {
    const document::Value& behind = region["changesBehind"];
    const std::string_view endpoint = region["endpoint"].string();
    std::println("  {} ({}): {}{}", region["name"].string(),
                 endpoint.empty() ? "not advertised" : endpoint,
                 region["connected"].boolean() ? "connected" : "disconnected",
                 behind.is_number() ? Formatted(", {} changes behind", behind.integer()) : "");
  }
}

// The server restarts, so it is found afresh each time.
bool IsPrimaryOf(std::string_view epoch) {
  Result<ApiClient> client = ApiClient::Connect();
  const std::string reply = client ? client->Send("GET", "/api/regions").value_or("{}") : "{}";
  document::Parser parser;
  const auto server = parser.ParseObject(reply);
  return server && (**server)["role"].string() == "primary" &&
         (**server)["epoch"].string() == epoch;
}

}  // namespace

void PrintRole(const document::Value& server) {
  (server["role"].string() == "primary" ? PrintMembers : PrintFollowing)(server);
}

Status ShowRegions(const RegionArguments& arguments) {
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  if (arguments.removed)
    RETURN_IF_ERROR(client.Send("DELETE", "/api/regions/" + EncodePercent(*arguments.removed)));
  ASSIGN_OR_RETURN(const std::string reply, client.Send("GET", "/api/regions"));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* server, parser.ParseObject(reply));
  if (arguments.format == "json") {
    std::println("{}", reply);
  } else {
    PrintRole(*server);
  }
  return {};
}

Status Promote(const RegionArguments& arguments) {
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  ASSIGN_OR_RETURN(
      const std::string reply,
      client.Post("/api/promote", Formatted(R"({{"force":{}}})", arguments.is_forced)));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* promoted, parser.ParseObject(reply));
  const auto deadline = std::chrono::steady_clock::now() + kRestartPatience;
  while (!IsPrimaryOf((*promoted)["epoch"].string())) {
    if (std::chrono::steady_clock::now() > deadline) {
      return Fail(ErrorCode::kTimedOut,
                  "the server was promoted, but has not started again: see its log");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  if (arguments.is_forced) {
    std::println(
        "This server is now the primary. Whatever the old one committed after sequence {} is not "
        "here. Keep that server from taking writes.",
        (*promoted)["keptThrough"].integer());
  } else {
    std::println("This server is now the primary, with every write. The old one takes no more.");
  }
  std::println("From now on, start it without --follow.");
  return {};
}

Status ShowConsistency(const RegionArguments& arguments) {
  std::string body;
  if (arguments.level) {
    document::JsonWriter json(body);
    json.BeginObject().Key("level").String(*arguments.level);
    if (arguments.most_seconds) json.Key("maxSeconds").Integer(*arguments.most_seconds);
    if (arguments.most_changes) json.Key("maxChanges").Integer(*arguments.most_changes);
    json.EndObject();
  }
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  ASSIGN_OR_RETURN(const std::string reply,
                   client.Send(arguments.level ? "PUT" : "GET", "/api/consistency", body));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* set, parser.ParseObject(reply));
  const std::string_view level = (*set)["level"].string();
  std::print("{}", level);
  if (level == "BoundedStaleness") {
    std::print(", within {} s", (*set)["maxSeconds"].integer());
    if (const auto changes = (*set)["maxChanges"].integer()) std::print(" and {} changes", changes);
  }
  std::println("");
  return {};
}

}  // namespace parallax::cli
