#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "lake/lake.h"
#include "lake/partitioning.h"
#include "lake/segment_writer.h"
#include "lake/table_version.h"

namespace parallax::lake {

// Writes the live rows of some parts as new segments, one for each partition. Flush, compaction,
// widening, retyping, repartitioning and purge differ only in which parts they give it.
//
// A partition with few rows gets a file only while the table has few partitions. Otherwise such
// rows share one file outside the folders, and get another chance whenever that is merged.
// Not thread-safe.
class Rewriter {
 public:
  // The segments will have `schema`. `existing` are those that the table has now.
  Rewriter(TableFolder& folder, const LakeOptions& options, Partitioning partitioning,
           std::shared_ptr<const Field> schema, std::span<const LivePart> existing);
  Rewriter(const Rewriter&) = delete;

  // For work that queries are waiting for. Otherwise one core is enough, and spares the writers.
  void UseAllCores() { format_.uses_all_cores = true; }

  [[nodiscard]] Result<std::vector<LivePart>> WriteTail(std::span<const LivePart> chunks);

  // Requires the order of a TableVersion. If the segments interleave, all are in memory at once.
  // If the new schema has not grown from theirs, that must be given as `foreign_schema`.
  [[nodiscard]] Result<std::vector<LivePart>> Rewrite(
      std::span<const LivePart> segments,
      const std::shared_ptr<const Field>& foreign_schema = nullptr);

 private:
  class Sorter;

  [[nodiscard]] Status WriteAll(const RowSource& source);
  [[nodiscard]] Status WriteSorted(Sorter& sorter);
  [[nodiscard]] Status WriteOne(const RowSource& source, const std::string& subfolder);

  TableFolder& folder_;
  const LakeOptions& options_;
  const Partitioning partitioning_;
  SegmentFormat format_;
  FolderFinder finder_;
  std::set<std::string> subfolders_;  // Those that have a file.
  std::vector<LivePart> written_;     // By the call under way.
};

// True if some row of one segment lies between two of another. Requires the order of a version.
bool Interleave(std::span<const LivePart> segments);

}  // namespace parallax::lake
