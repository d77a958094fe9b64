#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/murmur.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "flow/connectors/rows.h"
#include "flow/connectors/staged_target.h"
#include "store/item.h"

// A mirror marks each of its documents with a memo, and never removes any other.
namespace parallax::flow {
namespace {

// What a record does to its document's mark.
enum class Mark : std::uint8_t { kLeave, kSet, kClear };

std::string MarkOf(std::string_view owner, std::string_view key) {
  return Formatted("{}/{}", MemoOf(owner), key);
}

// Turns one load into records: a marker, a Mark, a key, an id and a body.
class DocumentStager {
 public:
  DocumentStager(const store::Store& store, const store::Container& container, const Endpoint& sink,
                 std::string_view owner, const Load& load, Spool& spool)
      : store_(store),
        container_(container),
        sink_(sink),
        owner_(owner),
        load_(load),
        spool_(spool),
        identity_(IdentityOf(load)),
        has_ids_(std::ranges::contains(load.columns, "id", &dataflow::Column::name)) {}

  Status Run() {
    if (load_.replaces) RETURN_IF_ERROR(DoomAll());
    if (load_.retractions)
      RETURN_IF_ERROR(load_.retractions([&](Row row) { return Retract(row); }));
    RETURN_IF_ERROR(load_.rows([&](Row row, Marker marker) { return Add(row, marker); }));
    for (const std::string& key : doomed_)
      RETURN_IF_ERROR(Record(Marker::kDelete, Mark::kClear, key));
    return {};
  }

  bool collides() const { return collides_; }

 private:
  Status DoomAll() {
    const std::string prefix = MarkOf(owner_, "");
    RETURN_IF_ERROR(store_.ScanMemos(container_.id, prefix, [&](std::string_view name, auto) {
      doomed_.emplace(name.substr(prefix.size()));
      return true;
    }));
    if (!sink_.truncates) return {};
    return store_.Scan(container_.id, std::array{store::KeySpan()},
                       [&](std::string_view key, const store::Stamp&, std::string_view) {
                         doomed_.emplace(key);
                         return true;
                       });
  }

  // A row with no id gets one from its keys, or in a mirror from its values, or else at random.
  Result<std::string> MakeId(Row row, bool is_new) {
    if (load_.keys.empty() && !load_.is_mirror()) return RandomUuid();
    ASSIGN_OR_RETURN(RowHasher::Hash hash, hasher_.Of(row, load_.columns, identity_));
    if (is_new && load_.keys.empty()) {
      const std::uint64_t twins = twins_[hash]++;
      hash.second += twins;
      collides_ |= twins > 0;
      // An equal row that came in an earlier load has this id, and others may have the next.
      if (twins > 0 && !load_.replaces) return Diverged();
    }
    std::string bytes;
    AppendLittleEndian(bytes, hash.first);
    AppendLittleEndian(bytes, hash.second);
    std::string id;
    AppendUuid(id, bytes);
    return id;
  }

  Result<store::Item> ItemOf(Row row, bool is_new) {
    text_.clear();
    AppendObject(text_, row, load_.columns);
    if (!has_ids_) {
      ASSIGN_OR_RETURN(const std::string id, MakeId(row, is_new));
      text_.insert(1, Formatted(R"("id":"{}"{})", id, text_ == "{}" ? "" : ","));
    }
    auto item = parser_.Parse(text_).and_then(
        [&](const document::Value* object) { return store::MakeItem(container_, *object); });
    return item ? item : WithContext("the row " + Abbreviate(text_), item.error());
  }

  Result<bool> IsMarked(const std::string& key) const {
    return store_.Read(container_.id, store::DocumentKey::OfMemo(MarkOf(owner_, key)))
        .transform([](const auto& memo) { return memo.has_value(); });
  }

