#include "lake/segment_writer.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include "base/encoding.h"
#include "lake/arrow_bridge.h"
#include "lake/file_statistics.h"
#include "lake/live_rows.h"
#include "lake/parquet_settings.h"
#include "lake/partitioning.h"
#include "lake/sealed_parquet.h"

namespace parallax::lake {
namespace {

Status WriteFile(TableFolder& folder, const RowSource& source, const SegmentFormat& format,
                 SegmentFile& file) {
  ASSIGN_OR_RETURN(auto created, folder.Create(file.name));
  const auto output = std::make_shared<SealingOutput>(ToArrow(std::move(created)));
  const auto columns = arrow::schema(ArrowType(WithHiddenFields(*format.schema))->fields());
  std::unique_ptr<parquet::arrow::FileWriter> writer;
  std::int64_t group_bytes = 0;
  std::size_t group_rows = 0;
  auto dated = format.date_columns;
  RETURN_IF_ERROR(source([&](const Batch& batch) -> Status {
    if (writer == nullptr) {
      const auto threading =
          parquet::ArrowWriterProperties::Builder().set_use_threads(format.uses_all_cores)->build();
      ASSIGN_OR_RETURN(writer, FromArrow(parquet::arrow::FileWriter::Open(
                                   *columns, arrow::default_memory_pool(), output,
                                   ParquetSettings(batch, format.row_group_rows), threading)));
    }
    if (group_bytes >= format.row_group_bytes) {
      RETURN_IF_ERROR(FromArrow(writer->NewBufferedRowGroup()));
      group_bytes = 0;
      group_rows = 0;
    }
    std::erase_if(dated, [&](FieldPath path) {
      const auto values = Descend(batch, path);
      return values != nullptr && !HoldsOnlyDates(*values);
    });
    const Part::Extent added = ExtentOf(batch);
    const std::int64_t added_bytes = DecodedBytes(*batch);
    // At row_group_rows, the writer starts a group by itself.
    if (group_rows + added.rows > format.row_group_rows) group_bytes = 0;
    group_rows = (group_rows + added.rows - 1) % format.row_group_rows + 1;
    group_bytes += added_bytes;
    file.decoded_bytes += added_bytes;
    file.extent = {file.extent.rows + added.rows,
                   file.extent.rows == 0 ? added.first : file.extent.first, added.last};
    return FromArrow(
        writer->WriteRecordBatch(*arrow::RecordBatch::Make(columns, added.rows, batch->fields())));
  }));
  ASSIGN_OR_RETURN(file.bytes, output->Finish(*writer));
  for (const FieldPath path : dated) file.placement.dated_columns.push_back(PathName(path));
  file.statistics = WriteStatistics(*writer->metadata(), *format.schema, format.key_columns);
  // A commit syncs the table's own folder.
  if (file.placement.folder.empty()) return {};
  return folder.files().SyncFolder((folder.path() / file.name).parent_path());
}

}  // namespace

Result<std::shared_ptr<const Segment>> WriteSegment(TableFolder& folder, const RowSource& source,
                                                    const SegmentFormat& format,
                                                    Placement placement) {
  SegmentFile file{.name = placement.folder + "part-", .placement = std::move(placement)};
  AppendUuid(file.name, folder.NewFileId());
  file.name += ".parquet";
  const Status written = CatchParquet([&] { return WriteFile(folder, source, format, file); });
  const auto segment = written.transform([&] { return folder.Share(file); });
  folder.Discard(file.name);
  return segment;
}

}  // namespace parallax::lake
