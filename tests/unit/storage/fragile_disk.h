#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "base/file_system.h"

namespace rocksdb {
class Env;
}

namespace parallax::test {

// A disk that remembers what has been synced, under both RocksDB and our own file system. A
// file's bytes last only as far as its last sync, and its name only if its folder was synced
// since. Thread-safe.
class FragileDisk {
 public:
  // Whatever is in `root` already counts as durable.
  explicit FragileDisk(const std::filesystem::path& root);
  ~FragileDisk();

  FileSystem& file_system();
  rocksdb::Env& environment();

  // Fills `folder` with what a power cut at this moment would leave of the root. With `torn_bytes`,
  // up to that many unsynced bytes of each file survive too.
  void CopyAfterPowerCut(const std::filesystem::path& folder, std::size_t torn_bytes);

  // From now on, syncs of files whose names end so report success and do nothing.
  void IgnoreSyncsOf(std::string suffix);

  // From now on, `hook` comes before each call to our own file system, and its failure is the
  // call's. Of a file's appends, only the first counts. Not thread-safe.
  using Hook = std::function<Status(std::string_view call, const std::filesystem::path&)>;
  void BeforeEachCall(Hook hook);

 private:
  class Ledger;
  class OurFiles;
  class RocksFiles;

  std::unique_ptr<Ledger> ledger_;
  std::unique_ptr<OurFiles> file_system_;
  std::unique_ptr<rocksdb::Env> environment_;
};

}  // namespace parallax::test
