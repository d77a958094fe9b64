#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "mongo/collection.h"
#include "mongo/page_cache.h"
#include "store/store.h"

namespace parallax::index {
class Indexes;
}

namespace parallax::mongo {

class Reaper;

// What change streams show as the time of a change: its second, and the low half of its sequence.
bson::Value ClusterTimeOf(Timestamp time, store::Sequence sequence);

// The containers that are MongoDB collections. In the background, it removes the documents that
// their TTL indexes expire. Errors carry MongoDB's codes. Thread-safe.
class Collections {
 public:
  // The arguments must outlive the result. `cache_bytes` is for the documents that scans read.
  [[nodiscard]] static Result<std::unique_ptr<Collections>> Open(
      store::Store& store, index::Indexes& indexes,
      std::size_t cache_bytes = 64 * limits::kMebibyte);
  ~Collections();

  store::Store& store() const { return store_; }
  index::Indexes& indexes() const { return indexes_; }
  PageCache& pages() const { return pages_; }

  // --- These never wait for the disk.

  // Null if there is none. Refuses a container of the Cosmos API that has the name.
  [[nodiscard]] Result<CollectionPointer> Find(std::string_view database, std::string_view name);

  // As Store::Transact. `body` must write through the collection that it is given, which has the
  // latest indexes. Fails with NamespaceNotFound if the collection has been dropped.
  using Body = std::function<Status(const Collection&, store::Transaction&)>;
  void Transact(const Collection& collection, const Body& body, store::Store::Done done);
  // The same, with the outcome as a future.
  std::future<Status> StartTransaction(const Collection& collection, const Body& body);

  // For a reply's `operationTime`: a change stream that starts there has the last write.
  bson::Value ClusterTime() const;

  // --- These block, and must not be called from a transaction's body or its callback.

  [[nodiscard]] Status TransactAndWait(const Collection& collection, const Body& body) {
    return StartTransaction(collection, body).get();
  }

  // Makes the database too, if need be. Fails with NamespaceExists. `options` is BSON, or empty.
  [[nodiscard]] Result<CollectionPointer> Create(std::string_view database, std::string_view name,
                                                 std::string options = {},
                                                 std::optional<std::int32_t> analytical_ttl = {});
  [[nodiscard]] Result<CollectionPointer> FindOrCreate(std::string_view database,
                                                       std::string_view name);

  // Has `edit` change the latest settings, such as `collection->options` or the analytical TTL.
  // Every write that commits after the call has seen them.
  using Edit = std::function<Status(const store::Container&, store::ContainerSettings&)>;
  [[nodiscard]] Result<CollectionPointer> Change(const Collection& collection, const Edit& edit);

  [[nodiscard]] Status Drop(const Collection& collection);

  // Drops its collections, and then the database itself unless it has other containers.
  [[nodiscard]] Status DropDatabase(std::string_view name);

  // Takes createIndexes' `indexes`, and makes all that are new or none. Gives the collection with
  // them built. `details` is as for Collection::Insert.
  [[nodiscard]] Result<CollectionPointer> CreateIndexes(const Collection& collection,
                                                        bson::Value requests,
                                                        std::string* details = nullptr);
  // Has that give up, now and from now on. The next start removes any index that is half made.
  void Shutdown() { is_stopping_ = true; }

  // Takes dropIndexes' `index`: a name, an array of names, a key pattern, or "*". As in
  // MongoDB 8.3, one that does not exist is no error.
  [[nodiscard]] Status DropIndexes(const Collection& collection, bson::Value which);

  // Takes collMod's `index`, which may set `expireAfterSeconds` and `hidden`. Gives the old and new
  // values as an object, for the reply.
  [[nodiscard]] Result<std::string> ModifyIndex(const Collection& collection, bson::Value request);

 private:
  friend class LogChangeStream;

  // In the options of a dropped collection: true if it was the last that dropDatabase dropped.
  static constexpr std::string_view kEndsDatabaseOption = "endsDatabase";

  [[nodiscard]] Result<CollectionPointer> Of(std::shared_ptr<const store::Container> container);
  [[nodiscard]] Result<CollectionPointer> Latest(const Collection& collection);

  Collections(store::Store& store, index::Indexes& indexes, std::size_t cache_bytes);

  // These require definition_mutex_.
  [[nodiscard]] Status Retire(const store::Container& container, bool ends_database);
  [[nodiscard]] Status AwaitWriters();

  // In collection_indexes.cc.
  // For as long as the collection's indexes are built or dropped. Taken before any other lock.
  std::unique_lock<std::mutex> LockIndexes(const Collection& collection);
  [[nodiscard]] Result<CollectionPointer> SaveIndexes(const Collection& collection,
                                                      std::span<const IndexDefinition> indexes);
  [[nodiscard]] Status RemoveIndexes(const Collection& collection,
                                     std::span<const store::Sequence> ids);
  [[nodiscard]] Status Backfill(const Collection& collection, std::string* details);

  store::Store& store_;
  index::Indexes& indexes_;
  mutable PageCache pages_;

  std::mutex mutex_;
  std::unordered_map<store::ContainerId, CollectionPointer> parsed_;  // Guarded by mutex_.

  std::mutex definition_mutex_;  // Held briefly, for each change to the catalog.
  std::array<std::mutex, 251> indexing_mutexes_;
  // Each writer holds this from before it reads the catalog until it is staged.
  std::atomic<std::shared_ptr<std::promise<void>>> writers_;
  std::atomic<store::ContainerId> last_written_ = 0;
  std::atomic<store::ContainerId> dropping_ = 0;
  // While a drop is under way, change streams read no further than this.
  std::atomic<store::Sequence> readable_through_;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<bool> has_had_streams_ = false;  // Until then, a drop keeps no log.

  std::unique_ptr<Reaper> reaper_;
};

}  // namespace parallax::mongo
