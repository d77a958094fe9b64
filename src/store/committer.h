#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/lru_cache.h"
#include "store/outbox.h"
#include "store/rocks.h"
#include "store/standing_versions.h"
#include "store/store.h"

namespace parallax::store {

struct Shipment;

// Orders all writes and makes them durable in groups. Thread-safe.
//
// A transaction runs on its caller's thread and is then *staged*: checked, numbered and added to
// the open group. The commit thread closes that group, writes it with one sync, and reports.
//
// 1. Groups reach the disk in the order of their sequences, so committed() has no gaps below it.
// 2. A staged document is in `unsynced` until RocksDB shows it, so transactions miss no write.
// 3. A transaction is staged only if all that it read is still the latest.
// 4. No outcome is reported before everything that it rests on is durable.
// 5. A group that cannot be written is lost, with all that may rest on it: the open group, and
//    every transaction that began before the loss was reported. Its sequences are not used again.
// 6. For a key that is not in `unsynced`, `recent_` has what RocksDB has, or nothing.
class Committer {
 public:
  Committer(Rocks& rocks, const Clock& clock, Sequence committed, std::size_t cache_bytes);
  ~Committer();  // Commits what is staged first.

  void AddContainer(ContainerId id, const LogEnd& end);

  // As Store::Read, but it gives an expired document too.
  [[nodiscard]] Result<std::optional<Document>> Read(ContainerId id, const DocumentKey& key) const;

  // As Store::Transact.
  void Transact(const std::shared_ptr<const Container>& container, const Store::Body& body,
                Store::Done done);

  // Commits writes other than to documents, under a sequence of their own, and waits. The
  // containers in `closing` take no transaction after them. `write` must be brief.
  using RawWrite = std::function<void(Rocks::Batch&, Sequence)>;
  [[nodiscard]] Status WriteAndWait(const RawWrite& write,
                                    std::span<const ContainerId> closing = {});
  // The same, for writes that regions do not take from their primary, but make for themselves,
  // under no new sequence. With a container, it fails if that is gone or going.
  [[nodiscard]] Status WriteLocally(const RawWrite& write,
                                    std::optional<ContainerId> container = std::nullopt);

  // After this, all is refused but WriteLocally and Apply. It waits for what is staged.
  void StopWriting();
  bool is_read_only() const { return is_read_only_; }
  [[nodiscard]] Status CheckWritable() const;
  [[nodiscard]] Status Apply(Shipment& shipment);  // Requires is_read_only().
  Outbox& outbox() { return outbox_; }

  Sequence committed() const { return committed_.load(); }
  // Of the committed log. Nothing if the container is gone or going.
  std::optional<LogEnd> EndOf(ContainerId id) const;
  void WaitForCommitAfter(Sequence sequence, const std::stop_token& stop) const;
  void AwaitCommit(Sequence after, std::chrono::milliseconds timeout) const;
  // RocksDB shows a group a moment before committed() and EndOf do. This waits that moment out, so
  // that they cover all that the caller has read.
  [[nodiscard]] Status AwaitShown() const;

  // As WaitForCommitAfter, but it also ends after `timeout`, or if Nudge has been called since the
  // last such wait ended.
  void WaitForCommitOrNudge(Sequence sequence, std::chrono::milliseconds timeout,
                            const std::stop_token& stop);
  void Nudge();

  // A version leaves these as soon as the change that ends it is staged.
  const StandingVersions& standing() const { return standing_; }

 private:
  using Slot = Transaction::Slot;

  // A partition that a running transaction has scanned.
  struct Watch {
    const std::string prefix;
    bool is_tripped = false;  // By a write to it. Guarded by staging_mutex_.
  };

  // The source of one call to Transact.
  class View final : public Transaction::Source {
   public:
    View(const Committer& committer, ContainerId id, bool& saw_unsynced)
        : committer_(committer), id_(id), saw_unsynced_(saw_unsynced) {}

    Result<std::optional<Document>> Read(const DocumentKey& key) override;
    Status Scan(const std::string& prefix, std::string_view from, Transaction::Overlay overlay,
                const Transaction::Visitor& visit) override;

    // Forgets the scans so far, and says whether they are still current. Requires staging_mutex_.
    bool EndScans();

   private:
    const Committer& committer_;
    const ContainerId id_;
    bool& saw_unsynced_;
    std::vector<std::shared_ptr<Watch>> watches_;
  };

