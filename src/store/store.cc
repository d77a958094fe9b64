#include "store/store.h"

#include <algorithm>

#include "base/encoding.h"
#include "store/catalog_codec.h"
#include "store/committer.h"
#include "store/layout.h"
#include "store/rocks.h"

namespace parallax::store {
namespace {

using ContainerPointer = std::shared_ptr<const Container>;

constexpr std::size_t kSweepBatch = 200;

class RocksLogReader final : public LogReader {
 public:
  RocksLogReader(const Rocks& rocks, ContainerId container, RangeId range, Sequence after,
                 Sequence through)
      : entries_(rocks, Family::kLog, layout::LogKey(container, range, after + 1),
                 layout::LogKey(container, range, through + 1)) {}

  Result<const Change*> Next() override {
    ASSIGN_OR_RETURN(const auto entry, entries_.Next());
    if (!entry) return nullptr;
    ASSIGN_OR_RETURN(change_, layout::DecodeChange(entry->value));
    return &change_;
  }

 private:
  Rocks::Range entries_;
  Change change_;
};

Result<std::uint64_t> ReadNumber(const Rocks& rocks, std::string_view key,
                                 const Rocks::Moment* moment = nullptr) {
  std::string value;
  ASSIGN_OR_RETURN(const bool found, rocks.Get(Family::kCatalog, key, value, moment));
  return found ? LoadLittleEndian<std::uint64_t>(value) : 0;
}

Status ScanRows(const Rocks& rocks, ContainerId container, std::span<const KeySpan> spans,
                const Store::Visitor& visit, const Rocks::Moment* moment = nullptr) {
  Rocks::Range entries(rocks, Family::kDocuments, "", "", moment);
  for (const KeySpan& span : spans) {
    if (span.start >= span.end) continue;
    entries.Move(layout::RowKey(container, span.start), layout::RowKey(container, span.end));
    while (true) {
      ASSIGN_OR_RETURN(const auto entry, entries.Next());
      if (!entry) break;
      ASSIGN_OR_RETURN(const layout::Row row, layout::DecodeRow(entry->value));
      if (!visit(entry->key.substr(sizeof container), row.stamp, row.body)) return {};
    }
  }
  return {};
}

class RocksSnapshot final : public Snapshot {
 public:
  RocksSnapshot(const Rocks& rocks, ContainerId container, const Expiry& expiry)
      : rocks_(rocks), moment_(rocks), container_(container), expiry_(expiry) {}

  Status FindSequence() {
    ASSIGN_OR_RETURN(sequence_, ReadNumber(rocks_, layout::kSequenceKey, &moment_));
    return {};
  }

  Sequence sequence() const override { return sequence_; }

  Result<std::optional<Document>> Read(std::string_view key) const override {
    ASSIGN_OR_RETURN(auto document, ReadDurable(rocks_, layout::RowKey(container_, key), &moment_));
    if (document && expiry_.Hides(document->stamp, document->body)) return std::nullopt;
    return document;
  }

  Status Scan(std::span<const KeySpan> spans, const Transaction::Visitor& visit) const override {
    return ScanRows(rocks_, container_, spans, Transaction::Unexpired(expiry_, visit), &moment_);
  }

 private:
  const Rocks& rocks_;
  const Rocks::Moment moment_;
  const ContainerId container_;
  const Expiry expiry_;
  Sequence sequence_ = 0;
};

Result<Catalog> LoadCatalog(const Rocks& rocks) {
  Catalog catalog;
  for (const auto& [prefix, decode] : {std::pair(layout::kDatabasePrefix, &DecodeDatabase),
                                       std::pair(layout::kContainerPrefix, &DecodeContainer),
                                       std::pair(layout::kChildPrefix, &DecodeChild)}) {
    Rocks::Range entries(rocks, Family::kCatalog, std::string(prefix),
                         std::string(prefix) + '\xFF');
    while (true) {
      ASSIGN_OR_RETURN(const auto entry, entries.Next());
      if (!entry) break;
      RETURN_IF_ERROR(decode(entry->value, catalog));
    }
  }
  return catalog;
}

Result<LogEnd> FindLogEnd(const Rocks& rocks, ContainerId container) {
  LogEnd end;
  for (RangeId range = 0; range < kRangesPerContainer; ++range) {
    Rocks::Range entries(rocks, Family::kLog, layout::LogKey(container, range, 0),
                         layout::LogKey(container, range + 1, 0));
    ASSIGN_OR_RETURN(const auto last, entries.Last());
    if (!last) continue;
    ASSIGN_OR_RETURN(const Change change, layout::DecodeChange(last->value));
    end.sequence = std::max(end.sequence, change.stamp.sequence);
    end.lsns[range] = change.stamp.lsn;
  }
  return end;
}

void EraseContainer(Rocks::Batch& batch, ContainerId id) {
  batch.Delete(Family::kCatalog, layout::CatalogKey(layout::kContainerPrefix, id));
  batch.DeleteRange(Family::kDocuments, layout::RowKey(id), layout::RowKey(id + 1));
  batch.DeleteRange(Family::kLog, layout::RowKey(id), layout::RowKey(id + 1));
}

void EraseChildren(Rocks::Batch& batch, std::span<const ParentId> ids) {
  for (const ParentId id : ids)
    batch.Delete(Family::kCatalog, layout::CatalogKey(layout::kChildPrefix, id));
}

class RocksStore final : public Store {
 public:
  RocksStore(std::unique_ptr<Rocks> rocks, const StoreOptions& options, Sequence committed)
      : rocks_(std::move(rocks)),
        clock_(*options.clock),
        committer_(*rocks_, clock_, committed, options.memory_bytes / 4) {}

