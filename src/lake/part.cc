#include "lake/part.h"

#include <array>

#include <arrow/array.h>

#include "lake/arrow_bridge.h"

namespace parallax::lake {

Result<const roaring::Roaring64Map*> Part::Sequences() const {
  const std::scoped_lock lock(sequences_mutex_);
  if (sequences_) return &*sequences_;
  roaring::Roaring64Map sequences;
  ASSIGN_OR_RETURN(const std::vector<Block> blocks, Blocks());
  for (const Block& block : blocks) {
    ASSIGN_OR_RETURN(const auto values, Read(block, std::array{&SequenceField()}));
    if (values == nullptr || values->type_id() != arrow::Type::INT64) break;
    sequences.addMany(values->length(), values->data()->GetValues<std::uint64_t>(1));
  }
  if (sequences.cardinality() != extent_.rows) {
    return Fail(ErrorCode::kCorruption, "a segment does not have one sequence for each row");
  }
  sequences.runOptimize();
  return &sequences_.emplace(std::move(sequences));
}

std::shared_ptr<arrow::Array> Descend(std::shared_ptr<arrow::Array> values, FieldPath path) {
  for (const Field* field : path) {
    if (values == nullptr || values->type_id() != arrow::Type::STRUCT) return nullptr;
    values = static_cast<const arrow::StructArray&>(*values).GetFieldByName(field->stored_name);
  }
  return values;
}

std::string PathName(FieldPath path) {
  std::string name;
  for (const Field* field : path) name.append(name.empty() ? "" : ".").append(field->stored_name);
  return name;
}

Part::Extent ExtentOf(const Batch& batch) {
  const auto values = Descend(batch, std::array{&SequenceField()});
  const auto* sequences = values->data()->GetValues<store::Sequence>(1);
  return {static_cast<std::uint32_t>(batch->length()), sequences[0],
          sequences[batch->length() - 1]};
}

}  // namespace parallax::lake
