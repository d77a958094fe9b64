#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include "flow/connectors/services.h"
#include "flow/pacer.h"
#include "jobs/runtime.h"

namespace parallax::flow {

class Journal;

// The kind of job `flow`, and what can be asked of flows beside what any job does. Requests and
// replies are JSON, as docs/data-flows.md gives them. Thread-safe.
class Flows {
 public:
  explicit Flows(Services services) : services_(std::move(services)) {}

  // This object must outlive the runtime that is given it.
  jobs::Preset Preset();

  [[nodiscard]] Result<std::string> QueueRun(jobs::Runtime& runtime, std::string_view name,
                                             std::string_view request);
  [[nodiscard]] Result<std::string> ListRuns(std::string_view name);

  [[nodiscard]] static Result<std::string> Describe(std::string_view request);
  [[nodiscard]] Result<std::string> Preview(std::string_view request,
                                            const std::stop_token& stop) const;

 private:
  Result<std::shared_ptr<const store::Child>> FindJob(std::string_view name) const;
  Result<std::shared_ptr<Journal>> JournalOf(jobs::JobId job, std::string_view name);

  const Services services_;
  Pacer pacer_;
  std::mutex mutex_;
  std::map<jobs::JobId, std::shared_ptr<Journal>> journals_;  // Guarded by mutex_.
};

}  // namespace parallax::flow
