#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/result.h"
#include "store/image.h"

namespace parallax::backup {

// Files travel, and are kept, in pieces of this size.
inline constexpr std::size_t kPieceBytes = 4 * limits::kMebibyte;

// The first step of a path in a manifest.
inline constexpr std::string_view kStoreFolder = "store";
inline constexpr std::string_view kLakeFolder = "lake";
inline constexpr std::string_view kSpoolFolder = "flows";

inline constexpr std::string_view kWarehouseFolder = "warehouse";  // Within the lake.

struct Piece {
  std::string hash;  // SHA-256, in hexadecimal.
  std::uint64_t bytes = 0;
};

struct File {
  std::size_t CountPieces() const { return (bytes + kPieceBytes - 1) / kPieceBytes; }

  std::string path;  // As in a data folder with its own lake.
  std::uint64_t bytes = 0;
  std::string
      tag;  // While this, the path and the size stay the same, so do the contents. Or empty.
  std::vector<Piece> pieces;  // Only once it is in a backup.
};

// A server at one moment: what it offers as a snapshot, and what a backup keeps of that.
struct Manifest {
  // Refuses a path or a name that could lead out of its folder.
  [[nodiscard]] static Result<Manifest> Decode(std::string_view json);
  std::string Encode() const;

  std::uint64_t CountBytes() const;  // Of its files.

  std::string id;
  store::Image image;
  std::map<std::string, std::int64_t> tables;  // Delta versions, by the names of their folders.
  std::vector<File> files;
  std::string warehouse;  // Where the server has Spark's tables.

  // The id of an earlier backup, if all the writes from that one to this are at hand.
  std::string follows;
  std::vector<Piece> writes;  // Only in a backup.
};

// Ids of snapshots, and of series of backups, are random and fit for names of files.
std::string NewId();
bool IsId(std::string_view text);

// Writes are compressed, since they have each document twice.
[[nodiscard]] Result<std::string> CompressWrites(std::string_view writes);
[[nodiscard]] Result<std::string> DecompressWrites(std::string_view piece);

// A piece that stands for writes that the server turns out to have lost.
inline constexpr std::string_view kLostWrites = "lost";

}  // namespace parallax::backup
