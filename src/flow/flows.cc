#include "flow/flows.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "document/parser.h"
#include "flow/flow_task.h"
#include "flow/inputs.h"
#include "jobs/fields.h"

namespace parallax::flow {
namespace {

constexpr std::string_view kFlowKind = "flow";
constexpr std::ptrdiff_t kMostWaitingRuns = 20;
constexpr std::size_t kMostParameterBytes = 16 * limits::kKibibyte;
constexpr std::int64_t kMostPreviewRows = 10'000;

Result<std::string> WritePreview(Inputs& inputs, const dataflow::CompiledStream& stream,
                                 std::int64_t most_rows) {
  constexpr auto kMarkers = std::to_array({"insert", "update", "upsert", "delete"});
  std::string reply;
  document::JsonWriter json(reply);
  json.BeginObject().Key("columns").BeginArray();
  for (const auto& [name, type] : stream.columns)
    json.BeginObject()
        .Key("name")
        .String(name)
        .Key("type")
        .String(dataflow::TypeName(type))
        .EndObject();
  json.EndArray().Key("rows").BeginArray();
  std::vector<std::string> markers;
  std::int64_t rows = 0;
  bool is_truncated = false;
  RETURN_IF_ERROR(inputs.Run(stream.query, [&](Row row) {
    is_truncated = ++rows > most_rows || reply.size() > limits::kSqlResultBytes;
    if (is_truncated) return Status();
    json.BeginArray();
    for (std::size_t i = 0; i < stream.columns.size(); ++i) {
      json.Json(row[i].index() == 0 ? "null" : "");
      if (row[i].index() != 0) dataflow::AppendJson(reply, row[i], stream.columns[i].type);
    }
    json.EndArray();
    if (stream.has_marker)
      markers.emplace_back(kMarkers[std::get<std::int64_t>(row[stream.columns.size()])]);
    return Status();
  }));
  json.EndArray();
  if (stream.has_marker) json.Key("markers").Strings(markers);
  json.Key("isTruncated").Boolean(is_truncated).EndObject();
  return reply;
}

}  // namespace

jobs::Preset Flows::Preset() {
  const auto build = [this](const jobs::Definition& job, bool is_to_run) -> Result<jobs::Pipeline> {
    ASSIGN_OR_RETURN(Definition definition, Definition::Read(job.json));
    ASSIGN_OR_RETURN(auto journal, is_to_run ? JournalOf(job.id, job.name) : nullptr);
    return MakeFlowPipeline(services_, pacer_, std::move(definition), std::move(journal));
  };
  return {.kind = std::string(kFlowKind),
          .fields = Definition::Fields(),
          .make = [build](const jobs::Definition& job) { return build(job, job.id != 0); },
          .prepare =
              [build](const jobs::Definition& job) {
                return build(job, false).transform([](const jobs::Pipeline&) {});
              }};
}

Result<std::shared_ptr<const store::Child>> Flows::FindJob(std::string_view name) const {
  const auto catalog = services_.store.catalog();
  const store::Children& all = catalog->ChildrenOf(store::Child::kAccount, jobs::kJobChildKind);
  if (const auto found = all.find(name); found != all.end()) {
    document::Parser parser;
    ASSIGN_OR_RETURN(const document::Value* json, parser.Parse(found->second->body));
    if ((*json)["kind"].string() == kFlowKind) return found->second;
  }
  return Fail(ErrorCode::kNotFound, "there is no flow '{}'", Abbreviate(name));
}

Result<std::shared_ptr<Journal>> Flows::JournalOf(jobs::JobId job, std::string_view name) {
  const auto catalog = services_.store.catalog();
  const store::Children& all = catalog->ChildrenOf(store::Child::kAccount, jobs::kJobChildKind);
  const std::scoped_lock lock(mutex_);
  if (const auto found = journals_.find(job); found != journals_.end()) return found->second;
  std::erase_if(journals_, [&](const auto& entry) {
    return entry.second.use_count() == 1 &&
           !std::ranges::contains(all, entry.first,
                                  [](const auto& each) { return each.second->id; });
  });
  const auto child = all.find(name);
  ASSIGN_OR_RETURN(
      const auto journal,
      Journal::Open(services_.store, job, child != all.end() ? child->second->version : 0));
  return journals_[job] = journal;
}

Result<std::string> Flows::QueueRun(jobs::Runtime& runtime, std::string_view name,
                                    std::string_view request) {
  ASSIGN_OR_RETURN(const auto job, FindJob(name));
  document::Parser parser;
  ASSIGN_OR_RETURN(
      const Definition definition,
      parser.Parse(job->body).and_then([](const auto* json) { return Definition::Read(*json); }));
  ASSIGN_OR_RETURN(const document::Value* json, parser.Parse(request.empty() ? "{}" : request));
  RETURN_IF_ERROR(jobs::CheckFields(*json, std::array{std::string_view("parameters")}, "a run"));
  const document::Value& parameters = (*json)["parameters"];
  RETURN_IF_ERROR(definition.ParametersWith(parameters));
  if (parameters.json().size() > kMostParameterBytes)
    return Fail(ErrorCode::kTooLarge, "a run's parameters can have {} bytes", kMostParameterBytes);
  if (!parameters.empty() && definition.mode == Definition::Mode::kContinuous)
    return Fail(ErrorCode::kInvalidArgument,
                "a continuous flow takes its parameters from its definition");
  ASSIGN_OR_RETURN(const jobs::JobStatus status, runtime.Find(name));
  if (status.state == jobs::State::kPaused)
    return Fail(ErrorCode::kInvalidArgument, "flow '{}' is paused: resume it first", name);

  ASSIGN_OR_RETURN(const auto journal, JournalOf(job->id, name));
  std::string reply;
  RETURN_IF_ERROR(journal->With([&](Memory& memory) -> Status {
    if (std::ranges::count(memory.runs, Run::State::kQueued, &Run::state) >= kMostWaitingRuns)
      return Fail(ErrorCode::kOverloaded, "flow '{}' has {} runs waiting already", name,
                  kMostWaitingRuns);
    Run& run = memory.Enqueue(Run::Trigger::kManual);
    if (!parameters.empty()) document::JsonWriter(run.parameters).Write(parameters);
    document::JsonWriter writer(reply);
    run.Write(writer);
    return {};
  }));
  RETURN_IF_ERROR(journal->Save());
  RETURN_IF_ERROR(runtime.Resume(name));
  return reply;
}

Result<std::string> Flows::ListRuns(std::string_view name) {
  ASSIGN_OR_RETURN(const auto job, FindJob(name));
  ASSIGN_OR_RETURN(const auto journal, JournalOf(job->id, name));
  std::string reply;
  document::JsonWriter json(reply);
  json.BeginObject().Key("runs").BeginArray();
  journal->With([&](const Memory& memory) {
    for (const Run& run : std::views::reverse(memory.runs)) run.Write(json);
  });
  json.EndArray().EndObject();
  return reply;
}

Result<std::string> Flows::Describe(std::string_view request) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* json, parser.ParseObject(request));
  ASSIGN_OR_RETURN(const Definition definition, Definition::Read(*json));
  ASSIGN_OR_RETURN(const document::Value* steps,
                   parser.ParseObject(dataflow::DescribeScript(definition.script)));
  std::string reply;
  document::JsonWriter writer(reply);
  writer.BeginObject().Key("script").String(definition.resource.script);
  for (const document::Value& field : *steps) writer.Key(field.key()).Write(field);
  writer.EndObject();
  return reply;
}

