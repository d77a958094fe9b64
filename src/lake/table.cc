#include "lake/table.h"

#include <algorithm>
#include <limits>

#include "lake/segment_writer.h"

namespace parallax::lake {
namespace {

// A tail may grow to this many times its limit while a flush is under way.
constexpr double kFullestTail = 2;

// A compaction handles at most this many values, so that no flush waits long for its turn.
constexpr std::size_t kCompactionCells = 48'000'000;

std::size_t StepBytes(const LakeOptions& options) { return options.tail_bytes / 8; }

}  // namespace

Table::Table(store::Store& store, const store::Container& container, const LakeOptions& options,
             std::shared_ptr<TableFolder> folder)
    : store_(store),
      container_(container),
      options_(options),
      folder_(std::move(folder)),
      pin_(store.PinLog(container.id, 0)) {}

Result<store::Sequence> Table::LastChange() const {
  return store_.EndOfLog(container_.id).transform([](const store::LogEnd& end) {
    return end.sequence;
  });
}

Status Table::Open() {
  if (is_open_) return {};
  const std::scoped_lock lock(commit_mutex_);
  if (is_open_) return {};
  ASSIGN_OR_RETURN(delta_, DeltaTable::Open(store_, folder_));
  tail_.emplace(store_, container_, options_, delta_->contents());
  pin_->Advance(delta_->contents().sequence);
  is_open_ = true;
  return {};
}

Result<std::vector<std::shared_ptr<const TableVersion>>> Table::CurrentVersions(
    const store::Store& store, std::span<const std::shared_ptr<Table>> tables) {
  const store::Sequence began = store.committed();
  for (const auto& table : tables) RETURN_IF_ERROR(table->Advance(began));

  // With every tail held, none can be past the sequence that is committed now. A table alone has
  // no other to agree with, so it may stay where it is.
  std::vector<std::mutex*> mutexes;
  for (const auto& table : tables) mutexes.push_back(&table->tail_mutex_);
  std::ranges::sort(mutexes);
  std::vector<std::unique_lock<std::mutex>> locks;
  locks.reserve(mutexes.size());
  for (std::mutex* mutex : mutexes) locks.emplace_back(*mutex);
  const store::Sequence sequence = tables.size() > 1 ? store.committed() : began;

  std::vector<std::shared_ptr<const TableVersion>> versions;
  for (const auto& table : tables) {
    RETURN_IF_ERROR(table->tail_->CatchUp(sequence, std::numeric_limits<std::size_t>::max()));
    versions.push_back(table->tail_->version());
  }
  return versions;
}

Result<bool> Table::Follow() {
  RETURN_IF_ERROR(Open());
  const std::scoped_lock lock(tail_mutex_);
  if (tail_->Fullness() >= kFullestTail) return true;
  return tail_->CatchUp(store_.committed(), StepBytes(options_)).transform(std::logical_not());
}

Status Table::Advance(store::Sequence through) {
  RETURN_IF_ERROR(Open());
  while (true) {
    std::unique_lock lock(tail_mutex_);
    const bool has_room = tail_->Fullness() < kFullestTail;
    ASSIGN_OR_RETURN(const bool is_caught_up,
                     tail_->CatchUp(through, has_room ? StepBytes(options_) : 0));
    if (is_caught_up) return {};
    lock.unlock();
    if (!has_room) {
      const std::scoped_lock turn(commit_mutex_);
      RETURN_IF_ERROR(Flush());
    }
  }
}

Result<std::int64_t> Table::FlushAll() {
  RETURN_IF_ERROR(Advance(store_.committed()));
  const std::scoped_lock turn(commit_mutex_);
  RETURN_IF_ERROR(Flush());
  return delta_->version();
}

Result<bool> Table::Maintain() {
  RETURN_IF_ERROR(Open());
  ASSIGN_OR_RETURN(const store::Sequence last_change, LastChange());
  const std::scoped_lock turn(commit_mutex_);
  const bool is_behind = last_change > delta_->contents().sequence;
  if (is_behind) {
    const auto now = std::chrono::steady_clock::now();
    unflushed_since_ = unflushed_since_.value_or(now);
    const auto is_full = [this] {
      const std::scoped_lock lock(tail_mutex_);
      return tail_->Fullness() >= 1;
    };
    if (now - *unflushed_since_ >= options_.flush_interval || is_full()) RETURN_IF_ERROR(Flush());
  }
  ASSIGN_OR_RETURN(const bool has_compacted, Compact());
  ASSIGN_OR_RETURN(const bool has_old_files, delta_->RemoveUnusedFiles(options_.file_retention));
  return is_behind || has_compacted || has_old_files;
}

Status Table::Flush() {
  const auto started = std::chrono::steady_clock::now();
  std::unique_lock lock(tail_mutex_);
  if (tail_->version()->sequence == delta_->contents().sequence) return {};
  const std::shared_ptr<const TableVersion> version = tail_->Freeze();
  lock.unlock();

  // Outside readers need every file to have the type that the table's schema gives.
  const bool is_widened = IsWidened(*delta_->contents().schema, *version->schema);
  std::vector<Run> runs;
  for (std::size_t i = 0; i < version->segment_count; ++i) {
    const LivePart& live = version->parts[i];
    bool is_outdated = live.live_rows() == 0;
    if (is_widened && !is_outdated) {
      ASSIGN_OR_RETURN(is_outdated,
                       static_cast<const Segment&>(*live.part).IsNarrowerThan(*version->schema));
    }
    if (is_outdated) runs.push_back({i, i + 1});
  }
  runs.push_back({version->segment_count, version->parts.size()});
  RETURN_IF_ERROR(Rewrite(*version, runs));

  ASSIGN_OR_RETURN(const store::Sequence last_change, LastChange());
  unflushed_since_ = last_change > version->sequence ? std::optional(started) : std::nullopt;
  return {};
}

Result<bool> Table::Compact() {
  if (delta_->version() == compacted_version_) return false;
  const TableVersion version = delta_->contents();
  Run run = PickMerge(version.parts, std::min(options_.segment_rows,
                                              kCompactionCells / CountFields(*version.schema)));
  for (std::size_t i = 0; i < version.parts.size() && run.empty(); ++i) {
    if (version.parts[i].live_rows() < version.parts[i].part->extent().rows / 2) run = {i, i + 1};
  }
  if (run.empty()) {
    compacted_version_ = delta_->version();
    return false;
  }
  RETURN_IF_ERROR(Rewrite(version, {&run, 1}));
  return true;
}

// Replaces each run of parts, in rising order, with one segment of its live rows.
Status Table::Rewrite(const TableVersion& before, std::span<const Run> runs) {
  const std::span<const LivePart> parts = before.parts;
  TableVersion after{.sequence = before.sequence, .schema = before.schema};
  std::size_t done = 0;
  for (const Run& run : runs) {
    after.parts.append_range(parts.subspan(done, run.begin - done));
    ASSIGN_OR_RETURN(auto segment,
                     WriteSegment(folder_, parts.subspan(run.begin, run.end - run.begin),
                                  before.schema, options_.row_group_rows));
    if (segment != nullptr) {
      // Rebase will need these, and should not read them while it holds the tail.
      RETURN_IF_ERROR(segment->Sequences());
      after.parts.emplace_back(std::move(segment));
    }
    done = run.end;
  }
  after.parts.append_range(parts.subspan(done));
  after.segment_count = after.parts.size();

  RETURN_IF_ERROR(delta_->Commit(after));
  {
    const std::scoped_lock lock(tail_mutex_);
    if (!tail_->Rebase(before, after)) {
      tail_.emplace(store_, container_, options_, after);  // The log has all that this forgets.
    }
  }
  RETURN_IF_ERROR(delta_->Remember());
  pin_->Advance(after.sequence);
  return {};
}

}  // namespace parallax::lake
