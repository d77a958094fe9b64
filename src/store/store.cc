#include "store/store.h"

#include <algorithm>

#include "store/catalog_keeper.h"
#include "store/committer.h"
#include "store/image.h"
#include "store/layout.h"
#include "store/log_reading.h"
#include "store/replicator.h"
#include "store/retention.h"
#include "store/rocks.h"

namespace parallax::store {
namespace {

using ContainerPointer = std::shared_ptr<const Container>;

// A page of the change feed holds a whole transaction, with the documents that it removed.
constexpr std::size_t kSweepBatch = 200;
constexpr std::size_t kSweepBatchBytes = limits::kPageBytes;

Status ScanRows(const Rocks& rocks, ContainerId container, std::span<const KeySpan> spans,
                const Store::Visitor& visit, const Rocks::Moment* moment = nullptr,
                bool is_backward = false) {
  Rocks::Range entries(rocks, Family::kDocuments, "", "", moment);
  for (const KeySpan& span : spans) {
    if (span.start >= span.end) continue;
    entries.Move(layout::RowKey(container, span.start), layout::RowKey(container, span.end));
    while (true) {
      ASSIGN_OR_RETURN(const auto entry, is_backward ? entries.Previous() : entries.Next());
      if (!entry) break;
      ASSIGN_OR_RETURN(const layout::Row row, layout::DecodeRow(entry->value));
      if (!visit(entry->key.substr(sizeof container), row.stamp, row.body)) return {};
    }
  }
  return {};
}

class RocksSnapshot final : public Snapshot {
 public:
  RocksSnapshot(const Rocks& rocks, const Committer& committer, const StandingVersions& standing,
                ContainerId container, const Expiry& expiry)
      : rocks_(rocks),
        committer_(committer),
        standing_(standing),
        moment_(rocks),
        container_(container),
        expiry_(expiry) {}

  Status FindSequence() {
    ASSIGN_OR_RETURN(sequence_, rocks_.GetNumber(layout::kSequenceKey, &moment_));
    return {};
  }

  Sequence sequence() const override { return sequence_; }

  Result<std::optional<Document>> Read(std::string_view key) const override {
    // The latest version is often in memory, and is seldom too new.
    ASSIGN_OR_RETURN(auto document, committer_.Read(container_, {.bytes = std::string(key)}));
    if (!document || document->stamp.sequence > sequence_) {
      ASSIGN_OR_RETURN(document, ReadDurable(rocks_, layout::RowKey(container_, key), &moment_));
    }
    if (document && expiry_.Hides(document->stamp, document->body)) return std::nullopt;
    return document;
  }

  Status Scan(std::span<const KeySpan> spans, const Transaction::Visitor& visit) const override {
    return ScanRows(rocks_, container_, spans, Transaction::Unexpired(expiry_, visit), &moment_);
  }

  Result<bool> Shows(const Change& change) const override {
    if (change.is_removal() || expiry_.Hides(change.stamp, change.body)) return false;
    if (standing_.Has(change.stamp.sequence)) return true;
    ASSIGN_OR_RETURN(const auto document,
                     ReadDurable(rocks_, layout::RowKey(container_, change.key), &moment_));
    return document && document->stamp.sequence == change.stamp.sequence;
  }

 private:
  const Rocks& rocks_;
  const Committer& committer_;
  const StandingVersions& standing_;
  const Rocks::Moment moment_;
  const ContainerId container_;
  const Expiry expiry_;
  Sequence sequence_ = 0;
};

class RocksStore final : public Store {
 public:
  RocksStore(std::unique_ptr<Rocks> rocks, const StoreOptions& options, Sequence committed)
      : rocks_(std::move(rocks)),
        clock_(*options.clock),
        committer_(*rocks_, clock_, committed, options.memory_bytes / 4),
        catalog_(*rocks_, committer_, clock_),
        replicator_(*rocks_, committer_, catalog_, clock_),
        retention_(*rocks_, committer_,
                   std::min(options.memory_bytes / 16, 16 * limits::kMebibyte)) {}

  Status Load() {
    return catalog_.Load().and_then([this] { return replicator_.Load(); });
  }

  const Clock& clock() const override { return clock_; }
  Replication& replication() const override { return replicator_; }
  std::shared_ptr<const Catalog> catalog() const override { return catalog_.catalog(); }

  Result<Database> CreateDatabase(std::string_view name) override {
    return catalog_.CreateDatabase(name);
  }

  Status DeleteDatabase(DatabaseId id) override { return catalog_.DeleteDatabase(id); }

  Result<ContainerPointer> CreateContainer(DatabaseId database, std::string_view name,
                                           ContainerSettings settings) override {
    return catalog_.CreateContainer(database, name, std::move(settings));
  }

