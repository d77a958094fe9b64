#include "lake/table.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "feed/cursor.h"
#include "lake/rewriter.h"
#include "store/internal_container.h"

namespace parallax::lake {
namespace {

using std::chrono::steady_clock;

// A tail may grow to this many times its limit while a flush is under way.
constexpr double kFullestTail = 2;
constexpr std::size_t kNoBudget = std::numeric_limits<std::size_t>::max();

std::size_t StepBytes(const LakeOptions& options) { return options.tail_bytes / 8; }

Result<bool> HadChangesWhenTurnedOn(const store::Store& store, const store::Container& container) {
  ASSIGN_OR_RETURN(feed::Cursor cursor,
                   feed::Cursor::Open(store, container.id, 0, container.analytical_since));
  return cursor.Next().transform([](const store::Change* first) { return first != nullptr; });
}

// The end of the last transaction that was made by `time`, of those after `after`.
Result<store::Sequence> SequenceAt(const store::Store& store, store::ContainerId container,
                                   store::Sequence after, Timestamp time) {
  ASSIGN_OR_RETURN(feed::Cursor cursor,
                   feed::Cursor::Open(store, container, after, store.committed()));
  while (true) {
    ASSIGN_OR_RETURN(const store::Change* change, cursor.Next());
    if (change == nullptr || (change->starts_transaction && change->log_time > time)) break;
    after = change->stamp.sequence;
  }
  return after;
}

}  // namespace

Table::Table(Commons& commons, const store::Container& container,
             std::shared_ptr<TableFolder> folder, Alarm alarm)
    : commons_(commons),
      store_(commons.store),
      options_(commons.options),
      container_(container),
      folder_(std::move(folder)),
      alarm_(std::move(alarm)),
      pin_(store_.PinLog(container.id, 0)),
      record_(store_, folder_->path().filename()),
      last_flush_(steady_clock::now()) {}

Result<Rest> Table::Do(Duty duty) {
  constexpr std::array kWork = {&Table::Follow, &Table::FlushIfDue, &Table::RewriteIfDue,
                                &Table::CleanUp};
  if (!CheckDeadline()) return Rest();
  // One duty is enough to report a table that will not open. Opening calls for the others.
  if (duty != Duty::kFollow && !is_open_) return Rest();
  const Result<Rest> rest =
      Open().and_then([&] { return (this->*kWork[std::to_underlying(duty)])(); });
  if (!rest && duty != Duty::kCleanUp) alarm_(Duty::kCleanUp);  // For the files that it has left.
  if (!rest && duty <= Duty::kFlush) {
    behind_since_ = Timestamp::max();
    excused_until_ = store_.clock().Now();
  }
  const bool is_dropped = !CheckDeadline() || !store_.EndOfLog(container_.id);
  return is_dropped ? Rest() : rest;
}

Status Table::Open() {
  if (is_open_) return {};
  const std::scoped_lock turn(commit_mutex_);
  if (is_open_) return {};
  ASSIGN_OR_RETURN(delta_, DeltaTable::Open(store_, *folder_, commons_.mirror, record_));
  RETURN_IF_ERROR(record_.Update([this](TableFacts& facts) {
    facts.container = container_.id;
    facts.may_hold_archive |= store::MayArchive(container_.settings);
  }));
  history_.emplace(*folder_, commons_.mirror, record_, delta_->version());
  if (delta_->version() >= 0) {
    ASSIGN_OR_RETURN(settled_, delta_->state().Load(*folder_));
  } else {
    const Representation chosen =
        ChosenRepresentation(*store_.catalog(), container_.id, options_.representation);
    settled_ = {.schema = std::make_shared<const Field>(
                    container_.settings.collection ? EmptyBsonSchema() : EmptySchema(chosen))};
    ASSIGN_OR_RETURN(const bool needs_building, HadChangesWhenTurnedOn(store_, container_));
    if (!needs_building) {
      RETURN_IF_ERROR(delta_->Commit(settled_, Operation::kWrite, container_.modified));
    }
  }
  RETURN_IF_ERROR(Secure());
  tail_.emplace(store_, container_, options_, commons_.tails, settled_);
  checkpoint_ = delta_->checkpoint_when_opened();
  is_built_ = delta_->version() >= 0;
  excused_until_ = store_.clock().Now();
  is_open_ = true;
  AlarmAll();
  return {};
}

void Table::AlarmAll() const {
  for (const Duty duty : {Duty::kFollow, Duty::kFlush, Duty::kRewrite, Duty::kCleanUp})
    alarm_(duty);
}

Status Table::CheckDeadline() const {
  if (steady_clock::now() < deadline_.load()) return {};
  return Fail(ErrorCode::kCancelled, "the table is being closed");
}

Result<Partitioning> Table::CurrentPartitioning() const {
  return Partitioning::Of(*store_.catalog(), container_.id);
}

std::shared_ptr<const TableVersion> Table::Current() {
  const std::scoped_lock lock(tail_mutex_);
  return tail_->version();
}

// --- Reading.

Result<std::vector<std::shared_ptr<const TableVersion>>> Table::CurrentVersions(
    const store::Store& store, std::span<const std::shared_ptr<Table>> tables) {
  const store::Sequence began = store.committed();
  for (const auto& table : tables) RETURN_IF_ERROR(table->AwaitBuild());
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
    RETURN_IF_ERROR(table->CatchUp(sequence, kNoBudget));
    versions.push_back(table->tail_->version());
  }
  return versions;
}

