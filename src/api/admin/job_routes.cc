#include "api/admin/job_routes.h"

#include <array>
#include <utility>

#include "document/parser.h"
#include "jobs/fields.h"
#include "lang/nosql/date_time.h"

namespace parallax::api::admin {
namespace {

using document::JsonWriter;

// Writes the properties, into an object that is open.
void WriteStatus(JsonWriter& json, const jobs::JobStatus& job) {
  const auto count = [&](std::string_view name, std::uint64_t number) {
    json.Key(name).Integer(static_cast<std::int64_t>(number));
  };
  json.Key("kind").String(job.kind).Key("name").String(job.name);
  json.Key("source").String(job.source).Key("target").String(job.target);
  json.Key("state").String(jobs::StateName(job.state));
  count("checkpoint", job.checkpoint);
  json.Key("lag").BeginObject();
  count("transactions", job.lag.transactions);
  json.Key("milliseconds").Integer(job.lag.age.count()).EndObject();
  count("changes", job.changes);
  count("errors", job.errors);
  json.Key("lastError");
  if (job.last_error) {
    json.BeginObject().Key("message").String(job.last_error->message).Key("time");
    json.String(lang::nosql::FormatInstant(job.last_error->time, "yyyy-MM-ddTHH:mm:ssZ"));
    json.EndObject();
  } else {
    json.Null();
  }
  if (!job.progress.empty()) json.Key("progress").Json(job.progress);
  json.Key("warnings").Strings(job.warnings).Key("definition").Json(job.definition);
}

Result<std::string> DescribeJob(jobs::Runtime& runtime, std::string_view name,
                                std::string_view outcome = {}) {
  ASSIGN_OR_RETURN(const jobs::JobStatus status, runtime.Find(name));
  std::string body;
  JsonWriter json(body);
  WriteStatus(json.BeginObject(), status);
  if (!outcome.empty()) json.Key("outcome").String(outcome);
  json.EndObject();
  return body;
}

}  // namespace

Result<std::string> ApplyJob(jobs::Runtime& runtime, std::string_view body) {
  constexpr auto kOutcomes = std::to_array({"created", "updated", "unchanged"});
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* definition, parser.Parse(body));
  ASSIGN_OR_RETURN(const jobs::Runtime::Applied applied, runtime.Apply(*definition));
  return DescribeJob(runtime, (*definition)["name"].string(),
                     kOutcomes[std::to_underlying(applied)]);
}

void WriteJobs(JsonWriter& json, jobs::Runtime& runtime) {
  json.BeginArray();
  for (const jobs::JobStatus& status : runtime.List()) {
    WriteStatus(json.BeginObject(), status);
    json.EndObject();
  }
  json.EndArray();
}

std::string ListJobs(jobs::Runtime& runtime) {
  std::string body;
  JsonWriter json(body);
  WriteJobs(json.BeginObject().Key("jobs"), runtime);
  json.EndObject();
  return body;
}

Result<std::string> ReadJob(jobs::Runtime& runtime, std::string_view name) {
  return DescribeJob(runtime, name);
}

Result<std::string> DeleteJob(jobs::Runtime& runtime, std::string_view name) {
  RETURN_IF_ERROR(runtime.Delete(name));
  return "{}";
}

Result<std::string> PauseJob(jobs::Runtime& runtime, std::string_view name) {
  RETURN_IF_ERROR(runtime.Pause(name));
  return DescribeJob(runtime, name);
}

Result<std::string> ResumeJob(jobs::Runtime& runtime, std::string_view name) {
  RETURN_IF_ERROR(runtime.Resume(name));
  return DescribeJob(runtime, name);
}

Result<std::string> ReplayJob(jobs::Runtime& runtime, std::string_view name,
                              std::string_view body) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* request, parser.Parse(body.empty() ? "{}" : body));
  RETURN_IF_ERROR(jobs::CheckFields(*request, std::array{std::string_view("from")}, "a replay"));
  ASSIGN_OR_RETURN(const jobs::Start from, jobs::StartField(*request, "from", "beginning"));
  RETURN_IF_ERROR(runtime.Replay(name, from));
  return DescribeJob(runtime, name);
}

}  // namespace parallax::api::admin
