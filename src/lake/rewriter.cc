#include "lake/rewriter.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>

#include "base/limits.h"
#include "lake/arrow_bridge.h"
#include "lake/live_rows.h"

namespace parallax::lake {
namespace {

using Visit = std::function<Status(const Batch&)>;

// A partition with fewer rows than this, in one write, is small.
constexpr std::size_t kFileWorthyRows = 1000;
// Small partitions get at most this many files from one write, and no new folder in a table that
// has this many.
constexpr std::size_t kMostSmallPartitions = 128;

constexpr std::int64_t kLeastRowGroupBytes = 8 * limits::kMebibyte;
constexpr std::int64_t kMostRowGroupBytes = 128 * limits::kMebibyte;

Result<Batch> Take(const arrow::Array& batch, std::span<const std::int32_t> rows) {
  const arrow::Int32Array indexes(std::ssize(rows), arrow::Buffer::Wrap(rows.data(), rows.size()));
  ASSIGN_OR_RETURN(const auto taken, FromArrow(arrow::compute::Take(batch, indexes)));
  return std::static_pointer_cast<arrow::StructArray>(taken);
}

Status VisitBySequence(const RowSource& source, std::size_t batch_rows, const Visit& visit) {
  arrow::ArrayVector batches;
  RETURN_IF_ERROR(source([&](const Batch& batch) {
    batches.push_back(batch);
    return Status();
  }));
  ASSIGN_OR_RETURN(const auto all, FromArrow(arrow::Concatenate(std::exchange(batches, {}))));
  const auto column = Descend(all, std::array{&SequenceField()});
  const auto* sequences = column->data()->GetValues<store::Sequence>(1);
  std::vector<std::int32_t> order(all->length());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, {}, [&](std::int32_t row) { return sequences[row]; });
  for (std::span rest(order); !rest.empty();) {
    ASSIGN_OR_RETURN(const Batch batch, Take(*all, rest.first(std::min(batch_rows, rest.size()))));
    RETURN_IF_ERROR(visit(batch));
    rest = rest.subspan(batch->length());
  }
  return {};
}

bool HasLiveRows(std::span<const LivePart> parts) {
  return std::ranges::any_of(parts, &LivePart::live_rows);
}

}  // namespace

// Rows in memory, listed by folder.
class Rewriter::Sorter {
 public:
  using Rows = std::vector<std::pair<std::int32_t, std::int32_t>>;  // A batch, and a row of it.

  void Add(const Batch& batch, FolderFinder& finder) {
    finder.MoveTo(batch);
    for (std::int32_t row = 0; row < batch->length(); ++row) {
      by_folder[finder.FolderOf(row)].emplace_back(batches_.size(), row);
    }
    batches_.push_back(batch);
    bytes += DecodedBytes(*batch);
  }

  // Requires rows in rising order.
  Status VisitRows(const Rows& rows, const Visit& visit) const {
    std::vector<std::int32_t> wanted;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto [batch, row] = rows[i];
      wanted.push_back(row);
      if (i + 1 < rows.size() && rows[i + 1].first == batch) continue;
      RETURN_IF_ERROR(Take(*batches_[batch], wanted).and_then(visit));
      wanted.clear();
    }
    return {};
  }

  StringMap<Rows> by_folder;
  std::size_t bytes = 0;

 private:
  std::vector<Batch> batches_;
};

Rewriter::Rewriter(TableFolder& folder, const LakeOptions& options, Partitioning partitioning,
                   std::shared_ptr<const Field> schema, std::span<const LivePart> existing)
    : folder_(folder),
      options_(options),
      partitioning_(std::move(partitioning)),
      format_{
          std::move(schema), options.row_group_rows,
          std::clamp<std::int64_t>(options.tail_bytes, kLeastRowGroupBytes, kMostRowGroupBytes)},
      finder_(partitioning_, *format_.schema) {
  format_.key_columns = finder_.KeyColumns();
  format_.key_columns.emplace_back(kTimestampColumn);
  format_.date_columns = finder_.DateColumns();
  const std::string current = partitioning_.text();
  for (const LivePart& live : existing) {
    const Placement& placement = live.segment().file().placement;
    if (placement.partitioning == current) subfolders_.insert(placement.folder);
  }
}

