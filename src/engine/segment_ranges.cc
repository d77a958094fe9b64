#include "engine/segment_ranges.h"

#include <algorithm>

namespace parallax::engine {
namespace {

using lake::ColumnType;

plan::OwnedValue ValueOfLimit(const lake::Bounds::Limit& limit, ColumnType type) {
  if (const auto* text = std::get_if<std::string>(&limit)) return *text;
  if (const auto* number = std::get_if<double>(&limit)) return *number;
  const auto* integer = std::get_if<std::int64_t>(&limit);
  if (integer == nullptr) return {};
  if (type == ColumnType::kBoolean) return *integer != 0;
  if (type == ColumnType::kDouble) return static_cast<double>(*integer);
  return *integer;
}

ValueRange RangeInFile(const lake::Segment& segment, const lake::Column& column) {
  if (!column.is_stored()) return {};
  ValueRange range = RangeWithin(segment.KnownBounds(column.fields), column.type);
  range.is_dated =
      std::ranges::contains(segment.file().placement.dated_columns, lake::PathName(column.fields));
  return range;
}

}  // namespace

ValueRange RangeWithin(const lake::Bounds& bounds, ColumnType type) {
  return {bounds.has_nulls, bounds.has_values, ValueOfLimit(bounds.min, type),
          ValueOfLimit(bounds.max, type)};
}

SegmentRanges::SegmentRanges(const plan::Table& table,
                             std::span<const plan::Project* const> projects)
    : table_(table) {
  constexpr std::size_t kMostHeight = 8;  // A chain of tall definitions would recurse too far.
  for (const plan::Project* project : projects) {
    for (const plan::Definition& each : project->columns) {
      if (each.value->height <= kMostHeight) definitions_[each.column] = each.value.get();
    }
  }
}

RangeOfColumn SegmentRanges::In(const lake::Segment& segment) {
  segment_ = &segment;
  computed_.clear();
  return std::bind_front(&SegmentRanges::Of, this);
}

ValueRange SegmentRanges::Of(plan::ColumnId id) {
  const auto own = std::ranges::find(table_.columns, id, &plan::Table::Column::id);
  if (own != table_.columns.end()) return RangeInFile(*segment_, own->source);
  if (!definitions_.contains(id)) return {};
  const auto [range, is_new] = computed_.try_emplace(id);
  if (is_new)
    range->second = RangeOf(*definitions_.at(id), std::bind_front(&SegmentRanges::Of, this));
  return range->second;
}

}  // namespace parallax::engine