  Status Load() {
    ASSIGN_OR_RETURN(last_id_, ReadNumber(*rocks_, layout::kLastIdKey));
    ASSIGN_OR_RETURN(Catalog loaded, LoadCatalog(*rocks_));
    for (const auto& [id, container] : loaded.containers) {
      ASSIGN_OR_RETURN(const LogEnd end, FindLogEnd(*rocks_, id));
      committer_.AddContainer(id, end);
    }
    Publish(std::move(loaded));
    return {};
  }

  const Clock& clock() const override { return clock_; }
  std::shared_ptr<const Catalog> catalog() const override { return catalog_.load(); }

  Result<Database> CreateDatabase(std::string_view name) override {
    RETURN_IF_ERROR(CheckName("database", name));
    const std::scoped_lock lock(catalog_mutex_);
    Catalog next = *catalog();
    if (next.databases.contains(name)) {
      return Fail(ErrorCode::kAlreadyExists, "database '{}' already exists", name);
    }
    Database database{.id = ++last_id_, .name = std::string(name)};
    RETURN_IF_ERROR(
        Save(layout::kDatabasePrefix, database, [&] { return EncodeDatabase(database); }));
    next.databases[database.name] = database;
    Publish(std::move(next));
    return database;
  }

  Status DeleteDatabase(DatabaseId id) override {
    const std::scoped_lock lock(catalog_mutex_);
    const auto current = catalog();
    const Database* database = current->DatabaseWithId(id);
    if (database == nullptr) return DatabaseGone();
    std::vector<ContainerId> containers;
    containers.reserve(database->containers.size());
    for (const auto& [name, container] : database->containers) containers.push_back(container->id);
    Catalog next = *current;
    std::vector<ParentId> children;
    next.RemoveChildren(id, children);
    for (const ContainerId container : containers) next.RemoveChildren(container, children);
    RETURN_IF_ERROR(committer_.WriteAndWait(
        [&](Rocks::Batch& batch, Sequence) {
          batch.Delete(Family::kCatalog, layout::CatalogKey(layout::kDatabasePrefix, id));
          for (const ContainerId container : containers) EraseContainer(batch, container);
          EraseChildren(batch, children);
        },
        containers));
    next.databases.erase(database->name);
    for (const ContainerId container : containers) next.containers.erase(container);
    Publish(std::move(next));
    return {};
  }

  Result<ContainerPointer> CreateContainer(DatabaseId database_id, std::string_view name,
                                           ContainerSettings settings) override {
    RETURN_IF_ERROR(CheckName("container", name));
    const std::scoped_lock lock(catalog_mutex_);
    const auto current = catalog();
    const Database* database = current->DatabaseWithId(database_id);
    if (database == nullptr) return DatabaseGone();
    if (database->containers.contains(name)) {
      return Fail(ErrorCode::kAlreadyExists, "container '{}' already exists", name);
    }
    committer_.AddContainer(++last_id_, {});
    return SaveContainer({.id = last_id_,
                          .database_id = database_id,
                          .name = std::string(name),
                          .database_name = database->name,
                          .settings = std::move(settings)});
  }

