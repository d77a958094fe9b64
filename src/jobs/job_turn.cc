#include <utility>

#include "base/format.h"
#include "base/log.h"
#include "base/memory.h"
#include "document/parser.h"
#include "jobs/job.h"
#include "jobs/task.h"
#include "store/forks.h"

namespace parallax::jobs {

Result<Pipeline> Job::Build(const std::string& definition) const {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* json, parser.Parse(definition));
  return preset_.make({id_, name_, *json});
}

Status Job::Place(Pipeline& pipeline, const Start& start, bool is_replay) {
  Record placed{.must_reset = is_replay};
  std::shared_ptr<store::LogPin> pin;
  if (const auto& source = pipeline.source) {
    // Nothing may be trimmed between finding the place and the ledger's own pin.
    pin = services_.store.PinLog(source->container(), 0);
    placed.source = source->container();
    placed.needs_history = source->needs_history();
    ASSIGN_OR_RETURN(placed.checkpoint, source->Locate(start));
  }
  const std::scoped_lock lock(mutex_);
  placed.is_paused = record_.is_paused;
  record_ = std::move(placed);
  ++epoch_;
  stop_.request_stop();
  failures_in_a_row_ = 0;
  is_confirmed_ = false;
  warnings_.clear();
  Restart();
  Save();
  return {};
}

Result<bool> Job::TakeTurn(Turn& turn) {
  Result<bool> caught_up = Rebuild(turn).and_then([&] {
    if (pipeline_->task) return Work(turn);
    return Prepare(turn).and_then(
        [&](bool is_ready) { return is_ready ? MoveBatch(turn) : Result<bool>(false); });
  });
  if (!caught_up) {
    is_sink_open_ = false;
    // What it names may come back as a new container.
    if (caught_up.error().code == ErrorCode::kNotFound) pipeline_.reset();
  }
  return caught_up;
}

Status Job::Rebuild(const Turn& turn) {
  if (!pipeline_ || built_from_ != turn.definition || built_in_epoch_ != turn.epoch) {
    pipeline_.reset();
    ASSIGN_OR_RETURN(pipeline_, Build(*turn.definition));
    built_from_ = turn.definition;
    built_in_epoch_ = turn.epoch;
    is_sink_open_ = false;
  }
  return {};
}

Result<bool> Job::Prepare(Turn& turn) {
  Pipeline& pipeline = *pipeline_;
  Record& record = turn.record;
  if (record.source == 0)
    return Place(pipeline, pipeline.start, false).transform([] { return false; });
  if (record.source != pipeline.source->container()) {
    return Fail(ErrorCode::kExpired,
                "its source was deleted and created again: replay the job, or delete it");
  }
  if (record.has_let_go) RETURN_IF_ERROR(BorrowHold(turn));
  if (record.must_reset) {
    RETURN_IF_ERROR(services_.ledger.Save());
    RETURN_IF_ERROR(pipeline.sink->Reset(turn.stop));
    record.must_reset = false;
    is_sink_open_ = false;
  }
  if (!is_sink_open_ || turn.must_reopen) RETURN_IF_ERROR(OpenSink(turn));
  return true;
}

Status Job::OpenSink(Turn& turn) {
  ASSIGN_OR_RETURN(const std::optional<Checkpoint> kept, pipeline_->sink->Open());
  if (kept) {
    // The sink may be ahead of the ledger, or empty. Otherwise one of the two is an old backup.
    const store::Sequence at = kept->sequence;
    if (!store::IsInHistory(services_.store, at) ||
        (at != 0 && at < turn.record.checkpoint.sequence)) {
      return Fail(ErrorCode::kExpired,
                  "its output is not as it left it, so either that or the data folder has been "
                  "restored from a backup: replay the job");
    }
    turn.record.checkpoint = *kept;
  }
  is_sink_open_ = true;
  Publish(turn, 0);
  return {};
}

Status Job::BorrowHold(Turn& turn) {
  Record& record = turn.record;
  turn.pin = services_.store.PinLog(record.source, 0);
  ASSIGN_OR_RETURN(const store::LogHorizon horizon, services_.store.HorizonOfLog(record.source));
  if (horizon.sequence <= record.checkpoint.sequence) return {};
  if (!pipeline_->mirrors_source) {
    return Fail(ErrorCode::kExpired,
                "it was stopped for longer than its holdLogSeconds, and changes that it had not "
                "seen have been trimmed: replay the job");
  }
  // Unlike a replay that is asked for, this leaves the job failing until it has written something.
  ASSIGN_OR_RETURN(record.checkpoint, pipeline_->source->Locate(Start()));
  record.must_reset = true;
  const std::scoped_lock lock(mutex_);
  if (turn.epoch != epoch_) return Fail(ErrorCode::kCancelled, "the job was replayed");
  record_.checkpoint = record.checkpoint;
  record_.must_reset = true;
  is_confirmed_ = false;
  Save();
  return {};
}

Result<bool> Job::MoveBatch(Turn& turn) {
  if (!memory::AwaitRoom(std::chrono::seconds(1), turn.stop)) return false;
  Pipeline& pipeline = *pipeline_;
  ASSIGN_OR_RETURN(Batch batch, pipeline.source->Read(turn.record.checkpoint, turn.stop));
  if (batch.events.empty() && batch.checkpoint.sequence == turn.record.checkpoint.sequence)
    return true;
  if (pipeline.transform) RETURN_IF_ERROR(pipeline.transform->Apply(batch, turn.stop));
  RETURN_IF_ERROR(pipeline.sink->Write(batch, turn.stop));
  turn.record.checkpoint = batch.checkpoint;
  if (batch.is_last) turn.rest = pipeline.pace;
  Publish(turn, batch.events.size());
  return batch.is_last;
}

void Job::Publish(const Turn& turn, std::uint64_t changes) {
  std::vector<std::string> warnings = pipeline_->sink->warnings();
  const std::scoped_lock lock(mutex_);
  changes_ += changes;
  if (turn.epoch != epoch_) return;
  target_ = pipeline_->target;
  warnings_ = std::move(warnings);
  is_confirmed_ = true;
  not_before_ = std::chrono::steady_clock::now() + turn.rest;
  if (record_.must_reset || record_.checkpoint.sequence != turn.record.checkpoint.sequence) {
    record_.must_reset = false;
    record_.checkpoint = turn.record.checkpoint;
    Save();
  }
  changed_.notify_all();
}

void Job::Forget(const Turn& turn) {
  pipeline_.reset();
  const Status forgotten = Build(*turn.definition).and_then([&](const Pipeline& pipeline) {
    return pipeline.task ? pipeline.task->Forget(turn.stop) : pipeline.sink->Forget(turn.stop);
  });
  if (!forgotten && forgotten.error().code != ErrorCode::kNotFound) {
    log::Warning(Formatted("cannot clear up after {} '{}': {}", preset_.kind, name_,
                           forgotten.error().message));
  }
}

}  // namespace parallax::jobs
