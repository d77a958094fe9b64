#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "backup/manifest.h"
#include "base/file_system.h"
#include "base/result.h"
#include "lake/lake.h"
#include "lake/object_store.h"
#include "store/store.h"

namespace parallax::backup {

// Where a server keeps what a backup must have.
struct Sources {
  store::Store& store;
  lake::Lake& lake;
  std::filesystem::path data;
  std::filesystem::path copies;
  std::string warehouse;  // A folder, or a URI.
};

// A server's files as they were at one moment, which stay readable for as long as this lasts.
// Thread-safe.
//
// 1. Each table is taken before the store, while the log is pinned. So no table is ahead of the
//    store, and the store's log has all that each lacks.
// 2. The files of jobs and statements are taken with the store, under base/output_freeze.h.
// 3. Local files are held by hard links, so nothing is copied.
// 4. A file of the store or of a table is checked whole before its first piece is given, so that
//    a backup which succeeds can be restored.
class Capture {
 public:
  // `links` is a folder to make, and later remove, within the data folder. The store keeps its
  // writes from here on, under the name `id`, until this ends.
  [[nodiscard]] static Result<std::unique_ptr<Capture>> Take(const Sources& sources,
                                                             const std::string& id,
                                                             std::filesystem::path links);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  const Manifest& manifest() const { return manifest_; }

  // By their places in the manifest, and in the file.
  [[nodiscard]] Result<std::string> ReadPiece(std::size_t file, std::size_t piece) const;

 private:
  using Opener = std::function<Result<std::shared_ptr<const ReadableFile>>()>;
  using Reader = std::function<Result<std::string>(std::uint64_t offset, std::size_t bytes)>;

  struct Contents {
    Reader read;
    std::function<Status()> check;  // Null if the file has no checksums.
  };

  Capture(const Sources& sources, const std::string& id, std::filesystem::path links)
      : sources_(sources),
        links_(std::move(links)),
        manifest_{.id = id, .warehouse = sources.warehouse} {}

  [[nodiscard]] Status TakeAll();
  [[nodiscard]] Status AddImage();
  [[nodiscard]] Status AddTable(const store::Container& container);
  [[nodiscard]] Status CheckNoTableWasMissed() const;
  [[nodiscard]] Status AddFolder(const std::filesystem::path& folder, const std::string& name);
  [[nodiscard]] Status AddLocalFile(const std::filesystem::path& file, const std::string& name);
  [[nodiscard]] Status AddObjects(const std::shared_ptr<lake::ObjectStore>& objects,
                                  const std::string& folder);
  void Add(File file, Opener open);

  const Sources& sources_;
  const std::filesystem::path links_;
  Manifest manifest_;
  std::vector<Contents> contents_;  // One for each file.
};

}  // namespace parallax::backup