  Result<ContainerPointer> ReplaceContainer(const Container& current,
                                            ContainerSettings settings) override {
    return catalog_.ReplaceContainer(current, std::move(settings));
  }

  Status DeleteContainer(ContainerId id) override { return catalog_.DeleteContainer(id); }

  Result<std::shared_ptr<const Child>> PutChild(Child child, const ChildCheck& check) override {
    return catalog_.PutChild(std::move(child), check);
  }

  Status DeleteChild(ParentId parent, std::string_view kind, std::string_view name,
                     const ChildCheck& check) override {
    return catalog_.DeleteChild(parent, kind, name, check);
  }

  Result<std::optional<Document>> Read(ContainerId container,
                                       const DocumentKey& key) const override {
    ASSIGN_OR_RETURN(std::optional<Document> document, committer_.Read(container, key));
    if (document && ExpiryOf(container).Hides(document->stamp, document->body)) return std::nullopt;
    return document;
  }

  Status Scan(ContainerId container, std::span<const KeySpan> spans,
              const Visitor& visit) const override {
    RETURN_IF_ERROR(
        ScanRows(*rocks_, container, spans, Transaction::Unexpired(ExpiryOf(container), visit)));
    return committer_.AwaitShown();
  }

  Status ScanBackward(ContainerId container, const KeySpan& span,
                      const Visitor& visit) const override {
    RETURN_IF_ERROR(ScanRows(*rocks_, container, {&span, 1},
                             Transaction::Unexpired(ExpiryOf(container), visit), nullptr,
                             /*is_backward=*/true));
    return committer_.AwaitShown();
  }

  Result<std::unique_ptr<Snapshot>> TakeSnapshot(ContainerId container) const override {
    auto snapshot = std::make_unique<RocksSnapshot>(*rocks_, committer_, committer_.standing(),
                                                    container, ExpiryOf(container));
    RETURN_IF_ERROR(snapshot->FindSequence());
    RETURN_IF_ERROR(committer_.AwaitShown());
    RETURN_IF_ERROR(EndOfLog(container));
    return snapshot;
  }

  Status ScanMemos(ContainerId container, std::string_view prefix,
                   const MemoVisitor& visit) const override {
    Rocks::Range entries(*rocks_, Family::kDocuments,
                         layout::RowKey(container, DocumentKey::OfMemo(prefix).bytes),
                         layout::RowKey(container + 1));
    while (true) {
      ASSIGN_OR_RETURN(const auto entry, entries.Next());
      const std::string_view name = entry ? entry->key.substr(sizeof container + 1) : "";
      if (!entry || !name.starts_with(prefix)) return {};
      ASSIGN_OR_RETURN(const layout::Row row, layout::DecodeRow(entry->value));
      if (!visit(name, row.body)) return {};
    }
  }

  Result<Timestamp> SweepExpired(ContainerId id, const std::stop_token& stop) override {
    const ContainerPointer container = catalog()->ContainerWithId(id);
    if (container == nullptr) return ContainerGone();
    if (committer_.is_read_only()) return Timestamp::max();  // The primary sweeps for its regions.
    const Expiry expiry = ExpiryOf(id);
    Timestamp next_deadline = Timestamp::max();
    std::vector<DocumentKey> due;
    std::size_t due_bytes = 0;
    Status status;
    const auto sweep_due = [&] {
      status = TransactAndWait(id, [&](Transaction& transaction) -> Status {
        for (const DocumentKey& key : due) RETURN_IF_ERROR(transaction.Sweep(key));
        return {};
      });
      due.clear();
      due_bytes = 0;
      return status.has_value();
    };
    RETURN_IF_ERROR(ScanRows(
        *rocks_, id, std::array{KeySpan()},
        [&](std::string_view key, const Stamp& stamp, std::string_view body) {
          if (expiry.Hides(stamp, body)) {
            due.emplace_back(container->settings.partitioning.RangeOf(key), std::string(key));
            due_bytes += body.size();
          } else {
            next_deadline =
                std::min(next_deadline, expiry.DeadlineOf(stamp, body).value_or(Timestamp::max()));
          }
          const bool is_full = due.size() == kSweepBatch || due_bytes >= kSweepBatchBytes;
          return !stop.stop_requested() && (!is_full || sweep_due());
        }));
    if (status) sweep_due();
    return status.transform([&] { return next_deadline; });
  }

  void Transact(ContainerId id, const Body& body, Done done) override {
    const ContainerPointer container = catalog()->ContainerWithId(id);
    if (container == nullptr) return done(ContainerGone());
    committer_.Transact(container, body, std::move(done));
  }

  Sequence committed() const override { return committer_.committed(); }

