#include "engine/coded_column.h"

#include <utility>

namespace parallax::engine {
namespace {

// A part with one more column.
class CodedPart final : public lake::Part {
 public:
  CodedPart(std::shared_ptr<const Part> part, std::shared_ptr<const CodedColumn> column,
            std::size_t position)
      : Part(part->extent()),
        part_(std::move(part)),
        column_(std::move(column)),
        codes_(*column_->parts[position]) {}

  Result<std::vector<lake::Block>> Blocks() const override { return part_->Blocks(); }

  Result<std::shared_ptr<arrow::Array>> Read(const lake::Block& block,
                                             lake::FieldPath path) const override {
    return IsCoded(path) ? codes_[block.index] : part_->Read(block, path);
  }

  Result<lake::Bounds> BoundsOf(const lake::Block& block, lake::FieldPath path) const override {
    if (!IsCoded(path)) return part_->BoundsOf(block, path);
    return lake::Bounds{.has_nulls = false, .min = std::int64_t{0}, .max = column_->size - 1};
  }

  Status ReadAll(const BatchVisitor& visit) const override { return part_->ReadAll(visit); }

 private:
  bool IsCoded(lake::FieldPath path) const { return path.front() == &column_->field; }

  const std::shared_ptr<const Part> part_;
  const std::shared_ptr<const CodedColumn> column_;
  const PartCodes& codes_;
};

}  // namespace

std::shared_ptr<const lake::TableVersion> Coding::AddedTo(
    std::shared_ptr<const lake::TableVersion> version) const {
  if (columns.empty()) return version;
  auto coded = std::make_shared<lake::TableVersion>(*version);
  coded->segment_count = 0;
  for (const std::shared_ptr<const CodedColumn>& column : columns) {
    for (std::size_t position = 0; lake::LivePart& live : coded->parts)
      live.part = std::make_shared<const CodedPart>(live.part, column, position++);
  }
  return coded;
}

}  // namespace parallax::engine
