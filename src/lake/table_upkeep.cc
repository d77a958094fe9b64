// The members of Table that work on what has been flushed.

#include <algorithm>
#include <set>
#include <thread>

#include "lake/archive.h"
#include "lake/live_rows.h"
#include "lake/object_mirror.h"
#include "lake/rewriter.h"
#include "lake/table.h"
#include "store/internal_container.h"

namespace parallax::lake {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;
using Schema = std::shared_ptr<const Field>;

// If flushes still outrun a reshaping after this many rounds, they wait for the last.
constexpr int kMostRounds = 8;
constexpr auto kPollPace =
    1s;  // Only during an outage, or while a query holds a file that is due to go.
constexpr auto kLeastRest = 100ms;  // The cutoff stands still while an upload is under way.
constexpr auto kPurgePatience = 60s;

std::set<const Part*> PartsOf(const TableVersion& table) {
  std::set<const Part*> parts;
  for (const LivePart& live : table.parts) parts.insert(live.part.get());
  return parts;
}

// Those segments of `draft` that do not fit its schema. None of `foreign` does.
Result<std::vector<LivePart>> FindOutdated(const TableVersion& draft,
                                           const std::set<const Part*>& foreign) {
  std::vector<LivePart> outdated;
  for (const LivePart& live : draft.parts) {
    bool is_outdated = foreign.contains(live.part.get());
    if (!is_outdated) {
      ASSIGN_OR_RETURN(is_outdated, live.segment().IsNarrowerThan(*draft.schema));
    }
    if (is_outdated) outdated.push_back(live);
  }
  return outdated;
}

}  // namespace

TableVersion Table::Settled() {
  const std::scoped_lock turn(commit_mutex_);
  return settled_;
}

Result<Rest> Table::RewriteIfDue() {
  if (!is_built_) return Rest();
  RETURN_IF_ERROR(PublishSchema());
  const std::scoped_lock rewriting(rewrite_mutex_);
  ASSIGN_OR_RETURN(const Rest until_expiry, RemoveOutlivedRows());

  ASSIGN_OR_RETURN(const Partitioning partitioning, CurrentPartitioning());
  const TableVersion before = Settled();
  const auto until_quiet = last_flush_.load() + 2 * options_.flush_interval - steady_clock::now();
  const bool is_quiet = until_quiet <= 0s;
  const auto groups = PickCompaction(before, partitioning.text(), options_, is_quiet);
  if (groups.empty()) return Sooner(until_expiry, is_quiet ? Rest() : until_quiet);
  RETURN_IF_ERROR(RewriteGroups(before, groups));
  return kNoRest;
}

Status Table::RewriteGroups(const TableVersion& before, std::span<const Group> groups) {
  ASSIGN_OR_RETURN(Partitioning partitioning, CurrentPartitioning());
  Rewriter rewriter(*folder_, options_, std::move(partitioning), before.schema, before.parts);
  TableVersion after = before;
  for (const Group& group : groups) {
    RETURN_IF_ERROR(CheckDeadline());
    ASSIGN_OR_RETURN(const std::vector<LivePart> segments, rewriter.Rewrite(group));
    after.Replace(group, segments);
  }
  return Settle(before, after, Operation::kOptimize);
}

Status Table::Settle(const TableVersion& before, const TableVersion& after, Operation operation) {
  std::unique_lock turn(commit_mutex_);
  const TableVersion now = settled_;
  ASSIGN_OR_RETURN(TableVersion next, Rebase(now, before, after));
  RETURN_IF_ERROR(Install(&now, std::move(next), operation, Types::kMixed));
  turn.unlock();
  return IsSchemaPublished() ? Status()
                             : Reshape(nullptr, {});  // A widening holds the commit back.
}

// --- Changes that must reach all files at once.

bool Table::IsSchemaPublished() {
  const std::scoped_lock turn(commit_mutex_);
  return delta_->version() >= 0 && !IsWidened(*delta_->state().schema, *Current()->schema);
}