  // The document goes only at the end, since another row may take its place.
  Status Retract(Row row) {
    ASSIGN_OR_RETURN(store::Item item, ItemOf(row, /*is_new=*/false));
    ASSIGN_OR_RETURN(const bool is_marked, IsMarked(item.key.bytes));
    if (!is_marked || !doomed_.insert(std::move(item.key.bytes)).second) return Diverged();
    return {};
  }

  Status Add(Row row, Marker marker) {
    ASSIGN_OR_RETURN(const store::Item item, ItemOf(row, /*is_new=*/true));
    const std::string& key = item.key.bytes;
    if (doomed_.contains(key)) {
      if (marker == Marker::kUpdate || marker == Marker::kDelete) return {};
      doomed_.erase(key);
      marker = Marker::kUpsert;
    } else if (load_.is_mirror()) {
      ASSIGN_OR_RETURN(const bool was_marked, load_.replaces ? false : IsMarked(key));
      if (was_marked && !has_ids_ && load_.keys.empty()) return Diverged();
      collides_ |= was_marked || written_.contains(Murmur128(key));
    }
    if (!load_.is_mirror() || marker == Marker::kUpdate)
      return Record(marker, Mark::kLeave, key, item.id, item.body);
    if (marker == Marker::kDelete) return Record(marker, Mark::kClear, key);
    written_.insert(Murmur128(key));
    return Record(marker, Mark::kSet, key, item.id, item.body);
  }

  Status Record(Marker marker, Mark mark, std::string_view key, std::string_view id = {},
                std::string_view body = {}) {
    spool_.record().Number(std::to_underlying(marker)).Number(std::to_underlying(mark));
    spool_.record().Bytes(key).Bytes(id).Bytes(body);
    return spool_.EndRecord(key.size() + id.size() + body.size());
  }

  const store::Store& store_;
  const store::Container& container_;
  const Endpoint& sink_;
  const std::string_view owner_;
  const Load& load_;
  Spool& spool_;
  const std::vector<std::size_t> identity_;
  const bool has_ids_;
  std::unordered_set<std::string> doomed_;  // Keys whose documents go, unless a row has them.
  std::unordered_set<RowHasher::Hash, HashOfHash> written_;
  std::unordered_map<RowHasher::Hash, std::uint64_t, HashOfHash> twins_;
  bool collides_ = false;
  RowHasher hasher_;
  document::Parser parser_;
  std::string text_;
};

class ContainerTarget final : public StagedTarget {
 public:
  using StagedTarget::StagedTarget;

  Status Commit(const Load& load) override {
    if (container_ == nullptr) RETURN_IF_ERROR(Create());
    RETURN_IF_ERROR(container_->CheckWritable());
    const auto& paths = container_->settings.partitioning.paths();
    if (!sink().partition_key.empty() && !std::ranges::equal(paths, sink().partition_key)) {
      return Fail(ErrorCode::kInvalidArgument, "{} is partitioned by {}, not by {}", sink().shown,
                  paths.front(), sink().partition_key.front());
    }
    const std::unique_ptr<Spool> spool = NewSpool();
    DocumentStager stager(services().store, *container_, sink(), owner(), load, *spool);
    RETURN_IF_ERROR(stager.Run());
    Progress next = load.progress;
    if (stager.collides()) next.collides = 1;
    return Drain(*spool, next, load.stop);
  }

 private:
  Status Create() {
    using Scheme = store::PartitionScheme;
    store::Store& store = services().store;
    const auto catalog = store.catalog();
    ASSIGN_OR_RETURN(const store::Database* database, catalog->FindDatabase(sink().database));
    std::vector<std::string> paths = sink().partition_key;
    if (paths.empty()) paths.emplace_back("/id");
    const auto kind = paths.size() > 1 ? Scheme::Kind::kMultiHash : Scheme::Kind::kHashV2;
    store::ContainerSettings settings{.analytical_ttl_seconds = store::kKeepForever};
    ASSIGN_OR_RETURN(settings.partitioning, Scheme::Make(kind, std::move(paths)));
    ASSIGN_OR_RETURN(container_,
                     store.CreateContainer(database->id, sink().name, std::move(settings)));
    return {};
  }

