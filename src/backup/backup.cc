#include "backup/backup.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "base/format.h"

namespace parallax::backup {
namespace {

Status CopyFiles(const RemoteSnapshot& snapshot, const Manifest* previous, Series& series,
                 Manifest& manifest, const Progress& progress) {
  std::map<std::string_view, const File*> known;
  if (previous != nullptr) {
    for (const File& file : previous->files) known[file.path] = &file;
  }
  const std::uint64_t total = manifest.CountBytes();
  std::uint64_t done = 0;
  for (std::size_t index = 0; index < manifest.files.size(); ++index) {
    File& file = manifest.files[index];
    const File* before = known[file.path];
    const bool is_same = before != nullptr && !file.tag.empty() && before->tag == file.tag &&
                         before->bytes == file.bytes && before->pieces.size() == file.CountPieces();
    file.pieces.clear();
    for (std::size_t piece = 0; piece < file.CountPieces(); ++piece) {
      if (is_same && series.HasPiece(before->pieces[piece])) {
        file.pieces.push_back(before->pieces[piece]);
      } else {
        ASSIGN_OR_RETURN(const std::string bytes, snapshot.ReadPiece(index, piece));
        ASSIGN_OR_RETURN(file.pieces.emplace_back(), series.PutPiece(bytes));
      }
      done += file.pieces.back().bytes;
      if (progress) progress(done, total);
    }
  }
  return {};
}

Status CopyWrites(const RemoteSnapshot& snapshot, Series& series, Manifest& manifest) {
  manifest.writes.clear();
  while (!manifest.follows.empty()) {
    ASSIGN_OR_RETURN(const std::string bytes, snapshot.ReadWrites(manifest.writes.size()));
    if (bytes.empty()) break;
    if (bytes == kLostWrites) {
      manifest.follows.clear();
      manifest.writes.clear();
    } else {
      ASSIGN_OR_RETURN(manifest.writes.emplace_back(), series.PutPiece(bytes));
    }
  }
  return {};
}

}  // namespace

Result<Backup> TakeBackup(const Send& server, Series& series, const Progress& progress) {
  std::optional<Manifest> last;
  if (!series.numbers().empty()) {
    Result<Manifest> read = series.ReadManifest(series.numbers().back());
    if (!read) {
      return Fail(read.error().code, "{}: remove it, or back up to a new folder",
                  read.error().message);
    }
    last = *std::move(read);
  }
  const Manifest* previous = last ? &*last : nullptr;
  ASSIGN_OR_RETURN(const auto snapshot, RemoteSnapshot::Begin(server, series.id(), previous));
  Backup backup{.manifest = snapshot->manifest()};
  RETURN_IF_ERROR(CopyWrites(*snapshot, series, backup.manifest));
  RETURN_IF_ERROR(CopyFiles(*snapshot, previous, series, backup.manifest, progress));
  ASSIGN_OR_RETURN(backup.number, series.Add(backup.manifest));
  if (const Status finished = snapshot->Finish(); !finished) {
    return WithContext(Formatted("backup {} is whole, but the server may not keep the writes that "
                                 "follow it",
                                 backup.number),
                       finished.error());
  }
  return backup;
}

std::vector<Finding> CheckBackups(Series& series, const Progress& progress) {
  std::map<std::string, std::string> faults;  // Of each piece that has been read, by its hash.
  std::vector<Finding> findings;
  std::string previous;
  for (const std::int64_t number : series.numbers()) {
    if (progress) progress(findings.size(), series.numbers().size());
    Finding& finding = findings.emplace_back(number);
    const auto check = [&](std::span<const Piece> pieces, std::string_view what) {
      for (const Piece& piece : pieces) {
        const auto [fault, is_new] = faults.try_emplace(piece.hash);
        if (const auto read = is_new ? series.ReadPiece(piece) : ""; !read) {
          fault->second = read.error().message;
          // The folder may be read-only, and then no backup can share the piece either.
          if (read.error().code == ErrorCode::kCorruption) std::ignore = series.SetAside(piece);
        }
        if (!fault->second.empty())
          finding.faults.push_back(Formatted("{}: {}", what, fault->second));
      }
    };
    const Result<Manifest> manifest = series.ReadManifest(number);
    if (!manifest) {
      finding.faults.push_back(manifest.error().message);
      continue;
    }
    for (const File& file : manifest->files) check(file.pieces, file.path);
    if (std::exchange(previous, manifest->id) == manifest->follows)
      check(manifest->writes, "the writes since the backup before");
  }
  return findings;
}

}  // namespace parallax::backup
