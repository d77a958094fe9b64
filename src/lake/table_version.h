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

class Segment;

// A part, with the rows of it that have been replaced, deleted or outlived.
struct LivePart {
  std::shared_ptr<const Part> part;
  std::shared_ptr<const roaring::Roaring> dead = std::make_shared<const roaring::Roaring>();

  std::size_t live_rows() const { return part->extent().rows - dead->cardinality(); }
  const Segment& segment() const;  // Requires that the part is one.
};

// A table after one transaction. Immutable once shared; a copy shares its parts and bitmaps.
// The segments come first, and their sequences may interleave. The tail follows, in order.
struct TableVersion {
  store::Sequence sequence = 0;  // Of the last change applied.
  std::shared_ptr<const Field> schema;
  std::vector<LivePart> parts;
  std::size_t segment_count = 0;

  std::span<const LivePart> segments() const { return std::span(parts).first(segment_count); }
  std::span<const LivePart> tail() const { return std::span(parts).subspan(segment_count); }

  // Of a scalar field in every part. If a file cannot be read, nothing is known.
  Bounds BoundsOf(FieldPath path) const;

  // Puts new segments in the place of some parts. Requires that no tail is left.
  void Replace(std::span<const LivePart> replaced, std::span<const LivePart> segments);
};

// Marks the rows that have these sequences as dead. One may be gone already: past the analytical
// TTL, purged, or trimmed from the log before the table was built.
[[nodiscard]] Status Kill(std::span<LivePart> parts, const roaring::Roaring64Map& sequences);

// Joins two things that have become of `before`. In `now`, rows have died and parts have been
// added. In `after`, which has no tail, rows have been moved to new segments or removed.
// A row that died in `now` is found in its new place by its sequence.
[[nodiscard]] Result<TableVersion> Rebase(const TableVersion& now, const TableVersion& before,
                                          const TableVersion& after);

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
