#include "lake/lake.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/log.h"
#include "feed/follower.h"
#include "lake/lake_folder.h"
#include "lake/table.h"
#include "store/item.h"

namespace parallax::lake {
namespace {

using namespace std::chrono_literals;
using TablePointer = std::shared_ptr<Table>;

constexpr auto kFollowPace = 50ms;
constexpr auto kRetryDelay = 5s;

// One kind of background work. A table that fails at it says so and rests; no other is held up.
class Chore {
 public:
  using Work = Result<bool> (Table::*)();  // Gives true if there is more.

  Chore(std::string_view verb, Work work) : verb_(verb), work_(work) {}

  bool Run(Table& table) {
    const auto now = std::chrono::steady_clock::now();
    std::erase_if(resting_until_, [&](const auto& rest) { return rest.second <= now; });
    if (resting_until_.contains(&table)) return true;
    const Result<bool> has_more = (table.*work_)();
    if (has_more || table.IsContainerGone()) return has_more.value_or(false);
    log::Warning(std::format("cannot {} {}; will retry: {}", verb_, table.folder().path().string(),
                             has_more.error().message));
    resting_until_[&table] = now + kRetryDelay;
    return true;
  }

 private:
  std::string_view verb_;
  Work work_;
  std::map<const Table*, std::chrono::steady_clock::time_point> resting_until_;
};

class DeltaLake final : public Lake {
 public:
  DeltaLake(store::Store& store, LakeOptions options)
      : store_(store),
        options_(std::move(options)),
        cache_(std::make_shared<ColumnCache>(options_.cache_bytes)),
        tail_follower_(store, "lake-tail", kFollowPace, std::bind_front(&DeltaLake::Follow, this)),
        file_follower_(store, "lake-files", std::min<std::chrono::milliseconds>(100ms, options_.flush_interval),
                       std::bind_front(&DeltaLake::Maintain, this)) {}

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

 private:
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
    return Found{tables_.at(container->analytical_since),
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
      tables_[container->analytical_since] = std::make_shared<Table>(
          store_, *container, options_,
          std::make_shared<TableFolder>(*options_.file_system,
                                        TablePath(options_.folder, *container), cache_));
    }
    for (auto& [since, table] : previous) dropped_.push_back(std::move(table));
  }

  std::vector<TablePointer> Tables() {
    const std::scoped_lock lock(mutex_);
    FollowCatalog();
    std::vector<TablePointer> tables;
    for (const auto& [since, table] : tables_) tables.push_back(table);
    return tables;
  }

  bool Follow(const std::stop_token& stop) {
    bool has_more = false;
    for (const TablePointer& table : Tables()) {
      if (!stop.stop_requested()) has_more |= follow_.Run(*table);
    }
    return has_more;
  }

  bool Maintain(const std::stop_token& stop) {
    bool has_more = false;
    const std::vector<TablePointer> tables = Tables();
    for (const TablePointer& table : tables) {
      if (!stop.stop_requested()) has_more |= flush_.Run(*table);
    }
    // Flushes come first, since outside readers wait for them.
    const auto deadline = std::chrono::steady_clock::now() + 500ms;
    for (const TablePointer& table : tables) {
      if (stop.stop_requested() || std::chrono::steady_clock::now() > deadline) return true;
      has_more |= compact_.Run(*table);
    }
    DiscardDropped();
    return has_more;
  }

  void DiscardDropped() {
    std::unique_lock lock(mutex_);
    const std::vector<TablePointer> dropped = std::exchange(dropped_, {});
    lock.unlock();
    for (const TablePointer& table : dropped) {
      // On failure the folder stays, and is swept up when the lake is next opened.
      if (DeltaTable::Forget(store_, table->folder().path().filename())) table->folder().Drop();
    }
  }

  store::Store& store_;
  const LakeOptions options_;
  const std::shared_ptr<ColumnCache> cache_;

  std::mutex mutex_;
  std::shared_ptr<const store::Catalog> catalog_;   // The one that tables_ is of. By mutex_.
  std::map<store::Sequence, TablePointer> tables_;  // By Container::analytical_since. By mutex_.
  std::vector<TablePointer> dropped_;               // Guarded by mutex_.

  Chore follow_{"follow the log into", &Table::Follow};  // Used by tail_follower_ alone.
  Chore flush_{"flush", &Table::FlushIfDue};             // These two by file_follower_.
  Chore compact_{"compact", &Table::Compact};
  feed::Follower tail_follower_;
  feed::Follower file_follower_;
};

}  // namespace

Result<std::unique_ptr<Lake>> Lake::Open(store::Store& store, LakeOptions options) {
  RETURN_IF_ERROR(OpenLakeFolder(store, *options.file_system, options.folder));
  return std::make_unique<DeltaLake>(store, std::move(options));
}

}  // namespace parallax::lake
