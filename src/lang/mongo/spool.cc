#include "lang/mongo/spool.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include <fcntl.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/file_system.h"
#include "base/memory.h"
#include "lang/mongo/errors.h"
#include "lang/mongo/limits.h"

namespace parallax::lang::mongo {

namespace {

class HeldResult final : public Stream {
 public:
  HeldResult(std::unique_ptr<GatheringStream> result, std::filesystem::path folder)
      : result_(std::move(result)), folder_(std::move(folder)) {}
  ~HeldResult() override { all_bytes_ -= bytes_.value_or(0); }

  Result<bson::Value> Next() override {
    if (reader_) {
      ASSIGN_OR_RETURN(const auto document, reader_->Next());
      return document ? bson::Value::Object(*document) : bson::Value();
    }
    Result<bson::Value> document = result_->Next();
    if (bytes_ || !document || !document->exists()) return document;
    bytes_ = result_->held_bytes();
    // Idle results must leave some of the memory that can be kept for work that is under way.
    const bool fits = (all_bytes_ += *bytes_) <= memory::Affordable(kMostHeldBytes, 8);
    if (fits || *bytes_ <= kSpoolBlockBytes || folder_.empty()) return document;
    RETURN_IF_ERROR(MoveToFile(*document));
    return Next();
  }

 private:
  Status MoveToFile(bson::Value first) {
    Spool& spool = spool_.emplace(folder_, kSpoolBlockBytes / 4);
    const auto append = [&](bson::Value document) { return spool.Append(document.bytes()); };
    RETURN_IF_ERROR(append(first));
    RETURN_IF_ERROR(Drain(*result_, append));
    result_.reset();
    all_bytes_ -= std::exchange(*bytes_, 0);
    reader_.emplace(spool);
    return {};
  }

  static inline std::atomic<std::size_t> all_bytes_ = 0;

  std::unique_ptr<GatheringStream> result_;
  const std::filesystem::path folder_;
  std::optional<std::size_t> bytes_;  // Its part of all_bytes_, once that is known.
  std::optional<Spool> spool_;
  std::optional<Spool::Reader> reader_;
};

}  // namespace

StreamPtr HeldOrSpooled(std::unique_ptr<GatheringStream> result, std::filesystem::path folder) {
  return std::make_unique<HeldResult>(std::move(result), std::move(folder));
}

Status CheckCanSpill(const std::filesystem::path& folder) {
  if (!folder.empty()) return {};
  return Refuse(Code::kQueryExceededMemoryLimitNoDiskUseAllowed,
                "A stage needs more than {} MiB of memory, and is not allowed to use the disk",
                kMostStageBytes / limits::kMebibyte);
}

Status Spool::Append(std::string_view record) {
  AppendLittleEndian(tail_, static_cast<std::uint32_t>(record.size()));
  tail_ += record;
  if (tail_.size() > memory_bytes_) return Spill();
  if (tail_.size() <= kSpoolBlockBytes) return {};
  Status room = claim_.Resize(2 * tail_.size());  // It doubles as it grows.
  if (room || folder_.empty()) return room;
  memory_bytes_ = kSpoolBlockBytes;
  RETURN_IF_ERROR(Spill());
  tail_.shrink_to_fit();
  claim_.Insist(0);
  return {};
}

Status Spool::Spill() {
  if (!file_) {
    RETURN_IF_ERROR(CheckCanSpill(folder_));
    RETURN_IF_ERROR(FileSystem::Local().CreateFolder(folder_));
    std::string name = folder_ / "spool-XXXXXX";
    const int number = mkostemp(name.data(), O_CLOEXEC);
    if (number < 0) return FailedCall("create a file in", folder_);
    file_.emplace(number);
    unlink(name.c_str());
  }
  for (std::string_view rest = tail_; !rest.empty();) {
    const ssize_t written = write(file_->get(), rest.data(), rest.size());
    if (written < 0) return FailedCall("write a file in", folder_);
    rest.remove_prefix(written);
  }
  file_bytes_ += tail_.size();
  tail_.clear();
  return {};
}

Result<std::optional<std::string_view>> Spool::Reader::Next() {
  if (offset_ == spool_->file_bytes_ + spool_->tail_.size()) return std::nullopt;
  ASSIGN_OR_RETURN(const std::string_view size, Take(sizeof(std::uint32_t)));
  return Take(LoadLittleEndian<std::uint32_t>(size));
}

Result<std::string_view> Spool::Reader::Take(std::size_t size) {
  const std::uint64_t start = std::exchange(offset_, offset_ + size);
  const std::uint64_t file_bytes = spool_->file_bytes_;
  if (start >= file_bytes) return std::string_view(spool_->tail_).substr(start - file_bytes, size);
  if (offset_ > block_offset_ + block_.size()) {
    block_offset_ = start;
    block_.resize(std::min(std::max(size, kSpoolBlockBytes), file_bytes - start));
    const ssize_t read = pread(spool_->file_->get(), block_.data(), block_.size(), start);
    if (read != std::ssize(block_)) return FailedCall("read a file in", spool_->folder_);
  }
  return std::string_view(block_).substr(start - block_offset_, size);
}

}  // namespace parallax::lang::mongo
