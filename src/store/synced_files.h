#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <rocksdb/file_system.h>

#include "base/descriptor.h"
#include "base/result.h"

namespace parallax::store {

// RocksDB's files, with a record of how far each write-ahead log and manifest has been synced.
// Thread-safe.
//
// RocksDB takes a file that ends early for one that a crash cut off, and so would quietly drop
// acknowledged writes. The record is the file SYNCED, and is checked as the store is locked.
//
// 1. It never claims more than is on disk. So it needs no sync, and may be old, torn or missing.
// 2. It durably forgets a file before that is removed or replaced.
class SyncedFiles final : public rocksdb::FileSystemWrapper {
 public:
  SyncedFiles(const std::shared_ptr<rocksdb::FileSystem>& files, std::filesystem::path folder)
      : FileSystemWrapper(files), folder_(std::move(folder)) {}

  // One of these two follows each write to the database, before the next begins.
  void Confirm();
  // On success, no crash can bring the write back. Its log then takes no more.
  [[nodiscard]] Status TakeBack();

  // Fails unless the disk takes a synced write, and has this much room.
  [[nodiscard]] Status Probe(std::uint64_t bytes);

  const char* Name() const override { return "SyncedFiles"; }
  rocksdb::IOStatus LockFile(const std::string& path, const rocksdb::IOOptions& options,
                             rocksdb::FileLock** lock, rocksdb::IODebugContext* debug) override;
  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;
  rocksdb::IOStatus DeleteFile(const std::string& path, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override;

 private:
  class Appender;

  // The start of a file.
  struct Prefix {
    std::uint64_t bytes = 0;
    std::uint64_t hash = 0;
  };

  // A write that has touched a log, and is not yet confirmed or taken back.
  struct Pending {
    std::string name;
    Prefix written;
    std::shared_ptr<bool> is_closed;
  };

  [[nodiscard]] Status Load();
  [[nodiscard]] Status Verify(const std::string& name, const Prefix& synced) const;
  [[nodiscard]] Status Forget(const std::filesystem::path& path);
  [[nodiscard]] Status Save(bool durably);  // Requires mutex_.

  const std::filesystem::path folder_;

  std::mutex mutex_;                  // Guards these three.
  std::optional<Descriptor> record_;  // Open once the store is locked.
  std::map<std::string, Prefix> synced_;
  std::optional<Pending> pending_;
};

}  // namespace parallax::store
