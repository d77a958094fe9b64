#include <utility>

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/table_builder.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include "jobs/archive/row.h"
#include "lake/arrow_bridge.h"
#include "lake/sealed_parquet.h"

namespace parallax::jobs::archive {
namespace {

// Documents stay as text, so that all files have one schema and no value is changed.
arrow::Result<std::shared_ptr<arrow::RecordBatch>> ToColumns(std::span<const Row> rows) {
  const auto schema = arrow::schema(
      {arrow::field("sequence", arrow::int64(), false),
       arrow::field("time", arrow::timestamp(arrow::TimeUnit::MILLI, "UTC"), false),
       arrow::field("operation", arrow::utf8(), false), arrow::field("id", arrow::utf8(), false),
       arrow::field("partitionKey", arrow::utf8(), false),
       arrow::field("document", arrow::utf8())});
  ARROW_ASSIGN_OR_RAISE(const auto columns,
                        arrow::RecordBatchBuilder::Make(schema, arrow::default_memory_pool()));
  const auto append_text = [&](int column, std::string_view text) {
    auto* builder = columns->GetFieldAs<arrow::StringBuilder>(column);
    return text.empty() ? builder->AppendNull() : builder->Append(text);
  };
  for (const Row& row : rows) {
    ARROW_RETURN_NOT_OK(columns->GetFieldAs<arrow::Int64Builder>(0)->Append(
        static_cast<std::int64_t>(row.sequence)));
    ARROW_RETURN_NOT_OK(columns->GetFieldAs<arrow::TimestampBuilder>(1)->Append(
        row.time.time_since_epoch().count()));
    ARROW_RETURN_NOT_OK(append_text(2, row.operation));
    ARROW_RETURN_NOT_OK(append_text(3, row.id));
    ARROW_RETURN_NOT_OK(append_text(4, row.partition_key));
    ARROW_RETURN_NOT_OK(append_text(5, row.document));
  }
  return columns->Flush();
}

Status Write(std::span<const Row> rows, std::unique_ptr<WritableFile> file) {
  using lake::FromArrow;
  parquet::WriterProperties::Builder properties;
  properties.compression(parquet::Compression::ZSTD)->enable_page_checksum();
  properties.disable_dictionary("document")->disable_statistics("document");
  const auto output = std::make_shared<lake::SealingOutput>(lake::ToArrow(std::move(file)));
  ASSIGN_OR_RETURN(const auto columns, FromArrow(ToColumns(rows)));
  ASSIGN_OR_RETURN(const auto writer, FromArrow(parquet::arrow::FileWriter::Open(
                                          *columns->schema(), arrow::default_memory_pool(), output,
                                          properties.build())));
  RETURN_IF_ERROR(FromArrow(writer->WriteRecordBatch(*columns)));
  return output->Finish(*writer).transform([](std::int64_t) {});
}

}  // namespace

Status WriteParquet(std::span<const Row> rows, std::unique_ptr<WritableFile> file) {
  return lake::CatchParquet([&] { return Write(rows, std::move(file)); });
}

}  // namespace parallax::jobs::archive
