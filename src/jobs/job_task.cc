#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/log.h"
#include "jobs/job.h"
#include "jobs/task.h"

// The turns of a job that is a Task.
namespace parallax::jobs {

void Job::Follow(const Task& task) {
  std::vector<store::ContainerId> others = task.followed();
  const store::ContainerId first = others.empty() ? 0 : others.front();
  std::erase(others, first);
  const std::scoped_lock lock(mutex_);
  source_name_ = task.source();
  if (record_.source == first && record_.other_sources == others &&
      record_.needs_history == task.needs_history()) {
    return;
  }
  record_.source = first;
  record_.other_sources = std::move(others);
  record_.needs_history = task.needs_history();
  record_.checkpoint = {};
  Save();
}

Result<bool> Job::Work(Turn& turn) {
  using std::chrono::steady_clock;
  Task& task = *pipeline_->task;
  Follow(task);
  if (turn.record.must_reset) {
    RETURN_IF_ERROR(services_.ledger.Save());
    RETURN_IF_ERROR(task.Reset(turn.stop));
    const std::scoped_lock lock(mutex_);
    if (turn.epoch == epoch_) record_.must_reset = false;
    Save();
  }
  ASSIGN_OR_RETURN(const Task::Report report, task.Work(turn.stop));
  Follow(task);

  const std::scoped_lock lock(mutex_);
  changes_ += report.changes;
  if (report.failure) {
    log::Warning(Formatted("{} '{}' failed: {}", preset_.kind, name_, report.failure->message));
    ++errors_;
    last_error_ = {report.failure->message, services_.store.clock().Now()};
  }
  if (turn.epoch != epoch_) return false;
  target_ = pipeline_->target;
  is_confirmed_ = true;
  const auto now = steady_clock::now();
  warnings_ = report.warnings;
  progress_ = report.progress;
  remote_lag_ = report.remote_lag;
  reported_ = now;
  if (turn.restarts == restarts_) not_before_ = now + report.rest;
  if (report.due_in && (due_ <= now || now + *report.due_in + std::chrono::seconds(1) < due_)) {
    due_ = now + *report.due_in;
    WakeAt(due_);
  }
  const bool has_changed = std::exchange(resting_state_, report.state) != report.state;
  if (report.checkpoint) {
    record_.checkpoint = *report.checkpoint;
    if (std::exchange(record_.has_let_go, false)) WatchHold(std::chrono::milliseconds(0));
  }
  if (has_changed || report.checkpoint) Save();
  return true;
}

}  // namespace parallax::jobs
