#include "jobs/job.h"

#include <algorithm>
#include <random>
#include <utility>

#include "base/format.h"
#include "base/log.h"
#include "document/parser.h"
#include "jobs/definition.h"
#include "jobs/lag.h"

namespace parallax::jobs {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr milliseconds kFirstBackOff = 50ms;
constexpr milliseconds kLongestBackOff = 30s;

// Doubles with each failure. The jitter parts jobs that fail together.
milliseconds BackOff(int failures_in_a_row) {
  thread_local std::minstd_rand random(std::random_device{}());
  const milliseconds most =
      std::min(kFirstBackOff * (1 << std::min(failures_in_a_row - 1, 20)), kLongestBackOff);
  return milliseconds(std::uniform_int_distribution(most.count() / 2, most.count())(random));
}

}  // namespace

Job::Job(const Services& services, const Preset& preset, JobId id, std::string name,
         std::string definition)
    : services_(services),
      preset_(preset),
      id_(id),
      name_(std::move(name)),
      definition_(std::make_shared<const std::string>(std::move(definition))),
      record_(services.ledger.Get(id)) {}

std::vector<store::ContainerId> Job::sources() const {
  const std::scoped_lock lock(mutex_);
  std::vector<store::ContainerId> sources = record_.other_sources;
  if (record_.source != 0) sources.push_back(record_.source);
  return sources;
}

State Job::state() const {
  if (record_.is_paused) return State::kPaused;
  if (is_stuck_) return State::kFailed;
  return failures_in_a_row_ > 0 ? State::kRetrying : resting_state_;
}

JobStatus Job::status() const {
  std::unique_lock lock(mutex_);
  JobStatus status{.kind = preset_.kind,
                   .name = name_,
                   .source = source_name_,
                   .target = target_,
                   .state = state(),
                   .checkpoint = record_.checkpoint.sequence,
                   .warnings = warnings_,
                   .progress = progress_,
                   .last_error = last_error_,
                   .errors = errors_,
                   .changes = changes_};
  if (is_running_ && !is_stuck_ && status.state == resting_state_) status.state = State::kRunning;
  if (remote_lag_) {
    status.lag.age = *remote_lag_;
    if (status.state != State::kRunning)
      status.lag.age += std::chrono::floor<milliseconds>(steady_clock::now() - reported_);
  }
  const Record record = record_;
  const auto definition = definition_;
  lock.unlock();

  document::Parser parser;
  const auto json = parser.Parse(*definition);
  status.definition = json ? Redact(preset_, **json) : "{}";
  if (const auto source = services_.store.catalog()->ContainerWithId(record.source);
      source && status.source.empty())
    status.source = source->database_name + '/' + source->name;
  if (record.has_let_go)
    status.warnings.emplace_back("it was stopped for too long, and no longer holds the log");
  if (const Result<Lag> lag = MeasureLag(services_.store, record.source, record.checkpoint)) {
    status.lag = *lag;
  } else if (lag.error().code != ErrorCode::kNotFound) {
    status.lag.transactions = 1;  // The log is read only if it goes on past the checkpoint.
    status.warnings.push_back("its lag may be more than is shown: " + lag.error().message);
  }
  return status;
}

void Job::Begin() {
  // No other thread has the job yet. Any failure comes again in the first turn, which reports it.
  Result<Pipeline> pipeline = Build(*definition_);
  if (pipeline) target_ = pipeline->target;
  if (pipeline && pipeline->task) {
    Follow(*pipeline->task);
  } else if (pipeline && record_.source == 0) {
    std::ignore = Place(*pipeline, pipeline->start, false);
  }
  const std::scoped_lock lock(mutex_);
  if (record_.stopped_since) WatchHold(0ms);
  Schedule();
}

void Job::Wake() {
  const std::scoped_lock lock(mutex_);
  has_news_ = true;
  Schedule();
}

void Job::Reopen() {
  const std::scoped_lock lock(mutex_);
  must_reopen_ = has_news_ = true;
  if (lacks_container_) not_before_ = {};
  Schedule();
}

