#include "lake/segment.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include "base/format.h"
#include "lake/arrow_bridge.h"
#include "lake/dictionary_reader.h"
#include "lake/file_statistics.h"
#include "lake/sealed_parquet.h"

namespace parallax::lake {
namespace {

using parquet::arrow::FileReader;
using parquet::arrow::SchemaField;

// ReadAll keeps a batch near this many values, however wide the table is.
constexpr std::int64_t kBatchCells = 2'000'000;

const SchemaField* FindMember(const std::vector<SchemaField>& members, const Field& field) {
  const auto found = std::ranges::find_if(members, [&](const SchemaField& member) {
    return member.field->name() == field.stored_name;
  });
  return found == members.end() ? nullptr : &*found;
}

const SchemaField* FindField(const FileReader& reader, FieldPath path) {
  const SchemaField* found = FindMember(reader.manifest().schema_fields, *path.front());
  for (const Field* field : path.subspan(1)) {
    if (found != nullptr) found = FindMember(found->children, *field);
  }
  return found;
}

void CollectLeaves(const SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const SchemaField& child : field.children) CollectLeaves(child, leaves);
}

bool IsNarrower(const std::vector<SchemaField>& members, const Field& parent) {
  return std::ranges::any_of(parent.children, [&](const Field& field) {
    const SchemaField* stored =
        parent.type == document::Type::kArray ? &members.front() : FindMember(members, field);
    if (stored == nullptr) return false;
    return field.type == document::Type::kDouble ? stored->field->type()->id() == arrow::Type::INT64
                                                 : IsNarrower(stored->children, field);
  });
}

}  // namespace

struct Segment::Reader {
  static Result<std::unique_ptr<Reader>> Open(const TableFolder& folder, const SegmentFile& file) {
    ASSIGN_OR_RETURN(auto opened, folder.files().Open(folder.path() / file.name));
    ASSIGN_OR_RETURN(opened, Unseal(std::move(opened), Seal::kRequired));
    auto parquet_file = parquet::ParquetFileReader::Open(ToArrow(std::move(opened)));
    auto reader = std::make_unique<Reader>(parquet_file->metadata());
    if (reader->metadata->num_rows() != file.extent.rows) {
      return Fail(ErrorCode::kCorruption, "it does not have the rows that the Delta log lists");
    }
    parquet::ArrowReaderProperties properties;
    properties.set_pre_buffer(false);  // It would make the reader unsafe to share.
    properties.set_batch_size(
        std::max<std::int64_t>(kBatchCells / reader->metadata->num_columns(), 1));
    ASSIGN_OR_RETURN(reader->file,
                     FromArrow(FileReader::Make(arrow::default_memory_pool(),
                                                std::move(parquet_file), properties)));
    return reader;
  }

  Result<std::shared_ptr<arrow::Array>> Decode(const Block& block, const SchemaField& field,
                                               FieldPath path) const {
    const auto group = static_cast<int>(block.index);
    if (field.is_leaf() && path.back() != &ResidualField()) {
      ASSIGN_OR_RETURN(auto codes, ReadAsDictionary(*file->parquet_reader()->RowGroup(group),
                                                    field.column_index));
      if (codes != nullptr) return codes;
    }
    std::vector<int> leaves;
    CollectLeaves(field, leaves);
    ASSIGN_OR_RETURN(const auto table, FromArrow(file->ReadRowGroup(group, leaves)));
    ASSIGN_OR_RETURN(const auto batch, FromArrow(table->CombineChunksToBatch()));
    return Descend(batch->column(0), path.subspan(1));
  }

  std::unique_ptr<parquet::ColumnChunkMetaData> ColumnOf(const Block& block, int leaf) const {
    return metadata->RowGroup(static_cast<int>(block.index))->ColumnChunk(leaf);
  }

  std::shared_ptr<parquet::FileMetaData> metadata;
  std::unique_ptr<FileReader> file;
};

Segment::Segment(std::shared_ptr<TableFolder> folder, SegmentFile file)
    : Part(file.extent), folder_(std::move(folder)), file_(std::move(file)) {}

