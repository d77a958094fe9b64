#include "import/parquet_reader.h"

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "base/format.h"
#include "base/limits.h"
#include "import/arrow_json.h"
#include "import/arrow_result.h"

namespace parallax::import {
namespace {

constexpr std::string_view kDamaged = "the Parquet file is damaged or truncated";

Result<std::unique_ptr<parquet::arrow::FileReader>> Open(Input& input) {
  ASSIGN_OR_RETURN(const int descriptor, input.OpenForRandomAccess());
  ASSIGN_OR_RETURN(auto file, FromArrow(kDamaged, arrow::io::ReadableFile::Open(descriptor)));
  return OpenParquetReader(std::move(file), {});
}

// Refuses the types that Arrow would hand over as bare bytes.
Status CheckTypes(const parquet::schema::Node& node, Sink& sink) {
  const auto& type = node.logical_type();
  if (type->is_interval() || type->is_variant()) {
    return Fail(ErrorCode::kUnsupported,
                "column '{}' has the Parquet type {}, which is not supported; cast it to text",
                node.path()->ToDotString(), type->ToString());
  }
  if (node.is_group()) {
    const auto& group = static_cast<const parquet::schema::GroupNode&>(node);
    for (int i = 0; i < group.field_count(); ++i)
      RETURN_IF_ERROR(CheckTypes(*group.field(i), sink));
  } else if (static_cast<const parquet::schema::PrimitiveNode&>(node).physical_type() ==
             parquet::Type::INT96) {
    sink.Note(1, Formatted("the INT96 timestamps of column '{}' are read to the microsecond",
                           node.path()->ToDotString()));
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<parquet::arrow::FileReader>> OpenParquetReader(
    std::shared_ptr<arrow::io::RandomAccessFile> file, const ParquetReading& reading) {
  parquet::ReaderProperties pages;
  pages.enable_buffered_stream();
  pages.set_buffer_size(reading.buffer_bytes);
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties arrays;
  arrays.set_pre_buffer(false);
  arrays.set_batch_size(reading.batch_rows);
  arrays.set_arrow_extensions_enabled(true);
  // As nanoseconds, years such as 0001 and 9999 would wrap round.
  arrays.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  parquet::arrow::FileReaderBuilder builder;
  RETURN_IF_ERROR(FromArrow(kDamaged, builder.Open(std::move(file), pages, reading.footer)));
  return FromArrow(kDamaged, builder.properties(arrays)->Build());
}

Status ReadParquet(Input& input, bool nan_as_null, Sink& sink) {
  ASSIGN_OR_RETURN(const auto reader, Open(input));
  const auto metadata = reader->parquet_reader()->metadata();
  RETURN_IF_ERROR(CheckTypes(*metadata->schema()->group_node(), sink));
  ASSIGN_OR_RETURN(const auto batches, FromArrow(kDamaged, reader->GetRecordBatchReader()));

  ArrowJsonWriter writer(nan_as_null);
  std::int64_t row = 0;
  while (row < metadata->num_rows()) {
    const std::string context = Formatted("nothing could be read from row {} on", row + 1);
    ASSIGN_OR_RETURN(const auto batch, FromArrow(context, batches->Next()));
    if (!batch) return Fail(ErrorCode::kCorruption, "{}: {}", context, kDamaged);
    RETURN_IF_ERROR(FromArrow(context, batch->Validate()));
    ASSIGN_OR_RETURN(const auto rows, FromArrow(context, batch->ToStructArray()));
    for (std::int64_t i = 0; i < rows->length(); ++i) {
      ++row;
      Result<std::string_view> json = writer.Write(*rows, i);
      if (!json && json.error().code == ErrorCode::kUnsupported) {
        return WithContext(Formatted("stopped at row {}", row), json.error());
      }
      if (json && json->size() > limits::kDocumentBytes) {
        json = Fail(ErrorCode::kTooLarge, "{}", TooLargeReason());
      }
      RETURN_IF_ERROR(json ? sink.Add(row, *json) : sink.Reject(row, json.error().message));
    }
    input.ReportProgress(static_cast<double>(row) / static_cast<double>(metadata->num_rows()));
  }
  return {};
}

}  // namespace parallax::import
