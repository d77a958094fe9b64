#include "jobs/runtime.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <ranges>
#include <set>
#include <thread>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "jobs/definition.h"
#include "jobs/fields.h"
#include "jobs/job.h"

namespace parallax::jobs {
namespace {

using std::chrono::steady_clock;
using store::Child;

constexpr std::size_t kMostJobs = 1000;
constexpr std::size_t kMostDefinitionBytes = 256 * limits::kKibibyte;

// How long a batch under way may take to finish when its job is paused or the server stops.
constexpr auto kGrace = std::chrono::seconds(2);
constexpr auto kIdlePace = std::chrono::milliseconds(100);

// The jobs that one version of the catalog calls for.
struct Roster {
  std::shared_ptr<const store::Catalog> catalog;
  std::map<std::string, std::shared_ptr<Job>, std::less<>> jobs;
};

class RunningJobs final : public Runtime {
 public:
  RunningJobs(store::Store& store, std::vector<Preset> presets)
      : store_(store), presets_(std::move(presets)), ledger_(store, scheduler_) {}

  ~RunningJobs() override {
    watcher_ = {};
    std::unique_lock lock(roster_mutex_);
    is_closed_ = true;
    lock.unlock();
    const auto roster = roster_.load();
    const auto deadline = steady_clock::now() + kGrace;
    for (const auto& [name, job] : roster->jobs) job->End(Job::Ending::kShutdown);
    for (const auto& [name, job] : roster->jobs) job->FinishTurn(deadline);
    for (const auto& deleted : deleted_) {
      if (const auto job = deleted.lock()) job->FinishTurn(deadline);
    }
    scheduler_.Stop();
    std::ignore = ledger_.Save();
  }

  Status Begin() {
    RETURN_IF_ERROR(ledger_.Load());
    std::set<JobId> ids;
    for (const auto roster = Current(); const auto& [name, job] : roster->jobs)
      ids.insert(job->id());
    for (const JobId id : ledger_.ids()) {
      if (!ids.contains(id)) ledger_.Erase(id);
    }
    watcher_ = std::jthread(std::bind_front(&RunningJobs::Watch, this));
    return {};
  }

  Result<Applied> Apply(const document::Value& given) override {
    ASSIGN_OR_RETURN(const Preset* preset, PresetToApply(given));
    RETURN_IF_ERROR(CheckDefinition(*preset, given));
    Child child{.kind = std::string(kJobChildKind), .name = std::string(given["name"].string())};

    const std::scoped_lock lock(applying_mutex_);
    const auto catalog = store_.catalog();
    const Child* current = catalog->FindChild(Child::kAccount, kJobChildKind, child.name);
    document::Parser before_parser;
    ASSIGN_OR_RETURN(const document::Value* before,
                     before_parser.Parse(current ? current->body : "{}"));
    child.body = WithKeptFields(*preset, *before, given);
    document::Parser parser;
    ASSIGN_OR_RETURN(const document::Value* whole, parser.Parse(child.body));
    const document::Value& json = *whole;
    bool differs = true;
    if (current != nullptr) {
      ASSIGN_OR_RETURN(differs, CheckChange(*preset, *before, json));
    } else if (catalog->ChildrenOf(Child::kAccount, kJobChildKind).size() >= kMostJobs) {
      return Fail(ErrorCode::kTooLarge, "a server can have {} jobs", kMostJobs);
    }
    const Definition definition{current != nullptr ? current->id : 0, child.name, json};
    if (preset->prepare) RETURN_IF_ERROR(preset->prepare(definition));
    if (!differs) {
      Current();
      return Applied::kUnchanged;
    }
    ASSIGN_OR_RETURN(const Pipeline pipeline, preset->make(definition));
    if (current == nullptr && pipeline.source)
      RETURN_IF_ERROR(pipeline.source->Locate(pipeline.start));

    RETURN_IF_ERROR(store_.PutChild(std::move(child), [](const Child*) { return Status(); }));
    Current();
    RETURN_IF_ERROR(ledger_.Save());
    return current == nullptr ? Applied::kCreated : Applied::kUpdated;
  }

