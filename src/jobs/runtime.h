#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/value.h"
#include "jobs/preset.h"
#include "jobs/status.h"
#include "store/store.h"

namespace parallax::jobs {

// Runs every job. A job has a thread only while it has work, so one that is idle costs nothing and
// one that hangs blocks no other. Changes to jobs are on disk when they return. Thread-safe.
class Runtime {
 public:
  // Starts the jobs that the store has. They have pinned the log when it returns, so open it before
  // anything trims. `store` must outlive it.
  [[nodiscard]] static Result<std::unique_ptr<Runtime>> Open(store::Store& store,
                                                             std::vector<Preset> presets);

  // Gives batches under way a moment to finish, and saves the checkpoints.
  virtual ~Runtime() = default;

  // Creates the job `{kind, name, ...}`, or changes it and keeps its place.
  enum class Applied : std::uint8_t { kCreated, kUpdated, kUnchanged };
  [[nodiscard]] virtual Result<Applied> Apply(const document::Value& definition) = 0;

  // These see every container that was created or deleted before the call.
  virtual std::vector<JobStatus> List() = 0;  // By name.
  [[nodiscard]] virtual Result<JobStatus> Find(std::string_view name) = 0;

  [[nodiscard]] virtual Status Delete(std::string_view name) = 0;
  [[nodiscard]] virtual Status Pause(std::string_view name) = 0;
  // A job that is waiting to retry does so at once.
  [[nodiscard]] virtual Status Resume(std::string_view name) = 0;
  // Resets the sink and reads the source again. A paused job does so once it is resumed.
  [[nodiscard]] virtual Status Replay(std::string_view name, const Start& from) = 0;

  // Blocks until the sink has taken every change of the source up to `sequence`, which may be that
  // of any commit. Fails with kUnavailable as soon as the job is paused or failing short of there,
  // and otherwise with kTimedOut or kCancelled. With no `timeout` it only looks, and is quick.
  [[nodiscard]] virtual Status WaitUntil(std::string_view name, store::Sequence sequence,
                                         std::chrono::milliseconds timeout,
                                         const std::stop_token& stop = {}) = 0;
};

}  // namespace parallax::jobs
