#include "flow/flow_task.h"

#include <algorithm>
#include <ranges>
#include <thread>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "document/parser.h"
#include "flow/delivery.h"
#include "flow/routes.h"
#include "jobs/task.h"

namespace parallax::flow {
namespace {

// The clock may be set, so a flow that waits for its time looks at it this often.
constexpr std::chrono::milliseconds kLongestWait = std::chrono::minutes(1);
constexpr auto kCountsSavedEvery = std::chrono::seconds(10);

// How long a continuous flow gathers changes for a sink.
std::chrono::milliseconds PaceOf(const Endpoint& sink) {
  if (sink.kind > Endpoint::Kind::kDelta) return std::chrono::seconds(5);
  return std::chrono::milliseconds(sink.kind == Endpoint::Kind::kDelta ? 1000 : 200);
}

class FlowTask final : public jobs::Task {
 public:
  FlowTask(const Services& services, Pacer& pacer, Definition definition,
           std::shared_ptr<Journal> journal)
      : services_(services),
        pacer_(pacer),
        definition_(std::move(definition)),
        journal_(std::move(journal)) {}

  // A flow that is run by hand may get its parameters only then.
  Status Survey() {
    const bool lacks_parameters = std::ranges::any_of(
        definition_.script.parameters, [&](const dataflow::Parameter& parameter) {
          return parameter.fallback == nullptr && !definition_.parameters.contains(parameter.name);
        });
    if (definition_.mode == Definition::Mode::kManual && lacks_parameters) return {};
    ASSIGN_OR_RETURN(const Binding binding,
                     Binding::Make(services_, definition_, definition_.parameters, Now()));
    ASSIGN_OR_RETURN(routes_, SurveyRoutes(services_, binding, is_continuous()));
    return {};
  }

  const std::string& target() const { return routes_.target; }

  std::vector<store::ContainerId> followed() const override { return routes_.followed; }
  bool needs_history() const override { return routes_.needs_history; }
  std::string source() const override { return routes_.source; }

  Result<Report> Work(const std::stop_token& stop) override {
    bool has_changed = false;
    const std::optional<Run> run =
        journal_->With([&](Memory& memory) { return StartNext(memory, has_changed); });
    if (has_changed) RETURN_IF_ERROR(journal_->Save());
    Report report;
    if (run) {
      // A job is retried sooner than a long rebuild should be.
      if (run->trigger == Run::Trigger::kContinuous && Pacer::Clock::now() < retry_time_)
        return std::unexpected(last_failure_);
      Status outcome;
      // Analytics gives way to transactions, and the engine works on its caller's thread too.
      std::jthread([&] {
        SetUpThread("flow", Priority::kBackground);
        outcome = Execute(*run, stop, report);
      }).join();
      const auto rest = pacer_.RestAfter(identity(), std::exchange(rebuilding_, {}));
      report.rest = std::max(report.rest, rest);
      if (!outcome && !stop.stop_requested()) {
        last_failure_ = outcome.error();
        retry_time_ = Pacer::Clock::now() + rest;
      }
      RETURN_IF_ERROR(Conclude(*run, outcome, stop, report));
    }
    journal_->With([&](const Memory& memory) { PlanNextTurn(memory, report); });
    return report;
  }

  Status Reset(const std::stop_token& /*stop*/) override {
    journal_->With([](Memory& memory) {
      ++memory.epoch;
      memory.origin = 0;
      memory.applied.clear();
    });
    return journal_->Save();
  }

  Status Forget(const std::stop_token& /*stop*/) override {
    RETURN_IF_ERROR(journal_->Erase());
    ASSIGN_OR_RETURN(const Binding binding,
                     Binding::Make(services_, definition_, definition_.parameters, Now()));
    for (const Binding::Sink& sink : binding.sinks) {
      const std::string owner = OwnerOf(*sink.step);
      RETURN_IF_ERROR(FileSystem::Local().Remove(services_.spool_folder / owner));
      RETURN_IF_ERROR(ForgetFolderTarget(services_, owner));
      if (sink.endpoint.kind == Endpoint::Kind::kContainer)
        RETURN_IF_ERROR(ForgetContainerTarget(services_, sink.endpoint, owner));
    }
    return {};
  }

 private:
  bool is_continuous() const { return definition_.mode == Definition::Mode::kContinuous; }
  Timestamp Now() const { return services_.store.clock().Now(); }

  std::string identity() const {
    return journal_->With([](const Memory& memory) { return memory.identity; });
  }

