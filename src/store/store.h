#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/file_system.h"
#include "base/limits.h"
#include "base/result.h"
#include "store/catalog.h"
#include "store/log_bounds.h"
#include "store/log_pin.h"
#include "store/record.h"
#include "store/transaction.h"

namespace rocksdb {
class Env;
}

namespace parallax::store {

class Imager;       // In store/image.h.
class Replication;  // In store/replication.h.

struct StoreOptions {
  std::filesystem::path folder;
  std::size_t memory_bytes = 256 * limits::kMebibyte;
  const Clock* clock = &Clock::System();
  FileSystem* file_system = &FileSystem::Local();
  rocksdb::Env* environment = nullptr;  // The same files, as RocksDB sees them; null for local.
  // The most disk that the writes since a backup may take, until the next has copied them.
  std::uint64_t history_bytes = 10240 * limits::kMebibyte;
};

// Walks the log of one partition key range in commit order. Not thread-safe.
class LogReader {
 public:
  virtual ~LogReader() = default;

  // Null at the end. The change is valid until the next call.
  [[nodiscard]] virtual Result<const Change*> Next() = 0;
};

// One container's documents at one moment. It keeps old versions on disk, so it is for the length
// of a request. Thread-safe.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  // It shows every change up to this one, and no later one.
  virtual Sequence sequence() const = 0;

  // Nothing if there is no such document, or if it has expired.
  [[nodiscard]] virtual Result<std::optional<Document>> Read(std::string_view key) const = 0;

  // As Store::Scan.
  [[nodiscard]] virtual Status Scan(std::span<const KeySpan> spans,
                                    const Transaction::Visitor& visit) const = 0;

  // True if Read would give the version that `change` wrote. For a recent version that still stands
  // this needs no lookup. Requires a change to this container, no later than sequence().
  [[nodiscard]] virtual Result<bool> Shows(const Change& change) const = 0;
};

// What one call of Store::TrimLog did.
struct TrimProgress {
  bool has_more = false;  // It stopped only to keep its batch short.
  // Otherwise, the time of the oldest change that only its age has spared, if any.
  Timestamp oldest_spared = Timestamp::max();
  bool is_held_by_pin = false;
};

// The catalog, the documents and their change log. Whatever a member shows is on disk already.
// Thread-safe. Must outlive everything that it hands out, catalog entries apart.
class Store {
 public:
  // Makes the store if the folder has none. Fails if another process has it open, or if its
  // format is not this program's.
  [[nodiscard]] static Result<std::unique_ptr<Store>> Open(const StoreOptions& options);

  // Finishes the transactions under way first.
  virtual ~Store() = default;

  virtual const Clock& clock() const = 0;
  virtual Replication& replication() const = 0;

  // --- The catalog. Changes block until they are on disk.

  virtual std::shared_ptr<const Catalog> catalog() const = 0;
  [[nodiscard]] virtual Result<Database> CreateDatabase(std::string_view name) = 0;
  [[nodiscard]] virtual Status DeleteDatabase(DatabaseId id) = 0;
  [[nodiscard]] virtual Result<std::shared_ptr<const Container>> CreateContainer(
      DatabaseId database, std::string_view name, ContainerSettings settings) = 0;
  // Fails with kPreconditionFailed if the container has changed since `current` was read.
  [[nodiscard]] virtual Result<std::shared_ptr<const Container>> ReplaceContainer(
      const Container& current, ContainerSettings settings) = 0;
  [[nodiscard]] virtual Status DeleteContainer(ContainerId id) = 0;

  // `check` sees the child of that name, or null, and can refuse the change. No other change to the
  // catalog comes between the two. PutChild fills in the id, the version and the time.
  using ChildCheck = std::function<Status(const Child* current)>;
  [[nodiscard]] virtual Result<std::shared_ptr<const Child>> PutChild(Child child,
                                                                      const ChildCheck& check) = 0;
  [[nodiscard]] virtual Status DeleteChild(ParentId parent, std::string_view kind,
                                           std::string_view name, const ChildCheck& check) = 0;

  // --- Documents.

  [[nodiscard]] virtual Result<std::optional<Document>> Read(ContainerId container,
                                                             const DocumentKey& key) const = 0;

  // Visits the documents in these spans, in key order and at one snapshot, until `visit` returns
  // false. Requires that the spans rise and do not overlap.
  using Visitor = Transaction::Visitor;
  [[nodiscard]] virtual Status Scan(ContainerId container, std::span<const KeySpan> spans,
                                    const Visitor& visit) const = 0;

  // As Scan, in falling key order.
  [[nodiscard]] virtual Status ScanBackward(ContainerId container, const KeySpan& span,
                                            const Visitor& visit) const = 0;

  // Its sequence is no lower than committed() before the call, and no higher than it after.
  [[nodiscard]] virtual Result<std::unique_ptr<Snapshot>> TakeSnapshot(
      ContainerId container) const = 0;

  // Visits the memos whose names start with `prefix`, in order, until `visit` returns false.
  using MemoVisitor = std::function<bool(std::string_view name, std::string_view value)>;
  [[nodiscard]] virtual Status ScanMemos(ContainerId container, std::string_view prefix,
                                         const MemoVisitor& visit) const = 0;

