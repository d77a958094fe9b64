#include "flow/connectors/spool.h"

#include <tuple>

#include "base/encoding.h"
#include "base/limits.h"
#include "base/output_freeze.h"

// In the file, each block follows its size.
namespace parallax::flow {

Spool::~Spool() {
  if (is_kept_ || (!output_ && !input_)) return;
  const std::shared_lock thawed(OutputFreeze());
  std::ignore = FileSystem::Local().Remove(path_);
}

Result<std::unique_ptr<Spool>> Spool::Reopen(const std::filesystem::path& path) {
  auto spool = std::make_unique<Spool>(path, 0);
  spool->SetKept(true);
  ASSIGN_OR_RETURN(spool->input_, FileSystem::Local().Open(path));
  std::string size(sizeof(std::uint64_t), '\0');
  for (std::uint64_t at = 0; at < spool->input_->size();) {
    RETURN_IF_ERROR(spool->input_->ReadAt(at, size));
    const auto bytes = LoadLittleEndian<std::uint64_t>(size);
    at += size.size();
    if (bytes > spool->input_->size() - at)
      return Fail(ErrorCode::kCorruption, "{} is damaged", path.string());
    spool->extents_.emplace_back(at, bytes);
    at += bytes;
  }
  return spool;
}

Status Spool::EndRecord(std::size_t bytes) {
  constexpr std::size_t kOverhead = 32;  // It keeps a block of tiny records short too.
  ++records_;
  open_bytes_ += bytes + kOverhead;
  return open_bytes_ < limits::kMebibyte ? Status() : EndBlock();
}

Status Spool::EndBlock() {
  if (std::exchange(open_bytes_, 0) == 0) return {};
  blocks_.push_back(std::exchange(open_block_, {}).Finish());
  if (output_ == nullptr) {
    if (blocks_.size() <= blocks_in_memory_) return {};
    RETURN_IF_ERROR(FileSystem::Local().CreateFolder(path_.parent_path()));
    ASSIGN_OR_RETURN(output_, FileSystem::Local().Create(path_));
  }
  for (const std::string& block : std::exchange(blocks_, {})) {
    std::string size;
    AppendLittleEndian<std::uint64_t>(size, block.size());
    RETURN_IF_ERROR(output_->Append(size));
    RETURN_IF_ERROR(output_->Append(block));
    const std::uint64_t end = extents_.empty() ? 0 : extents_.back().first + extents_.back().second;
    extents_.emplace_back(end + size.size(), block.size());
  }
  return {};
}

Status Spool::Finish(bool is_durable) {
  RETURN_IF_ERROR(EndBlock());
  if (output_ == nullptr) return {};
  if (is_durable) {
    RETURN_IF_ERROR(output_->Sync());
    RETURN_IF_ERROR(FileSystem::Local().SyncFolder(path_.parent_path()));
  }
  ASSIGN_OR_RETURN(input_, FileSystem::Local().Open(path_));
  output_.reset();
  return {};
}

Result<std::string> Spool::Read(std::size_t block) const {
  if (input_ == nullptr) return blocks_[block];
  std::string bytes(extents_[block].second, '\0');
  RETURN_IF_ERROR(input_->ReadAt(extents_[block].first, bytes));
  return bytes;
}

}  // namespace parallax::flow
