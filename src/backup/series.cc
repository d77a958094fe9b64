#include "backup/series.h"

#include <algorithm>
#include <cerrno>
#include <set>
#include <span>
#include <system_error>

#include <fcntl.h>
#include <sys/file.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"

namespace parallax::backup {
namespace {

constexpr std::string_view kSeriesFile = "parallax-backups";
constexpr std::string_view kManifestEnding = ".manifest";

std::string ChecksumOf(std::string_view bytes) { return AsciiLower(EncodeHex(Sha256(bytes))); }

// The file is made empty, and is given its id under the lock.
Result<Descriptor> OpenSeriesFile(const std::filesystem::path& folder, bool may_create) {
  auto file = Descriptor::Open(folder / kSeriesFile, may_create ? O_RDWR : O_RDONLY);
  if (file || file.error().code != ErrorCode::kNotFound) return file;
  if (!may_create) return Fail(ErrorCode::kNotFound, "{} has no backups", folder.string());
  RETURN_IF_ERROR(FileSystem::Local().CreateFolder(folder));
  ASSIGN_OR_RETURN(std::vector<std::string> names, FileSystem::Local().List(folder));
  std::erase(names, "lost+found");
  if (!names.empty()) {
    return Fail(ErrorCode::kAlreadyExists, "{} is neither empty nor a folder of backups",
                folder.string());
  }
  return Descriptor::Open(folder / kSeriesFile, O_RDWR | O_CREAT);
}

Status LockSeries(const Descriptor& file, const std::filesystem::path& folder, int kind) {
  if (::flock(file.get(), kind | LOCK_NB) == 0) return {};
  if (errno != EWOULDBLOCK) return FailedCall("lock", folder);
  return Fail(ErrorCode::kUnavailable, "{} is in use by another backup, restore, check or prune",
              folder.string());
}

}  // namespace

Result<Series> Series::Open(const std::filesystem::path& folder, Access access) {
  FileSystem& files = FileSystem::Local();
  if (folder.empty()) return Fail(ErrorCode::kInvalidArgument, "the backups need a folder");
  if (folder.native().contains("://")) {
    return Fail(ErrorCode::kUnsupported,
                "backups go in a local folder: object storage is not supported");
  }
  ASSIGN_OR_RETURN(Descriptor lock, OpenSeriesFile(folder, access == Access::kCreate));
  if (access != Access::kLook)
    RETURN_IF_ERROR(LockSeries(lock, folder, access == Access::kRead ? LOCK_SH : LOCK_EX));
  Series series(folder, std::move(lock));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, files.List(folder));
  for (const std::string& name : names) {
    const auto number = ParseNumber<std::int64_t>(name.substr(0, name.find('.')));
    if (number && series.PathOf(*number).filename() == name) series.numbers_.push_back(*number);
  }
  std::ranges::sort(series.numbers_);
  if (access != Access::kCreate) return series;

  ASSIGN_OR_RETURN(const std::string text, files.ReadWhole(folder / kSeriesFile));
  series.id_ = TrimWhitespace(text);
  if (!IsId(series.id_)) {
    if (!series.numbers_.empty())
      return Fail(ErrorCode::kCorruption, "{} is damaged", (folder / kSeriesFile).string());
    series.id_ = NewId();
    ASSIGN_OR_RETURN(const auto file, files.Create(folder / kSeriesFile));
    RETURN_IF_ERROR(file->Append(series.id_ + '\n').and_then([&] { return file->Sync(); }));
  }
  RETURN_IF_ERROR(files.CreateFolder(folder / "pieces"));
  return series;
}

std::filesystem::path Series::PathOf(std::int64_t number) const {
  return folder_ / Formatted("{:06}{}", number, kManifestEnding);
}

Result<Manifest> Series::ReadManifest(std::int64_t number) const {
  const std::filesystem::path path = PathOf(number);
  ASSIGN_OR_RETURN(const std::string text, FileSystem::Local().ReadWhole(path));
  const std::vector<std::string_view> lines = Split(text, '\n');
  if (lines.size() != 3 || lines[1] != ChecksumOf(lines[0]))
    return Fail(ErrorCode::kCorruption, "{} is damaged", path.string());
  Result<Manifest> manifest = Manifest::Decode(lines[0]);
  if (manifest) return manifest;
  return WithContext(Formatted("cannot read {}", path.string()), manifest.error());
}

Result<std::string> Series::ReadPiece(const Piece& piece) const {
  Result<std::string> bytes = FileSystem::Local().ReadWhole(PathOf(piece));
  if (!bytes && bytes.error().code == ErrorCode::kNotFound)
    return Fail(ErrorCode::kNotFound, "{} is missing", PathOf(piece).string());
  if (bytes && ChecksumOf(*bytes) != piece.hash)
    return Fail(ErrorCode::kCorruption, "{} is damaged", PathOf(piece).string());
  return bytes;
}

bool Series::HasPiece(const Piece& piece) const {
  std::error_code missing;
  return std::filesystem::file_size(PathOf(piece), missing) == piece.bytes && !missing;
}

Result<Piece> Series::PutPiece(std::string_view bytes) {
  Piece piece{ChecksumOf(bytes), bytes.size()};
  if (ReadPiece(piece)) return piece;
  RETURN_IF_ERROR(FileSystem::Local().WriteAtomically(PathOf(piece), bytes));
  new_bytes_ += bytes.size();
  return piece;
}

Status Series::SetAside(const Piece& piece) {
  return FileSystem::Local().Rename(PathOf(piece), PathOf(piece) += ".damaged");
}

Result<std::int64_t> Series::Add(const Manifest& manifest) {
  const std::int64_t number = numbers_.empty() ? 1 : numbers_.back() + 1;
  const std::string text = manifest.Encode();
  // A backup that was killed may have left a piece whose name is not yet durable.
  RETURN_IF_ERROR(FileSystem::Local().SyncFolder(folder_ / "pieces"));
  RETURN_IF_ERROR(FileSystem::Local().WriteAtomically(
      PathOf(number), Formatted("{}\n{}\n", text, ChecksumOf(text))));
  return numbers_.emplace_back(number);
}

Result<Series::Pruned> Series::Prune(std::size_t kept) {
  FileSystem& files = FileSystem::Local();
  Pruned pruned{.backups = numbers_.size() - std::min(kept, numbers_.size())};
  std::set<std::string> needed;
  std::string previous;
  for (const std::int64_t number : std::span(numbers_).subspan(pruned.backups)) {
    ASSIGN_OR_RETURN(const Manifest manifest, ReadManifest(number));
    for (const File& file : manifest.files) {
      for (const Piece& piece : file.pieces) needed.insert(piece.hash);
    }
    if (std::exchange(previous, manifest.id) != manifest.follows) continue;
    for (const Piece& piece : manifest.writes) needed.insert(piece.hash);
  }
  for (std::size_t i = 0; i < pruned.backups; ++i) {
    RETURN_IF_ERROR(files.Remove(PathOf(numbers_.front())));
    numbers_.erase(numbers_.begin());
  }
  RETURN_IF_ERROR(files.SyncFolder(folder_));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, files.List(folder_ / "pieces"));
  for (const std::string& name : names) {
    if (needed.contains(name)) continue;
    const std::filesystem::path path = PathOf(Piece{name});
    if (const auto file = files.Open(path)) pruned.bytes += (*file)->size();
    RETURN_IF_ERROR(files.Remove(path));
  }
  return pruned;
}

}  // namespace parallax::backup
