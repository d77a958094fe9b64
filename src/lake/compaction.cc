#include "lake/compaction.h"

#include <algorithm>
#include <map>

#include "lake/rewriter.h"
#include "lake/segment.h"

namespace parallax::lake {
namespace {

constexpr std::size_t kCellsAtOnce = 48'000'000;

// The most rows that one rewrite of some of these segments may have.
std::size_t MostRows(std::span<const LivePart> segments, const Field& schema,
                     const LakeOptions& options, bool will_be_partitioned) {
  const std::size_t most = std::min(options.segment_rows, kCellsAtOnce / CountFields(schema));
  // Either kind of sorting is done in memory.
  if (!will_be_partitioned && !Interleave(segments)) return most;
  std::size_t row_bytes = 1;
  for (const LivePart& live : segments) {
    const SegmentFile& file = live.segment().file();
    row_bytes = std::max<std::size_t>(row_bytes, file.decoded_bytes / file.extent.rows);
  }
  return std::min(most, options.tail_bytes / row_bytes);
}

// The first few, so that those of like age are sorted into their new partitions together.
Group PickMisplaced(std::span<const LivePart> misplaced, std::size_t most_rows) {
  Group group;
  std::size_t rows = 0;
  for (const LivePart& live : misplaced) {
    rows += live.live_rows();
    if (!group.empty() && rows > most_rows) break;
    group.push_back(live);
  }
  return group;
}

Group PickInPartition(std::span<const LivePart> segments, std::size_t most_rows, bool is_quiet) {
  if (const Run run = PickMerge(segments, most_rows); !run.empty()) {
    return {segments.begin() + static_cast<std::ptrdiff_t>(run.begin),
            segments.begin() + static_cast<std::ptrdiff_t>(run.end)};
  }
  const auto wasteful = std::ranges::find_if(segments, [&](const LivePart& live) {
    return live.dead->cardinality() * (is_quiet ? 10 : 2) > live.part->extent().rows;
  });
  return wasteful == segments.end() ? Group() : Group{*wasteful};
}

}  // namespace

std::vector<Group> PickCompaction(const TableVersion& table, std::string_view partitioning,
                                  const LakeOptions& options, bool is_quiet) {
  Group misplaced;
  std::map<std::string_view, Group> by_folder;
  for (const LivePart& live : table.segments()) {
    const Placement& placement = live.segment().file().placement;
    (placement.partitioning == partitioning ? by_folder[placement.folder] : misplaced)
        .push_back(live);
  }
  std::vector<Group> groups;
  if (!misplaced.empty()) {
    groups.push_back(PickMisplaced(misplaced, MostRows(misplaced, *table.schema, options, true)));
  }
  std::size_t cells = 0;
  for (const auto& [folder, segments] : by_folder) {
    const bool is_mixed = folder.empty() && partitioning != Partitioning().text();
    Group group =
        PickInPartition(segments, MostRows(segments, *table.schema, options, is_mixed), is_quiet);
    if (group.empty()) continue;
    cells += CountCells(group, *table.schema);
    groups.push_back(std::move(group));
    if (cells >= kCellsAtOnce) break;
  }
  return groups;
}

std::size_t CountCells(std::span<const LivePart> segments, const Field& schema) {
  std::size_t rows = 0;
  for (const LivePart& live : segments) rows += live.live_rows();
  return rows * CountFields(schema);
}

}  // namespace parallax::lake
