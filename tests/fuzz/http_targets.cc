// What arrives over HTTP. The first byte of a query or a script names its database.

#include <string>

#include "base/encoding.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "fuzz.h"
#include "server.h"

namespace parallax::fuzz {
namespace {

// Empty unless `input` is UTF-8. `more` is further members, as JSON.
std::string Ask(std::string_view path, std::string_view database_key, std::string_view text_key,
                std::string_view input, std::string_view more = "") {
  if (!document::IsValidUtf8(input.substr(0, 1)) || !document::IsValidUtf8(input)) return "";
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key(database_key).String(input.substr(0, 1));
  json.Key(text_key).String(input.substr(1));
  body.append(more).append("}");
  return Server::Get().Send({.method = "POST", .path = path, .body = body}).body();
}

void DeleteJobs(Server& server) {
  document::Parser parser;
  const std::string list = server.Send({.method = "GET", .path = "/api/jobs"}).body();
  for (const document::Value& job : (*test::Must(parser.Parse(list)))["jobs"]) {
    const std::string path = "/api/jobs/" + EncodePercent(job["name"].string());
    server.Send({.method = "DELETE", .path = path});
  }
}

}  // namespace

void FuzzHttp(std::string_view input) {
  Server& server = Server::Get();
  if (server.SendBytes(input).status() >= 300) return;
  if (input.starts_with("POST /api/jobs")) DeleteJobs(server);
  if (input.starts_with("DELETE")) server.SetUp();
}

void FuzzTsql(std::string_view input) { Ask("/api/sql", "database", "query", input); }

void FuzzKql(std::string_view input) {
  const bool is_command = input.substr(1).starts_with('.');
  const std::string reply =
      Ask(is_command ? "/v1/rest/mgmt" : "/v2/rest/query", "db", "csl", input);
  // A failure after the first row comes with the status 200.
  Require(!reply.contains(R"("code":"Internal")"), reply);
}

void FuzzDataFlow(std::string_view input) {
  Ask("/api/flows/preview", "database", "script", input, R"(,"step":"out")");
}

}  // namespace parallax::fuzz