  Result<ContainerPointer> ReplaceContainer(const Container& current,
                                            ContainerSettings settings) override {
    if (settings.partitioning != current.settings.partitioning) {
      return Fail(ErrorCode::kInvalidArgument, "a container's partition key cannot be changed");
    }
    if (settings.unique_keys != current.settings.unique_keys) {
      return Fail(ErrorCode::kForbidden, "a container's unique keys cannot be changed");
    }
    const std::scoped_lock lock(catalog_mutex_);
    const ContainerPointer latest = catalog()->ContainerWithId(current.id);
    if (latest == nullptr) return ContainerGone();
    if (latest->version != current.version) {
      return Fail(ErrorCode::kPreconditionFailed, "container '{}' has changed", current.name);
    }
    Container replacement = current;
    replacement.settings = std::move(settings);
    return SaveContainer(std::move(replacement));
  }

  Status DeleteContainer(ContainerId id) override {
    const std::scoped_lock lock(catalog_mutex_);
    Catalog next = *catalog();
    const ContainerPointer container = next.ContainerWithId(id);
    if (container == nullptr) return ContainerGone();
    std::vector<ParentId> children;
    next.RemoveChildren(id, children);
    RETURN_IF_ERROR(committer_.WriteAndWait(
        [&](Rocks::Batch& batch, Sequence) {
          EraseContainer(batch, id);
          EraseChildren(batch, children);
        },
        {&id, 1}));
    next.databases.at(container->database_name).containers.erase(container->name);
    next.containers.erase(id);
    Publish(std::move(next));
    return {};
  }

  Result<std::shared_ptr<const Child>> PutChild(Child child, const ChildCheck& check) override {
    const std::scoped_lock lock(catalog_mutex_);
    Catalog next = *catalog();
    if (!next.CanBeParent(child.parent)) {
      return Fail(ErrorCode::kNotFound, "the parent of '{}' has been deleted", child.name);
    }
    const Child* current = next.FindChild(child.parent, child.kind, child.name);
    RETURN_IF_ERROR(check(current));
    child.id = current != nullptr ? current->id : ++last_id_;
    RETURN_IF_ERROR(Save(layout::kChildPrefix, child, [&] { return EncodeChild(child); }));
    auto saved = std::make_shared<const Child>(std::move(child));
    next.children[saved->parent][saved->kind][saved->name] = saved;
    Publish(std::move(next));
    return saved;
  }

  Status DeleteChild(ParentId parent, std::string_view kind, std::string_view name,
                     const ChildCheck& check) override {
    const std::scoped_lock lock(catalog_mutex_);
    const auto current = catalog();
    const Child* child = current->FindChild(parent, kind, name);
    RETURN_IF_ERROR(check(child));
    if (child == nullptr) return {};
    Catalog next = *current;
    std::vector<ParentId> removed{child->id};
    next.children[parent][child->kind].erase(child->name);
    next.RemoveChildren(child->id, removed);
    RETURN_IF_ERROR(committer_.WriteAndWait(
        [&](Rocks::Batch& batch, Sequence) { EraseChildren(batch, removed); }));
    Publish(std::move(next));
    return {};
  }

  Result<std::optional<Document>> Read(ContainerId container,
                                       const DocumentKey& key) const override {
    ASSIGN_OR_RETURN(std::optional<Document> document, committer_.Read(container, key));
    if (document && ExpiryOf(container).Hides(document->stamp, document->body)) return std::nullopt;
    return document;
  }

  Status Scan(ContainerId container, std::span<const KeySpan> spans,
              const Visitor& visit) const override {
    return ScanRows(*rocks_, container, spans, Transaction::Unexpired(ExpiryOf(container), visit));
  }

