#include "index/run.h"

#include <algorithm>

#include "base/memory.h"
#include "index/run_cursor.h"
#include "index/run_format.h"
#include "index/run_writer.h"

namespace parallax::index {
namespace {

// Room for about eight paths that nearly every document lacks, and for more that fewer do.
constexpr std::size_t kLackingBytesPerDocument = 80;
constexpr std::size_t kLeastLackingBytes = 4096;
constexpr std::size_t kBytesToSortAnEntry = sizeof(Entry) + 24;

}  // namespace

Result<RunPointer> Run::Open(std::unique_ptr<ReadableFile> file, std::string name) {
  std::shared_ptr<Run> run(new Run(std::move(file), std::move(name)));
  RETURN_IF_ERROR(run->ReadSummary());
  return run;
}

Status Run::ReadSummary() {
  if (bytes() < sizeof summary_offset_) return Damaged();
  const std::uint64_t end = bytes() - sizeof summary_offset_;
  summary_.resize(sizeof summary_offset_);
  RETURN_IF_ERROR(file_->ReadAt(end, summary_));
  summary_offset_ = LoadLittleEndian<std::uint64_t>(summary_);
  RETURN_IF_ERROR(ReadChecked(summary_offset_, end, summary_));

  format::Reader reader(summary_);
  stretch_.after = reader.Varint();
  stretch_.through = reader.Varint();
  documents_ = reader.Varint();
  entries_ = reader.Varint();
  lacking_ = LruCache<RunPointer>(
      memory::Affordable(documents_ * kLackingBytesPerDocument + kLeastLackingBytes, 8));
  const std::string_view kills = reader.Text();
  stretch_.kills = Versions::readSafe(kills.data(), kills.size());
  for (format::Reader paths(reader.Text()); !paths.is_at_end();)
    common_paths_.push_back(paths.Fixed<PathId>());
  while (!reader.is_at_end()) fences_.push_back({reader.Varint(), reader.Text(), reader.Varint()});
  return {};
}

Status Run::ReadChecked(std::uint64_t start, std::uint64_t end, std::string& out) const {
  if (start > end || end - start < sizeof(format::Checksum)) return Damaged();
  out.resize_and_overwrite(end - start, [](char*, std::size_t size) { return size; });
  RETURN_IF_ERROR(file_->ReadAt(start, out));
  const std::size_t size = out.size() - sizeof(format::Checksum);
  const auto checksum = LoadLittleEndian<format::Checksum>(std::string_view(out).substr(size));
  out.resize(size);
  if (checksum != format::ChecksumOf(out)) return Damaged();
  return {};
}

Status Run::ReadBlock(std::size_t block, std::string& out) const {
  return ReadChecked(fences_[block].offset,
                     block + 1 < fences_.size() ? fences_[block + 1].offset : summary_offset_, out);
}

std::unexpected<Error> Run::Damaged() const {
  return Fail(ErrorCode::kCorruption, "{} is damaged", name_);
}

std::size_t Run::BlocksBefore(const IsBefore& is_before) const {
  const auto starts_before = [&](const Fence& fence) {
    return is_before({fence.term, fence.created});
  };
  return std::ranges::partition_point(fences_, starts_before) - fences_.begin();
}

std::uint64_t Run::Estimate(const TermRange& range) const {
  const auto first = std::ranges::lower_bound(fences_, range.low, {}, &Fence::term);
  if (first == fences_.end() || first->term >= range.high) return 0;
  const auto end = std::ranges::lower_bound(first, fences_.end(), range.high, {}, &Fence::term);
  return (end - first) * entries_ / fences_.size();
}

Result<RunPointer> Run::Lacking(PathId path) const {
  if (documents_ == 0 || std::ranges::binary_search(common_paths_, path)) return nullptr;
  const std::string term = UndefinedTerm(path);
  const std::scoped_lock lock(mutex_);
  if (const RunPointer* known = lacking_.Find(term)) return *known;

  Versions having;
  std::vector<Entry> entries;
  RunCursor cursor(*this);
  RETURN_IF_ERROR(cursor.ForEach(TermRange::All(PrefixOf(path)),
                                 [&](const Entry& entry) { having.add(entry.version); }));
  const std::uint64_t count = documents_ - std::min(documents_, having.cardinality());
  memory::Claim claim(memory::Use::kQuery, "the query");
  RETURN_IF_ERROR(claim.Resize(count * kBytesToSortAnEntry));
  entries.reserve(count);
  RETURN_IF_ERROR(cursor.ForEach(TermRange::All(PrefixOf(kDirectory)), [&](const Entry& entry) {
    if (!having.contains(entry.version))
      entries.emplace_back(term, entry.created, entry.version, entry.rank);
  }));
  std::ranges::sort(entries, {}, &Entry::created);
  RunWriter writer;
  for (const Entry& entry : entries) writer.Add(entry);
  ASSIGN_OR_RETURN(RunPointer run, std::move(writer).FinishInMemory({}));
  lacking_.Put(term, run, run->bytes());
  return run;
}

}  // namespace parallax::index
