#pragma once

#include <filesystem>
#include <span>
#include <stop_token>
#include <vector>

#include "base/file_system.h"
#include "base/result.h"
#include "index/run.h"

namespace parallax::index {

// The files of one index. Each is named for its stretch of the log, and gets that name only once it
// is whole, so the folder needs no manifest. Thread-safe.
class RunFolder {
 public:
  RunFolder(FileSystem& files, std::filesystem::path path)
      : files_(files), path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }

  // The fewest runs that cover the log from its start. Removes whatever else a crash left.
  [[nodiscard]] Result<std::vector<RunPointer>> Load() const;

  // Durable on return.
  [[nodiscard]] Result<RunPointer> WriteMerged(std::span<const RunPointer> runs,
                                               const std::stop_token& stop) const;

  // The run stays readable for those who hold it.
  [[nodiscard]] Status Remove(const Run& run) const;
  [[nodiscard]] Status RemoveAll() const { return files_.Remove(path_); }

 private:
  [[nodiscard]] Result<RunPointer> Open(const std::filesystem::path& file) const;

  FileSystem& files_;
  const std::filesystem::path path_;
};

}  // namespace parallax::index
