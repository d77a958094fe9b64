#include "lake/sealed_json.h"

#include <algorithm>

#include <xxhash.h>

#include "base/format.h"
#include "base/limits.h"
#include "base/memory_file.h"

namespace parallax::lake {
namespace {

constexpr std::string_view kChecksumKey = R"("parallaxChecksum":")";

std::string ChecksumMember(std::uint64_t hash) {
  return Formatted(R"({}{:016x}",)", kChecksumKey, hash);
}

Result<std::uint64_t> HashFrom(const ReadableFile& file, std::uint64_t offset) {
  std::uint64_t hash = 0;
  for (std::string piece; offset < file.size(); offset += piece.size()) {
    piece.resize(std::min<std::uint64_t>(file.size() - offset, limits::kMebibyte));
    RETURN_IF_ERROR(file.ReadAt(offset, piece));
    hash = XXH3_64bits_withSeed(piece.data(), piece.size(), hash);
  }
  return hash;
}

}  // namespace

std::string SealJson(std::string_view text, std::string_view opening) {
  const std::string_view rest = text.substr(opening.size());
  const std::uint64_t hash = HashFrom(MemoryFile(std::string(rest)), 0).value_or(0);
  return Formatted("{}{}{}", opening, ChecksumMember(hash), rest);
}

Status CheckSealedJson(const ReadableFile& file, std::string_view opening, Seal seal) {
  if (file.size() == 0) return Fail(ErrorCode::kCorruption, "it is empty");
  std::string head(std::min(file.size(), opening.size() + ChecksumMember(0).size()), '\0');
  RETURN_IF_ERROR(file.ReadAt(0, head));
  if (!head.starts_with(std::string(opening).append(kChecksumKey))) {
    if (seal == Seal::kIfPresent) return {};
    return Fail(ErrorCode::kCorruption, "it is damaged, or another program wrote it");
  }
  ASSIGN_OR_RETURN(const std::uint64_t hash, HashFrom(file, head.size()));
  if (head.ends_with(ChecksumMember(hash))) return {};
  return Fail(ErrorCode::kCorruption, "it is damaged or cut short");
}

Result<std::string> ReadSealedJson(FileSystem& files, const std::filesystem::path& path,
                                   std::string_view opening) {
  ASSIGN_OR_RETURN(std::string text, files.ReadWhole(path));
  const Status checked = CheckSealedJson(MemoryFile(text), opening, Seal::kRequired);
  if (!checked) return WithContext(path.string(), checked.error());
  return text;
}

}  // namespace parallax::lake
