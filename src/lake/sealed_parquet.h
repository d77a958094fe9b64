#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include "base/file_system.h"
#include "base/result.h"
#include "lake/sealed_json.h"

namespace parquet::arrow {
class FileWriter;
}

// Parquet files in which every byte has a checksum. Parquet's own cover only the bodies of pages,
// and not their headers, the schema or the statistics by which rows are skipped.
//
//   row groups, a checksum (4) for each 16 KiB of the file as it was unsealed, a mark (8), footer
//
// Nothing in the footer points between it and the row groups, so other readers see no difference.
namespace parallax::lake {

// What a Parquet writer writes to. Not thread-safe.
class SealingOutput final : public arrow::io::OutputStream {
 public:
  explicit SealingOutput(std::shared_ptr<arrow::io::OutputStream> file) : file_(std::move(file)) {}

  // Closes the writer, and then the file. Gives the file's size. Like the writer, it may throw.
  [[nodiscard]] Result<std::int64_t> Finish(parquet::arrow::FileWriter& writer);

  using OutputStream::Write;
  arrow::Status Write(const void* bytes, std::int64_t count) override;
  arrow::Result<std::int64_t> Tell() const override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  void AddChecksum(std::string_view block);

  const std::shared_ptr<arrow::io::OutputStream> file_;
  std::int64_t size_ = 0;
  std::string checksums_;
  std::string block_;  // What has no checksum yet.
  bool is_ending_ = false;
  std::string ending_;  // Held back until it is known where the footer starts.
};

// The file as it was unsealed, each read of which is checked. Errors do not name it.
[[nodiscard]] Result<std::unique_ptr<ReadableFile>> Unseal(std::unique_ptr<ReadableFile> file,
                                                           Seal seal);

}  // namespace parallax::lake