  Result<std::optional<std::string>> ReadMemo() override {
    const store::Store& store = services().store;
    container_ = store.catalog()->FindContainer(sink().database, sink().name).value_or(nullptr);
    if (container_ == nullptr) return std::nullopt;
    ASSIGN_OR_RETURN(const auto memo,
                     store.Read(container_->id, store::DocumentKey::OfMemo(MemoOf(owner()))));
    return memo.transform([](const store::Document& found) { return found.body; });
  }

  store::ContainerId container() const override { return container_->id; }

  Status Apply(std::string_view block, std::string memo) override {
    constexpr int kAttempts = 5;
    int attempts = 0;
    return services().store.TransactAndWait(
        container_->id, [&](store::Transaction& transaction) -> Status {
          if (++attempts > kAttempts)
            return Fail(ErrorCode::kContended, "clients keep writing the same documents of {}",
                        sink().shown);
          transaction.MarkSlow();
          for (Unpacker records(block); !records.empty();)
            RETURN_IF_ERROR(ApplyRecord(transaction, records));
          return transaction.WriteMemo(MemoOf(owner()), memo);
        });
  }

  Status ApplyRecord(store::Transaction& transaction, Unpacker& record) const {
    const auto marker = static_cast<Marker>(record.Number());
    const auto mark = static_cast<Mark>(record.Number());
    const std::string_view bytes = record.Bytes();
    const store::DocumentKey key{container_->settings.partitioning.RangeOf(bytes),
                                 std::string(bytes)};
    const std::string_view id = record.Bytes();
    const std::string_view body = record.Bytes();
    if (mark != Mark::kLeave) {
      RETURN_IF_ERROR(transaction.WriteMemo(
          MarkOf(owner(), bytes),
          mark == Mark::kSet ? std::optional<std::string>("1") : std::nullopt));
    }
    if (marker == Marker::kDelete) return transaction.Delete(key);
    ASSIGN_OR_RETURN(const store::Document* current, transaction.Read(key));
    if (current == nullptr)
      return marker == Marker::kUpdate ? Status() : transaction.Put(key, std::string(body));
    // Writing the same again would only give followers work, unless it renews a time to live.
    if (current->body == body && !container_->settings.default_ttl_seconds) return {};
    if (marker != Marker::kInsert) return transaction.Put(key, std::string(body));
    return Fail(ErrorCode::kAlreadyExists,
                "{} has a document '{}' already: to replace it, give the sink upsertable: true",
                sink().shown, Abbreviate(id));
  }

  std::shared_ptr<const store::Container> container_;
};

}  // namespace

std::unique_ptr<Target> MakeContainerTarget(const Services& services, Endpoint sink,
                                            std::string owner) {
  return std::make_unique<ContainerTarget>(services, std::move(sink), std::move(owner));
}

Status ForgetContainerTarget(const Services& services, const Endpoint& sink,
                             std::string_view owner) {
  constexpr std::size_t kMemosAtOnce = 1000;
  ASSIGN_OR_RETURN(const auto container,
                   services.store.catalog()->FindContainer(sink.database, sink.name));
  std::vector<std::string> names;
  const auto erase = [&] {
    return services.store.TransactAndWait(
        container->id, [&](store::Transaction& transaction) -> Status {
          for (const std::string& name : names)
            RETURN_IF_ERROR(transaction.WriteMemo(name, std::nullopt));
          return {};
        });
  };
  Status status;
  RETURN_IF_ERROR(
      services.store.ScanMemos(container->id, MemoOf(owner), [&](std::string_view name, auto) {
        names.emplace_back(name);
        if (names.size() < kMemosAtOnce) return true;
        status = erase();
        names.clear();
        return status.has_value();
      }));
  return status.and_then(erase);
}

}  // namespace parallax::flow
