#include <algorithm>
#include <optional>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "flow/connectors/delta_history.h"
#include "flow/connectors/draft.h"

// The progress is a `txn` action for each of its numbers.
namespace parallax::flow {
namespace {

constexpr std::uint64_t kRowsPerFile = 512 * 1024UZ;
// A mirror lists the dead rows of a file this long, until they are an eighth of it. Any other is
// rewritten, so most tables need no reader that knows deletion vectors.
constexpr std::uint64_t kRowsWorthAVector = 16 * 1024UZ;
constexpr std::size_t kShortFilesKept = 8;
constexpr auto kMirrorRetention = std::chrono::minutes(10);
constexpr auto kRetention = std::chrono::days(30);

// Applies one load to a table's files, and says what the log must add.
class DeltaRevision {
 public:
  DeltaRevision(const Services& services, const external::Place& table, std::string file_prefix,
                const Load& load, DeltaColumns columns, std::vector<DataFile>& files)
      : services_(services),
        table_(table),
        file_prefix_(std::move(file_prefix)),
        load_(load),
        columns_(std::move(columns)),
        files_(files),
        fitter_(load.columns, columns_) {
    for (const std::size_t given : IdentityOf(load)) {
      const auto column = std::ranges::find(columns_, FoldCase(load.columns[given].name),
                                            [](const auto& each) { return FoldCase(each.name); });
      identity_.push_back(column - columns_.begin());
      identity_columns_.push_back(*column);
    }
  }

  const DeltaColumns& identity() const { return identity_columns_; }
  bool collides() const { return collides_; }
  std::vector<external::DeltaVersion::File> TakeRemoved() { return std::move(removed_); }

  Status Run(bool is_widened) {
    if (load_.replaces) {
      for (DataFile& file : std::exchange(files_, {})) removed_.push_back(std::move(file.logged));
    }
    old_files_ = files_.size();
    if (load_.retractions)
      RETURN_IF_ERROR(load_.retractions([&](Row row) { return Retract(fitter_.Fit(row)); }));
    RETURN_IF_ERROR(
        load_.rows([&](Row row, Marker marker) { return Add(fitter_.Fit(row), marker); }));
    RETURN_IF_ERROR(EndFile());
    return Rewrite(TakeFilesToRewrite(is_widened));
  }

 private:
  struct Place {
    std::uint32_t file = 0;
    std::uint32_t row = 0;
  };

  // Up to `most` live rows.
  Result<std::vector<Place>> Find(const RowHasher::Hash& hash, std::size_t most) {
    std::vector<Place> found;
    const auto add_if_live = [&](Place place) {
      if (!files_[place.file].dead.contains(place.row)) found.push_back(place);
      return found.size() < most;
    };
    for (std::uint32_t i = 0; i < old_files_; ++i) {
      if (!files_[i].index) RETURN_IF_ERROR(files_[i].BuildIndex(table_, identity_columns_));
      // Equal rows die in order, so those that are dead come first.
      const auto entries = files_[i].Find(hash);
      const auto live = most > 1 ? entries.begin()
                                 : std::ranges::partition_point(entries, [&](const auto& entry) {
                                     return files_[i].dead.contains(entry.row);
                                   });
      for (const DataFile::Entry& entry : std::ranges::subrange(live, entries.end())) {
        if (!add_if_live({i, entry.row})) return found;
      }
    }
    for (auto [entry, end] = fresh_.equal_range(hash); entry != end && add_if_live(entry->second);)
      ++entry;
    return found;
  }

  void Kill(Place place) {
    files_[place.file].dead.add(place.row);
    files_[place.file].has_new_deaths = true;
  }

  Status Retract(Row row) {
    ASSIGN_OR_RETURN(const RowHasher::Hash hash, hasher_.Of(row, columns_, identity_));
    ASSIGN_OR_RETURN(const std::vector<Place> found, Find(hash, 1));
    if (found.empty()) return Diverged();
    Kill(found.front());
    return {};
  }

