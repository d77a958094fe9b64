#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <arrow/type_fwd.h>
#include <roaring/roaring64map.hh>

#include "base/result.h"
#include "lake/schema.h"
#include "lake/shredder.h"
#include "store/types.h"

namespace parallax::lake {

// From a child of the root, down through objects.
using FieldPath = std::span<const Field* const>;

// The rows that are read, cached and skipped together.
struct Block {
  std::size_t index = 0;
  std::uint32_t first_row = 0;
  std::uint32_t rows = 0;
};

// What a block is known to hold in one column, dead rows included.
struct Bounds {
  using Limit = std::variant<std::monostate, std::int64_t, double, std::string>;

  bool has_nulls = true;
  bool has_values = true;
  Limit min;  // Unknown if monostate. Otherwise no value is beyond it.
  Limit max;
};

// Some of a table's rows, immutable and in sequence order: a chunk of the tail or a Parquet
// segment. Thread-safe.
class Part {
 public:
  struct Extent {
    std::uint32_t rows = 0;
    store::Sequence first = 0;
    store::Sequence last = 0;
  };

  explicit Part(const Extent& extent) : extent_(extent) {}
  virtual ~Part() = default;

  const Extent& extent() const { return extent_; }

  [[nodiscard]] virtual Result<std::vector<Block>> Blocks() const = 0;

  // The values of one field, or null if the part has none. A scalar field may come as
  // ReadAsDictionary gives it, and a double field may still come as integers.
  [[nodiscard]] virtual Result<std::shared_ptr<arrow::Array>> Read(const Block& block,
                                                                   FieldPath path) const = 0;

  // Requires a scalar field.
  [[nodiscard]] virtual Result<Bounds> BoundsOf(const Block& block, FieldPath path) const = 0;

  // Visits every row in order, with all of its columns, a batch at a time.
  using BatchVisitor = std::function<Status(const Batch&, std::uint32_t first_row)>;
  [[nodiscard]] virtual Status ReadAll(const BatchVisitor& visit) const = 0;

  // Row N has the Nth lowest. Read on first use, and kept.
  [[nodiscard]] Result<const roaring::Roaring64Map*> Sequences() const;

 private:
  const Extent extent_;
  mutable std::mutex sequences_mutex_;
  mutable std::optional<roaring::Roaring64Map> sequences_;  // Guarded by sequences_mutex_.
};

// The array at `path` inside a struct array, or null.
std::shared_ptr<arrow::Array> Descend(std::shared_ptr<arrow::Array> values, FieldPath path);

// The stored names along a path, joined by dots.
std::string PathName(FieldPath path);

// Requires a batch with rows.
Part::Extent ExtentOf(const Batch& batch);

}  // namespace parallax::lake
