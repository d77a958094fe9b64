#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <utility>

#include "base/file_system.h"
#include "base/log.h"
#include "lake/column_cache.h"

namespace parallax::lake {

// Where one table's files are. The table and its segments share it, so the files of a dropped
// table outlast every query that is reading them. Thread-safe.
class TableFolder {
 public:
  TableFolder(FileSystem& files, std::filesystem::path path, std::shared_ptr<ColumnCache> cache)
      : files_(files), path_(std::move(path)), cache_(std::move(cache)) {}

  ~TableFolder() {
    if (!after_removal_) return;
    const Status removed = files_.Remove(path_).and_then(after_removal_);
    if (!removed) log::Warning(removed.error().message);
  }

  FileSystem& files() const { return files_; }
  const std::filesystem::path& path() const { return path_; }
  ColumnCache& cache() const { return *cache_; }

  // The folder goes when its last user does. Call it once at most.
  void Drop(std::function<Status()> after_removal) { after_removal_ = std::move(after_removal); }

 private:
  FileSystem& files_;
  const std::filesystem::path path_;
  const std::shared_ptr<ColumnCache> cache_;
  std::function<Status()> after_removal_;
};

}  // namespace parallax::lake
