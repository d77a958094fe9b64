#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/result.h"
#include "jobs/pipeline.h"
#include "jobs/status.h"

namespace parallax::jobs {

// What a job has in place of a source and a sink, if it reads any number of containers, keeps its
// own places, and decides for itself when it has work. It is called as those parts are.
class Task {
 public:
  struct Report {
    std::optional<Checkpoint> checkpoint;  // In the logs of all that it follows. Unset if unmoved.
    std::uint64_t changes = 0;
    State state = State::kRunning;  // Or kIdle or kFailed, until the next turn.
    std::optional<Error> failure;   // Of work that ended in this turn, and is not to be retried.
    std::chrono::milliseconds rest{0};                // Changes wait this long for the next turn.
    std::optional<std::chrono::milliseconds> due_in;  // A turn comes by then, changes or none.
    // For a source outside the server: how far behind it the output is. It grows until the next
    // report whenever the job is not running.
    std::optional<std::chrono::milliseconds> remote_lag;
    std::vector<std::string> warnings;
    std::string progress;  // As in JobStatus.
  };

  virtual ~Task() = default;

  // The containers whose commits wake the job. Its lag is that of the first. Work may change them.
  virtual std::vector<store::ContainerId> followed() const = 0;
  virtual bool needs_history() const = 0;
  virtual std::string source() const = 0;  // For the status.

  [[nodiscard]] virtual Result<Report> Work(const std::stop_token& stop) = 0;

  // As those of Sink.
  [[nodiscard]] virtual Status Reset(const std::stop_token& stop) = 0;
  [[nodiscard]] virtual Status Forget(const std::stop_token& stop) = 0;
};

}  // namespace parallax::jobs