  // Removes the documents that have expired, unless stopped first. Gives the time when the next one
  // is due, which is Timestamp::max() if none ever is.
  [[nodiscard]] virtual Result<Timestamp> SweepExpired(ContainerId container,
                                                       const std::stop_token& stop) = 0;

  // Runs `body` on this thread, and again whenever a concurrent write invalidates what it read.
  // If it succeeds, its writes are applied together. `done` gets the outcome once the writes,
  // and everything that `body` saw, are on disk. It may run on the commit thread, so it must be
  // brief. The transaction it gets has its documents stamped, and lasts until it returns.
  using Body = std::function<Status(Transaction&)>;
  using Done = std::move_only_function<void(Result<const Transaction*>)>;
  virtual void Transact(ContainerId container, const Body& body, Done done) = 0;

  // Transact, with the outcome as a future. `body` has run by the time that it returns.
  [[nodiscard]] std::future<Status> StartTransaction(ContainerId container, const Body& body);

  [[nodiscard]] Status TransactAndWait(ContainerId container, const Body& body) {
    return StartTransaction(container, body).get();
  }

  // --- The log.

  // Every change up to this one is on disk, and no later one has been acknowledged.
  virtual Sequence committed() const = 0;
  [[nodiscard]] virtual Result<LogEnd> EndOfLog(ContainerId container) const = 0;

  // Blocks until committed() exceeds `sequence`, or a stop is requested.
  virtual void WaitForCommitAfter(Sequence sequence, const std::stop_token& stop) const = 0;

  // The changes in (after, through]. Requires through <= committed().
  [[nodiscard]] virtual Result<std::unique_ptr<LogReader>> ReadLog(ContainerId container,
                                                                   RangeId range, Sequence after,
                                                                   Sequence through) const = 0;

  // The sequence to read after, so as to begin with the range's first change that is both past
  // `after` and no older than `since`. It is a binary search.
  [[nodiscard]] virtual Result<Sequence> SeekLog(ContainerId container, RangeId range, Lsn after,
                                                 Timestamp since) const = 0;

  // The version that was written with this sequence, current or not. Nothing if it was trimmed.
  [[nodiscard]] virtual Result<std::optional<Document>> ReadVersion(ContainerId container,
                                                                    RangeId range,
                                                                    Sequence sequence) const = 0;

  // The key of the document that has this Stamp::created. One that was deleted may still be found.
  [[nodiscard]] virtual Result<std::optional<DocumentKey>> FindCreated(ContainerId container,
                                                                       RangeId range,
                                                                       Sequence created) const = 0;

  // --- Retention.

  // It moves together with each removal. So a reader with no pin has missed nothing if, once it has
  // read, the horizon is still no later than where it began.
  [[nodiscard]] virtual Result<LogHorizon> HorizonOfLog(ContainerId container) const = 0;

  // Pins do not outlive the process, so followers must make theirs before trimming starts. Waits
  // for any batch of trimming that is under way.
  [[nodiscard]] virtual std::shared_ptr<LogPin> PinLog(ContainerId container,
                                                       Sequence after) const = 0;

  // Moves the horizon by one short batch, over changes made by `through` that no pin holds. Removes
  // the versions that they replaced or removed, and the deletes and expiries themselves.
  [[nodiscard]] virtual Result<TrimProgress> TrimLog(ContainerId container, Timestamp through) = 0;

  // Rewrites the log's files, if enough of them has been trimmed to repay it. May take minutes.
  [[nodiscard]] virtual Status ReclaimTrimmedSpace(const std::stop_token& stop) = 0;

  // As WaitForCommitAfter, but it also ends after `timeout`, or once a pin that held TrimLog back
  // has moved or gone. For one thread only.
  virtual void WaitForMoreToTrim(Sequence sequence, std::chrono::milliseconds timeout,
                                 const std::stop_token& stop) = 0;

  // Trims every change so far to the documents whose keys are chosen, however young, and then
  // rewrites all of the store's files, so that only their current versions are left on disk. To
  // erase a document altogether, delete it first, or sweep it if it has expired. The horizon moves
  // past those changes. Gives the number of versions erased.
  //
  // Followers come first: it waits up to `patience` for their pins to pass, and for older snapshots
  // to end, and otherwise fails with kUnavailable. After any failure, calling again finishes the
  // job.
  using KeyChoice = std::function<bool(std::string_view key)>;
  [[nodiscard]] virtual Result<std::size_t> EraseHistory(ContainerId container,
                                                         const KeyChoice& is_chosen,
                                                         std::chrono::milliseconds patience,
                                                         const std::stop_token& stop) = 0;

  // --- Backups.

  virtual Imager& imager() = 0;

  // --- Small values that other modules keep with the data.

  [[nodiscard]] virtual Result<std::optional<std::string>> ReadNote(
      std::string_view name) const = 0;
  // Blocks until the value is on disk. No value erases the note.
  [[nodiscard]] virtual Status WriteNote(std::string_view name,
                                         std::optional<std::string_view> value) = 0;
};

}  // namespace parallax::store
