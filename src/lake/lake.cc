#include "lake/lake.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/format.h"
#include "base/log.h"
#include "feed/follower.h"
#include "lake/archive.h"
#include "lake/chore.h"
#include "lake/lake_folder.h"
#include "lake/object_mirror.h"
#include "lake/table.h"

namespace parallax::lake {
namespace {

using namespace std::chrono_literals;
using Duty = Table::Duty;
using Path = std::filesystem::path;
using TablePointer = std::shared_ptr<Table>;

constexpr auto kFollowPace = 50ms;
constexpr std::size_t kIntakeThreads = 4;
constexpr std::size_t kUpkeepThreads = 3;

// In the order of Duty.
constexpr std::array<std::string_view, 4> kDutyVerbs = {"follow the log into", "flush", "rewrite",
                                                        "clean up"};

class DeltaLake final : public Lake {
 public:
  DeltaLake(store::Store& store, LakeOptions options, std::unique_ptr<ObjectMirror> mirror)
      : store_(store),
        mirror_(std::move(mirror)),
        files_(mirror_ ? *mirror_ : *options.file_system),
        commons_(store, std::move(options), mirror_.get()),
        cache_(std::make_shared<ColumnCache>(commons_.options.cache_bytes)),
        remove_dropped_(std::make_shared<Chore>("remove dropped tables", [this] {
          return RemoveDroppedTables(store_, files_, commons_.options,
                                     std::bind_front(&DeltaLake::UseOf, this));
        })) {
    WakeChangedTables();  // Pins each log.
    upkeep_.Wake(remove_dropped_);
    follower_.emplace(
        store, "lake",
        std::min<std::chrono::milliseconds>(kFollowPace, commons_.options.flush_interval),
        [this](const std::stop_token&) {
          WakeChangedTables();
          return false;
        });
  }

  ~DeltaLake() override {
    follower_.reset();
    for (const TablePointer& table : Tables()) table->StopAt({});
    intake_.Stop();
    upkeep_.Stop();
  }

  Result<std::vector<Snapshot>> TakeSnapshots(
      std::span<const store::ContainerId> containers) override {
    std::vector<TablePointer> tables;
    std::vector<Found> wanted;
    for (const store::ContainerId id : containers) {
      ASSIGN_OR_RETURN(wanted.emplace_back(), Find(id));
      const auto& await_view = commons_.options.await_view;
      if (const auto container = store_.catalog()->ContainerWithId(id); container && await_view)
        RETURN_IF_ERROR(await_view(*container));
      if (!std::ranges::contains(tables, wanted.back().table))
        tables.push_back(wanted.back().table);
    }
    ASSIGN_OR_RETURN(const auto versions, Table::CurrentVersions(store_, tables));
    std::vector<Snapshot> snapshots;
    snapshots.reserve(wanted.size());
    for (const Found& found : wanted) {
      snapshots.push_back(
          SnapshotOf(found, versions[std::ranges::find(tables, found.table) - tables.begin()]));
    }
    return snapshots;
  }

  Result<Snapshot> TakePastSnapshot(store::ContainerId container, AsOf moment) override {
    ASSIGN_OR_RETURN(const Found found, Find(container));
    auto version = found.table->PastVersion(moment);
    if (!version) {
      return WithContext(Formatted("cannot read the past of '{}'", found.container->name),
                         version.error());
    }
    return SnapshotOf(found, *std::move(version));
  }

  Result<FlushedTable> Flush(store::ContainerId container) override {
    ASSIGN_OR_RETURN(const Found found, Find(container));
    ASSIGN_OR_RETURN(const std::int64_t version, found.table->FlushAll());
    if (mirror_ != nullptr) RETURN_IF_ERROR(mirror_->AwaitUploads());
    return FlushedTable{LocationOf(*found.table), version};
  }

  void FlushAll(std::chrono::milliseconds patience) override {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const auto warn = [](std::string_view location, const Error& error) {
      log::Warning(Formatted("{} may lack the latest writes until the next start: {}", location,
                             error.message));
    };
    const std::vector<TablePointer> tables = Tables();
    for (const TablePointer& table : tables) table->StopAt(deadline);
    for (const TablePointer& table : tables) {
      if (table->Describe().value_or(TableStatus()).build_progress) continue;
      const Result<std::int64_t> flushed =
          std::chrono::steady_clock::now() < deadline
              ? table->FlushAll()
              : Fail(ErrorCode::kCancelled, "there was no time left");
      if (!flushed) warn(LocationOf(*table), flushed.error());
    }
    const Status uploaded = mirror_ != nullptr ? mirror_->AwaitUploads(deadline) : Status();
    if (!uploaded) warn("the object store", uploaded.error());
  }