void Job::Redefine(const std::string& definition) {
  std::unique_lock lock(mutex_);
  if (definition == *definition_) return;
  lock.unlock();
  const Result<Pipeline> pipeline = Build(definition);
  lock.lock();
  if (pipeline) target_ = pipeline->target;
  definition_ = std::make_shared<const std::string>(definition);
  if (record_.stopped_since) WatchHold(0ms);
  Restart();
}

void Job::Pause() {
  const std::scoped_lock lock(mutex_);
  record_.is_paused = true;
  Save();
}

void Job::Resume() {
  const std::scoped_lock lock(mutex_);
  record_.is_paused = false;
  Save();
  Restart();
}

Status Job::Replay(const Start& from) {
  std::unique_lock lock(mutex_);
  const auto definition = definition_;
  lock.unlock();
  ASSIGN_OR_RETURN(Pipeline pipeline, Build(*definition));
  if (pipeline.mirrors_source && from.kind != Start::Kind::kBeginning) {
    return Fail(ErrorCode::kInvalidArgument, "a {} can be replayed only from the beginning",
                preset_.kind);
  }
  return Place(pipeline, from, true);
}

void Job::End(Ending ending) {
  const std::scoped_lock lock(mutex_);
  ending_ = ending;
  changed_.notify_all();
  if (ending != Ending::kDeletion) return;
  services_.ledger.Erase(id_);
  stop_.request_stop();
  if (!std::exchange(is_running_, true))
    services_.scheduler.Run([self = shared_from_this()] { self->Run(); });
}

bool Job::AwaitTurn(Scheduler::Time deadline) {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, deadline, [this] { return !is_running_; });
}

void Job::FinishTurn(Scheduler::Time deadline) {
  if (AwaitTurn(deadline)) return;
  const std::scoped_lock lock(mutex_);
  stop_.request_stop();
}

Status Job::WaitUntil(store::Sequence sequence, milliseconds timeout, const std::stop_token& stop) {
  if (const std::vector<store::ContainerId> followed = sources(); followed.size() == 1) {
    if (const auto end = services_.store.EndOfLog(followed[0]))
      sequence = std::min(sequence, end->sequence);
  }
  std::unique_lock lock(mutex_);
  const auto has_reached = [&] {
    return is_confirmed_ && !record_.must_reset && record_.checkpoint.sequence >= sequence;
  };
  const auto is_stopped = [&] { return ending_ || state() != State::kRunning; };
  if (!has_reached() && timeout > 0ms) {
    ++waiters_;
    has_news_ = true;
    Schedule();
    changed_.wait_for(lock, stop, timeout, [&] { return has_reached() || is_stopped(); });
    --waiters_;
  }
  if (has_reached()) return {};
  if (ending_) return Fail(ErrorCode::kUnavailable, "{} '{}' has ended", preset_.kind, name_);
  if (record_.is_paused)
    return Fail(ErrorCode::kUnavailable, "{} '{}' is paused", preset_.kind, name_);
  if (is_stopped() && last_error_) {
    return Fail(ErrorCode::kUnavailable, "{} '{}' is failing: {}", preset_.kind, name_,
                last_error_->message);
  }
  return Fail(stop.stop_requested() ? ErrorCode::kCancelled : ErrorCode::kTimedOut,
              "{} '{}' has not caught up yet", preset_.kind, name_);
}

bool Job::IsDue() const {
  if (ending_ || record_.is_paused || is_stuck_ || !has_news_) return false;
  return (waiters_ > 0 && failures_in_a_row_ == 0) || steady_clock::now() >= not_before_;
}

void Job::Schedule() {
  if (is_running_) return;
  if (IsDue()) {
    is_running_ = true;
    services_.scheduler.Run([self = shared_from_this()] { self->Run(); });
  } else if (has_news_ && alarm_ != not_before_) {
    WakeAt(not_before_);
  }
}

void Job::WakeAt(Scheduler::Time time) {
  alarm_ = time;
  services_.scheduler.RunAt(time, [job = weak_from_this()] {
    if (const auto self = job.lock()) self->Wake();
  });
}

