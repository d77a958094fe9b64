#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "jobs/ledger.h"
#include "jobs/pipeline.h"
#include "jobs/preset.h"
#include "jobs/scheduler.h"
#include "jobs/status.h"
#include "store/store.h"

namespace parallax::jobs {

// One job, which moves a batch from its source to its sink in each *turn*. Thread-safe.
//
// 1. At most one turn is under way, and it alone uses the pipeline. It holds no lock meanwhile, and
//    no other member waits for it without a limit, so a sink that hangs holds up nobody.
// 2. A replay starts a new *epoch*, and a turn from an earlier one can no longer move the job.
// 3. A sink is reset only once the need for it is on disk, so a crash cannot leave it half reset.
// 4. Only a turn that succeeds ends a back-off, or takes back a hold on the log that was given up.
//
// Changes go to the ledger, which the caller saves.
class Job : public std::enable_shared_from_this<Job> {
 public:
  struct Services {
    store::Store& store;
    Scheduler& scheduler;
    Ledger& ledger;
  };

  Job(const Services& services, const Preset& preset, JobId id, std::string name,
      std::string definition);

  const Preset& preset() const { return preset_; }
  JobId id() const { return id_; }
  std::vector<store::ContainerId> sources() const;
  JobStatus status() const;

  // A new job has its place in the log by the time that this returns, if it can be built.
  void Begin();

  // Says that the source may have changed.
  void Wake();

  // Says that a container has come or gone, which may be one that the sink writes to.
  void Reopen();

  void Redefine(const std::string& definition);
  void Pause();
  void Resume();
  [[nodiscard]] Status Replay(const Start& from);

  // No turn starts after this.
  enum class Ending : std::uint8_t { kShutdown, kDeletion };
  void End(Ending ending);

  // Gives false if a turn is still under way at `deadline`.
  bool AwaitTurn(Scheduler::Time deadline);
  // The same, and then asks that turn to stop.
  void FinishTurn(Scheduler::Time deadline);

  // As Runtime::WaitUntil.
  [[nodiscard]] Status WaitUntil(store::Sequence sequence, std::chrono::milliseconds timeout,
                                 const std::stop_token& stop);

 private:
  // What a turn works from.
  struct Turn {
    std::uint64_t epoch = 0;
    std::shared_ptr<const std::string> definition;
    Record record;
    std::stop_token stop;
    std::chrono::milliseconds rest{0};  // Before the next.
    bool must_reopen = false;
    std::uint64_t restarts = 0;
    std::shared_ptr<store::LogPin> pin;  // Stands in for the hold of a job that has let go.
  };

  // In job_turn.cc. Only Build and Place may be called outside a turn, and none with mutex_.
  [[nodiscard]] Result<Pipeline> Build(const std::string& definition) const;
  [[nodiscard]] Status Place(Pipeline& pipeline, const Start& start, bool is_replay);
  [[nodiscard]] Result<bool> TakeTurn(Turn& turn);  // Gives whether the job has caught up.
  [[nodiscard]] Status Rebuild(const Turn& turn);
  [[nodiscard]] Result<bool> Prepare(Turn& turn);  // Gives false if it has moved the job.
  [[nodiscard]] Status BorrowHold(Turn& turn);
  [[nodiscard]] Status OpenSink(Turn& turn);
  [[nodiscard]] Result<bool> MoveBatch(Turn& turn);
  void Publish(const Turn& turn, std::uint64_t changes);
  void Forget(const Turn& turn);

  // In job_task.cc, and likewise. Follow makes the job follow what the task does.
  void Follow(const Task& task);
  [[nodiscard]] Result<bool> Work(Turn& turn);

  void Run();
  void CheckHold(std::uint64_t watch);

  // These require mutex_.
  bool IsDue() const;
  void Schedule();
  void WakeAt(Scheduler::Time time);
  void Conclude(const Turn& turn, const Result<bool>& caught_up);
  void NoteFailure(const Error& error);
  void Restart();  // Makes the next turn due at once.
  void Save();
  void WatchHold(std::chrono::milliseconds delay);
  State state() const;

  const Services services_;
  const Preset& preset_;
  const JobId id_;
  const std::string name_;

  // Used by the turn under way.
  std::optional<Pipeline> pipeline_;
  std::shared_ptr<const std::string> built_from_;
  std::uint64_t built_in_epoch_ = 0;
  bool is_sink_open_ = false;

  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable_any changed_;
  std::shared_ptr<const std::string> definition_;
  Record record_;
  std::uint64_t epoch_ = 0;
  std::stop_source stop_;
  std::optional<Ending> ending_;
  bool is_running_ = false;  // A task is queued or under way.
  bool has_news_ = true;     // There may be something for a turn to do.
  bool must_reopen_ = false;
  bool lacks_container_ = false;  // That is why the last turn failed.
  bool is_stuck_ = false;         // Until a replay.
  bool is_confirmed_ = false;     // The sink has had its say on the checkpoint.
  int failures_in_a_row_ = 0;
  int waiters_ = 0;
  Scheduler::Time not_before_;    // Of the back-off or the pace.
  Scheduler::Time alarm_;         // The last that was set.
  std::uint64_t hold_watch_ = 0;  // Numbers the timers of WatchHold, of which the last counts.
  std::uint64_t restarts_ = 0;
  State resting_state_ = State::kRunning;  // These three are what a task last said.
  Scheduler::Time due_;
  std::string source_name_;
  std::string target_;
  std::vector<std::string> warnings_;
  std::string progress_;
  std::optional<std::chrono::milliseconds> remote_lag_;
  Scheduler::Time reported_;  // When that was measured.
  std::optional<JobStatus::Failure> last_error_;
  std::uint64_t errors_ = 0;
  std::uint64_t changes_ = 0;
};

}  // namespace parallax::jobs