Status Table::AwaitBuild() {
  RETURN_IF_ERROR(Open());
  if (is_built_) return {};
  RETURN_IF_ERROR(
      Advance(container_.analytical_since, steady_clock::now() + options_.build_patience));
  const std::scoped_lock lock(tail_mutex_);
  if (is_built_) return {};
  return Fail(ErrorCode::kUnavailable,
              "the analytical store of container '{}' is being built, and is {}% done",
              container_.name, static_cast<int>(100 * BuildProgress()));
}

double Table::BuildProgress() const {
  const TableVersion& version = *tail_->version();
  if (version.parts.empty()) return 0;
  const store::Sequence first = version.parts.front().part->extent().first;
  return std::min(static_cast<double>(version.sequence - first) /
                      static_cast<double>(container_.analytical_since - first),
                  0.99);
}

Result<std::shared_ptr<const TableVersion>> Table::PastVersion(AsOf moment) {
  const auto* time = std::get_if<Timestamp>(&moment);
  if (time != nullptr && *time > store_.clock().Now()) {
    return Fail(ErrorCode::kInvalidArgument, "{:%FT%T}Z is in the future", *time);
  }
  RETURN_IF_ERROR(AwaitBuild());
  ASSIGN_OR_RETURN(TableVersion version, history_->Load(moment));
  if (time == nullptr) return std::make_shared<const TableVersion>(std::move(version));

  // Commits are seconds apart. The log has what came between.
  const auto pin = store_.PinLog(container_.id, version.sequence);
  ASSIGN_OR_RETURN(const store::LogHorizon horizon, store_.HorizonOfLog(container_.id));
  if (horizon.sequence > version.sequence) {
    return Fail(ErrorCode::kExpired,
                "the change log no longer reaches back to that time; ask for a version instead");
  }
  ASSIGN_OR_RETURN(const store::Sequence through,
                   SequenceAt(store_, container_.id, version.sequence, *time));
  Tail tail(store_, container_, options_, commons_.tails, std::move(version));
  RETURN_IF_ERROR(tail.CatchUp(through, kNoBudget));
  return tail.version();
}

Result<TableStatus> Table::Describe() {
  RETURN_IF_ERROR(Open());
  ASSIGN_OR_RETURN(const Partitioning partitioning, CurrentPartitioning());
  ASSIGN_OR_RETURN(const std::optional<TableFacts> recorded, record_.Read());
  const TableFacts facts = recorded.value_or(TableFacts());
  TableStatus status{.version = facts.version, .oldest_version = facts.oldest_version};
  const std::string wanted = partitioning.text();
  const std::scoped_lock lock(tail_mutex_);
  if (!is_built_) status.build_progress = BuildProgress();
  for (const LivePart& live : tail_->version()->parts) {
    status.rows += live.live_rows();
    status.dead_rows += live.dead->cardinality();
  }
  for (const LivePart& live : tail_->version()->segments()) {
    ++status.files;
    status.bytes += live.segment().file().bytes;
    if (live.segment().file().placement.partitioning != wanted) ++status.files_to_repartition;
  }
  return status;
}

Result<TableImage> Table::TakeImage() {
  RETURN_IF_ERROR(Open());
  const std::scoped_lock turn(commit_mutex_);
  RETURN_IF_ERROR(Secure());
  return TableImage::Of(folder_, delta_->state());
}

std::chrono::milliseconds Table::Lag() const {
  const Timestamp now = store_.clock().Now();
  const Timestamp since = std::max(behind_since_.load(), excused_until_.load());
  return now - (is_built_ ? std::min(since, now) : now);
}

// --- Following.

Result<bool> Table::CatchUp(store::Sequence through, std::size_t budget_bytes) {
  const auto before = tail_->version();
  ASSIGN_OR_RETURN(const bool is_caught_up, tail_->CatchUp(through, budget_bytes));
  const TableVersion& now = *tail_->version();
  if (!is_built_) excused_until_ = store_.clock().Now();
  behind_since_ = tail_->stopped_at().value_or(Timestamp::max());
  const bool is_newly_built =
      (is_caught_up ? through : now.sequence) >= container_.analytical_since &&
      !is_built_.exchange(true);
  if (is_newly_built || now.sequence != before->sequence) alarm_(Duty::kFlush);
  if (is_newly_built || now.schema != before->schema) alarm_(Duty::kRewrite);
  return is_caught_up;
}

