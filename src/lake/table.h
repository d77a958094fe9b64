#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/result.h"
#include "lake/chore.h"
#include "lake/compaction.h"
#include "lake/delta_table.h"
#include "lake/history.h"
#include "lake/lake.h"
#include "lake/partitioning.h"
#include "lake/table_image.h"
#include "lake/tail.h"

namespace parallax::lake {

class ObjectMirror;

// What the tables of a lake share. It must outlive them.
struct Commons {
  store::Store& store;
  const LakeOptions options;
  ObjectMirror* const mirror;  // Null for a lake in a local folder.
  TailUsage tails;
};

// The analytical store of one container: a Delta table, and the tail that comes after it.
// Thread-safe.
//
//   log --Follow--> tail chunks --Flush--> segments --Rewrite--> other segments --CleanUp--> gone
//
// 1. Every version is the container as it was after some transaction, with its archive.
// 2. A flush only adds segments, so it and a rewrite do their slow work side by side, while the
//    tail goes on growing. Rewrites take turns. They read segments, never the store's documents.
// 3. A row that dies during that work is marked, by its sequence, in the segment that it moved to.
// 4. The Delta log names only durable files, and records the sequence that recovery starts from.
// 5. Nothing is committed until the table is built, that is, has all that its container had when
//    the analytical store was turned on. So a build that is cut short starts again.
// 6. Nor is anything committed while a column is being widened, since outside readers need every
//    file to have the types that the log gives. Flushes go on, and one commit then has them all.
//
// table.cc has the way in, through the tail; table_upkeep.cc has what is done to the segments.
class Table {
 public:
  using Time = std::chrono::steady_clock::time_point;
  enum class Duty : std::uint8_t { kFollow, kFlush, kRewrite, kCleanUp };
  using Alarm = std::function<void(Duty)>;  // Says that there may be work of that kind.

  // Touches no file until it is first used. A failure to open is met again by each call.
  Table(Commons& commons, const store::Container& container, std::shared_ptr<TableFolder> folder,
        Alarm alarm);

  TableFolder& folder() const { return *folder_; }

  // Does a bounded amount of one kind of background work.
  [[nodiscard]] Result<Rest> Do(Duty duty);

  // From then on, long work fails with kCancelled.
  void StopAt(Time deadline) { deadline_ = deadline; }

  // The versions of several distinct tables at one sequence, no older than the call.
  [[nodiscard]] static Result<std::vector<std::shared_ptr<const TableVersion>>> CurrentVersions(
      const store::Store& store, std::span<const std::shared_ptr<Table>> tables);

  [[nodiscard]] Result<std::shared_ptr<const TableVersion>> PastVersion(AsOf moment);

  // Commits every change acknowledged before the call, and gives the Delta version.
  [[nodiscard]] Result<std::int64_t> FlushAll();

  std::chrono::milliseconds Lag() const;

  // Leaves out the location.
  [[nodiscard]] Result<TableStatus> Describe();

  [[nodiscard]] Result<TableImage> TakeImage();

  [[nodiscard]] Status ChangeSchema(const SchemaChange& change);

  // Removes the rows that `choose` marks dead, and those past the analytical TTL. Then erases
  // every dead row and every earlier version.
  using Choice = std::function<Status(std::span<LivePart> segments)>;
  [[nodiscard]] Status Purge(const Choice& choose);

 private:
  // Whether all the segments of a version are known to have the types of its schema.
  enum class Types : std::uint8_t { kMixed, kUniform };

  [[nodiscard]] Status Open();
  void AlarmAll() const;
  [[nodiscard]] Status CheckDeadline() const;
  [[nodiscard]] Status AwaitBuild();
  [[nodiscard]] Result<Rest> Follow();
  [[nodiscard]] Result<Rest> FlushIfDue();
  [[nodiscard]] Result<Partitioning> CurrentPartitioning() const;
  std::shared_ptr<const TableVersion> Current();

  // Catches up to `through`, flushing on the way so that the tail stays bounded.
  // Gives false if it stopped because of `patience`.
  [[nodiscard]] Result<bool> Advance(store::Sequence through, Time patience = Time::max());

  // These require tail_mutex_.
  [[nodiscard]] Result<bool> CatchUp(store::Sequence through, std::size_t budget_bytes);
  double BuildProgress() const;

  // These require commit_mutex_.
  [[nodiscard]] Status Flush();
  [[nodiscard]] Status Secure();
  // Commits `after`, unless 5 or 6 forbids, and puts it in the place of `before` in the tail's
  // version. With no `before`, the tail starts again from `after`.
  [[nodiscard]] Status Install(const TableVersion* before, TableVersion after, Operation operation,
                               Types types);

  // --- Upkeep.

  [[nodiscard]] Result<Rest> RewriteIfDue();
  [[nodiscard]] Result<Rest> CleanUp();
  // Unless there have been too few commits since the last. Gives the time of the newest commit.
  // Requires checkpoint_mutex_.
  [[nodiscard]] Result<Timestamp> WriteCheckpoint(std::int64_t fewest_commits);
  TableVersion Settled();

  // Gives outside readers the current types, and a table that has just been built.
  [[nodiscard]] Status PublishSchema();
  bool IsSchemaPublished();

  // These require rewrite_mutex_.
  // Gives every segment the current schema, or else `changed`, which has room for `fitted`.
  [[nodiscard]] Status Reshape(std::shared_ptr<const Field> changed, const TableVersion& fitted);
  [[nodiscard]] Status RewriteGroups(const TableVersion& before, std::span<const Group> groups);
  [[nodiscard]] Result<Rest> RemoveOutlivedRows();
  // Commits what has been made of `before`, together with the flushes since.
  [[nodiscard]] Status Settle(const TableVersion& before, const TableVersion& after,
                              Operation operation);

  Commons& commons_;
  store::Store& store_;
  const LakeOptions& options_;
  const store::Container container_;  // As it was when the table was made.
  const std::shared_ptr<TableFolder> folder_;
  const Alarm alarm_;
  const std::shared_ptr<store::LogPin> pin_;  // At the Delta table's sequence, once that is known.
  TableRecord record_;
  std::optional<History> history_;  // Set once, before is_open_.
  std::atomic<bool> is_open_ = false;
  std::atomic<bool> is_built_ = false;
  std::atomic<Time> deadline_ = Time::max();
  std::atomic<Time> last_flush_;
  std::atomic<Timestamp> behind_since_ = Timestamp::max();
  std::atomic<Timestamp> excused_until_;  // When it was last opened, being built or failing.

  // Mutexes are taken in the order in which they stand here.
  std::mutex rewrite_mutex_;
  Time last_expiry_;  // Guarded by rewrite_mutex_.

  std::mutex checkpoint_mutex_;
  std::int64_t checkpoint_ = 0;  // Guarded by checkpoint_mutex_.

  std::mutex commit_mutex_;
  std::optional<DeltaTable> delta_;  // Guarded by commit_mutex_.
  TableVersion settled_;             // All that has been flushed. Guarded by commit_mutex_.
  // When the log was first seen to have changes that settled_ lacks. Guarded by commit_mutex_.
  std::optional<Time> unflushed_since_;

  std::mutex tail_mutex_;
  std::optional<Tail> tail_;  // Guarded by tail_mutex_.
};

}  // namespace parallax::lake