  Result<TableStatus> Describe(store::ContainerId container) override {
    ASSIGN_OR_RETURN(const Found found, Find(container));
    ASSIGN_OR_RETURN(TableStatus status, found.table->Describe());
    status.location = LocationOf(*found.table);
    return status;
  }

  Result<std::shared_ptr<const TableImage>> TakeImage(store::ContainerId container) override {
    ASSIGN_OR_RETURN(const Found found, Find(container));
    ASSIGN_OR_RETURN(TableImage image, found.table->TakeImage());
    return std::make_shared<const TableImage>(std::move(image));
  }

  Status ChangeSchema(store::ContainerId container, const SchemaChange& change) override {
    return Find(container).and_then(
        [&](const Found& found) { return found.table->ChangeSchema(change); });
  }

  Status CheckKeepsArchive(const store::Container& container,
                           std::optional<std::int32_t> ttl_seconds) override {
    const auto length = [](std::optional<std::int32_t> ttl) {
      return static_cast<std::uint32_t>(ttl.value_or(0));  // For ever becomes the longest.
    };
    if (length(ttl_seconds) >= length(container.settings.analytical_ttl_seconds)) return {};
    const std::string effect =
        ttl_seconds ? Formatted("the lower TTL would discard each {} seconds after its last write",
                                *ttl_seconds)
                    : "turning it off would discard them";
    const Result<std::uint64_t> archived = CountArchived(container.id);
    if (archived == 0) return {};
    return Fail(ErrorCode::kForbidden,
                "the analytical store of '{}' {}, and {}. To go ahead, run: parallax "
                "lake ttl DB/CONTAINER {} --discard-archive",
                container.name,
                archived ? Formatted("has the only copy of {} expired documents", *archived)
                         : Formatted("may have archived rows ({})", archived.error().message),
                effect, ttl_seconds.value_or(0));
  }

  Status Purge(store::ContainerId container, std::span<const std::string> rids) override {
    ASSIGN_OR_RETURN(const Found found, Find(container));
    ASSIGN_OR_RETURN(const auto identities, ParseIdentities(*found.container, rids));
    RETURN_IF_ERROR(DeleteDocuments(store_, *found.container, identities));
    return found.table->Purge(
        [&](std::span<LivePart> segments) { return KillIdentities(segments, identities); });
  }

  std::chrono::milliseconds Lag(store::ContainerId id) override {
    const std::scoped_lock lock(mutex_);
    const auto container = catalog_->ContainerWithId(id);
    if (container == nullptr || container->analytical_since == 0) return 0ms;
    return tables_.at(container->analytical_since).table->Lag();
  }

 private:
  using Chores = std::array<std::shared_ptr<Chore>, kDutyVerbs.size()>;

  struct KeptTable {
    TablePointer table;
    std::shared_ptr<const Chores> chores;
    store::ContainerId container = 0;
    store::Sequence settings_seen = 0;
    store::Sequence change_seen = 0;
  };

  struct Found {
    std::shared_ptr<const store::Container> container;
    TablePointer table;
  };

  Result<Found> Find(store::ContainerId id) {
    const std::scoped_lock lock(mutex_);
    FollowCatalog();
    const auto container = catalog_->ContainerWithId(id);
    if (container == nullptr) return Fail(ErrorCode::kNotFound, "the container has been deleted");
    if (container->analytical_since == 0) {
      return Fail(
          ErrorCode::kInvalidArgument,
          "container '{}' has no analytical store: to turn it on, replace the container "
          "with analyticalStorageTtl set to -1, or run: parallax lake ttl DB/CONTAINER forever",
          container->name);
    }
    return Found{container, tables_.at(container->analytical_since).table};
  }

  Snapshot SnapshotOf(const Found& found, std::shared_ptr<const TableVersion> version) const {
    return {version->schema, std::move(version),
            OldestVisibleSecond(*found.container, store_.clock().Now()), found.container->name,
            found.container->id};
  }

  std::string LocationOf(const Table& table) const {
    return mirror_ != nullptr ? mirror_->UriOf(table.folder().path())
                              : table.folder().path().string();
  }

  Result<std::uint64_t> CountArchived(store::ContainerId container) {
    ASSIGN_OR_RETURN(const Census census, Census::Take(store_, container));
    ASSIGN_OR_RETURN(const std::vector<Snapshot> snapshots, TakeSnapshots({&container, 1}));
    return census.CountArchived(*snapshots.front().version);
  }