Segment::~Segment() {
  if (reader_ != nullptr) folder_->cache().EraseWithPrefix(file_.name);
}

template <typename Action>
auto Segment::WithReader(const Action& action) const {
  using Outcome = decltype(action(*reader_));
  Outcome outcome = CatchParquet([&]() -> Outcome {
    {
      const std::scoped_lock lock(mutex_);
      if (reader_ == nullptr) {
        ASSIGN_OR_RETURN(reader_, Reader::Open(*folder_, file_));
      }
    }
    return action(*reader_);
  });
  if (!outcome) {
    outcome = Fail(ErrorCode::kIo, "cannot read {}: {}", (folder_->path() / file_.name).string(),
                   outcome.error().message);
  }
  return outcome;
}

Bounds Segment::KnownBounds(FieldPath path) const {
  std::call_once(statistics_read_, [this] { statistics_ = ReadStatistics(file_.statistics); });
  const auto found = statistics_.find(PathName(path));
  return found == statistics_.end() ? Bounds() : found->second;
}

Result<bool> Segment::IsNarrowerThan(const Field& root) const {
  return WithReader([&](const Reader& reader) -> Result<bool> {
    return IsNarrower(reader.file->manifest().schema_fields, root);
  });
}

Result<std::vector<Block>> Segment::Blocks() const {
  return WithReader([](const Reader& reader) -> Result<std::vector<Block>> {
    std::vector<Block> blocks;
    std::uint32_t first_row = 0;
    for (int group = 0; group < reader.metadata->num_row_groups(); ++group) {
      const auto rows = static_cast<std::uint32_t>(reader.metadata->RowGroup(group)->num_rows());
      blocks.push_back({blocks.size(), first_row, rows});
      first_row += rows;
    }
    return blocks;
  });
}

Result<std::shared_ptr<arrow::Array>> Segment::Read(const Block& block, FieldPath path) const {
  const std::string cache_key = Formatted("{}/{}/{}", file_.name, block.index, PathName(path));
  if (auto cached = folder_->cache().Find(cache_key)) return cached;
  return WithReader([&](const Reader& reader) -> Result<std::shared_ptr<arrow::Array>> {
    const SchemaField* field = FindField(*reader.file, path);
    if (field == nullptr) return nullptr;
    ASSIGN_OR_RETURN(auto values, reader.Decode(block, *field, path));
    folder_->cache().Insert(cache_key, values);
    return values;
  });
}

Result<Bounds> Segment::BoundsOf(const Block& block, FieldPath path) const {
  return WithReader([&](const Reader& reader) -> Result<Bounds> {
    const SchemaField* field = FindField(*reader.file, path);
    if (field == nullptr) return Bounds{.has_values = false};
    const auto column = reader.ColumnOf(block, field->column_index);
    Bounds bounds = BoundsOfChunk(*column);
    if (column->type() == parquet::Type::BOOLEAN) bounds.min = bounds.max = std::monostate();
    return bounds;
  });
}

Status Segment::ReadAll(const BatchVisitor& visit) const {
  ASSIGN_OR_RETURN(const std::vector<Block> blocks, Blocks());
  for (const Block& block : blocks) {
    std::unique_ptr<arrow::RecordBatchReader> stream;
    const auto read_batch = [&](const Reader& reader) -> Result<Batch> {
      if (stream == nullptr) {
        ASSIGN_OR_RETURN(
            stream, FromArrow(reader.file->GetRecordBatchReader({static_cast<int>(block.index)})));
      }
      ASSIGN_OR_RETURN(const auto batch, FromArrow(stream->Next()));
      if (batch == nullptr) return Fail(ErrorCode::kCorruption, "a row group is cut short");
      return FromArrow(batch->ToStructArray());
    };
    for (std::uint32_t row = block.first_row; row < block.first_row + block.rows;) {
      ASSIGN_OR_RETURN(const Batch batch, WithReader(read_batch));
      RETURN_IF_ERROR(visit(batch, row));
      row += batch->length();
    }
  }
  return {};
}

}  // namespace parallax::lake
