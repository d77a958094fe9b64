#include <algorithm>
#include <array>
#include <print>

#include "base/format.h"
#include "cli/api_client.h"
#include "cli/commands.h"
#include "cli/result_printer.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::cli {
namespace {

using document::Value;

// Each count of differences, and the words for it.
constexpr auto kDifferences = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"missing", "missing"},
    {"different", "different"},
    {"extra", "extra"},
    {"leftOut", "left out"},
});

void PrintLine(std::string_view line) { std::println("{}", EscapeControls(line)); }

void PrintCheck(const Value& check) {
  const std::string title = Formatted("{} {}", check["kind"].string(), check["name"].string());
  if (check["error"].exists())
    return PrintLine(Formatted("{}: NOT CHECKED: {}", title, check["error"].string()));
  const Value& counts = check["counts"];
  std::string verdict;
  std::int64_t total = 0;
  for (const auto& [field, words] : kDifferences) {
    const std::int64_t count = counts[field].integer();
    if (count > 0) verdict += Formatted("{} {} {}", total == 0 ? "DIFFERS:" : ",", count, words);
    total += count;
  }
  const std::int64_t archived = counts["archived"].integer();
  PrintLine(Formatted(
      "{}: {} (documents: {} in {}, {} in {}{})", title, total == 0 ? "equal" : verdict,
      counts["source"].integer(), check["source"].string(), counts["target"].integer(),
      check["target"].string(), archived > 0 ? Formatted(", of which {} archived", archived) : ""));
  for (const Value& example : check["examples"]) PrintLine(Formatted("  {}", example.string()));
  const std::int64_t unnamed = total - std::ranges::distance(check["examples"]);
  if (unnamed > 0) std::println("  and {} more, which a higher --examples names", unnamed);
}

}  // namespace

Status Verify(const VerifyArguments& arguments) {
  if (!std::ranges::all_of(arguments.names, document::IsValidUtf8))
    return Fail(ErrorCode::kInvalidArgument, "a name is not in UTF-8");
  std::string request;
  document::JsonWriter json(request);
  json.BeginObject().Key("names").Strings(arguments.names);
  json.Key("examples").Integer(arguments.examples).EndObject();

  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  ASSIGN_OR_RETURN(const std::string reply, client.Post("/api/verify", request));
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* result, parser.ParseObject(reply));
  const Value& checks = (*result)["checks"];
  if (checks.empty()) std::println("There is nothing to verify.");
  std::size_t failed = 0;
  for (const Value& check : checks) {
    PrintCheck(check);
    if (!check["ok"].boolean()) ++failed;
  }
  if (failed == 0) return {};
  std::fflush(stdout);
  return Fail(ErrorCode::kPreconditionFailed, "{} of {} checks failed", failed,
              std::ranges::distance(checks));
}

}  // namespace parallax::cli
