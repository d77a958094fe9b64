#pragma once

#include <memory>
#include <optional>

#include "engine/file_scan.h"
#include "plan/plan.h"

// Rows that are known before a query runs, read as if they were a file.
namespace parallax::engine {

// Its one piece is `batch`.
std::unique_ptr<plan::FileReader> ReaderOf(std::shared_ptr<arrow::RecordBatch> batch);

// A scan of the rows, in their order, if they are many and all literals. As SQL, each value would
// take DuckDB kilobytes to parse and bind, during which it cannot be interrupted.
std::optional<FileScan> ScanOfConstants(const plan::Values& values);

}  // namespace parallax::engine
