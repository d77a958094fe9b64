#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "lake/lake.h"
#include "lake/table_version.h"

// Which segments are worth rewriting.
namespace parallax::lake {

// Segments to be rewritten together, in the order of their version.
using Group = std::vector<LivePart>;

// Some of the work that a table has waiting; little enough that other rewrites get their turn.
// That is, by priority: segments of another partitioning, small segments of one partition, and
// segments with many dead rows. "Many" is over half or, if the table `is_quiet`, over a tenth.
std::vector<Group> PickCompaction(const TableVersion& table, std::string_view partitioning,
                                  const LakeOptions& options, bool is_quiet);

// How many values there are to write.
std::size_t CountCells(std::span<const LivePart> segments, const Field& schema);

}  // namespace parallax::lake
