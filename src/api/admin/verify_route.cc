#include "api/admin/verify_route.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/format.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "jobs/fields.h"
#include "jobs/mirror/verify.h"
#include "store/dropped_collection.h"
#include "verify/columns.h"
#include "verify/entries.h"

namespace parallax::api::admin {
namespace {

using document::Type;
using document::Value;
using jobs::JobStatus;
using jobs::mirror::Comparison;

constexpr auto kFields = std::to_array<std::string_view>({"names", "examples"});
constexpr std::int64_t kDefaultExamples = 10;
constexpr std::int64_t kMostExamples = 10'000;

bool IsLink(const JobStatus& job) { return job.kind == jobs::link::kLinkKind; }

struct Subjects {
  std::vector<std::shared_ptr<const store::Container>> containers;
  std::vector<JobStatus> jobs;
};

Result<Subjects> ChooseSubjects(const Verifiable& server, const Value& names) {
  const auto is_text = [](const Value& name) { return name.is(Type::kString); };
  if (names.exists() && (!names.is(Type::kArray) || !std::ranges::all_of(names, is_text)))
    return Fail(ErrorCode::kInvalidArgument, "'names' must be an array of strings");
  const auto catalog = server.store.catalog();
  Subjects chosen;
  for (const Value& each : names) {
    const std::string_view name = each.string();
    const std::size_t slash = name.find('/');
    if (auto job = server.jobs.Find(name); job || slash == std::string_view::npos) {
      ASSIGN_OR_RETURN(chosen.jobs.emplace_back(), std::move(job));
      continue;
    }
    ASSIGN_OR_RETURN(chosen.containers.emplace_back(),
                     catalog->FindContainer(name.substr(0, slash), name.substr(slash + 1)));
  }
  if (!names.empty()) return chosen;
  for (const auto& [id, container] : catalog->containers) {
    if (!store::IsDropped(container->settings)) chosen.containers.push_back(container);
  }
  chosen.jobs = server.jobs.List();
  std::erase_if(chosen.jobs,
                [](const JobStatus& job) { return !IsLink(job) && !jobs::mirror::IsMirror(job); });
  return chosen;
}

struct Heading {
  std::string_view kind;
  std::string_view name;
  std::string_view source;
  std::string_view target;
};

void WriteCheck(document::JsonWriter& json, const Heading& heading,
                const Result<Comparison>& result, std::uint64_t archived = 0) {
  json.BeginObject().Key("kind").String(heading.kind).Key("name").String(heading.name);
  json.Key("source").String(heading.source).Key("target").String(heading.target);
  json.Key("ok").Boolean(result && result->is_equal());
  if (result) {
    json.Key("counts").BeginObject().Key("source").Integer(result->source_documents);
    json.Key("target").Integer(result->target_documents).Key("missing").Integer(result->missing);
    json.Key("different").Integer(result->different).Key("extra").Integer(result->extra);
    if (archived > 0) json.Key("archived").Integer(static_cast<std::int64_t>(archived));
    json.Key("leftOut").Integer(result->left_out).EndObject();
    json.Key("examples").Strings(result->examples);
  } else {
    json.Key("error").String(result.error().message);
  }
  json.EndObject();
}

void CheckContainer(const Verifiable& server, const store::Container& container,
                    std::size_t most_examples, const std::stop_token& stop,
                    document::JsonWriter& json) {
  const std::string name = container.path();
  const auto write = [&](std::string_view kind, std::string_view part,
                         const Result<verify::Findings>& findings) {
    const auto compare = [&](const verify::Findings& found) -> Result<Comparison> {
      const auto count = [](std::uint64_t number) { return static_cast<std::int64_t>(number); };
      Comparison comparison{count(found.documents), count(found.held),
                            count(found.missing.cardinality()),
                            count(found.different.cardinality()), count(found.extra.cardinality())};
      ASSIGN_OR_RETURN(comparison.examples,
                       verify::Describe(server.store, container, found, part, most_examples));
      return comparison;
    };
    const Result<Comparison> result = findings.and_then(compare);
    if (!server.store.EndOfLog(container.id)) return;  // It has been deleted meanwhile.
    WriteCheck(json, {kind, name, "the store", Formatted("the {}", kind)}, result,
               findings ? findings->archived : 0);
  };
  if (container.analytical_since != 0)
    write("columns", "row", verify::CheckColumns(server.store, server.lake, container, stop));
  const auto entries = verify::CheckEntries(server.store, server.indexes, container, stop);
  if (!entries || *entries)
    write("index", "index entries", entries.transform([](const auto& found) { return *found; }));
}

}  // namespace

Result<std::string> RunVerify(const Verifiable& server, std::string_view request_body,
                              const std::stop_token& stop) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* request, parser.Parse(request_body.empty() ? "{}" : request_body));
  RETURN_IF_ERROR(jobs::CheckFields(*request, kFields, "the request"));
  ASSIGN_OR_RETURN(const std::int64_t examples,
                   jobs::IntegerField(*request, "examples", 0, kMostExamples, kDefaultExamples));
  ASSIGN_OR_RETURN(const Subjects chosen, ChooseSubjects(server, (*request)["names"]));
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("checks").BeginArray();
  for (const auto& container : chosen.containers)
    CheckContainer(server, *container, examples, stop, json);
  for (const JobStatus& job : chosen.jobs) {
    WriteCheck(json, {job.kind, job.name, job.source, job.target},
               IsLink(job)
                   ? server.links.Verify(server.jobs, job.name, examples, stop)
                   : jobs::mirror::Verify(server.store, server.jobs, job.name, examples, stop));
  }
  json.EndArray().EndObject();
  return body;
}

}  // namespace parallax::api::admin
