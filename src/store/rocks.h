#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "store/store.h"

namespace rocksdb {
class ColumnFamilyHandle;
class DB;
class Snapshot;
class Status;
class WriteBatch;
}  // namespace rocksdb

namespace parallax::store {

class SyncedFiles;
class WriteHistory;

enum class Family : std::uint8_t { kCatalog, kDocuments, kLog };

// RocksDB, tuned and cut down to what the store asks of it. Thread-safe.
class Rocks {
 public:
  struct Write {
    enum class Kind : std::uint8_t { kPut, kDelete, kDeleteRange };

    Kind kind = Kind::kPut;
    Family family = Family::kCatalog;
    std::string_view key;
    std::string_view value;  // Or the end of the range.
  };

  // Writes that take effect together. Not thread-safe.
  class Batch {
   public:
    explicit Batch(const Rocks& rocks);
    ~Batch();

    void Put(Family family, std::string_view key, std::string_view value);
    void Delete(Family family, std::string_view key);
    void DeleteRange(Family family, std::string_view from, std::string_view to);
    void Add(const Write& write);
    void Clear();

    std::string_view bytes() const;  // Valid until it next changes.

   private:
    friend class Rocks;
    const Rocks& rocks_;
    std::unique_ptr<rocksdb::WriteBatch> batch_;
  };

  // Keeps what RocksDB holds now readable for as long as it lasts.
  class Moment {
   public:
    explicit Moment(const Rocks& rocks);
    Moment(const Moment&) = delete;
    Moment& operator=(const Moment&) = delete;
    ~Moment();

   private:
    friend class Rocks;
    const Rocks& rocks_;
    const rocksdb::Snapshot* snapshot_;
  };

  // Walks the keys in [from, to) as they were when it was made. Not thread-safe.
  class Range {
   public:
    struct Entry {
      std::string_view key;
      std::string_view value;
    };

    Range(const Rocks& rocks, Family family, std::string from, std::string to,
          const Moment* moment = nullptr);
    ~Range();

    // Starts again on other keys, still as they were when the range was made.
    void Move(std::string from, std::string to);

    // Nothing at the end. The entry is valid until the next call.
    [[nodiscard]] Result<std::optional<Entry>> Next();
    // The same from the last key down. A walk keeps to one of the two.
    [[nodiscard]] Result<std::optional<Entry>> Previous();

   private:
    struct State;
    [[nodiscard]] Result<std::optional<Entry>> Current() const;

    std::unique_ptr<State> state_;
  };

  [[nodiscard]] static Result<std::unique_ptr<Rocks>> Open(const StoreOptions& options);
  ~Rocks();

  // False if there is no such key.
  [[nodiscard]] Result<bool> Get(Family family, std::string_view key, std::string& value,
                                 const Moment* moment = nullptr) const;

  // A value of the catalog family. Empty, or 0, if there is no such key.
  [[nodiscard]] Result<std::string> GetText(std::string_view key) const;
  [[nodiscard]] Result<std::uint64_t> GetNumber(std::string_view key,
                                                const Moment* moment = nullptr) const;

  // The batch is on disk before any reader can see it. After a failure no reader sees it, and if
  // that is kOverloaded, no crash brings it back. Later calls succeed once the disk is well again.
  // It is stamped with the time.
  [[nodiscard]] Status WriteDurably(Batch& batch);

  // Waits for any write that is under way.
  std::uint64_t CountFailedWrites();

  // Visits the writes in a Batch's bytes, in order, until `visit` fails.
  [[nodiscard]] Status ForEachWrite(std::string_view batch,
                                    const std::function<Status(const Write&)>& visit) const;

  // Of keys and values before compression, with those that are deleted but still take space.
  std::uint64_t StoredBytes(Family family) const;

  // Empties the write-ahead log, and rewrites the family's files without what has been deleted or
  // overwritten, unless a Moment still shows it.
  [[nodiscard]] Status Compact(Family family, const std::stop_token& stop);

  // Counts writes. A Moment made from now on has a version no lower than this.
  std::uint64_t version() const;
  bool HasMomentBefore(std::uint64_t version) const;

  // For store/image.cc, which asks more of RocksDB than the above.
  [[nodiscard]] static Status Check(const rocksdb::Status& status);
  [[nodiscard]] static Status WriteFormat(FileSystem& files, const std::filesystem::path& folder);
  rocksdb::DB& database() const { return *db_; }
  WriteHistory& history() const { return *history_; }
  rocksdb::ColumnFamilyHandle* handle(Family family) const {
    return families_[static_cast<std::size_t>(family)];
  }

 private:
  explicit Rocks(const Clock& clock);

  // These require writing_.
  [[nodiscard]] Status TryToWrite(Batch& batch);
  [[nodiscard]] Status Recover();

  const Clock& clock_;
  std::unique_ptr<WriteHistory> history_;
  std::shared_ptr<SyncedFiles> files_;
  std::unique_ptr<rocksdb::Env> environment_;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> families_;

  std::mutex writing_;  // Guards the rest.
  Status fault_;        // What has stopped writes, if anything.
  std::uint64_t failed_writes_ = 0;
  std::chrono::milliseconds recovery_pause_{};
  std::chrono::steady_clock::time_point next_recovery_;
};

}  // namespace parallax::store
