#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "plan/type.h"
#include "plan/value.h"

namespace arrow {
class RecordBatch;
}

namespace parallax::plan {

// Something that a query can read from each row of a FileSet.
struct FileColumn {
  enum class Kind : std::uint8_t {
    kField,     // By `path`, down through structs. Null in a file that lacks it.
    kPosition,  // The field at `position`, from 0.
    kFileName,
    kFilePath,
    kWildcard,  // What wildcard `position`, from 0, matched in the file's path.
  };

  Kind kind = Kind::kField;
  Type type;
  std::vector<std::string> path;
  std::size_t position = 0;
  bool is_required = false;  // A file that lacks the field is an error.

  bool operator==(const FileColumn&) const = default;
};

// Some of a file's rows, for one thread to read.
class FilePiece {
 public:
  virtual ~FilePiece() = default;

  // Null at the end. An array's type follows its column's Representation: boolean, int64,
  // decimal128, float64, or string or binary. Any may also be of type null.
  [[nodiscard]] virtual Result<std::shared_ptr<arrow::RecordBatch>> Next() = 0;
};

// An open file. Thread-safe.
class FileReader {
 public:
  virtual ~FileReader() = default;

  // Null once every piece has been handed out. A piece must not outlive its reader.
  [[nodiscard]] virtual Result<std::unique_ptr<FilePiece>> NextPiece() = 0;
};

// Files outside the lake's tables that are read as one table. The list is fixed. Thread-safe.
class FileSet {
 public:
  virtual ~FileSet() = default;

  virtual std::string name() const = 0;
  virtual std::size_t file_count() const = 0;
  virtual std::uint64_t EstimateRows(std::size_t file) const = 0;

  // Whether a column has one value in all rows of any file, which is known without opening it.
  virtual bool IsConstant(const FileColumn& column) const = 0;
  // Requires IsConstant(column).
  [[nodiscard]] virtual Result<OwnedValue> ConstantIn(std::size_t file,
                                                      const FileColumn& column) const = 0;

  // Its batches have an array for each of `columns`, none of which is constant.
  [[nodiscard]] virtual Result<std::unique_ptr<FileReader>> Open(
      std::size_t file, std::vector<FileColumn> columns) const = 0;
};

}  // namespace parallax::plan