Status Table::PublishSchema() {
  if (IsSchemaPublished()) return {};
  const std::scoped_lock rewriting(rewrite_mutex_);
  return IsSchemaPublished() ? Status() : Reshape(nullptr, {});
}

Status Table::ChangeSchema(const SchemaChange& change) {
  RETURN_IF_ERROR(FlushAll());
  const std::scoped_lock rewriting(rewrite_mutex_);
  const TableVersion table = Settled();
  ASSIGN_OR_RETURN(Field changed, change(table));
  if (changed == *table.schema) return {};
  return Reshape(std::make_shared<const Field>(std::move(changed)), table);
}

// Works on a draft of the table. Each round brings in what has been flushed since the one before,
// and rewrites what does not fit. Once that is little, flushes wait and the draft is committed.
Status Table::Reshape(Schema changed, const TableVersion& fitted) {
  const std::set<const Part*> has_room = PartsOf(fitted);
  TableVersion base;
  TableVersion draft;
  for (int round = 1;; ++round) {
    std::unique_lock turn(commit_mutex_);
    if (delta_->version() < 0) RETURN_IF_ERROR(Flush());  // The first version must be whole.
    ASSIGN_OR_RETURN(draft, Rebase(settled_, base, draft));
    base = settled_;
    const Schema current = Current()->schema;
    const std::set<const Part*> foreign = changed ? PartsOf(base) : std::set<const Part*>();
    // The first look opens every file, so flushes do not wait for it.
    if (round == 1) turn.unlock();
    for (const LivePart& live : draft.parts) {
      if (!foreign.contains(live.part.get()) || has_room.contains(live.part.get())) continue;
      ASSIGN_OR_RETURN(changed, GrowToFit({&live, 1}, current, changed));
    }
    draft.schema = changed ? changed : current;
    ASSIGN_OR_RETURN(const auto outdated, FindOutdated(draft, foreign));
    const bool is_brief = CountCells(outdated, *current) <= options_.brief_rewrite_cells;
    if (turn && !is_brief && round < kMostRounds) turn.unlock();

    ASSIGN_OR_RETURN(Partitioning partitioning, CurrentPartitioning());
    Rewriter rewriter(*folder_, options_, std::move(partitioning), draft.schema, base.parts);
    for (const LivePart& live : outdated) {
      RETURN_IF_ERROR(CheckDeadline());
      ASSIGN_OR_RETURN(
          const std::vector<LivePart> segments,
          rewriter.Rewrite({&live, 1}, foreign.contains(live.part.get()) ? current : nullptr));
      draft.Replace({&live, 1}, segments);
    }
    if (turn) {
      return Install(changed ? nullptr : &base, std::move(draft), Operation::kWrite,
                     Types::kUniform);
    }
  }
}

// --- Removing rows.

Result<Rest> Table::RemoveOutlivedRows() {
  const auto container = store_.catalog()->ContainerWithId(container_.id);
  if (container == nullptr) return Rest();
  if (store::MayArchive(container->settings)) {
    RETURN_IF_ERROR(record_.Update([](TableFacts& facts) { facts.may_hold_archive = true; }));
  }
  const std::chrono::seconds ttl(
      container->settings.analytical_ttl_seconds.value_or(store::kKeepForever));
  if (ttl.count() == store::kKeepForever) return Rest();
  // Queries hide such rows at once, so they can leave the files in batches.
  const auto until_next_batch = last_expiry_ + options_.flush_interval - steady_clock::now();
  if (until_next_batch > 0s) return until_next_batch;
  last_expiry_ = steady_clock::now();

  const Timestamp now = store_.clock().Now();
  const TableVersion before = Settled();
  TableVersion after = before;
  ASSIGN_OR_RETURN(const std::optional<std::int64_t> oldest_left,
                   KillOlderThan(after.parts, OldestVisibleSecond(*container, now)));
  if (!std::ranges::equal(before.parts, after.parts, {}, &LivePart::dead, &LivePart::dead)) {
    RETURN_IF_ERROR(Settle(before, after, Operation::kDelete));
  }
  if (!oldest_left) return Rest();
  return Timestamp(std::chrono::seconds(*oldest_left) + ttl) - now;
}

