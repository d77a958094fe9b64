#include "lake/sealed_parquet.h"

#include <algorithm>
#include <utility>

#include <parquet/arrow/writer.h>
#include <xxhash.h>

#include "base/encoding.h"
#include "base/limits.h"
#include "lake/arrow_bridge.h"

namespace parallax::lake {
namespace {

using BlockChecksum = std::uint32_t;

constexpr std::uint64_t kSealedBlockBytes = 16 * limits::kKibibyte;
constexpr std::string_view kSealMark = "PLXSEAL1";
constexpr std::size_t kTrailerBytes = 8;  // The length of the metadata, and "PAR1".

BlockChecksum ChecksumOfBlock(std::string_view block, std::uint64_t number) {
  return static_cast<BlockChecksum>(XXH3_64bits_withSeed(block.data(), block.size(), number));
}

std::uint64_t FooterBytes(std::string_view ending) {
  return LoadLittleEndian<std::uint32_t>(ending.substr(ending.size() - kTrailerBytes)) +
         kTrailerBytes;
}

class UnsealedFile final : public ReadableFile {
 public:
  UnsealedFile(std::unique_ptr<ReadableFile> file, std::uint64_t seal_offset, std::string seal)
      : file_(std::move(file)), seal_offset_(seal_offset), seal_(std::move(seal)) {}

  std::uint64_t size() const override { return file_->size() - seal_.size(); }

  Status ReadAt(std::uint64_t offset, std::span<char> out) const override {
    if (offset > size() || out.size() > size() - offset)
      return Fail(ErrorCode::kCorruption, "it is cut short");
    const std::uint64_t start = offset / kSealedBlockBytes * kSealedBlockBytes;
    const std::uint64_t end = std::min(size(), (offset + out.size() + kSealedBlockBytes - 1) /
                                                   kSealedBlockBytes * kSealedBlockBytes);
    std::string blocks;
    blocks.resize_and_overwrite(end - start, [](char*, std::size_t bytes) { return bytes; });
    const std::uint64_t split = std::clamp(seal_offset_, start, end);
    if (split > start)
      RETURN_IF_ERROR(file_->ReadAt(start, std::span(blocks).first(split - start)));
    if (split < end)
      RETURN_IF_ERROR(file_->ReadAt(split + seal_.size(), std::span(blocks).last(end - split)));

    for (std::uint64_t at = start; at < end; at += kSealedBlockBytes) {
      const std::uint64_t number = at / kSealedBlockBytes;
      const std::string_view block = std::string_view(blocks).substr(at - start, kSealedBlockBytes);
      const std::string_view stored =
          std::string_view(seal_).substr(number * sizeof(BlockChecksum));
      if (ChecksumOfBlock(block, number) != LoadLittleEndian<BlockChecksum>(stored))
        return Fail(ErrorCode::kCorruption, "it is damaged near byte {}", at);
    }
    blocks.copy(out.data(), out.size(), offset - start);
    return {};
  }

 private:
  const std::unique_ptr<ReadableFile> file_;
  const std::uint64_t seal_offset_;
  const std::string seal_;  // The checksums and the mark.
};

}  // namespace

arrow::Status SealingOutput::Write(const void* bytes, std::int64_t count) {
  const std::string_view all(static_cast<const char*>(bytes), static_cast<std::size_t>(count));
  size_ += count;
  for (std::string_view rest = all; !rest.empty();) {
    const std::string_view piece = rest.substr(0, kSealedBlockBytes - block_.size());
    rest.remove_prefix(piece.size());
    const std::string_view block = piece.size() == kSealedBlockBytes ? piece : block_.append(piece);
    if (block.size() == kSealedBlockBytes) AddChecksum(block);
  }
  if (!is_ending_) return file_->Write(bytes, count);
  ending_ += all;
  return arrow::Status::OK();
}

void SealingOutput::AddChecksum(std::string_view block) {
  AppendLittleEndian(checksums_, ChecksumOfBlock(block, checksums_.size() / sizeof(BlockChecksum)));
  block_.clear();
}

Result<std::int64_t> SealingOutput::Finish(parquet::arrow::FileWriter& writer) {
  is_ending_ = true;
  RETURN_IF_ERROR(FromArrow(writer.Close()));
  if (!block_.empty()) AddChecksum(block_);
  checksums_ += kSealMark;
  ending_.insert(ending_.size() - FooterBytes(ending_), checksums_);
  RETURN_IF_ERROR(FromArrow(file_->Write(ending_.data(), std::ssize(ending_))));
  RETURN_IF_ERROR(FromArrow(file_->Close()));
  return size_ + std::ssize(checksums_);
}

Result<std::unique_ptr<ReadableFile>> Unseal(std::unique_ptr<ReadableFile> file, Seal seal) {
  const std::uint64_t size = file->size();
  if (size > kTrailerBytes + kSealMark.size()) {
    constexpr std::uint64_t kPerBlock = kSealedBlockBytes + sizeof(BlockChecksum);
    const std::uint64_t blocks = (size - kSealMark.size() + kPerBlock - 1) / kPerBlock;
    std::string trailer(kTrailerBytes, '\0');
    RETURN_IF_ERROR(file->ReadAt(size - trailer.size(), trailer));
    std::string found(blocks * sizeof(BlockChecksum) + kSealMark.size(), '\0');
    if (const std::uint64_t from_end = FooterBytes(trailer) + found.size(); from_end <= size) {
      RETURN_IF_ERROR(file->ReadAt(size - from_end, found));
      if (found.ends_with(kSealMark))
        return std::make_unique<UnsealedFile>(std::move(file), size - from_end, std::move(found));
    }
  }
  if (seal == Seal::kIfPresent) return file;
  return Fail(ErrorCode::kCorruption, "it is damaged or cut short, or another program wrote it");
}

}  // namespace parallax::lake
