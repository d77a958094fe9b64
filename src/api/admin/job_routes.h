#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "document/json_writer.h"
#include "jobs/runtime.h"

// The routes under /api/jobs. Each gives the JSON of its reply.
namespace parallax::api::admin {

[[nodiscard]] Result<std::string> ApplyJob(jobs::Runtime& runtime, std::string_view body);
std::string ListJobs(jobs::Runtime& runtime);
[[nodiscard]] Result<std::string> ReadJob(jobs::Runtime& runtime, std::string_view name);
[[nodiscard]] Result<std::string> DeleteJob(jobs::Runtime& runtime, std::string_view name);
[[nodiscard]] Result<std::string> PauseJob(jobs::Runtime& runtime, std::string_view name);
[[nodiscard]] Result<std::string> ResumeJob(jobs::Runtime& runtime, std::string_view name);
// `body` is empty, or {from}.
[[nodiscard]] Result<std::string> ReplayJob(jobs::Runtime& runtime, std::string_view name,
                                            std::string_view body);

// An array of every job's status.
void WriteJobs(document::JsonWriter& json, jobs::Runtime& runtime);

}  // namespace parallax::api::admin
