#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "store/types.h"

namespace parallax::jobs {

enum class State : std::uint8_t {
  kRunning,   // Or waiting for a change.
  kRetrying,  // Its last attempt failed.
  kPaused,
  kFailed,  // It cannot go on from where it is, and waits for a replay; or its last run failed.
  kIdle,    // It runs only when it is due, and is not.
};

std::string_view StateName(State state);

// What a job has still to do.
struct Lag {
  std::uint64_t transactions = 0;
  std::chrono::milliseconds age{0};  // Of the oldest change among them.
};

// A job at one moment. It holds no secret.
struct JobStatus {
  struct Failure {
    std::string message;
    Timestamp time;
  };

  std::string kind;
  std::string name;
  std::string definition;  // A JSON object.
  std::string source;      // DATABASE/CONTAINER, or empty if that is gone.
  std::string target;
  State state = State::kRunning;
  store::Sequence checkpoint = 0;
  Lag lag;
  std::vector<std::string> warnings;
  std::string progress;  // A JSON object whose shape is the kind's own, or empty.
  // These go back only to the start of the server.
  std::optional<Failure> last_error;
  std::uint64_t errors = 0;
  std::uint64_t changes = 0;  // That the sink has taken.
};

}  // namespace parallax::jobs
