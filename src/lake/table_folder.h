#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "lake/column_cache.h"

namespace parallax::lake {

class Segment;
struct SegmentFile;

// One table's files, and which of them are in use. A file's name is its path within the table.
// The table and its segments share the folder, so it outlasts every query. Thread-safe.
class TableFolder : public std::enable_shared_from_this<TableFolder> {
 public:
  TableFolder(FileSystem& files, std::filesystem::path path, std::shared_ptr<ColumnCache> cache);

  FileSystem& files() const { return files_; }
  const std::filesystem::path& path() const { return path_; }
  ColumnCache& cache() const { return *cache_; }

  // Sixteen bytes, for a UUID in the name of a new file.
  std::string NewFileId() const;

  // Makes the file's partition folders too.
  [[nodiscard]] Result<std::unique_ptr<WritableFile>> Create(const std::string& name);

  // The one segment for this file. The file is in use for as long as that lives.
  std::shared_ptr<const Segment> Share(const SegmentFile& file);

  // Marks a file for RemoveDiscarded, or takes the mark back.
  void Discard(const std::string& name);
  void Keep(const std::string& name);

  // Removes the marked files that are not in use. Gives true if others are.
  [[nodiscard]] Result<bool> RemoveDiscarded();

  // The data files, needed or not, that were made before this object was.
  [[nodiscard]] Result<std::vector<std::string>> ListInherited() const;

 private:
  [[nodiscard]] Status CollectInherited(const std::string& prefix,
                                        std::vector<std::string>& names) const;

  FileSystem& files_;
  const std::filesystem::path path_;
  const std::shared_ptr<ColumnCache> cache_;
  const std::string id_prefix_;  // Tells new files from inherited ones.

  std::mutex subfolders_mutex_;  // Keeps a folder from going just as a file is put in it.
  std::mutex removal_mutex_;     // Held for the whole of RemoveDiscarded.
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const Segment>> segments_;  // Guarded by mutex_.
  std::set<std::string> discarded_;                               // Guarded by mutex_.
};

// Removes the key=value folders that led to a file on the local disk, as far as they are empty.
void RemoveEmptyPartitions(const std::filesystem::path& root, const std::filesystem::path& file);

}  // namespace parallax::lake