  // Members are guarded by mutex_.
  struct ContainerState {
    ContainerId id = 0;
    LogEnd staged;
    LogEnd committed;
    bool is_in_open_group = false;
    std::unordered_map<std::string_view, const Slot*> unsynced;  // The latest write to each key.
    std::vector<std::weak_ptr<Watch>> watches;

    void TripWatches(const DocumentKey& written);  // Requires staging_mutex_ too.
    void Unstage();                                // Forgets where lost writes had brought its log.
  };

  struct Waiter {
    Store::Done done;
    Status outcome;
    std::unique_ptr<Transaction> transaction;   // Owns the slots that `unsynced` points to.
    std::shared_ptr<ContainerState> container;  // Null if no document was written.
    LogEnd end;
  };

  struct Group {
    explicit Group(const Rocks& rocks) : batch(rocks) {}
    Rocks::Batch batch;
    std::vector<Waiter> waiters;
    std::vector<ContainerId> changed;  // The containers whose logs it extends.
  };

  // With `saw_unsynced`, it sees staged writes too, and sets that if the answer is one.
  [[nodiscard]] Result<std::optional<Document>> ReadLatest(ContainerId id, const DocumentKey& key,
                                                           bool* saw_unsynced) const;
  // Requires staging_mutex_. `began` was the last staged sequence before the first read.
  [[nodiscard]] Result<bool> IsCurrent(ContainerId id, const Transaction& transaction,
                                       Sequence began, bool& saw_unsynced) const;

  // These require both mutexes.
  void StageTransaction(ContainerId id, Waiter& waiter);
  void StageSlot(ContainerId id, Slot& slot, Stamp stamp, LogEnd& end);
  void StageMemo(ContainerId id, Slot& slot);
  void StageChange(ContainerId id, Change& change, LogEnd& end);

  static std::size_t BucketOf(const DocumentKey& key);
  static bool HasWrites(const Transaction& transaction);

  [[nodiscard]] Status WriteIf(const std::function<Status()>& prepare, const RawWrite& write);

  void Run();
  // These require mutex_.
  void RecordLogEnds(Group& group);
  void Lose(Group& group, const Error& error);  // It takes in the open group's waiters.
  void Publish(const Group& group, Sequence last, const Status& status);
  void Remember(ContainerId id, const Transaction& transaction);

  Rocks& rocks_;
  const Clock& clock_;
  Outbox outbox_{rocks_};
  std::atomic<bool> is_read_only_ = false;  // Written under mutex_.
  std::mutex region_mutex_;  // Held for the whole of a write while read-only. Taken before mutex_.

  // Held from checking a transaction to staging it. Taken before mutex_.
  std::mutex staging_mutex_;
  // By hash of document key, the last sequence staged: a cheap proof that most reads are current.
  std::vector<Sequence> last_write_by_hash_;  // Written under both mutexes.
  Sequence transaction_start_ = 0;            // Guarded by staging_mutex_.
  std::string scratch_;                       // Guarded by staging_mutex_.

  mutable std::mutex mutex_;
  std::condition_variable group_opened_;
  mutable std::condition_variable_any group_committed_;
  std::unordered_map<ContainerId, std::shared_ptr<ContainerState>> containers_;  // By mutex_.
  std::unique_ptr<Group> open_group_;                                            // By mutex_.
  mutable LruCache<Document> recent_;  // By layout::RowKey. By mutex_.
  Error last_loss_;                    // By mutex_.
  bool stopping_ = false;              // By mutex_.
  bool is_nudged_ = false;             // By mutex_.
  StandingVersions standing_;          // Written under mutex_.
  std::atomic<Sequence> staged_;       // Written under mutex_.
  std::atomic<Sequence> committed_;    // Written under mutex_.
  // Counts the starts and ends of losses, so it is odd while one is being reported.
  std::atomic<std::uint64_t> loss_steps_ = 0;

  std::thread thread_;
};

// Calls `start`, and gives the outcome that its callback gets.
[[nodiscard]] std::future<Status> OutcomeOf(const std::function<void(Store::Done)>& start);

// What RocksDB has under a layout::RowKey, now or at some earlier moment.
[[nodiscard]] Result<std::optional<Document>> ReadDurable(const Rocks& rocks,
                                                          std::string_view row_key,
                                                          const Rocks::Moment* moment = nullptr);

// The error for a container that was deleted while a request was using it.
[[nodiscard]] std::unexpected<Error> ContainerGone();

}  // namespace parallax::store