Result<std::vector<LivePart>> Rewriter::WriteTail(std::span<const LivePart> chunks) {
  if (HasLiveRows(chunks)) {
    RETURN_IF_ERROR(
        WriteAll([&](const Visit& visit) { return VisitLiveRows(chunks, format_.schema, visit); }));
  }
  return std::exchange(written_, {});
}

Result<std::vector<LivePart>> Rewriter::Rewrite(
    std::span<const LivePart> segments, const std::shared_ptr<const Field>& foreign_schema) {
  if (!HasLiveRows(segments)) return std::vector<LivePart>();
  const RowSource in_turn = [&](const Visit& visit) {
    return foreign_schema == nullptr
               ? VisitLiveRows(segments, format_.schema, visit)
               : VisitReshredded(segments, foreign_schema, format_.schema, visit);
  };
  const RowSource in_order = [&](const Visit& visit) {
    return Interleave(segments) ? VisitBySequence(in_turn, options_.chunk_rows, visit)
                                : in_turn(visit);
  };
  const Placement& first = segments.front().segment().file().placement;
  const bool is_one_partition =
      foreign_schema == nullptr && !first.folder.empty() &&
      first.partitioning == partitioning_.text() &&
      std::ranges::all_of(segments, [&](const LivePart& live) {
        const Placement& placement = live.segment().file().placement;
        return placement.folder == first.folder && placement.partitioning == first.partitioning;
      });
  RETURN_IF_ERROR(is_one_partition ? WriteOne(in_order, first.folder) : WriteAll(in_order));
  return std::exchange(written_, {});
}

Status Rewriter::WriteAll(const RowSource& source) {
  if (partitioning_.keys().empty()) return WriteOne(source, "");
  Sorter sorter;
  RETURN_IF_ERROR(source([&](const Batch& batch) {
    sorter.Add(batch, finder_);
    return sorter.bytes < 2 * options_.tail_bytes ? Status() : WriteSorted(sorter);
  }));
  return WriteSorted(sorter);
}

// Leaves the sorter empty.
Status Rewriter::WriteSorted(Sorter& sorter) {
  const auto write = [&](const Sorter::Rows& rows, const std::string& subfolder) {
    return WriteOne([&](const Visit& visit) { return sorter.VisitRows(rows, visit); }, subfolder);
  };
  const auto is_small = [](const auto& entry) { return entry.second.size() < kFileWorthyRows; };
  const bool has_few_small =
      std::cmp_less_equal(std::ranges::count_if(sorter.by_folder, is_small), kMostSmallPartitions);
  Sorter::Rows rest;
  for (const auto& entry : sorter.by_folder) {
    const auto& [subfolder, rows] = entry;
    const bool has_room =
        subfolders_.size() < kMostSmallPartitions || subfolders_.contains(subfolder);
    if (!is_small(entry) || (has_few_small && has_room)) {
      RETURN_IF_ERROR(write(rows, subfolder));
    } else {
      rest.append_range(rows);
    }
  }
  std::ranges::sort(rest);
  if (!rest.empty()) RETURN_IF_ERROR(write(rest, ""));
  sorter = Sorter();
  return {};
}

Status Rewriter::WriteOne(const RowSource& source, const std::string& subfolder) {
  ASSIGN_OR_RETURN(auto segment,
                   WriteSegment(folder_, source, format_, {partitioning_.text(), subfolder}));
  // Rebase will need these, and should not read them while it holds the tail.
  RETURN_IF_ERROR(segment->Sequences());
  subfolders_.insert(subfolder);
  written_.emplace_back(std::move(segment));
  return {};
}

bool Interleave(std::span<const LivePart> segments) {
  return std::ranges::adjacent_find(segments, [](const LivePart& a, const LivePart& b) {
           return a.part->extent().last > b.part->extent().first;
         }) != segments.end();
}

}  // namespace parallax::lake