  Status Add(Row row, Marker marker) {
    if (load_.keys.empty() || (!load_.has_markers && !load_.is_mirror())) return Append(row);
    ASSIGN_OR_RETURN(const RowHasher::Hash hash, hasher_.Of(row, columns_, identity_));
    ASSIGN_OR_RETURN(const std::vector<Place> found,
                     Find(hash, marker == Marker::kInsert ? 1 : SIZE_MAX));
    collides_ |= !found.empty();
    if (marker != Marker::kInsert) {
      for (const Place place : found) Kill(place);
      fresh_.erase(hash);
    }
    if (marker == Marker::kDelete || (marker == Marker::kUpdate && found.empty())) return {};
    // An update changes every row that has the key.
    for (std::size_t copies = marker == Marker::kInsert ? 1 : std::max(found.size(), 1UZ);
         copies > 0; --copies) {
      RETURN_IF_ERROR(Append(row));
      fresh_.emplace(hash, Place{static_cast<std::uint32_t>(files_.size() - 1),
                                 static_cast<std::uint32_t>(files_.back().rows - 1)});
    }
    return {};
  }

  Status Append(Row row) {
    if (draft_ == nullptr) {
      ASSIGN_OR_RETURN(draft_, Draft::Make(services_, Endpoint::Kind::kParquet, {}, columns_));
      files_.push_back({{.path = Formatted("{}{}.parquet", file_prefix_, files_made_++)}});
    }
    RETURN_IF_ERROR(draft_->Add(row));
    return ++files_.back().rows < kRowsPerFile ? Status() : EndFile();
  }

  Status EndFile() {
    if (draft_ == nullptr) return {};
    ASSIGN_OR_RETURN(files_.back().logged.bytes,
                     draft_->Publish(table_, files_.back().logged.path));
    draft_.reset();
    return {};
  }

  // Short files are merged so that each merge at least doubles the file that a row is in.
  std::vector<DataFile> TakeFilesToRewrite(bool is_widened) {
    std::vector<DataFile> chosen;
    for (std::size_t i = 0; DataFile& file : std::exchange(files_, {})) {
      const bool is_old = i++ < old_files_;
      const bool may_list_dead = is_old && load_.is_mirror() && file.rows >= kRowsWorthAVector &&
                                 file.dead.cardinality() <= file.rows / 8;
      const bool is_chosen = (is_old && is_widened) || (file.has_new_deaths && !may_list_dead);
      (is_chosen ? chosen : files_).push_back(std::move(file));
    }
    std::ranges::sort(files_, std::greater(), &DataFile::live_rows);
    const auto is_short = [](const DataFile& file) { return file.live_rows() < kRowsPerFile / 2; };
    if (std::cmp_less_equal(std::ranges::count_if(files_, is_short), kShortFilesKept))
      return chosen;
    for (std::uint64_t merged = 0, count = 0; !files_.empty() && is_short(files_.back()) &&
                                              (count < 2 || files_.back().live_rows() <= merged);
         ++count) {
      merged += files_.back().live_rows();
      chosen.push_back(std::move(files_.back()));
      files_.pop_back();
    }
    return chosen;
  }

  Status Rewrite(std::vector<DataFile> chosen) {
    for (DataFile& file : chosen) {
      RETURN_IF_ERROR(file.Read(table_, columns_, file.dead, [&](Row row) { return Append(row); }));
      if (file.logged.action.empty()) {
        RETURN_IF_ERROR(RemoveFile(table_, file.logged.path));
      } else {
        removed_.push_back(std::move(file.logged));
      }
    }
    return EndFile();
  }

  const Services& services_;
  const external::Place& table_;
  const std::string file_prefix_;
  const Load& load_;
  const DeltaColumns columns_;
  std::vector<DataFile>& files_;  // The last is the draft's, while there is one.
  RowFitter fitter_;
  std::vector<std::size_t> identity_;
  DeltaColumns identity_columns_;
  RowHasher hasher_;
  std::size_t old_files_ = 0;
  std::size_t files_made_ = 0;
  std::unique_ptr<Draft> draft_;
  std::unordered_multimap<RowHasher::Hash, Place, HashOfHash> fresh_;
  std::vector<external::DeltaVersion::File> removed_;
  bool collides_ = false;
};

class DeltaTarget final : public Target {
 public:
  DeltaTarget(const Services& services, Endpoint sink, std::string owner)
      : services_(services), sink_(std::move(sink)), owner_(std::move(owner)) {}