  Result<std::unique_ptr<Snapshot>> TakeSnapshot(ContainerId container) const override {
    auto snapshot = std::make_unique<RocksSnapshot>(*rocks_, container, ExpiryOf(container));
    RETURN_IF_ERROR(snapshot->FindSequence());
    // RocksDB shows a group a moment before the committer does.
    if (snapshot->sequence() > committed()) WaitForCommitAfter(snapshot->sequence() - 1, {});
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
    const Expiry expiry = ExpiryOf(id);
    Timestamp next_deadline = Timestamp::max();
    std::vector<DocumentKey> due;
    Status status;
    const auto sweep_due = [&] {
      status = TransactAndWait(id, [&](Transaction& transaction) -> Status {
        for (const DocumentKey& key : due) RETURN_IF_ERROR(transaction.Sweep(key));
        return {};
      });
      due.clear();
      return status.has_value();
    };
    RETURN_IF_ERROR(ScanRows(
        *rocks_, id, std::array{KeySpan()},
        [&](std::string_view key, const Stamp& stamp, std::string_view body) {
          if (expiry.Hides(stamp, body)) {
            due.emplace_back(container->settings.partitioning.RangeOf(key), std::string(key));
          } else {
            next_deadline =
                std::min(next_deadline, expiry.DeadlineOf(stamp, body).value_or(Timestamp::max()));
          }
          return !stop.stop_requested() && (due.size() < kSweepBatch || sweep_due());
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

  std::shared_ptr<LogPin> PinLog(ContainerId container, Sequence after) const override {
    auto pin = std::make_shared<LogPin>(after);
    const std::scoped_lock lock(pins_mutex_);
    std::erase_if(pins_, [](const auto& each) { return each.second.expired(); });
    pins_.emplace(container, pin);
    return pin;
  }

  Result<std::optional<std::string>> ReadNote(std::string_view name) const override {
    std::string value;
    ASSIGN_OR_RETURN(const bool found, rocks_->Get(Family::kCatalog, NoteKey(name), value));
    return found ? std::optional(std::move(value)) : std::nullopt;
  }

  Status WriteNote(std::string_view name, std::optional<std::string_view> value) override {
    return committer_.WriteAndWait([&](Rocks::Batch& batch, Sequence) {
      if (value) {
        batch.Put(Family::kCatalog, NoteKey(name), *value);
      } else {
        batch.Delete(Family::kCatalog, NoteKey(name));
      }
    });
  }

 private:
  Expiry ExpiryOf(ContainerId id) const {
    const ContainerPointer container = catalog()->ContainerWithId(id);
    return {container == nullptr ? std::nullopt : container->settings.default_ttl_seconds,
            clock_.Now()};
  }

  static std::string NoteKey(std::string_view name) {
    return std::string(layout::kNotePrefix).append(name);
  }

  static std::unexpected<Error> DatabaseGone() {
    return Fail(ErrorCode::kNotFound, "the database has been deleted");
  }

  // Stamps an entry of the catalog and writes it. Requires catalog_mutex_.
  template <typename Resource>
  Status Save(std::string_view prefix, Resource& resource,
              const std::function<std::string()>& encode) {
    resource.modified = clock_.Now();
    return committer_.WriteAndWait([&](Rocks::Batch& batch, Sequence sequence) {
      resource.version = sequence;
      batch.Put(Family::kCatalog, layout::CatalogKey(prefix, resource.id), encode());
      batch.Put(Family::kCatalog, layout::kLastIdKey, layout::EncodeNumber(last_id_));
    });
  }

  // Requires catalog_mutex_.
  Result<ContainerPointer> SaveContainer(Container container) {
    RETURN_IF_ERROR(Save(layout::kContainerPrefix, container, [&] {
      if (!container.settings.analytical_ttl_seconds) {
        container.analytical_since = 0;
      } else if (container.analytical_since == 0) {
        container.analytical_since = container.version;
      }
      return EncodeContainer(container);
    }));
    auto saved = std::make_shared<const Container>(std::move(container));
    Catalog next = *catalog();
    next.Put(saved);
    Publish(std::move(next));
    return saved;
  }

  void Publish(Catalog next) { catalog_ = std::make_shared<const Catalog>(std::move(next)); }

  const std::unique_ptr<Rocks> rocks_;
  const Clock& clock_;
  Committer committer_;

  std::mutex catalog_mutex_;   // Held for the whole of a change to the catalog.
  std::uint32_t last_id_ = 0;  // Guarded by catalog_mutex_.
  std::atomic<std::shared_ptr<const Catalog>> catalog_;

  mutable std::mutex pins_mutex_;
  mutable std::multimap<ContainerId, std::weak_ptr<LogPin>> pins_;  // Guarded by pins_mutex_.
};

}  // namespace

Result<std::unique_ptr<Store>> Store::Open(const StoreOptions& options) {
  ASSIGN_OR_RETURN(auto rocks, Rocks::Open(options));
  ASSIGN_OR_RETURN(const Sequence committed, ReadNumber(*rocks, layout::kSequenceKey));
  auto store = std::make_unique<RocksStore>(std::move(rocks), options, committed);
  RETURN_IF_ERROR(store->Load());
  return store;
}

std::future<Status> Store::StartTransaction(ContainerId container, const Body& body) {
  return OutcomeOf([&](Done done) { Transact(container, body, std::move(done)); });
}

}  // namespace parallax::store
