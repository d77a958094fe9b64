#pragma once

#include <cstddef>
#include <mutex>

#include "base/text.h"
#include "lake/part.h"

namespace parallax::lake {

// A part of the tail: one block, in memory.
class Chunk final : public Part {
 public:
  explicit Chunk(Batch batch);  // Requires a batch with rows.

  std::size_t bytes() const { return bytes_; }

  Result<std::vector<Block>> Blocks() const override;
  Result<std::shared_ptr<arrow::Array>> Read(const Block& block, FieldPath path) const override;
  Result<Bounds> BoundsOf(const Block& block, FieldPath path) const override;
  Status ReadAll(const BatchVisitor& visit) const override { return visit(batch_, 0); }

 private:
  const Batch batch_;
  const std::size_t bytes_;
  mutable std::mutex mutex_;
  mutable StringMap<Bounds> bounds_;  // By PathName, worked out on first use. Guarded by mutex_.
};

}  // namespace parallax::lake