  std::string OwnerOf(const dataflow::Step& sink) const {
    return identity() + AsciiLower(EncodeHex(Sha256(sink.name).substr(0, 4)));
  }

  // The first time of the schedule that is no earlier than `time`.
  Timestamp ScheduledFrom(Timestamp anchor, Timestamp time) const {
    if (anchor >= time) return anchor;
    return anchor + ((time - anchor - std::chrono::milliseconds(1)) / definition_.interval + 1) *
                        definition_.interval;
  }

  void TakeUpDefinition(Memory& memory) const {
    for (Run& run : memory.runs) {
      if (run.is_over() ||
          (run.state == Run::State::kQueued && run.trigger == Run::Trigger::kManual))
        continue;
      if (run.error.empty() && run.trigger != Run::Trigger::kContinuous)
        run.error = "the flow was changed or replayed before it ended";
      run.state = run.error.empty() ? Run::State::kSucceeded : Run::State::kFailed;
      run.ended = Now();
    }
    memory.applied = definition_.fingerprint;
    memory.next_time = Now();
    if (definition_.first_time) memory.next_time = ScheduledFrom(*definition_.first_time, Now());
    if (definition_.mode == Definition::Mode::kOnce) memory.Enqueue(Run::Trigger::kApply);
    if (is_continuous()) memory.Enqueue(Run::Trigger::kContinuous);
  }

  static bool IsWaiting(const Run& run) {
    return !run.is_over() && run.trigger != Run::Trigger::kContinuous;
  }

  std::optional<Run> StartNext(Memory& memory, bool& has_changed) const {
    has_changed = memory.applied != definition_.fingerprint;
    if (has_changed) TakeUpDefinition(memory);
    const Timestamp now = Now();
    if (definition_.mode == Definition::Mode::kScheduled && now >= memory.next_time &&
        std::ranges::none_of(memory.runs, IsWaiting)) {
      memory.Enqueue(Run::Trigger::kSchedule);
      memory.next_time = ScheduledFrom(memory.next_time, now + std::chrono::milliseconds(1));
    }
    auto run = std::ranges::find_if(memory.runs, IsWaiting);
    if (run == memory.runs.end()) run = std::ranges::find_if_not(memory.runs, &Run::is_over);
    if (run == memory.runs.end()) return std::nullopt;
    if (std::exchange(run->state, Run::State::kRunning) == Run::State::kQueued) {
      run->started = now;
      has_changed = true;
    }
    return *run;
  }

  Status Execute(const Run& run, const std::stop_token& stop, Report& report) {
    document::Parser parser;
    ASSIGN_OR_RETURN(const document::Value* own,
                     parser.Parse(run.parameters.empty() ? "{}" : run.parameters));
    ASSIGN_OR_RETURN(Parameters parameters, definition_.ParametersWith(*own));
    ASSIGN_OR_RETURN(const Binding binding,
                     Binding::Make(services_, definition_, std::move(parameters),
                                   is_continuous() ? Now() : run.started));
    ASSIGN_OR_RETURN(routes_, SurveyRoutes(services_, binding, is_continuous()));
    ASSIGN_OR_RETURN(Moment moment,
                     Moment::Take(services_, binding.sources, is_continuous(), stop));
    const auto [epoch, origin] =
        journal_->With([](const Memory& memory) { return std::pair(memory.epoch, memory.origin); });
    const Pass pass{services_,  definition_, binding, moment,
                    run.number, epoch,       origin,  run.trigger == Run::Trigger::kManual,
                    stop};
    Status outcome;
    for (const Binding::Sink& sink : binding.sinks) {
      const Status delivered = Deliver(pass, sink, report);
      if (!delivered && outcome) outcome = BlameStep(*sink.step, delivered.error());
      // A sink of a continuous flow holds up no other.
      if (!outcome && !is_continuous()) break;
    }
    if (outcome) report.checkpoint = {moment.sequence()};
    if (outcome || !is_continuous()) CountSources(pass, report);
    return outcome;
  }