Result<Rest> Table::Follow() {
  const std::scoped_lock lock(tail_mutex_);
  if (tail_->Fullness() >= kFullestTail) {
    alarm_(Duty::kFlush);
    return Rest();  // The flush will call for more.
  }
  ASSIGN_OR_RETURN(const bool is_caught_up, CatchUp(store_.committed(), StepBytes(options_)));
  return is_caught_up ? Rest() : kNoRest;
}

Result<bool> Table::Advance(store::Sequence through, Time patience) {
  RETURN_IF_ERROR(Open());
  do {
    std::unique_lock lock(tail_mutex_);
    const bool has_room = tail_->Fullness() < kFullestTail;
    ASSIGN_OR_RETURN(const bool is_caught_up, CatchUp(through, has_room ? StepBytes(options_) : 0));
    if (is_caught_up) return true;
    lock.unlock();
    RETURN_IF_ERROR(CheckDeadline());
    if (!has_room) {
      const std::scoped_lock turn(commit_mutex_);
      RETURN_IF_ERROR(Flush());
    }
  } while (steady_clock::now() < patience);
  return false;
}

// --- Flushing.

Result<std::int64_t> Table::FlushAll() {
  RETURN_IF_ERROR(Advance(store_.committed()));
  std::unique_lock turn(commit_mutex_);
  RETURN_IF_ERROR(Flush());
  turn.unlock();
  RETURN_IF_ERROR(PublishSchema());
  turn.lock();
  return Secure().transform([this] { return delta_->version(); });
}

Result<Rest> Table::FlushIfDue() {
  const std::scoped_lock turn(commit_mutex_);
  RETURN_IF_ERROR(Secure());
  std::unique_lock lock(tail_mutex_);
  if (tail_->version()->sequence == settled_.sequence) return Rest();
  const bool is_full = tail_->Fullness() >= 1;
  lock.unlock();
  const Time now = steady_clock::now();
  unflushed_since_ = unflushed_since_.value_or(now);
  // No outside reader is waiting for a table that is being built.
  if (!is_full && !is_built_) {
    alarm_(Duty::kFollow);  // It may have stopped for memory that other tails have since freed.
    return Rest();
  }
  const Time due = *unflushed_since_ + options_.flush_interval;
  if (!is_full && now < due) return due - now;
  RETURN_IF_ERROR(Flush());
  return kNoRest;
}

Status Table::Flush() {
  const Time started = steady_clock::now();
  std::unique_lock lock(tail_mutex_);
  if (tail_->version()->sequence == settled_.sequence) return {};
  const std::shared_ptr<const TableVersion> before = tail_->Freeze();
  lock.unlock();

  ASSIGN_OR_RETURN(Partitioning partitioning, CurrentPartitioning());
  Rewriter rewriter(*folder_, options_, std::move(partitioning), before->schema,
                    before->segments());
  if (delta_->version() < 0) rewriter.UseAllCores();  // The table is being built.
  ASSIGN_OR_RETURN(const std::vector<LivePart> segments, rewriter.WriteTail(before->tail()));
  TableVersion after = *before;
  after.Replace(before->tail(), segments);
  RETURN_IF_ERROR(Install(before.get(), std::move(after), Operation::kWrite, Types::kMixed));

  ASSIGN_OR_RETURN(const store::LogEnd end, store_.EndOfLog(container_.id));
  unflushed_since_ = end.sequence > before->sequence ? std::optional(started) : std::nullopt;
  last_flush_ = steady_clock::now();
  return {};
}

Status Table::Install(const TableVersion* before, TableVersion after, Operation operation,
                      Types types) {
  std::erase_if(after.parts, [](const LivePart& live) { return live.live_rows() == 0; });
  after.segment_count = after.parts.size();
  if (types == Types::kUniform ||
      (delta_->version() >= 0 && !IsWidened(*delta_->state().schema, *after.schema))) {
    RETURN_IF_ERROR(delta_->Commit(after, operation, store_.clock().Now()));
  }
  settled_ = std::move(after);
  {
    const std::scoped_lock lock(tail_mutex_);
    if (before == nullptr || !tail_->Rebase(*before, settled_)) {
      // The log has all that this forgets.
      tail_.emplace(store_, container_, options_, commons_.tails, settled_);
    }
  }
  const Status secured = Secure();
  AlarmAll();
  return secured;
}

Status Table::Secure() {
  RETURN_IF_ERROR(delta_->Secure());
  pin_->Advance(delta_->state().sequence);
  history_->Extend(delta_->version());
  return {};
}

}  // namespace parallax::lake
