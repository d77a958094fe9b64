#include "jobs/link/links.h"

#include "base/text.h"
#include "document/parser.h"
#include "jobs/link/link_task.h"
#include "jobs/link/mongo_cluster.h"
#include "jobs/link/mongo_indexes.h"
#include "jobs/link/target.h"
#include "jobs/link/verify.h"

namespace parallax::jobs::link {
namespace {

// Whoever waits for a link gives up once it has failed so often.
constexpr std::uint64_t kMostFailuresToWaitOut = 4;

Result<std::unique_ptr<Upstream>> ConnectToSource(const Settings& settings, Throttle& throttle) {
  if (settings.is_mongo()) return MongoCluster::Make(settings);
  return CosmosAccount::Make(settings, throttle);
}

}  // namespace

Preset Links::Preset() {
  return {.kind = std::string(kLinkKind),
          .fields =
              {{.name = "connectionString", .can_change = true, .is_secret = true, .is_kept = true},
               {.name = "database"},
               {.name = "container"},
               {.name = "certificate", .can_change = true},
               {.name = "requestUnitsPerSecond", .can_change = true},
               {.name = "pollMilliseconds", .can_change = true},
               {.name = "reconcileSeconds", .can_change = true}},
          .make = [this](const Definition& definition) -> Result<Pipeline> {
            ASSIGN_OR_RETURN(const Settings settings, Settings::Of(definition));
            return Pipeline{.task = MakeLinkTask(services_, settings, RendezvousOf(definition.id)),
                            .target = settings.target(),
                            .mirrors_source = true};
          },
          .prepare = [this](const Definition& definition) { return CheckSource(definition); }};
}

std::shared_ptr<Rendezvous> Links::RendezvousOf(JobId id) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(rendezvous_, [](const auto& each) { return each.second.expired(); });
  std::shared_ptr<Rendezvous> shared = rendezvous_[id].lock();
  if (shared == nullptr) rendezvous_[id] = shared = std::make_shared<Rendezvous>();
  return shared;
}

Result<Settings> Links::SettingsOf(std::string_view name) const {
  const auto catalog = services_.store.catalog();
  const store::Child* job = catalog->FindChild(store::Child::kAccount, kJobChildKind, name);
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* json, parser.Parse(job != nullptr ? job->body : "{}"));
  if (job == nullptr || (*json)["kind"].string() != kLinkKind)
    return Fail(ErrorCode::kNotFound, "there is no link '{}'", Abbreviate(name));
  return Settings::Of({job->id, name, *json});
}

// So that a mistake is refused at once, and cannot empty containers that a link has filled.
Status Links::CheckSource(const Definition& definition) {
  ASSIGN_OR_RETURN(const Settings settings, Settings::Of(definition));
  if (const Result<Settings> before = SettingsOf(definition.name);
      before && (before->scope != settings.scope || before->is_mongo() != settings.is_mongo())) {
    return Fail(ErrorCode::kInvalidArgument,
                "link '{}' exists, and what it follows cannot be changed", settings.name);
  }
  Throttle throttle;
  ASSIGN_OR_RETURN(const auto source, ConnectToSource(settings, throttle));
  const Result<std::vector<Name>> names =
      source->CheckHasFeed().and_then([&] { return source->ListNames({}); });
  if (!names) {
    return Fail(ErrorCode::kInvalidArgument, "cannot read the source: {}", names.error().message);
  }
  if (names->empty() && !settings.scope.database.empty()) {
    return Fail(ErrorCode::kInvalidArgument, "{} has nothing at '{}'", settings.origin,
                settings.target());
  }
  const auto catalog = services_.store.catalog();
  for (const Name& name : *names) RETURN_IF_ERROR(CheckIsFree(*catalog, name, settings));
  return {};
}

Result<std::string> Links::CatchUp(Runtime& jobs, const Settings& link,
                                   const std::stop_token& stop) {
  const std::shared_ptr<Rendezvous> shared = RendezvousOf(link.id);
  ASSIGN_OR_RETURN(const JobStatus first, jobs.Find(link.name));
  std::unique_lock lock(shared->mutex);
  const std::uint64_t request = ++shared->requested;
  shared->changed.notify_all();
  while (!shared->changed.wait_for(lock, stop, std::chrono::milliseconds(200),
                                   [&] { return shared->met >= request; })) {
    lock.unlock();
    RETURN_IF_ERROR(SleepUntil({}, stop));
    ASSIGN_OR_RETURN(const JobStatus status, jobs.Find(link.name));
    if (status.state == State::kPaused)
      return Fail(ErrorCode::kUnavailable, "link '{}' is paused", link.name);
    if (status.last_error && status.errors >= first.errors + kMostFailuresToWaitOut) {
      return Fail(ErrorCode::kUnavailable, "link '{}' is failing: {}", link.name,
                  status.last_error->message);
    }
    if (status.state == State::kRetrying) RETURN_IF_ERROR(jobs.Resume(link.name));
    lock.lock();
  }
  return shared->omission;
}

Result<mirror::Comparison> Links::Verify(Runtime& jobs, std::string_view name,
                                         std::size_t most_examples, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Settings link, SettingsOf(name));
  const std::shared_ptr<Rendezvous> shared = RendezvousOf(link.id);
  ASSIGN_OR_RETURN(const auto source, ConnectToSource(link, shared->throttle));
  const auto catch_up = [&] { return CatchUp(jobs, link, stop).transform([](const auto&) {}); };
  return CompareSides(services_, link, *source, catch_up, most_examples, stop);
}

Result<std::vector<std::string>> Links::CutOver(Runtime& jobs, std::string_view name,
                                                const std::stop_token& stop) {
  const Result<Settings> link = SettingsOf(name);
  if (link) {
    const Result<std::string> omission = CatchUp(jobs, *link, stop);
    if (!omission || !omission->empty()) {
      return Fail(ErrorCode::kPreconditionFailed,
                  "{}. To cut over with only what is here, delete the job first",
                  omission ? *omission : omission.error().message);
    }
    RETURN_IF_ERROR(jobs.Delete(name));
  }
  std::vector<std::string> paths;
  for (const auto& container : ContainersOf(*services_.store.catalog(), name)) {
    if (const Status released = Release(*container); !released)
      return WithContext(container->path() + " is still read-only", released.error());
    paths.push_back(container->path());
  }
  if (!link && paths.empty()) return std::unexpected(link.error());
  return paths;
}

Status Links::Release(const store::Container& container) const {
  store::Store& store = services_.store;
  if (container.settings.collection) RETURN_IF_ERROR(EnforceUniqueIndexes(services_, container));
  const auto latest = store.catalog()->ContainerWithId(container.id);
  if (latest == nullptr) return {};
  store::ContainerSettings settings = latest->settings;
  settings.link.clear();
  RETURN_IF_ERROR(store.ReplaceContainer(*latest, std::move(settings)));

  std::vector<std::string> memos;
  RETURN_IF_ERROR(store.ScanMemos(container.id, kMemoPrefix, [&](std::string_view memo, auto) {
    memos.emplace_back(memo);
    return true;
  }));
  return store.TransactAndWait(container.id, [&](store::Transaction& transaction) -> Status {
    for (const std::string& memo : memos)
      RETURN_IF_ERROR(transaction.WriteMemo(memo, std::nullopt));
    return {};
  });
}

}  // namespace parallax::jobs::link