  std::vector<JobStatus> List() override {
    const auto roster = Current();
    std::vector<JobStatus> statuses;
    statuses.reserve(roster->jobs.size());
    for (const auto& [name, job] : roster->jobs) statuses.push_back(job->status());
    return statuses;
  }

  Result<JobStatus> Find(std::string_view name) override {
    return Named(name).transform(&Job::status);
  }

  Status Delete(std::string_view name) override {
    std::unique_lock lock(applying_mutex_);
    ASSIGN_OR_RETURN(const auto job, Named(name));
    if (job->preset().implied_by) {
      return Fail(ErrorCode::kInvalidArgument, "a {} goes when its container is deleted",
                  job->preset().kind);
    }
    RETURN_IF_ERROR(store_.DeleteChild(Child::kAccount, kJobChildKind, name,
                                       [](const Child*) { return Status(); }));
    Current();
    lock.unlock();
    job->AwaitTurn(steady_clock::now() + kGrace);
    return {};
  }

  Status Pause(std::string_view name) override {
    ASSIGN_OR_RETURN(const auto job, Named(name));
    job->Pause();
    job->FinishTurn(steady_clock::now() + kGrace);
    return ledger_.Save();
  }

  Status Resume(std::string_view name) override {
    ASSIGN_OR_RETURN(const auto job, Named(name));
    job->Resume();
    return ledger_.Save();
  }

  Status Replay(std::string_view name, const Start& from) override {
    ASSIGN_OR_RETURN(const auto job, Named(name));
    RETURN_IF_ERROR(PrepareAgain(job->preset(), name));
    RETURN_IF_ERROR(job->Replay(from));
    return ledger_.Save();
  }

  Status WaitUntil(std::string_view name, store::Sequence sequence,
                   std::chrono::milliseconds timeout, const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const auto job, Named(name));
    return job->WaitUntil(sequence, timeout, stop);
  }

 private:
  Result<const Preset*> PresetToApply(const document::Value& json) const {
    if (!json.is(document::Type::kObject))
      return Fail(ErrorCode::kInvalidArgument, "a job must be a JSON object");
    if (json.json().size() > kMostDefinitionBytes)
      return Fail(ErrorCode::kTooLarge, "a job's definition can have {} bytes",
                  kMostDefinitionBytes);
    ASSIGN_OR_RETURN(const std::string_view kind, TextField(json, "kind"));
    std::string kinds;
    for (const Preset& preset : presets_) {
      if (preset.implied_by) continue;
      if (preset.kind == kind) return &preset;
      kinds.append(kinds.empty() ? "" : ", ").append(preset.kind);
    }
    return Fail(ErrorCode::kUnsupported, "a job of kind '{}' cannot be applied; the kinds are {}",
                Abbreviate(kind), kinds);
  }

  // Makes what a job needs, in case that has been deleted since it was applied.
  Status PrepareAgain(const Preset& preset, std::string_view name) {
    const std::scoped_lock lock(applying_mutex_);
    const auto catalog = store_.catalog();
    const Child* child = catalog->FindChild(Child::kAccount, kJobChildKind, name);
    if (child == nullptr || !preset.prepare) return {};
    document::Parser parser;
    ASSIGN_OR_RETURN(const document::Value* json, parser.Parse(child->body));
    return preset.prepare({child->id, child->name, *json});
  }

  Result<std::shared_ptr<Job>> Named(std::string_view name) {
    const auto roster = Current();
    const auto found = roster->jobs.find(name);
    if (found != roster->jobs.end()) return found->second;
    return Fail(ErrorCode::kNotFound, "there is no job '{}'", Abbreviate(name));
  }

  // Starts and ends jobs first, if the catalog has changed.
  std::shared_ptr<const Roster> Current() {
    if (auto roster = roster_.load(); roster->catalog == store_.catalog()) return roster;
    const std::scoped_lock lock(roster_mutex_);
    auto old = roster_.load();
    auto next = std::make_shared<Roster>(store_.catalog());
    if (is_closed_ || next->catalog == old->catalog) return old;
    Enlist(*old, *next);
    std::erase_if(deleted_, [](const auto& job) { return job.expired(); });
    for (const auto& [name, job] : old->jobs) {
      const auto kept = next->jobs.find(name);
      if (kept != next->jobs.end() && kept->second == job) continue;
      job->End(Job::Ending::kDeletion);
      deleted_.push_back(job);
    }
    roster_ = next;
    roster_changed_.notify_one();
    return next;
  }

