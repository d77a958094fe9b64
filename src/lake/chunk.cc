#include "lake/chunk.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/util/byte_size.h>

namespace parallax::lake {
namespace {

template <typename ArrayType, typename Limit>
void FindLimits(const arrow::Array& array, Bounds& bounds) {
  const auto& values = static_cast<const ArrayType&>(array);
  std::int64_t slot = 0;
  while (values.IsNull(slot)) ++slot;
  auto min = values.GetView(slot);
  auto max = min;
  for (; slot < values.length(); ++slot) {
    if (values.IsNull(slot)) continue;
    min = std::min(min, values.GetView(slot));
    max = std::max(max, values.GetView(slot));
  }
  bounds.min = Limit(min);
  bounds.max = Limit(max);
}

Bounds MeasureBounds(const std::shared_ptr<arrow::Array>& values) {
  if (values == nullptr || values->null_count() == values->length()) return {.has_values = false};
  Bounds bounds{.has_nulls = values->null_count() > 0};
  switch (values->type_id()) {
    case arrow::Type::INT64: FindLimits<arrow::Int64Array, std::int64_t>(*values, bounds); break;
    case arrow::Type::DOUBLE: FindLimits<arrow::DoubleArray, double>(*values, bounds); break;
    case arrow::Type::STRING: FindLimits<arrow::StringArray, std::string>(*values, bounds); break;
    default: break;
  }
  return bounds;
}

}  // namespace

Chunk::Chunk(Batch batch)
    : Part(ExtentOf(batch)),
      batch_(std::move(batch)),
      bytes_(arrow::util::TotalBufferSize(*batch_)) {}

Result<std::vector<Block>> Chunk::Blocks() const {
  return std::vector{Block{.rows = extent().rows}};
}

Result<std::shared_ptr<arrow::Array>> Chunk::Read(const Block& /*block*/, FieldPath path) const {
  return Descend(batch_, path);
}

Result<Bounds> Chunk::BoundsOf(const Block& /*block*/, FieldPath path) const {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = bounds_.try_emplace(PathName(path));
  if (is_new) entry->second = MeasureBounds(Descend(batch_, path));
  return entry->second;
}

}  // namespace parallax::lake
