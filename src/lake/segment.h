#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/text.h"
#include "lake/part.h"
#include "lake/table_folder.h"

namespace parallax::lake {

// The partition that a file was written for.
struct Placement {
  std::string partitioning;  // Partitioning::text() at the time.
  std::string folder;        // With a slash after each step. Empty if rows of any partition fit.
  // Text columns, by PathName, whose values all start with the date that they convert to.
  std::vector<std::string> dated_columns;

  bool operator==(const Placement&) const = default;
};

// What the Delta log says of a Parquet file.
struct SegmentFile {
  std::string name;  // Its path within the table.
  std::int64_t bytes = 0;
  std::int64_t decoded_bytes = 0;
  Part::Extent extent;
  std::string statistics;  // As WriteStatistics gives them.
  Placement placement;
};

// A part in a Parquet file, with a block per row group. The file is opened on first use, and every
// read is checked against its seal. Errors name the file.
class Segment final : public Part {
 public:
  Segment(std::shared_ptr<TableFolder> folder, SegmentFile file);
  ~Segment() override;

  const SegmentFile& file() const { return file_; }

  // The bounds of the whole file, as ReadStatistics gives them. Does not open it.
  Bounds KnownBounds(FieldPath path) const;

  // True if the file has integers where `root` now has doubles.
  [[nodiscard]] Result<bool> IsNarrowerThan(const Field& root) const;

  Result<std::vector<Block>> Blocks() const override;
  Result<std::shared_ptr<arrow::Array>> Read(const Block& block, FieldPath path) const override;
  Result<Bounds> BoundsOf(const Block& block, FieldPath path) const override;
  Status ReadAll(const BatchVisitor& visit) const override;

 private:
  struct Reader;

  // Calls `action` with the open file.
  template <typename Action>
  auto WithReader(const Action& action) const;

  const std::shared_ptr<TableFolder> folder_;
  const SegmentFile file_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Reader> reader_;  // Set once, under mutex_.
  mutable std::once_flag statistics_read_;
  mutable StringMap<Bounds> statistics_;
};

}  // namespace parallax::lake
