#pragma once

#include <exception>
#include <memory>
#include <utility>

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include "base/file_system.h"
#include "base/result.h"
#include "lake/schema.h"

namespace arrow::io {
class OutputStream;
class RandomAccessFile;
}  // namespace arrow::io

// Our errors, files and schemas in Arrow's terms.
namespace parallax::lake {

[[nodiscard]] Status FromArrow(const arrow::Status& status);

template <typename T>
[[nodiscard]] Result<T> FromArrow(arrow::Result<T> result) {
  RETURN_IF_ERROR(FromArrow(result.status()));
  return std::move(result).ValueUnsafe();
}

// Calls `action`, which gives a Result. The Parquet library reports some failures by throwing.
template <typename Action>
[[nodiscard]] auto CatchParquet(const Action& action) -> decltype(action()) {
  try {
    return action();
  } catch (const std::exception& error) {
    return Fail(ErrorCode::kIo, "{}", std::string_view(error.what()));
  }
}

std::shared_ptr<arrow::io::RandomAccessFile> ToArrow(std::unique_ptr<ReadableFile> file);
// Closing the stream syncs the file.
std::shared_ptr<arrow::io::OutputStream> ToArrow(std::unique_ptr<WritableFile> file);

// Requires field.is_stored().
std::shared_ptr<arrow::DataType> ArrowType(const Field& field);

const Field& SequenceField();
const Field& ResidualField();

// The root of a file: `root` with the sequence and residual fields at its end.
Field WithHiddenFields(Field root);

}  // namespace parallax::lake
