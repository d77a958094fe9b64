#include "api/admin/verify_route.h"

#include <algorithm>
#include <array>

#include "document/json_writer.h"
#include "document/parser.h"
#include "jobs/fields.h"
#include "jobs/mirror/verify.h"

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

Result<std::vector<JobStatus>> ChooseJobs(jobs::Runtime& jobs, const Value& names) {
  const auto is_text = [](const Value& name) { return name.is(Type::kString); };
  if (names.exists() && (!names.is(Type::kArray) || !std::ranges::all_of(names, is_text)))
    return Fail(ErrorCode::kInvalidArgument, "'names' must be an array of strings");
  std::vector<JobStatus> chosen;
  for (const Value& name : names) {
    ASSIGN_OR_RETURN(chosen.emplace_back(), jobs.Find(name.string()));
  }
  if (!chosen.empty()) return chosen;
  chosen = jobs.List();
  std::erase_if(chosen,
                [](const JobStatus& job) { return !IsLink(job) && !jobs::mirror::IsMirror(job); });
  return chosen;
}

void WriteCheck(document::JsonWriter& json, const JobStatus& job,
                const Result<Comparison>& result) {
  json.BeginObject().Key("kind").String(job.kind).Key("name").String(job.name);
  json.Key("source").String(job.source).Key("target").String(job.target);
  json.Key("ok").Boolean(result && result->is_equal());
  if (result) {
    json.Key("counts").BeginObject().Key("source").Integer(result->source_documents);
    json.Key("target").Integer(result->target_documents).Key("missing").Integer(result->missing);
    json.Key("different").Integer(result->different).Key("extra").Integer(result->extra);
    json.Key("leftOut").Integer(result->left_out).EndObject();
    json.Key("examples").Strings(result->examples);
  } else {
    json.Key("error").String(result.error().message);
  }
  json.EndObject();
}

}  // namespace

Result<std::string> RunVerify(store::Store& store, jobs::Runtime& jobs, jobs::link::Links& links,
                              std::string_view request_body, const std::stop_token& stop) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* request, parser.Parse(request_body.empty() ? "{}" : request_body));
  RETURN_IF_ERROR(jobs::CheckFields(*request, kFields, "the request"));
  ASSIGN_OR_RETURN(const std::int64_t examples,
                   jobs::IntegerField(*request, "examples", 0, kMostExamples, kDefaultExamples));
  ASSIGN_OR_RETURN(const std::vector<JobStatus> chosen, ChooseJobs(jobs, (*request)["names"]));
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("checks").BeginArray();
  for (const JobStatus& job : chosen) {
    WriteCheck(json, job,
               IsLink(job) ? links.Verify(jobs, job.name, examples, stop)
                           : jobs::mirror::Verify(store, jobs, job.name, examples, stop));
  }
  json.EndArray().EndObject();
  return body;
}

}  // namespace parallax::api::admin
