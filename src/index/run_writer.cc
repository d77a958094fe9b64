#include "index/run_writer.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/limits.h"
#include "base/memory_file.h"

namespace parallax::index {
namespace {

using format::AppendText;
using format::AppendVarint;
using format::PutVarint;

constexpr std::size_t kGroupBytes = 400;  // A seek decodes a whole group.
constexpr std::size_t kWriteBytes = 256 * limits::kKibibyte;

}  // namespace

void RunWriter::Add(const Entry& entry) {
  if (const PathId path = PathOf(entry.term); path != path_) {
    EndPath();
    path_ = path;
  }
  ++path_entries_;
  if (block_.size() >= format::kBlockBytes) EndBlock();
  if (groups_.empty() || group_entries_ == format::kGroupEntries ||
      block_.size() - groups_.back() >= kGroupBytes)
    StartGroup(entry);
  ++group_entries_;

  const bool is_same = entry.term == last_term_;
  const std::size_t shared =
      is_same ? entry.term.size()
              : std::ranges::mismatch(entry.term, last_term_).in1 - entry.term.begin();
  const std::string_view rest = entry.term.substr(shared);
  const std::size_t start = block_.size();
  block_.resize_and_overwrite(
      start + rest.size() + 4 * format::kMostVarintBytes + sizeof entry.rank,
      [&](char* block, std::size_t /*size*/) {
        char* out = PutVarint(PutVarint(block + start, shared), rest.size());
        out = std::ranges::copy(rest, out).out;
        out = PutVarint(out, entry.created - (is_same ? last_created_ : 0));
        out = PutVarint(out, entry.version - entry.created);
        std::memcpy(out, &entry.rank, sizeof entry.rank);
        return out + sizeof entry.rank - block;
      });
  if (!is_same) last_term_ = entry.term;
  last_created_ = entry.created;
}

void RunWriter::StartGroup(const Entry& first) {
  if (groups_.empty()) {
    AppendVarint(fences_, drained_bytes_ + out_.size());
    AppendText(fences_, first.term);
    AppendVarint(fences_, first.created);
  }
  groups_.push_back(block_.size());
  group_entries_ = 0;
  last_term_.clear();
}

void RunWriter::EndBlock() {
  if (groups_.empty()) return;
  for (const format::GroupOffset offset : groups_) AppendLittleEndian(block_, offset);
  AppendLittleEndian<format::GroupOffset>(block_, groups_.size());
  AppendLittleEndian(out_ += block_, format::ChecksumOf(block_));
  block_.clear();
  groups_.clear();
}

// The directory comes first, with one entry for each document.
void RunWriter::EndPath() {
  if (path_ == kDirectory) {
    documents_ = path_entries_;
  } else if (path_entries_ == documents_) {
    AppendLittleEndian(common_paths_, path_);
  }
  entries_ += std::exchange(path_entries_, 0);
}

void RunWriter::AppendSummary(const Stretch& stretch) {
  EndBlock();
  EndPath();
  const std::size_t start = out_.size();
  for (const std::uint64_t number : {stretch.after, stretch.through, documents_, entries_})
    AppendVarint(out_, number);
  std::string kills(stretch.kills.getSizeInBytes(), '\0');
  stretch.kills.write(kills.data());
  AppendText(out_, kills);
  AppendText(out_, common_paths_);
  out_ += fences_;
  AppendLittleEndian(out_, format::ChecksumOf(std::string_view(out_).substr(start)));
  AppendLittleEndian<std::uint64_t>(out_, drained_bytes_ + start);
}

Status RunWriter::Drain(WritableFile& file) {
  if (out_.size() < kWriteBytes) return {};
  RETURN_IF_ERROR(file.Append(out_));
  drained_bytes_ += out_.size();
  out_.clear();
  return {};
}

Status RunWriter::Finish(const Stretch& stretch, WritableFile& file) && {
  AppendSummary(stretch);
  RETURN_IF_ERROR(file.Append(out_));
  return file.Sync();
}

Result<RunPointer> RunWriter::FinishInMemory(const Stretch& stretch) && {
  AppendSummary(stretch);
  return Run::Open(std::make_unique<MemoryFile>(std::move(out_)), "an index in memory");
}

}  // namespace parallax::index