  void Enlist(const Roster& old, Roster& next) {
    const bool has_other_containers =
        old.catalog != nullptr && !std::ranges::equal(old.catalog->containers | std::views::keys,
                                                      next.catalog->containers | std::views::keys);
    const auto enlist = [&](const Preset& preset, JobId id, const std::string& name,
                            const std::string& definition) {
      std::shared_ptr<Job>& job = next.jobs[name];
      if (const auto found = old.jobs.find(name);
          found != old.jobs.end() && found->second->id() == id) {
        job = found->second;
        if (has_other_containers) job->Reopen();
        return job->Redefine(definition);
      }
      job = std::make_shared<Job>(Job::Services{store_, scheduler_, ledger_}, preset, id, name,
                                  definition);
      job->Begin();
    };
    document::Parser parser;
    for (const auto& [name, child] : next.catalog->ChildrenOf(Child::kAccount, kJobChildKind)) {
      const auto json = parser.Parse(child->body);
      const auto preset =
          std::ranges::find(presets_, json ? (**json)["kind"].string() : "", &Preset::kind);
      if (preset != presets_.end()) enlist(*preset, child->id, name, child->body);
    }
    for (const Preset& preset : presets_) {
      if (!preset.implied_by) continue;
      for (const auto& [id, container] : next.catalog->containers) {
        if (const std::optional<std::string> definition = preset.implied_by(*container))
          enlist(preset, id, container->database_name + '/' + container->name, *definition);
      }
    }
  }

  // Wakes the jobs whose sources each commit has changed.
  void Watch(const std::stop_token& stop) {
    SetUpThread("job-watcher", Priority::kNormal);
    store::Sequence seen = 0;
    while (!stop.stop_requested()) {
      WakeFollowersOfChangesAfter(std::exchange(seen, store_.committed()));
      RestWhileIdle(stop);
      store_.WaitForCommitAfter(seen, stop);
    }
  }

  void WakeFollowersOfChangesAfter(store::Sequence sequence) {
    std::map<store::ContainerId, bool> has_changed;  // Asking takes a lock that writers need.
    for (const auto roster = Current(); const auto& [name, job] : roster->jobs) {
      for (const store::ContainerId id : job->sources()) {
        const auto [source, is_new] = has_changed.try_emplace(id);
        if (is_new) {
          const Result<store::LogEnd> end = store_.EndOfLog(id);
          source->second = !end || end->sequence > sequence;
        }
        if (source->second) job->Wake();
      }
    }
  }

  // With no jobs, a commit can matter only by implying one, so writers need not wake this thread.
  void RestWhileIdle(const std::stop_token& stop) {
    const auto has_jobs = [this] { return !roster_.load()->jobs.empty(); };
    if (has_jobs()) return;
    std::unique_lock lock(roster_mutex_);
    roster_changed_.wait_for(lock, stop, kIdlePace, has_jobs);
  }

  store::Store& store_;
  const std::vector<Preset> presets_;
  Scheduler scheduler_;
  Ledger ledger_;

  std::mutex applying_mutex_;  // Held while a definition is checked and stored.
  std::mutex roster_mutex_;    // Held while the roster is replaced.
  std::condition_variable_any roster_changed_;
  std::atomic<std::shared_ptr<const Roster>> roster_{std::make_shared<const Roster>()};
  std::vector<std::weak_ptr<Job>> deleted_;  // They may still be clearing up. By roster_mutex_.
  bool is_closed_ = false;                   // By roster_mutex_.
  std::jthread watcher_;
};

}  // namespace

Result<std::unique_ptr<Runtime>> Runtime::Open(store::Store& store, std::vector<Preset> presets) {
  auto runtime = std::make_unique<RunningJobs>(store, std::move(presets));
  RETURN_IF_ERROR(runtime->Begin());
  return runtime;
}

}  // namespace parallax::jobs
