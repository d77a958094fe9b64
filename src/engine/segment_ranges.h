#pragma once

#include <map>
#include <span>

#include "engine/value_range.h"
#include "lake/segment.h"
#include "plan/plan.h"

namespace parallax::engine {

// What a stored column of this type can hold.
ValueRange RangeWithin(const lake::Bounds& bounds, lake::ColumnType type);

// What a table's columns, and those that `projects` compute from them, can hold in each of its
// segments, going by statistics. It opens no file. The plan must outlive it.
class SegmentRanges {
 public:
  SegmentRanges(const plan::Table& table, std::span<const plan::Project* const> projects);

  // Valid until the next call.
  RangeOfColumn In(const lake::Segment& segment);

 private:
  ValueRange Of(plan::ColumnId id);

  const plan::Table& table_;
  std::map<plan::ColumnId, const plan::Expression*> definitions_;
  const lake::Segment* segment_ = nullptr;
  std::map<plan::ColumnId, ValueRange> computed_;  // For segment_.
};

}  // namespace parallax::engine
