#include "index/index.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/format.h"
#include "base/log.h"
#include "base/memory.h"
#include "feed/cursor.h"
#include "index/merge.h"
#include "index/run_builder.h"

namespace parallax::index {
namespace {

using std::chrono::steady_clock;

constexpr std::size_t kMostRunsInMemory = 16;
// Runs in memory may grow to this many times their limit while a flush is under way.
constexpr std::size_t kFullest = 4;
// A query after each write would make a run of each, so ones this small are merged at once.
constexpr std::uint64_t kTinyRunBytes = 64 * limits::kKibibyte;

std::shared_ptr<const Versions> KillsOf(std::span<const RunPointer> runs) {
  auto dead = std::make_shared<Versions>();
  for (const RunPointer& run : runs) *dead |= run->stretch().kills;
  return dead;
}

}  // namespace

Index::Index(const store::Store& store, store::ContainerId container, Policy policy,
             const IndexOptions& options, std::filesystem::path folder)
    : store_(store),
      container_(container),
      policy_(std::move(policy)),
      options_(options),
      folder_(*options.file_system, std::move(folder)),
      pin_(store.PinLog(container, 0)),
      committed_at_start_(store.committed()) {}

Index::~Index() {
  if (!is_discarded_) return;
  if (const Status removed = folder_.RemoveAll(); !removed) log::Warning(removed.error().message);
}

void Index::Discard() {
  is_discarded_ = true;
  Stop();
}

bool Index::NeedsReplacing() const {
  return is_damaged_ && steady_clock::now() - started_ >= options_.retry_delay;
}

bool Index::HasUnflushedChanges() const {
  const Result<store::LogEnd> end = store_.EndOfLog(container_);
  return end && (end->sequence > pin_->position() || !is_built() || is_damaged_);
}

int Index::PercentBuilt() const {
  if (is_damaged_) return 0;
  if (is_built()) return 100;
  return static_cast<int>(99 * through_ / std::max<Sequence>(1, store_.committed()));
}

std::chrono::milliseconds Index::Lag() const {
  const Timestamp now = store_.clock().Now();
  return is_built() && !is_damaged_ ? now - std::min(now, stopped_short_at_.load())
                                    : std::chrono::milliseconds(0);
}

std::optional<View> Index::Read() {
  if (state_ == State::kBuilding || !MayWork()) return std::nullopt;
  auto view = TryRead();
  if (!view) Report(view.error());
  return std::move(view).value_or(std::nullopt);
}

Result<std::optional<View>> Index::TryRead() {
  while (true) {
    // With this held, the index cannot pass the snapshot.
    std::unique_lock lock(mutex_);
    ASSIGN_OR_RETURN(auto snapshot, store_.TakeSnapshot(container_));
    do {
      ASSIGN_OR_RETURN(const bool is_there, CatchUp(snapshot->sequence()));
      if (is_there) {
        return View{std::move(snapshot), contents_, policy_,
                    std::bind_front(&Index::Report, shared_from_this())};
      }
      if (!is_built()) return std::nullopt;
    } while (!IsFull());
    lock.unlock();
    RETURN_IF_ERROR(Flush(true));
  }
}

bool Index::Follow() {
  if (!MayWork()) return false;
  std::unique_lock lock(mutex_);
  const Result<bool> is_there = CatchUp(store_.committed());
  lock.unlock();
  const Status done = is_there.and_then([this](bool) { return Flush(true); });
  if (!done) Report(done.error());
  return done && !*is_there;
}

bool Index::Compact() {
  if (!MayWork()) return false;
  const Result<bool> has_merged = MergeFiles(false);
  if (!has_merged) Report(has_merged.error());
  return has_merged.value_or(false);
}

Status Index::Scrub() {
  const Sequence through = store_.committed();
  for (bool is_there = false; !is_there;) {
    std::unique_lock lock(mutex_);
    ASSIGN_OR_RETURN(is_there, CatchUp(through));
    lock.unlock();
    RETURN_IF_ERROR(Flush(false));
  }
  return MergeFiles(true).transform([](bool) {});
}

Status Index::Open() {
  if (contents_ != nullptr) return {};
  ASSIGN_OR_RETURN(std::vector<RunPointer> runs, folder_.Load());
  ASSIGN_OR_RETURN(const store::LogHorizon horizon, store_.HorizonOfLog(container_));
  Sequence through = runs.empty() ? 0 : runs.back()->stretch().through;
  // Either it was stopped early in its first build, or one of the two was put back from a copy.
  if (!runs.empty() && (through < horizon.sequence || through > committed_at_start_)) {
    RETURN_IF_ERROR(folder_.RemoveAll());
    runs.clear();
    through = 0;
  }
  contents_ = std::make_shared<const Contents>(through, runs, runs.size(), KillsOf(runs));
  through_ = through;
  pin_->Advance(through);
  return {};
}

Result<bool> Index::CatchUp(Sequence through) {
  RETURN_IF_ERROR(Open());
  ASSIGN_OR_RETURN(const store::LogEnd end, store_.EndOfLog(container_));
  Timestamp stopped_short_at = Timestamp::max();
  if (std::min(end.sequence, through) > contents_->through) {
    ASSIGN_OR_RETURN(auto log, feed::Cursor::Open(store_, container_, contents_->through, through));
    RunBuilder builder(policy_, contents_->through);
    const std::size_t budget = IsFull() ? 0 : options_.step_bytes;
    while (true) {
      ASSIGN_OR_RETURN(const store::Change* change, log.Next());
      if (change == nullptr) break;
      if (builder.bytes() >= budget) {
        stopped_short_at = change->log_time;
        through = budget == 0 ? contents_->through : change->stamp.sequence - 1;
        break;
      }
      RETURN_IF_ERROR(builder.Add(*change));
    }
    if (through > contents_->through) {
      ASSIGN_OR_RETURN(RunPointer run, std::move(builder).Finish(through));
      RETURN_IF_ERROR(Append(std::move(run)));
    }
  }
  stopped_short_at_ = stopped_short_at;
  const bool is_there = stopped_short_at == Timestamp::max();
  if (!is_built()) state_ = is_there ? State::kBuilt : State::kBuilding;
  return is_there;
}

Status Index::Append(RunPointer run) {
  Contents next = *contents_;
  next.through = run->stretch().through;
  if (next.runs.size() == next.files) unflushed_since_ = steady_clock::now();
  if (!run->stretch().kills.isEmpty())
    next.dead = std::make_shared<const Versions>(*next.dead | run->stretch().kills);
  while (next.runs.size() > next.files + frozen_runs_ && run->bytes() < kTinyRunBytes &&
         next.runs.back()->bytes() < 2 * run->bytes()) {
    ASSIGN_OR_RETURN(run, MergeInMemory(std::array{next.runs.back(), run}));
    next.runs.pop_back();
  }
  next.runs.push_back(std::move(run));
  through_ = next.through;
  contents_ = std::make_shared<const Contents>(std::move(next));
  return {};
}

std::size_t Index::UnflushedBytes() const {
  std::size_t bytes = 0;
  for (const RunPointer& run : std::span(contents_->runs).subspan(contents_->files))
    bytes += run->bytes();
  return bytes;
}

bool Index::IsFull() const { return UnflushedBytes() >= kFullest * options_.flush_bytes; }

Status Index::Flush(bool only_if_due) {
  const std::scoped_lock turn(flush_mutex_);
  std::unique_lock lock(mutex_);
  const auto runs =
      contents_->runs | std::views::drop(contents_->files) | std::ranges::to<std::vector>();
  const bool is_due = UnflushedBytes() >= options_.flush_bytes ||
                      runs.size() >= kMostRunsInMemory ||
                      memory::pressure() != memory::Pressure::kNone ||
                      steady_clock::now() - unflushed_since_ >= options_.flush_interval;
  if (runs.empty() || (only_if_due && !is_due)) return {};
  frozen_runs_ = runs.size();
  unflushed_since_ = steady_clock::now();
  lock.unlock();
  RETURN_IF_ERROR(Replace(runs));
  pin_->Advance(runs.back()->stretch().through);
  return {};
}

Result<bool> Index::MergeFiles(bool all) {
  const std::scoped_lock turn(compaction_mutex_);
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Contents> before = contents_;
  lock.unlock();
  if (before == nullptr) return false;
  const std::span files = std::span(before->runs).first(before->files);
  const std::span<const RunPointer> runs = all ? files : PickMerge(files);
  if (runs.size() < 2) return false;
  RETURN_IF_ERROR(Replace(runs));
  for (const RunPointer& run : runs) RETURN_IF_ERROR(folder_.Remove(*run));
  return true;
}

Status Index::Replace(std::span<const RunPointer> runs) {
  ASSIGN_OR_RETURN(RunPointer merged, folder_.WriteMerged(runs, stop_.get_token()));
  const std::scoped_lock lock(mutex_);
  Contents next = *contents_;
  const auto first = std::ranges::find(next.runs, runs.front());
  const bool were_files = std::cmp_less(first - next.runs.begin(), next.files);
  *first = std::move(merged);
  next.runs.erase(first + 1, first + std::ssize(runs));
  next.files = next.files + 1 - (were_files ? runs.size() : 0);
  if (!were_files) frozen_runs_ = 0;
  next.dead = KillsOf(next.runs);
  contents_ = std::make_shared<const Contents>(std::move(next));
  return {};
}

void Index::Report(const Error& error) {
  if (stop_.stop_requested() || is_damaged_ || !store_.EndOfLog(container_)) return;
  resting_until_ = steady_clock::now() + options_.retry_delay;
  if (error.code == ErrorCode::kCorruption) is_damaged_ = true;
  log::Warning(Formatted("the index in {} will be {}: {}", folder_.path().string(),
                         is_damaged_ ? "rebuilt" : "retried", error.message));
}

bool Index::MayWork() const {
  return !stop_.stop_requested() && !is_damaged_ && steady_clock::now() >= resting_until_.load();
}

}  // namespace parallax::index