Result<std::string> Flows::Preview(std::string_view request, const std::stop_token& stop) const {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* json, parser.ParseObject(request));
  std::vector<std::string_view> known = {"step", "rows", "kind", "name", "holdLogSeconds"};
  known.append_range(std::views::transform(Definition::Fields(), &jobs::Preset::Field::name));
  RETURN_IF_ERROR(jobs::CheckFields(*json, known, "a preview"));
  ASSIGN_OR_RETURN(const std::string_view step, jobs::TextField(*json, "step"));
  ASSIGN_OR_RETURN(const std::int64_t rows,
                   jobs::IntegerField(*json, "rows", 1, kMostPreviewRows, 100));
  const auto job = FindJob((*json)["name"].string());
  document::Parser saved_parser;
  ASSIGN_OR_RETURN(const document::Value* saved, saved_parser.Parse(job ? (*job)->body : "{}"));
  ASSIGN_OR_RETURN(const Definition definition,
                   Definition::Read(*json, (*saved)["linkedServices"].json()));
  if (definition.script.Find(step) == nullptr)
    return Fail(ErrorCode::kInvalidArgument, "the script has no stream '{}'", Abbreviate(step));

  ASSIGN_OR_RETURN(const Binding binding,
                   Binding::Make(services_, definition, definition.parameters,
                                 services_.store.clock().Now(), step));
  ASSIGN_OR_RETURN(Moment moment,
                   Moment::Take(services_, binding.sources, /*is_followed=*/false, stop));
  Inputs::Shapes shapes;
  Inputs inputs(services_, stop);
  inputs.moment = &moment;
  inputs.shapes = &shapes;
  ASSIGN_OR_RETURN(const dataflow::CompiledStream stream,
                   dataflow::Compile(binding.InvocationWith(inputs), step, rows + 1));
  return WritePreview(inputs, stream, rows);
}

}  // namespace parallax::flow
