#include "cli/security_commands.h"

#include <cstdio>
#include <print>

#include "base/encoding.h"
#include "base/format.h"
#include "cli/api_client.h"
#include "cli/result_printer.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::cli {
namespace {

void WriteAuditRow(document::JsonWriter& row, const document::Value& event) {
  for (const std::string_view name : {"time", "who", "from", "action"})
    row.String(event[name].string());
  std::string target(event["target"].string());
  for (const document::Value& detail : event["details"])
    target += Formatted("{}{}={}", target.empty() ? "" : " ", detail.key(), detail.string());
  row.String(target).String(event["outcome"].string());
}

}  // namespace

Status Keys(const KeysArguments& arguments) {
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  ASSIGN_OR_RETURN(
      const std::string reply,
      arguments.regenerated.empty()
          ? client.Send("GET", "/api/keys")
          : client.Post(Formatted("/api/keys/{}/regenerate", EncodePercent(arguments.regenerated)),
                        ""));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* keys, parser.ParseObject(reply));
  for (const document::Value& region : (*keys)["staleRegions"]) {
    std::println(stderr,
                 "warning: the region '{}' honours the old key until it reconnects, which it "
                 "cannot do by itself once the other key is regenerated too",
                 EscapeControls(region.string()));
  }
  if (arguments.format == "json") {
    std::println("{}", EscapeControls(keys->json()));
    return {};
  }
  // Not a table, which would cut a key short.
  for (const document::Value& key : *keys) {
    if (!key.string().empty())
      std::println("{}", EscapeControls(Formatted("{:<19}{}", key.key(), key.string())));
  }
  return {};
}

Status ShowAudit(const AuditArguments& arguments) {
  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  ASSIGN_OR_RETURN(const std::string reply,
                   client.Send("GET", Formatted("/api/audit?last={}", arguments.last)));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* parsed, parser.ParseObject(reply));
  const document::Value& events = (*parsed)["events"];
  if (arguments.format == "json") {
    for (const document::Value& event : events) std::println("{}", EscapeControls(event.json()));
    return {};
  }
  std::println("The latest {} of the audit log's lines", std::ranges::distance(events));
  return PrintTable({"time", "who", "from", "action", "target", "outcome"}, events, WriteAuditRow);
}

}  // namespace parallax::cli
