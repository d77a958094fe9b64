#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <roaring/roaring.hh>

#include "base/result.h"
#include "lake/part.h"
#include "lake/schema.h"
#include "store/types.h"

namespace parallax::lake {

// A part, with the rows of it that have been replaced or deleted.
struct LivePart {
  std::shared_ptr<const Part> part;
  std::shared_ptr<const roaring::Roaring> dead = std::make_shared<const roaring::Roaring>();

  std::size_t live_rows() const { return part->extent().rows - dead->cardinality(); }
};

// A table after one transaction. Immutable once shared; a copy shares its parts and bitmaps.
// Parts are in sequence order and do not overlap: first the segments, then the tail.
struct TableVersion {
  store::Sequence sequence = 0;  // Of the last change applied.
  std::shared_ptr<const Field> schema;
  std::vector<LivePart> parts;
  std::size_t segment_count = 0;

  std::span<const LivePart> tail() const { return std::span(parts).subspan(segment_count); }
};

// Marks the rows that have these sequences as dead. Fails if one is not there, or is dead already:
// either would mean that the table and the log disagree.
[[nodiscard]] Status Kill(std::span<LivePart> parts, std::vector<store::Sequence> sequences);

// Appends the sequences of the rows that are dead in `now` and were not in `before`.
[[nodiscard]] Status CollectDeaths(const LivePart& before, const LivePart& now,
                                   std::vector<store::Sequence>& sequences);

// Adjacent parts, by index.
struct Run {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool empty() const { return begin == end; }
};

// Parts worth merging into one of at most `max_rows`, newest first; empty if there are none.
// A merge at least doubles the part that any row is in, so a row is merged few times.
Run PickMerge(std::span<const LivePart> parts, std::size_t max_rows);

}  // namespace parallax::lake
