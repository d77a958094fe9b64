// Making, changing and dropping a collection's indexes.
//
// An index that can refuse a document is first saved as not ready. Once every writer obeys it, the
// documents from before are checked against it in batches, and only then is it ready. One that a
// crash leaves unready is removed at the next start.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <thread>

#include "base/limits.h"
#include "document/bson_builder.h"
#include "document/bson_order.h"
#include "index/indexes.h"
#include "lang/mongo/errors.h"
#include "mongo/claims.h"
#include "mongo/collections.h"

namespace parallax::mongo {
namespace {

using lang::mongo::Code;
using lang::mongo::Refuse;

constexpr std::size_t kBackfillDocuments = 1000;
constexpr std::size_t kBackfillBytes = 4 * limits::kMebibyte;

// True if they would hold the same keys.
bool HaveSameKeys(const IndexDefinition& a, const IndexDefinition& b) {
  constexpr std::string_view kFilter = "partialFilterExpression";
  return bson::Equal(a.key(), b.key()) && a.is_unique == b.is_unique &&
         a.is_sparse == b.is_sparse &&
         bson::Equal(a.specification()[kFilter], b.specification()[kFilter]);
}

// False if it exists already.
Result<bool> IsNewIndex(const IndexDefinition& index, std::span<const IndexDefinition> others) {
  if (index.is_of_id()) return false;
  for (const IndexDefinition& other : others) {
    const bool has_same_name = other.name() == index.name();
    if (!HaveSameKeys(index, other)) {
      if (!has_same_name) continue;
      return Refuse(Code::kIndexKeySpecsConflict,
                    "An existing index has the same name as the requested index: {}",
                    bson::Describe(other.specification()));
    }
    if (!has_same_name) {
      return Refuse(Code::kIndexOptionsConflict, "Index already exists with a different name: {}",
                    other.name());
    }
    if (index.expire_after_seconds == other.expire_after_seconds) return false;
    return Refuse(Code::kIndexOptionsConflict,
                  "An equivalent index already exists with the same name but different options: {}",
                  bson::Describe(other.specification()));
  }
  if (others.size() < limits::kCollectionIndexes) return true;
  return Refuse(Code::kCannotCreateIndex, "a collection has at most {} indexes",
                limits::kCollectionIndexes);
}

Status EnrolDocument(const Collection& collection, store::Transaction& transaction,
                     const store::DocumentKey& key, std::string* details) {
  ASSIGN_OR_RETURN(const store::Document* document, transaction.Read(key));
  if (document == nullptr) return {};
  for (const IndexDefinition& index : collection.indexes()) {
    if (index.is_ready) continue;
    if (!index.is_unique) {
      RETURN_IF_ERROR(index.KeysOf(DocumentOf(document->body)));
      continue;
    }
    ASSIGN_OR_RETURN(const auto claims, ClaimsOf(index, DocumentOf(document->body)));
    for (const Claim& claim : claims) {
      ASSIGN_OR_RETURN(const bool is_taken, IsTaken(transaction, index, claim, key));
      if (is_taken) return DuplicateKey(collection.name(), index, claim.key, details);
      RETURN_IF_ERROR(transaction.WriteMemo(claim.memo, key.bytes));
    }
  }
  return {};
}

// Searches are right without it, so there is no need to wait for one that has stalled.
void AwaitBuild(index::Indexes& indexes, store::ContainerId container,
                const std::atomic<bool>& is_stopping) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kPatience = std::chrono::seconds(30);
  int built = 0;
  for (auto moved = Clock::now(); Clock::now() - moved < kPatience && !is_stopping;) {
    const int percent = indexes.PercentBuilt(container);
    if (percent == 100) return;
    if (std::exchange(built, percent) != percent) moved = Clock::now();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

// Null if there is none.
Result<const IndexDefinition*> FindOneIndex(const Collection& collection, bson::Value which) {
  if (!which.is_string() && !which.is_object())
    return Refuse(Code::kTypeMismatch, "an index is chosen by its name or its key pattern");
  const auto has_key = [&](const IndexDefinition& each) { return bson::Equal(each.key(), which); };
  if (std::ranges::count_if(collection.indexes(), has_key) > 1)
    return Refuse(Code{181}, "several indexes have the key {}", bson::Describe(which));
  return collection.FindIndex(which);
}

// The same index, with those of its options that `changes` has replaced.
Result<IndexDefinition> WithOptions(const IndexDefinition& index, bson::Value changes) {
  std::string bytes;
  bson::Builder request(bytes);
  for (const bson::Field& option : index.specification()) {
    if (!changes[option.name].exists()) request.Add(option);
  }
  ASSIGN_OR_RETURN(auto changed, IndexDefinition::Parse(request.AddAll(changes).Finish()));
  changed.id = index.id;
  return changed;
}

}  // namespace

std::unique_lock<std::mutex> Collections::LockIndexes(const Collection& collection) {
  return std::unique_lock(indexing_mutexes_[collection.id() % indexing_mutexes_.size()]);
}

Result<CollectionPointer> Collections::CreateIndexes(const Collection& collection,
                                                     bson::Value requests, std::string* details) {
  const auto lock = LockIndexes(collection);
  ASSIGN_OR_RETURN(CollectionPointer latest, Latest(collection));
  std::vector<IndexDefinition> all(latest->indexes().begin(), latest->indexes().end());
  std::vector<store::Sequence> added;
  for (const bson::Field& request : requests) {
    ASSIGN_OR_RETURN(IndexDefinition index, IndexDefinition::Parse(request.value));
    ASSIGN_OR_RETURN(const bool is_new, IsNewIndex(index, all));
    if (!is_new) continue;
    index.id = latest->container().version * limits::kCollectionIndexes + added.size();
    index.is_ready = !index.is_unique && index.pattern.fields.size() == 1;
    added.push_back(index.id);
    all.push_back(std::move(index));
  }
  if (added.empty()) return latest;

  ASSIGN_OR_RETURN(latest, SaveIndexes(collection, all));
  if (!std::ranges::all_of(all, &IndexDefinition::is_ready)) {
    if (const Status filled = Backfill(*latest, details); !filled) {
      if (!is_stopping_) RETURN_IF_ERROR(RemoveIndexes(collection, added));
      return std::unexpected(filled.error());
    }
    for (IndexDefinition& index : all) index.is_ready = true;
    ASSIGN_OR_RETURN(latest, SaveIndexes(collection, all));
  }
  AwaitBuild(indexes_, collection.id(), is_stopping_);
  return latest;
}

Status Collections::Backfill(const Collection& collection, std::string* details) {
  for (std::array rest{store::KeySpan()};;) {
    if (is_stopping_) return Refuse(Code::kShutdownInProgress, "the server is stopping");
    std::vector<store::DocumentKey> keys;
    std::size_t bytes = 0;
    RETURN_IF_ERROR(store_.Scan(collection.id(), rest,
                                [&](std::string_view key, const auto&, std::string_view body) {
                                  keys.push_back({.bytes = std::string(key)});
                                  bytes += body.size();
                                  return keys.size() < kBackfillDocuments && bytes < kBackfillBytes;
                                }));
    if (keys.empty()) return {};
    RETURN_IF_ERROR(TransactAndWait(
        collection, [&](const Collection& latest, store::Transaction& transaction) -> Status {
          for (const store::DocumentKey& key : keys)
            RETURN_IF_ERROR(EnrolDocument(latest, transaction, key, details));
          return {};
        }));
    rest[0].start = keys.back().bytes + '\0';
  }
}

Status Collections::DropIndexes(const Collection& collection, bson::Value which) {
  const auto lock = LockIndexes(collection);
  ASSIGN_OR_RETURN(const CollectionPointer latest, Latest(collection));
  std::vector<store::Sequence> ids;
  const auto choose = [&](bson::Value one) -> Status {
    ASSIGN_OR_RETURN(const IndexDefinition* index, FindOneIndex(*latest, one));
    if (index == nullptr) return {};
    if (index->id == 0) return Refuse(Code::kInvalidOptions, "cannot drop _id index");
    ids.push_back(index->id);
    return {};
  };
  if (which.string() == "*") {
    for (const IndexDefinition& index : latest->indexes().subspan(1)) ids.push_back(index.id);
  } else if (which.is_array()) {
    for (const bson::Field& name : which) RETURN_IF_ERROR(choose(name.value));
  } else {
    RETURN_IF_ERROR(choose(which));
  }
  return ids.empty() ? Status() : RemoveIndexes(collection, ids);
}

Status Collections::RemoveIndexes(const Collection& collection,
                                  std::span<const store::Sequence> ids) {
  ASSIGN_OR_RETURN(const CollectionPointer latest, Latest(collection));
  std::vector<IndexDefinition> kept(latest->indexes().begin(), latest->indexes().end());
  std::erase_if(kept, [&](const auto& index) { return std::ranges::contains(ids, index.id); });
  RETURN_IF_ERROR(SaveIndexes(collection, kept));

  Status status;
  std::vector<std::string> memos;
  const auto erase_memos = [&] {
    status = store_.TransactAndWait(collection.id(), [&](store::Transaction& erasure) -> Status {
      for (const std::string& memo : memos) RETURN_IF_ERROR(erasure.WriteMemo(memo, std::nullopt));
      return {};
    });
    memos.clear();
    return status.has_value();
  };
  for (const store::Sequence id : ids) {
    RETURN_IF_ERROR(store_.ScanMemos(collection.id(), ClaimPrefix(id), [&](auto name, auto) {
      memos.emplace_back(name);
      return memos.size() < kBackfillDocuments || erase_memos();
    }));
    if (!status || !erase_memos()) break;
  }
  return status;
}

Result<std::string> Collections::ModifyIndex(const Collection& collection, bson::Value request) {
  const auto lock = LockIndexes(collection);
  ASSIGN_OR_RETURN(const CollectionPointer latest, Latest(collection));
  if (request["name"].exists() == request["keyPattern"].exists())
    return Refuse(Code::kInvalidOptions, "give either the index's name or its keyPattern");
  const bson::Value which = request[request["name"].exists() ? "name" : "keyPattern"];
  ASSIGN_OR_RETURN(const IndexDefinition* before, FindOneIndex(*latest, which));
  if (before == nullptr)
    return Refuse(Code::kIndexNotFound, "cannot find index {}", bson::Describe(which));

  std::string bytes;
  bson::Builder changes(bytes);
  for (const bson::Field& option : request) {
    if (option.name == "expireAfterSeconds" || option.name == "hidden") {
      changes.Add(option);
    } else if (option.name != "name" && option.name != "keyPattern") {
      return lang::mongo::Unsupported("changing an index's '" + std::string(option.name) + "'");
    }
  }
  const bson::Value options = changes.Finish();
  if (options.empty()) return Refuse(Code::kInvalidOptions, "give expireAfterSeconds or hidden");
  ASSIGN_OR_RETURN(const IndexDefinition after, WithOptions(*before, options));
  std::vector<IndexDefinition> all(latest->indexes().begin(), latest->indexes().end());
  all[before - latest->indexes().data()] = after;
  RETURN_IF_ERROR(SaveIndexes(collection, all));

  std::string report;
  bson::Builder reply(report);
  if (options["expireAfterSeconds"].exists()) {
    if (before->expire_after_seconds)
      reply.Int64("expireAfterSeconds_old", *before->expire_after_seconds);
    reply.Int64("expireAfterSeconds_new", after.expire_after_seconds.value_or(0));
  }
  if (before->is_hidden != after.is_hidden)
    reply.Boolean("hidden_old", before->is_hidden).Boolean("hidden_new", after.is_hidden);
  reply.Finish();
  return report;
}

Result<CollectionPointer> Collections::SaveIndexes(const Collection& collection,
                                                   std::span<const IndexDefinition> indexes) {
  return Change(collection, [&](const store::Container&, store::ContainerSettings& settings) {
    store::CollectionSettings& stored = *settings.collection;
    stored.indexes.clear();
    stored.has_ttl_index = false;
    for (const IndexDefinition& index : indexes.subspan(1)) {
      stored.indexes.push_back({index.id, *index.bytes, index.is_ready});
      stored.has_ttl_index |= index.expire_after_seconds.has_value();
    }
    return Status();
  });
}

}  // namespace parallax::mongo