  Result<LogEnd> EndOfLog(ContainerId container) const override {
    if (const std::optional<LogEnd> end = committer_.EndOf(container)) return *end;
    return ContainerGone();
  }

  void WaitForCommitAfter(Sequence sequence, const std::stop_token& stop) const override {
    committer_.WaitForCommitAfter(sequence, stop);
  }

  Result<std::unique_ptr<LogReader>> ReadLog(ContainerId container, RangeId range, Sequence after,
                                             Sequence through) const override {
    auto reader = std::make_unique<RocksLogReader>(*rocks_, container, range, after, through);
    // Only now, with its view fixed, is it certain that the log was not erased from under it.
    RETURN_IF_ERROR(EndOfLog(container));
    return reader;
  }

  Result<Sequence> SeekLog(ContainerId container, RangeId range, Lsn after,
                           Timestamp since) const override {
    ASSIGN_OR_RETURN(const LogEnd end, EndOfLog(container));
    if (after >= end.lsns[range] || since > end.log_time) return end.sequence;
    return SeekInLog(*rocks_, container, range, end.sequence, after, since);
  }

  Result<std::optional<Document>> ReadVersion(ContainerId container, RangeId range,
                                              Sequence sequence) const override {
    ASSIGN_OR_RETURN(auto version, ReadLoggedVersion(*rocks_, container, range, sequence));
    if (!version) RETURN_IF_ERROR(EndOfLog(container));
    return version;
  }

  Result<std::optional<DocumentKey>> FindCreated(ContainerId container, RangeId range,
                                                 Sequence created) const override {
    return FindLoggedKey(*rocks_, container, range, created);
  }

  Result<LogHorizon> HorizonOfLog(ContainerId container) const override {
    return retention_.Horizon(container);
  }

  std::shared_ptr<LogPin> PinLog(ContainerId container, Sequence after) const override {
    return retention_.Pin(container, after);
  }

  Result<TrimProgress> TrimLog(ContainerId container, Timestamp through) override {
    return retention_.Trim(container, through);
  }

  Status ReclaimTrimmedSpace(const std::stop_token& stop) override {
    return retention_.ReclaimSpace(stop);
  }

  void WaitForMoreToTrim(Sequence sequence, std::chrono::milliseconds timeout,
                         const std::stop_token& stop) override {
    committer_.WaitForCommitOrNudge(sequence, timeout, stop);
  }

  Result<std::size_t> EraseHistory(ContainerId container, const KeyChoice& is_chosen,
                                   std::chrono::milliseconds patience,
                                   const std::stop_token& stop) override {
    return retention_.Erase(container, is_chosen, patience, stop);
  }

  Imager& imager() override { return imager_; }

  Result<std::optional<std::string>> ReadNote(std::string_view name) const override {
    std::string value;
    ASSIGN_OR_RETURN(const bool found, rocks_->Get(Family::kCatalog, NoteKey(name), value));
    return found ? std::optional(std::move(value)) : std::nullopt;
  }

  Status WriteNote(std::string_view name, std::optional<std::string_view> value) override {
    const std::string key = NoteKey(name);
    const auto write = [&](Rocks::Batch& batch, Sequence) {
      value ? batch.Put(Family::kCatalog, key, *value) : batch.Delete(Family::kCatalog, key);
    };
    return layout::IsLocalNote(key) ? committer_.WriteLocally(write)
                                    : committer_.WriteAndWait(write);
  }

 private:
  Expiry ExpiryOf(ContainerId id) const {
    const ContainerPointer container = catalog()->ContainerWithId(id);
    return {container == nullptr ? std::nullopt : container->settings.ttl_in_force(), clock_.Now()};
  }

  static std::string NoteKey(std::string_view name) {
    return std::string(layout::kNotePrefix).append(name);
  }

  const std::unique_ptr<Rocks> rocks_;
  const Clock& clock_;
  Committer committer_;
  CatalogKeeper catalog_;
  mutable Replicator replicator_;
  mutable Retention retention_;
  Imager imager_{*rocks_, clock_};
};

}  // namespace

Result<std::unique_ptr<Store>> Store::Open(const StoreOptions& options) {
  ASSIGN_OR_RETURN(auto rocks, Rocks::Open(options));
  ASSIGN_OR_RETURN(const Sequence committed, rocks->GetNumber(layout::kSequenceKey));
  auto store = std::make_unique<RocksStore>(std::move(rocks), options, committed);
  RETURN_IF_ERROR(store->Load());
  return store;
}

std::future<Status> Store::StartTransaction(ContainerId container, const Body& body) {
  return OutcomeOf([&](Done done) { Transact(container, body, std::move(done)); });
}

}  // namespace parallax::store
