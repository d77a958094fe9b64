#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backup/manifest.h"
#include "base/descriptor.h"
#include "base/result.h"

namespace parallax::backup {

// A folder with the backups of one account, which share their pieces. Not thread-safe.
//
//   parallax-backups   the series' id; also the lock
//   NUMBER.manifest    a backup: its Manifest, and then a line with the checksum of that
//   pieces/HASH
//
// A piece is durable before any manifest names it, and is removed only after the last has gone.
class Series {
 public:
  enum class Access : std::uint8_t {
    kLook,    // At manifests alone. It needs no lock.
    kRead,    // No other process may be changing it.
    kChange,  // No other process may be using it.
    kCreate,  // The same, and an empty or missing folder becomes a series.
  };

  [[nodiscard]] static Result<Series> Open(const std::filesystem::path& folder, Access access);

  const std::filesystem::path& folder() const { return folder_; }
  const std::string& id() const { return id_; }
  const std::vector<std::int64_t>& numbers() const { return numbers_; }  // Oldest first.

  // These name the file that is missing or damaged.
  [[nodiscard]] Result<Manifest> ReadManifest(std::int64_t number) const;
  [[nodiscard]] Result<std::string> ReadPiece(const Piece& piece) const;

  bool HasPiece(const Piece& piece) const;  // It looks only at the size.
  [[nodiscard]] Result<Piece> PutPiece(std::string_view bytes);
  // Keeps a damaged piece from being shared, so that the next backup copies it again.
  [[nodiscard]] Status SetAside(const Piece& piece);

  // Gives its number.
  [[nodiscard]] Result<std::int64_t> Add(const Manifest& manifest);

  // Removes all but the last `kept` backups, and whatever those do not need.
  struct Pruned {
    std::size_t backups = 0;
    std::uint64_t bytes = 0;
  };
  [[nodiscard]] Result<Pruned> Prune(std::size_t kept);

  std::uint64_t new_bytes() const { return new_bytes_; }  // That PutPiece has written.

 private:
  Series(std::filesystem::path folder, Descriptor lock)
      : folder_(std::move(folder)), lock_(std::move(lock)) {}

  std::filesystem::path PathOf(std::int64_t number) const;
  std::filesystem::path PathOf(const Piece& piece) const { return folder_ / "pieces" / piece.hash; }

  std::filesystem::path folder_;
  Descriptor lock_;
  std::string id_;
  std::vector<std::int64_t> numbers_;
  std::uint64_t new_bytes_ = 0;
};

}  // namespace parallax::backup
