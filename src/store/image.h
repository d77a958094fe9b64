#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "store/types.h"

// What backups ask of the store. An *image* is a folder that opens as the store was at one moment.
// The *writes* that follow it are RocksDB's own batches, so they have all that the change log
// lacks: the catalog, memos, notes, and the containers that have since been deleted.
namespace parallax::store {

class Rocks;

struct Image {
  Sequence sequence = 0;
  std::uint64_t version = 0;  // Its place among the writes.
  Timestamp time;             // It has every write acknowledged before this, and none from after.
};

// Not thread-safe. Must not outlive the store.
class WriteReader {
 public:
  virtual ~WriteReader() = default;

  // About `budget_bytes` of writes, for ImageEditor::Replay. Empty at the end. Fails with kExpired
  // if the next write is no longer kept.
  [[nodiscard]] virtual Result<std::string> Next(std::size_t budget_bytes) = 0;
};

// Thread-safe. Names of holds must be fit for files.
class Imager {
 public:
  Imager(Rocks& rocks, const Clock& clock) : rocks_(rocks), clock_(clock) {}

  // Does the slow part of taking an image, and keeps the writes from now on under this name.
  [[nodiscard]] Status Prepare(const std::string& hold);

  // Makes `folder`, which must be on the store's file system: it is mostly hard links.
  [[nodiscard]] Result<Image> Take(const std::filesystem::path& folder);

  // As those of WriteHistory.
  void Release(const std::string& hold);
  [[nodiscard]] Status Keep(const std::string& hold, const std::string& lasting_name);
  bool IsHeld(const std::string& hold) const;

  // The writes that lead from one image's version to another's.
  std::unique_ptr<WriteReader> ReadWrites(std::uint64_t after, std::uint64_t through) const;

 private:
  Rocks& rocks_;
  const Clock& clock_;
};

// Reads a file of an image, and fails if it does not match its checksums. Only the sorted tables,
// which hold all but the last few writes, are examined.
[[nodiscard]] Status CheckImageFile(const std::filesystem::path& file);

// Changes a store that is not open. Not thread-safe.
class ImageEditor {
 public:
  [[nodiscard]] static Result<std::unique_ptr<ImageEditor>> Open(
      const std::filesystem::path& folder);
  ~ImageEditor();

  // Reads every file, and names one that fails its checksums.
  [[nodiscard]] Status CheckFiles() const;

  // Applies the next writes. Gives false on meeting one from after `until`, which it leaves out.
  // It also leaves out the trimming of the log, so that a follower can go on from where it was in
  // the image, and the notes whose names have one of `fixed_notes` at their start.
  [[nodiscard]] Result<bool> Replay(std::string_view writes, Timestamp until,
                                    std::span<const std::string_view> fixed_notes);

 private:
  explicit ImageEditor(std::unique_ptr<Rocks> rocks);

  const std::unique_ptr<Rocks> rocks_;
  std::uint64_t version_;  // As the writes count, since some are left out.
};

}  // namespace parallax::store