  std::vector<TablePointer> Tables() {
    const std::scoped_lock lock(mutex_);
    FollowCatalog();
    return tables_ | std::views::values | std::views::transform(&KeptTable::table) |
           std::ranges::to<std::vector>();
  }

  TableUse UseOf(const Path& path) {
    const std::scoped_lock lock(mutex_);
    FollowCatalog();
    const auto found = folders_.find(path);
    if (found == folders_.end()) return TableUse::kNone;
    const auto& [since, folder] = found->second;
    if (!folder.expired())
      return tables_.contains(since) ? TableUse::kCurrent : TableUse::kLingering;
    folders_.erase(found);
    return TableUse::kNone;
  }

  // --- Background work.

  void Wake(const Chores& chores, Duty duty) {
    (duty <= Duty::kFlush ? intake_ : upkeep_).Wake(chores[std::to_underlying(duty)]);
  }

  // Requires mutex_.
  KeptTable Keep(const store::Container& container) {
    const Path path = TablePath(commons_.options.folder, container);
    const auto folder = std::make_shared<TableFolder>(files_, path, cache_);
    folders_[path] = {container.analytical_since, folder};
    const auto chores = std::make_shared<Chores>();
    const auto table = std::make_shared<Table>(commons_, container, folder,
                                               [this, chores](Duty duty) { Wake(*chores, duty); });
    for (std::size_t i = 0; i < chores->size(); ++i) {
      (*chores)[i] = std::make_shared<Chore>(
          Formatted("{} {}", kDutyVerbs[i], LocationOf(*table)),
          [weak = std::weak_ptr(table), duty = static_cast<Duty>(i)]() -> Result<Rest> {
            const TablePointer kept = weak.lock();
            return kept != nullptr ? kept->Do(duty) : Rest();
          });
    }
    Wake(*chores, Duty::kFollow);
    return {table, chores, container.id};
  }

  // Requires mutex_.
  void FollowCatalog() {
    const auto catalog = store_.catalog();
    if (catalog == catalog_) return;
    catalog_ = catalog;
    auto previous = std::exchange(tables_, {});
    for (const auto& [id, container] : catalog->containers) {
      if (container->analytical_since == 0) continue;
      auto existing = previous.extract(container->analytical_since);
      KeptTable& kept = tables_[container->analytical_since] =
          existing ? std::move(existing.mapped()) : Keep(*container);
      const auto settings = std::max(container->version, Partitioning::VersionOf(*catalog, id));
      if (std::exchange(kept.settings_seen, settings) != settings)
        Wake(*kept.chores, Duty::kRewrite);
    }
    for (const auto& [since, dropped] : previous) dropped.table->StopAt({});
    if (!previous.empty()) upkeep_.Wake(remove_dropped_);
  }

  void WakeChangedTables() {
    const std::scoped_lock lock(mutex_);
    FollowCatalog();
    for (auto& [since, kept] : tables_) {
      const store::Sequence last =
          store_.EndOfLog(kept.container).value_or(store::LogEnd()).sequence;
      if (std::exchange(kept.change_seen, last) != last) Wake(*kept.chores, Duty::kFollow);
    }
  }

  store::Store& store_;
  const std::unique_ptr<ObjectMirror> mirror_;
  FileSystem& files_;
  Commons commons_;
  const std::shared_ptr<ColumnCache> cache_;
  const std::shared_ptr<Chore> remove_dropped_;

  std::mutex mutex_;                               // Guards these four.
  std::shared_ptr<const store::Catalog> catalog_;  // The one that tables_ is of.
  std::map<store::Sequence, KeptTable> tables_;    // By Container::analytical_since.
  // With the same key, and of dropped tables too.
  std::map<Path, std::pair<store::Sequence, std::weak_ptr<TableFolder>>> folders_;

  ChorePool intake_{"lake-intake", kIntakeThreads, Priority::kNormal};
  ChorePool upkeep_{"lake-upkeep", kUpkeepThreads, Priority::kBackground};
  std::optional<feed::Follower> follower_;
};

}  // namespace

Result<std::unique_ptr<Lake>> Lake::Open(store::Store& store, LakeOptions options) {
  std::unique_ptr<ObjectMirror> mirror;
  if (!options.object_store.empty()) {
    ASSIGN_OR_RETURN(auto remote, ObjectStore::Connect(options.object_store));
    ASSIGN_OR_RETURN(mirror, ObjectMirror::Make(std::move(remote), options, store.clock()));
  }
  RETURN_IF_ERROR(OpenLakeFolder(store, options, mirror.get()));
  return std::make_unique<DeltaLake>(store, std::move(options), std::move(mirror));
}

}  // namespace parallax::lake
