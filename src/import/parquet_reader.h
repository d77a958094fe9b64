#pragma once

#include <cstdint>
#include <memory>

#include "base/result.h"
#include "import/input.h"
#include "import/sink.h"

namespace arrow::io {
class RandomAccessFile;
}
namespace parquet {
class FileMetaData;
namespace arrow {
class FileReader;
}
}  // namespace parquet

namespace parallax::import {

struct ParquetReading {
  std::int64_t buffer_bytes = 16384;  // For each column.
  std::int64_t batch_rows = 1024;
  std::shared_ptr<parquet::FileMetaData> footer;  // If it has been read already.
};

// Reads page by page, so that memory does not grow with the size of a row group.
[[nodiscard]] Result<std::unique_ptr<parquet::arrow::FileReader>> OpenParquetReader(
    std::shared_ptr<arrow::io::RandomAccessFile> file, const ParquetReading& reading);

// Turns each row into a document. A row with a value that JSON cannot hold is rejected; a file with
// a column of a type that JSON cannot hold fails.
[[nodiscard]] Status ReadParquet(Input& input, bool nan_as_null, Sink& sink);

}  // namespace parallax::import
