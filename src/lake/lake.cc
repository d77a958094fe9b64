#include "lake/lake.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

#include "base/log.h"
#include "feed/follower.h"
#include "lake/chore.h"
#include "lake/lake_folder.h"
#include "lake/table.h"
#include "store/item.h"

namespace parallax::lake {
namespace {

using namespace std::chrono_literals;
using TablePointer = std::shared_ptr<Table>;

constexpr auto kFollowPace = 50ms;
constexpr std::size_t kChoreThreads = 4;

class DeltaLake final : public Lake {
 public:
  DeltaLake(store::Store& store, LakeOptions options)
      : store_(store),
        options_(std::move(options)),
        cache_(std::make_shared<ColumnCache>(options_.cache_bytes)),
        follower_(store, "lake",
                  std::min<std::chrono::milliseconds>(kFollowPace, options_.flush_interval),
                  [this](const std::stop_token&) { return StartChores(); }) {
    Tables();  // Pins each log.
  }

  Result<std::vector<Snapshot>> TakeSnapshots(
      std::span<const store::ContainerId> containers) override {
    std::vector<TablePointer> tables;
    std::vector<std::size_t> table_of_container;
    std::vector<Snapshot> snapshots;
    for (const store::ContainerId id : containers) {
      ASSIGN_OR_RETURN(const auto found, Find(id));
      table_of_container.push_back(std::ranges::find(tables, found.table) - tables.begin());
      if (table_of_container.back() == tables.size()) tables.push_back(found.table);
      snapshots.push_back({.oldest_visible_second = found.oldest_visible_second});
    }
    ASSIGN_OR_RETURN(const auto versions, Table::CurrentVersions(store_, tables));
    for (std::size_t i = 0; i < snapshots.size(); ++i) {
      snapshots[i].version = versions[table_of_container[i]];
      snapshots[i].schema = snapshots[i].version->schema;
    }
    return snapshots;
  }

  Result<FlushedTable> Flush(store::ContainerId container) override {
    ASSIGN_OR_RETURN(const auto found, Find(container));
    ASSIGN_OR_RETURN(const std::int64_t version, found.table->FlushAll());
    return FlushedTable{found.table->folder().path(), version};
  }

  void FlushAll(std::chrono::milliseconds patience) override {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (const KeptTable& kept : Tables()) {
      const Result<std::int64_t> flushed =
          std::chrono::steady_clock::now() < deadline
              ? kept.table->FlushAll()
              : Fail(ErrorCode::kCancelled, "there was no time left");
      if (flushed) continue;
      log::Warning(std::format("{} may lack the latest writes until the next start: {}",
                               kept.table->folder().path().string(), flushed.error().message));
    }
  }

 private:
  struct KeptTable {
    explicit KeptTable(TablePointer opened)
        : table(std::move(opened)),
          follow(std::make_shared<Chore>("follow the log into", table, &Table::Follow)),
          maintain(std::make_shared<Chore>("maintain", table, &Table::Maintain)) {}

    TablePointer table;
    std::shared_ptr<Chore> follow;
    std::shared_ptr<Chore> maintain;
  };

  struct Found {
    TablePointer table;
    std::int64_t oldest_visible_second = 0;
  };

  Result<Found> Find(store::ContainerId id) {
    const std::scoped_lock lock(mutex_);
    FollowCatalog();
    const auto container = catalog_->ContainerWithId(id);
    if (container == nullptr) return Fail(ErrorCode::kNotFound, "the container has been deleted");
    const std::optional<std::int32_t> ttl = container->settings.analytical_ttl_seconds;
    if (!ttl) {
      return Fail(ErrorCode::kInvalidArgument,
                  "container '{}' has no analytical store: to turn it on, replace the container "
                  "with analyticalStorageTtl set to -1",
                  container->name);
    }
    return Found{
        tables_.at(container->analytical_since).table,
        *ttl == store::kKeepForever ? 0 : store::EpochSeconds(store_.clock().Now()) - *ttl + 1};
  }

  // Requires mutex_.
  void FollowCatalog() {
    const auto catalog = store_.catalog();
    if (catalog == catalog_) return;
    catalog_ = catalog;
    auto previous = std::exchange(tables_, {});
    for (const auto& [id, container] : catalog->containers) {
      if (container->analytical_since == 0) continue;
      if (auto existing = previous.extract(container->analytical_since)) {
        tables_.insert(std::move(existing));
        continue;
      }
      tables_.emplace(container->analytical_since,
                      std::make_shared<Table>(store_, *container, options_,
                                              std::make_shared<TableFolder>(
                                                  *options_.file_system,
                                                  TablePath(options_.folder, *container), cache_)));
    }
    for (auto& [since, dropped] : previous) {
      TableFolder& folder = dropped.table->folder();
      folder.Drop([&store = store_, name = folder.path().filename()] {
        return DeltaTable::Forget(store, name);
      });
      // Removing the files can be slow, so it is not for whoever holds mutex_.
      threads_.Submit([last_use = std::move(dropped)] {});
    }
  }

  std::vector<KeptTable> Tables() {
    const std::scoped_lock lock(mutex_);
    FollowCatalog();
    return tables_ | std::views::values | std::ranges::to<std::vector>();
  }

  // Gives true if some chore is unfinished.
  bool StartChores() {
    bool is_busy = false;
    for (const KeptTable& kept : Tables()) {
      is_busy |= kept.follow->StartIfNeeded(threads_);
      is_busy |= kept.maintain->StartIfNeeded(threads_);
    }
    return is_busy;
  }

  store::Store& store_;
  const LakeOptions options_;
  const std::shared_ptr<ColumnCache> cache_;

  std::mutex mutex_;
  std::shared_ptr<const store::Catalog> catalog_;  // The one that tables_ is of. By mutex_.
  std::map<store::Sequence, KeptTable> tables_;    // By Container::analytical_since. By mutex_.

  ThreadPool threads_{"lake-chores", kChoreThreads, Priority::kNormal};
  feed::Follower follower_;
};

}  // namespace

Result<std::unique_ptr<Lake>> Lake::Open(store::Store& store, LakeOptions options) {
  RETURN_IF_ERROR(OpenLakeFolder(store, *options.file_system, options.folder));
  return std::make_unique<DeltaLake>(store, std::move(options));
}

}  // namespace parallax::lake