  Result<Progress> Open(const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const bool is_current, history_ ? history_->IsCurrent() : false);
    if (!is_current) {
      ASSIGN_OR_RETURN(table_, FindFolder(services_, sink_));
      table_.stop = stop;
      ASSIGN_OR_RETURN(history_, DeltaHistory::Read(table_));
    }
    table_.stop = stop;
    Progress progress;
    for (int i = 0; std::int64_t* number : progress.numbers()) {
      const auto found = history_->transactions().find(ApplicationOf(i++));
      if (found != history_->transactions().end()) *number = found->second;
    }
    return progress;
  }

  Status Commit(const Load& load) override {
    if (!history_) return Fail(ErrorCode::kInternal, "the table is not open");
    std::vector<DataFile>& files = history_->files;
    if (load.replaces && !load.may_clear && !files.empty()) return NotEmpty(sink_);
    const bool keeps_schema = !load.replaces && history_->version() >= 0;
    ASSIGN_OR_RETURN(const DeltaColumns before,
                     keeps_schema ? ReadDeltaSchema(history_->schema()) : DeltaColumns());
    DeltaColumns columns = before;
    ASSIGN_OR_RETURN(const bool is_widened, GrowToHold(columns, load.columns));
    RETURN_IF_ERROR(CheckUpdatesAreWhole(load, columns));
    DeltaHistory::Change change{.schema = history_->schema(),
                                .retention = sink_.retention    ? *sink_.retention
                                             : load.is_mirror() ? kMirrorRetention
                                                                : kRetention};
    if (columns != before) {
      ASSIGN_OR_RETURN(change.schema, WriteDeltaSchema(columns));
    }

    // A commit that is made again after a crash replaces the files of the first attempt.
    DeltaRevision revision(services_, table_,
                           Formatted("part-{}-{}-", owner_, history_->version() + 1), load,
                           std::move(columns), files);
    if (std::exchange(indexed_, revision.identity()) != revision.identity()) {
      for (DataFile& file : files) file.index.reset();
    }
    RETURN_IF_ERROR(revision.Run(is_widened));
    Progress next = load.progress;
    if (revision.collides()) next.collides = 1;
    for (int i = 0; const std::int64_t* number : next.numbers())
      change.transactions[ApplicationOf(i++)] = *number;
    change.removed = revision.TakeRemoved();
    change.time = services_.store.clock().Now();
    return history_->Commit(change);
  }

 private:
  std::string ApplicationOf(int number) const {
    return Formatted("parallax-flow-{}-{}", owner_, number);
  }

  // An update writes a whole row, so it would empty any column that the flow does not give.
  Status CheckUpdatesAreWhole(const Load& load, const DeltaColumns& columns) const {
    if (columns.size() == load.columns.size() || (!sink_.is_updateable && !sink_.is_upsertable))
      return {};
    const auto folded = [](const dataflow::Column& column) { return FoldCase(column.name); };
    const auto lacking = std::ranges::find_if(columns, [&](const dataflow::Column& column) {
      return !std::ranges::contains(load.columns, folded(column), folded);
    });
    return Fail(
        ErrorCode::kUnsupported,
        "updating only some columns of a Delta table is not supported, and the flow gives no '{}'",
        Abbreviate(lacking->name));
  }

  const Services& services_;
  const Endpoint sink_;
  const std::string owner_;
  external::Place table_;
  std::optional<DeltaHistory> history_;
  DeltaColumns indexed_;  // The columns of the files' indexes.
};

}  // namespace

std::unique_ptr<Target> MakeDeltaTarget(const Services& services, Endpoint sink,
                                        std::string owner) {
  return std::make_unique<DeltaTarget>(services, std::move(sink), std::move(owner));
}

}  // namespace parallax::flow