Status Table::Purge(const Choice& choose) {
  RETURN_IF_ERROR(FlushAll());
  {
    const std::scoped_lock rewriting(rewrite_mutex_);
    TableVersion before = Settled();
    TableVersion after = before;
    RETURN_IF_ERROR(choose(after.parts));
    // No query could have found these for `choose`, yet raising the TTL would show them again.
    if (const auto container = store_.catalog()->ContainerWithId(container_.id)) {
      RETURN_IF_ERROR(
          KillOlderThan(after.parts, OldestVisibleSecond(*container, store_.clock().Now())));
    }
    RETURN_IF_ERROR(Settle(before, after, Operation::kDelete));

    before = Settled();
    std::vector<Group> groups;
    for (const LivePart& live : before.parts) {
      if (!live.dead->isEmpty()) groups.push_back({live});
    }
    RETURN_IF_ERROR(RewriteGroups(before, groups));
    // That commit names the old files, and their folders. One more lets it go too.
    RETURN_IF_ERROR(Settle({}, {}, Operation::kOptimize));
  }
  std::unique_lock lock(checkpoint_mutex_);
  ASSIGN_OR_RETURN(const Timestamp made, WriteCheckpoint(0));
  lock.unlock();
  RETURN_IF_ERROR(history_->Shorten(made));
  if (commons_.mirror != nullptr) RETURN_IF_ERROR(commons_.mirror->AwaitUploads());
  RETURN_IF_ERROR(history_->DiscardStrays(true));
  RETURN_IF_ERROR(history_->TrimLog());
  for (const Time give_up = steady_clock::now() + kPurgePatience; steady_clock::now() < give_up;) {
    ASSIGN_OR_RETURN(const bool is_any_in_use, folder_->RemoveDiscarded());
    if (!is_any_in_use) return {};
    RETURN_IF_ERROR(CheckDeadline());
    std::this_thread::sleep_for(10ms);
  }
  return Fail(ErrorCode::kUnavailable, "a query or a backup is still reading the old files");
}

// --- Removing files.

Result<Timestamp> Table::WriteCheckpoint(std::int64_t fewest_commits) {
  std::unique_lock turn(commit_mutex_);
  RETURN_IF_ERROR(Secure());
  if (delta_->version() - checkpoint_ < fewest_commits) return delta_->state().time;
  const DeltaState state = delta_->state();
  turn.unlock();
  RETURN_IF_ERROR(DeltaLog(*folder_).WriteCheckpoint(state));
  checkpoint_ = state.version;
  return state.time;
}

Result<Rest> Table::CleanUp() {
  if (history_->empty()) return folder_->RemoveDiscarded().transform([](bool) { return Rest(); });
  std::unique_lock lock(checkpoint_mutex_);
  // On a full disk this fails, and the rest is what makes room.
  const Result<Timestamp> checkpointed = WriteCheckpoint(options_.commits_per_checkpoint);
  lock.unlock();

  const std::optional<Timestamp> cutoff = commons_.mirror != nullptr
                                              ? commons_.mirror->RetentionCutoff()
                                              : store_.clock().Now() - options_.file_retention;
  if (!cutoff) return checkpointed.transform([](Timestamp) { return Rest(kPollPace); });

  ASSIGN_OR_RETURN(const std::optional<Timestamp> next_made, history_->Shorten(*cutoff));
  RETURN_IF_ERROR(history_->DiscardStrays(false));
  ASSIGN_OR_RETURN(const bool is_any_in_use, folder_->RemoveDiscarded());
  RETURN_IF_ERROR(history_->TrimLog());
  RETURN_IF_ERROR(checkpointed);
  return Sooner(
      next_made ? Rest(std::max<steady_clock::duration>(*next_made - *cutoff, kLeastRest)) : Rest(),
      is_any_in_use ? Rest(kPollPace) : Rest());
}

}  // namespace parallax::lake
