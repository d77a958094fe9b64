#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <arrow/type_fwd.h>

#include "engine/file_scan.h"
#include "plan/plan.h"

// Rows that are known before a query runs, read as if they were files.
namespace parallax::engine {

using RowBatch = std::shared_ptr<arrow::RecordBatch>;

class RowBatchBuilder {
 public:
  explicit RowBatchBuilder(std::span<const plan::FileColumn> columns);
  ~RowBatchBuilder();

  // Fails if a value is not in its column's representation.
  [[nodiscard]] Status Add(std::span<const plan::Value> row);
  [[nodiscard]] Result<RowBatch> Finish();

  std::size_t rows() const { return rows_; }
  std::size_t bytes() const { return bytes_; }  // At most.

 private:
  std::vector<std::unique_ptr<arrow::ArrayBuilder>> columns_;
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
};

// A file for each batch. Columns are found by position.
std::shared_ptr<const plan::FileSet> FilesOf(std::vector<RowBatch> batches);

// Its one piece is `batch`.
std::unique_ptr<plan::FileReader> ReaderOf(RowBatch batch);

// A scan of the rows, in their order, if they are many and all literals. As SQL, each value would
// take DuckDB kilobytes to parse and bind, during which it cannot be interrupted.
std::optional<FileScan> ScanOfConstants(const plan::Values& values);

}  // namespace parallax::engine