void Job::Restart() {
  has_news_ = true;
  is_stuck_ = false;
  ++restarts_;
  not_before_ = {};
  Schedule();
}

void Job::Run() {
  std::unique_lock lock(mutex_);
  while (IsDue()) {
    has_news_ = false;
    if (stop_.stop_requested()) stop_ = {};
    Turn turn{epoch_, definition_, record_, stop_.get_token()};
    turn.must_reopen = std::exchange(must_reopen_, false);
    turn.restarts = restarts_;
    lock.unlock();
    const Result<bool> caught_up = TakeTurn(turn);
    lock.lock();
    Conclude(turn, caught_up);
  }
  if (ending_ == Ending::kDeletion) {
    stop_ = {};
    const Turn last{epoch_, definition_, record_, stop_.get_token()};
    lock.unlock();
    Forget(last);
    lock.lock();
  }
  is_running_ = false;
  changed_.notify_all();
  Schedule();
}

void Job::Conclude(const Turn& turn, const Result<bool>& caught_up) {
  lacks_container_ = !caught_up && caught_up.error().code == ErrorCode::kNotFound;
  if (turn.epoch != epoch_ || (!caught_up && turn.stop.stop_requested())) {
    has_news_ = true;
  } else if (!caught_up) {
    NoteFailure(caught_up.error());
    if (turn.restarts != restarts_) Restart();
  } else {
    has_news_ |= !*caught_up;
    const bool had_let_go =
        resting_state_ == State::kRunning && std::exchange(record_.has_let_go, false);
    if (std::exchange(failures_in_a_row_, 0) > 0)
      log::Info(Formatted("{} '{}' has recovered", preset_.kind, name_));
    if (had_let_go || (record_.stopped_since && state() == State::kRunning)) Save();
  }
  changed_.notify_all();
}

void Job::NoteFailure(const Error& error) {
  is_stuck_ = error.code == ErrorCode::kExpired;
  if (failures_in_a_row_ == 0 || is_stuck_) {
    log::Warning(Formatted("{} '{}' {}: {}", preset_.kind, name_,
                           is_stuck_ ? "has stopped" : "failed, and will retry", error.message));
  }
  ++errors_;
  last_error_ = {error.message, services_.store.clock().Now()};
  not_before_ = steady_clock::now() + BackOff(++failures_in_a_row_);
  has_news_ = true;
  if (!record_.stopped_since) Save();
}

void Job::Save() {
  if (ending_ == Ending::kDeletion) return;
  if (state() == State::kRunning) {
    record_.stopped_since.reset();
  } else if (!record_.stopped_since) {
    record_.stopped_since = services_.store.clock().Now();
    WatchHold(0ms);
  }
  services_.ledger.Put(id_, record_);
  changed_.notify_all();
}

void Job::WatchHold(milliseconds delay) {
  if (!record_.needs_history || record_.has_let_go) return;
  services_.scheduler.RunAt(steady_clock::now() + delay,
                            [job = weak_from_this(), watch = ++hold_watch_] {
                              if (const auto self = job.lock()) self->CheckHold(watch);
                            });
}

// A stopped job lets go of the log once it has kept some change waiting for its longest hold.
void Job::CheckHold(std::uint64_t watch) {
  const std::scoped_lock lock(mutex_);
  if (watch != hold_watch_ || !record_.stopped_since) return;
  document::Parser parser;
  const auto longest =
      parser.Parse(*definition_).and_then([](const auto* json) { return LongestHold(*json); });
  const Result<Lag> lag = MeasureLag(services_.store, record_.source, record_.checkpoint);
  if (!longest || !lag) return;
  const milliseconds held =
      std::min(lag->age, services_.store.clock().Now() - *record_.stopped_since);
  if (held < *longest) return WatchHold(*longest - held);
  log::Warning(Formatted("{} '{}' has been stopped for {}, and no longer holds the log",
                         preset_.kind, name_, *longest));
  record_.has_let_go = true;
  ++epoch_;
  services_.ledger.Put(id_, record_);
}

}  // namespace parallax::jobs
