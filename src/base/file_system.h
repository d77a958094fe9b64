#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace parallax {

// Not thread-safe. Closes when destroyed.
class WritableFile {
 public:
  virtual ~WritableFile() = default;
  [[nodiscard]] virtual Status Append(std::string_view bytes) = 0;
  // Makes the contents durable, but not the name: that takes FileSystem::SyncFolder.
  [[nodiscard]] virtual Status Sync() = 0;
};

// Thread-safe.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  virtual std::uint64_t size() const = 0;
  // Fills the whole of `out`, or fails.
  [[nodiscard]] virtual Status ReadAt(std::uint64_t offset, std::span<char> out) const = 0;
};

// Files, behind an interface so that tests can lose unsynced writes. Errors name the path, and are
// kNotFound if it does not exist. Only the owner may read what it creates. Thread-safe.
class FileSystem {
 public:
  using Path = std::filesystem::path;

  static FileSystem& Local();

  virtual ~FileSystem() = default;

  // Replaces any file of that name.
  [[nodiscard]] virtual Result<std::unique_ptr<WritableFile>> Create(const Path& path) = 0;
  [[nodiscard]] virtual Result<std::unique_ptr<ReadableFile>> Open(const Path& path) = 0;
  [[nodiscard]] virtual Status Rename(const Path& from, const Path& to) = 0;
  // Removes a file or a whole folder. Succeeds if there is none.
  [[nodiscard]] virtual Status Remove(const Path& path) = 0;
  // The names in a folder, sorted.
  [[nodiscard]] virtual Result<std::vector<std::string>> List(const Path& folder) = 0;
  // Creates any missing parents too, durably.
  [[nodiscard]] virtual Status CreateFolder(const Path& folder) = 0;
  // Makes the names in a folder durable.
  [[nodiscard]] virtual Status SyncFolder(const Path& folder) = 0;

  [[nodiscard]] Result<std::string> ReadWhole(const Path& path);
  // Durable on return. No reader and no crash sees part of `contents`.
  [[nodiscard]] Status WriteAtomically(const Path& path, std::string_view contents);
};

}  // namespace parallax