  Status Deliver(const Pass& pass, const Binding::Sink& sink, Report& report) {
    const std::string& name = sink.step->name;
    // A run saves its counts first, since after a crash it passes over the sinks that it has done.
    const Delivery::Observer save_counts = [&](const SinkCounts& counts) {
      if (is_continuous()) return Status();
      journal_->With([&](Memory& memory) { memory.Find(pass.run)->sinks[name] = counts; });
      return journal_->Save();
    };
    const auto started = Pacer::Clock::now();
    const bool is_first = !deliveries_.contains(name);
    Delivery& delivery = deliveries_.try_emplace(name, OwnerOf(*sink.step)).first->second;
    Memory::Position position =
        journal_->With([&](Memory& memory) { return memory.positions[name]; });
    const Result<std::optional<SinkCounts>> counts =
        delivery.Deliver(pass, sink, position, save_counts);
    journal_->With([&](Memory& memory) {
      memory.positions[name] = position;
      SinkCounts& shown = memory.Find(pass.run)->sinks[name];
      if (is_continuous() && counts && *counts) shown += **counts;
      if (!is_continuous() && !counts && !MayPass(counts.error())) shown = {};
    });
    // A row-by-row mirror that has just been set up goes on at once, at the cost of its changes.
    const bool may_recur = !sink.lineage.is_row_by_row || (!is_first && !pass.is_forced);
    const bool is_costly =
        counts ? *counts && (*counts)->rebuilds > 0 && may_recur : !MayPass(counts.error());
    if (is_continuous() && is_costly) rebuilding_ += Pacer::Clock::now() - started;
    if (!counts) {
      deliveries_.erase(name);
      return std::unexpected(counts.error());
    }
    if (delivery.polls()) report.due_in = Delivery::kPollInterval / 4;
    if (*counts) report.rest = std::max(report.rest, PaceOf(sink.endpoint));
    return {};
  }

  void CountSources(const Pass& pass, Report& report) const {
    journal_->With([&](Memory& memory) {
      for (const auto& [name, rows] : pass.moment.counts()) {
        std::optional<std::int64_t>& shown = memory.Find(pass.run)->sources[name];
        shown = is_continuous() && rows ? shown.value_or(0) + *rows : rows;
        report.changes += rows.value_or(0);
      }
    });
  }

  // Fails if the run is to be tried again.
  Status Conclude(const Run& run, const Status& outcome, const std::stop_token& stop,
                  Report& report) {
    if (!outcome && stop.stop_requested()) return outcome;
    const bool goes_on =
        run.trigger == Run::Trigger::kContinuous || (!outcome && MayPass(outcome.error()));
    journal_->With([&](Memory& memory) {
      Run& kept = *memory.Find(run.number);
      kept.error = outcome ? "" : outcome.error().message;
      if (goes_on) return;
      kept.state = outcome ? Run::State::kSucceeded : Run::State::kFailed;
      kept.ended = Now();
    });
    if (!goes_on && !outcome) report.failure = outcome.error();
    const auto now = std::chrono::steady_clock::now();
    if (!goes_on || now >= last_save_ + kCountsSavedEvery) {
      last_save_ = now;
      RETURN_IF_ERROR(journal_->Save());
    }
    return goes_on ? outcome : Status();
  }

  void PlanNextTurn(const Memory& memory, Report& report) const {
    if (std::ranges::any_of(memory.runs, IsWaiting)) {
      report.due_in = report.rest = std::chrono::milliseconds(0);
    } else if (!is_continuous()) {
      const bool has_failed =
          !memory.runs.empty() && memory.runs.back().state == Run::State::kFailed;
      report.state = has_failed ? jobs::State::kFailed : jobs::State::kIdle;
      report.rest = kLongestWait;
      if (definition_.mode != Definition::Mode::kScheduled) return;
      report.due_in = report.rest =
          std::clamp(memory.next_time - Now(), std::chrono::milliseconds(0), kLongestWait);
    }
  }

  const Services& services_;
  Pacer& pacer_;
  const Definition definition_;
  const std::shared_ptr<Journal> journal_;
  Routes routes_;
  std::map<std::string, Delivery> deliveries_;  // By sink.
  std::chrono::steady_clock::time_point last_save_;
  Pacer::Clock::duration rebuilding_{};  // In this pass, with the time of sinks that failed.
  Error last_failure_;
  Pacer::Clock::time_point retry_time_;
};

}  // namespace

Result<jobs::Pipeline> MakeFlowPipeline(const Services& services, Pacer& pacer,
                                        Definition definition, std::shared_ptr<Journal> journal) {
  // A flow that has done its work may outlive its containers. If it runs again, that run fails.
  const bool may_lack = journal != nullptr && definition.mode != Definition::Mode::kContinuous;
  auto task =
      std::make_shared<FlowTask>(services, pacer, std::move(definition), std::move(journal));
  const Status surveyed = task->Survey();
  if (!surveyed && !(may_lack && surveyed.error().code == ErrorCode::kNotFound))
    return std::unexpected(surveyed.error());
  return jobs::Pipeline{.task = task, .target = task->target(), .mirrors_source = true};
}

}  // namespace parallax::flow
