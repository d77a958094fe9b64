#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/result.h"
#include "store/store.h"

namespace parallax::store {

// Keeps the write-ahead files that RocksDB has finished with, for as long as a backup has yet to
// copy them. With no hold, it keeps nothing. Thread-safe.
//
//   archive/NUMBER.log   where RocksDB looks for such files
//   holds/NAME           the first of them that one series of backups needs
class WriteHistory {
 public:
  [[nodiscard]] static Result<std::unique_ptr<WriteHistory>> Open(const StoreOptions& options);
  ~WriteHistory();

  // RocksDB must use this, which diverts its removals.
  rocksdb::Env* environment() const { return environment_.get(); }

  // Keeps the files from this number on, until Release or the end of the process.
  void Hold(const std::string& name, std::uint64_t first_file);
  void Release(const std::string& name);

  // Renames a hold, and makes it outlast the process. It is given up once the files outgrow
  // StoreOptions::history_bytes or the free space, or if it is not renewed for weeks.
  [[nodiscard]] Status Keep(const std::string& name, const std::string& lasting_name);
  bool IsHeld(const std::string& name) const;

  // Gives up every hold, and removes every file.
  [[nodiscard]] Status Erase();

  // Gives true if it has taken the file, which RocksDB was about to remove.
  bool Adopt(const std::filesystem::path& file);

 private:
  struct Claim {
    std::uint64_t first_file = 0;
    Timestamp made;
  };

  explicit WriteHistory(const StoreOptions& options);

  // These require mutex_.
  std::uint64_t FirstWanted() const;
  [[nodiscard]] Status RemoveUnwanted();
  [[nodiscard]] Status StayWithinBounds();

  const StoreOptions options_;
  FileSystem& files_;
  const std::filesystem::path archive_;
  const std::filesystem::path holds_folder_;
  std::unique_ptr<rocksdb::Env> environment_;

  mutable std::mutex mutex_;
  std::map<std::string, Claim> holds_;            // Guarded by mutex_.
  std::map<std::uint64_t, std::uint64_t> sizes_;  // Of the files, by number. Guarded by mutex_.
};

}  // namespace parallax::store
