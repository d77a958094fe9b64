#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "base/file_system.h"
#include "base/result.h"
#include "jobs/pipeline.h"
#include "jobs/preset.h"

namespace parallax::jobs::archive {

// A folder in which each file appears whole, and together with its checkpoint. Not thread-safe.
//
// A file is written under a hidden name that holds its checkpoint. Replacing the *marker* then
// commits both, and the file is renamed. After a crash, Open finishes that rename or drops the
// file. Nothing depends on the files themselves, so they can be moved away.
class Folder {
 public:
  Folder(FileSystem& files, std::filesystem::path path, JobId job)
      : files_(files), path_(std::move(path)), job_(job) {}

  // Fails if another job has written here, or if anything else has.
  [[nodiscard]] Status CheckIsFree() const {
    return ReadMarker().transform([](const Marker&) {});
  }

  // Comes first, and again after any failure. Makes the folder if there is none.
  [[nodiscard]] Result<Checkpoint> Open();

  bool Has(const std::string& name) const { return files_.Open(path_ / name).has_value(); }

  // Adds or replaces a file. `write` must sync it.
  using Writer = std::function<Status(std::unique_ptr<WritableFile>)>;
  [[nodiscard]] Status Commit(const Checkpoint& checkpoint, const std::string& name,
                              const Writer& write);
  // Only moves the checkpoint.
  [[nodiscard]] Status Commit(const Checkpoint& checkpoint);

  // Moves the files into a subfolder, and forgets the checkpoint. They may hold history that is
  // nowhere else, so they are never removed.
  [[nodiscard]] Status SetFilesAside();

 private:
  struct Marker {
    Checkpoint checkpoint;
    std::string file;  // That was committed with it, if any.
    std::int64_t replays = 0;
  };

  [[nodiscard]] Result<Marker> ReadMarker() const;
  [[nodiscard]] Status WriteMarker(const Marker& marker);
  [[nodiscard]] Status ShowCommittedFile();

  FileSystem& files_;
  const std::filesystem::path path_;
  const JobId job_;
  Marker marker_;
};

}  // namespace parallax::jobs::archive
