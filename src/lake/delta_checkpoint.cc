#include "lake/delta_checkpoint.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>

#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "lake/arrow_bridge.h"
#include "lake/json_builder.h"
#include "lake/sealed_parquet.h"

namespace parallax::lake {
namespace {

using document::Value;

std::shared_ptr<arrow::DataType> ActionType() {
  const auto& text = arrow::utf8();
  const auto& flag = arrow::boolean();
  const auto& int32 = arrow::int32();
  const auto& int64 = arrow::int64();
  const auto texts = arrow::list(text);
  const auto map = arrow::map(text, text);
  const auto deletions = arrow::struct_({{"storageType", text},
                                         {"pathOrInlineDv", text},
                                         {"offset", int32},
                                         {"sizeInBytes", int32},
                                         {"cardinality", int64}});
  return arrow::struct_({
      {"txn", arrow::struct_({{"appId", text}, {"version", int64}, {"lastUpdated", int64}})},
      {"add", arrow::struct_({{"path", text},
                              {"partitionValues", map},
                              {"size", int64},
                              {"modificationTime", int64},
                              {"dataChange", flag},
                              {"stats", text},
                              {"tags", map},
                              {"deletionVector", deletions}})},
      {"remove", arrow::struct_({{"path", text},
                                 {"deletionTimestamp", int64},
                                 {"dataChange", flag},
                                 {"deletionVector", deletions}})},
      {"metaData",
       arrow::struct_({{"id", text},
                       {"name", text},
                       {"description", text},
                       {"createdTime", int64},
                       {"format", arrow::struct_({{"provider", text}, {"options", map}})},
                       {"schemaString", text},
                       {"partitionColumns", texts},
                       {"configuration", map}})},
      {"protocol", arrow::struct_({{"minReaderVersion", int32},
                                   {"minWriterVersion", int32},
                                   {"readerFeatures", texts},
                                   {"writerFeatures", texts}})},
  });
}

template <typename Derived, typename Base>
Derived& ArrayAs(Base& base) {
  return static_cast<Derived&>(base);
}

void Write(const arrow::Array& values, std::int64_t slot, document::JsonWriter& json) {
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      json.Boolean(ArrayAs<const arrow::BooleanArray>(values).Value(slot));
      break;
    case arrow::Type::INT32:
      json.Integer(ArrayAs<const arrow::Int32Array>(values).Value(slot));
      break;
    case arrow::Type::INT64:
      json.Integer(ArrayAs<const arrow::Int64Array>(values).Value(slot));
      break;
    case arrow::Type::STRING:
      json.String(ArrayAs<const arrow::StringArray>(values).Value(slot));
      break;
    case arrow::Type::MAP: {
      const auto& map = ArrayAs<const arrow::MapArray>(values);
      json.BeginObject();
      for (std::int64_t i = map.value_offset(slot); i < map.value_offset(slot + 1); ++i) {
        Write(*map.items(), i, json.Key(ArrayAs<const arrow::StringArray>(*map.keys()).Value(i)));
      }
      json.EndObject();
      break;
    }
    case arrow::Type::STRUCT:
      json.BeginObject();
      for (int i = 0; i < values.num_fields(); ++i) {
        const arrow::Array& member = *ArrayAs<const arrow::StructArray>(values).field(i);
        if (member.IsValid(slot)) Write(member, slot, json.Key(values.type()->field(i)->name()));
      }
      json.EndObject();
      break;
    default: json.Null();  // Parallax reads none of the lists.
  }
}

Result<std::string> ToParquet(arrow::ArrayBuilder& rows) {
  ASSIGN_OR_RETURN(const auto array, FromArrow(rows.Finish()));
  ASSIGN_OR_RETURN(const auto batch, FromArrow(arrow::RecordBatch::FromStructArray(array)));
  ASSIGN_OR_RETURN(const auto buffer, FromArrow(arrow::io::BufferOutputStream::Create()));
  const auto output = std::make_shared<SealingOutput>(buffer);
  parquet::WriterProperties::Builder properties;
  properties.compression(parquet::Compression::ZSTD)->enable_page_checksum()->disable_statistics();
  ASSIGN_OR_RETURN(const auto writer, FromArrow(parquet::arrow::FileWriter::Open(
                                          *batch->schema(), arrow::default_memory_pool(), output,
                                          properties.build())));
  RETURN_IF_ERROR(FromArrow(writer->WriteRecordBatch(*batch)));
  RETURN_IF_ERROR(output->Finish(*writer));
  ASSIGN_OR_RETURN(const auto bytes, FromArrow(buffer->Finish()));
  return bytes->ToString();
}

arrow::Result<std::string> FromParquet(std::shared_ptr<arrow::io::RandomAccessFile> file) {
  parquet::ArrowReaderProperties on_this_thread;
  on_this_thread.set_pre_buffer(false);
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        parquet::arrow::FileReader::Make(
                            arrow::default_memory_pool(),
                            parquet::ParquetFileReader::Open(std::move(file)), on_this_thread));
  ARROW_ASSIGN_OR_RAISE(const auto table, reader->ReadTable());
  ARROW_ASSIGN_OR_RAISE(const auto batch, table->CombineChunksToBatch());
  ARROW_ASSIGN_OR_RAISE(const auto rows, batch->ToStructArray());
  if (!rows->type()->Equals(ActionType()))
    return arrow::Status::Invalid("another program wrote it");
  std::string actions;
  for (std::int64_t row = 0; row < rows->length(); ++row) {
    document::JsonWriter json(actions);
    Write(*rows, row, json);
    actions += '\n';
  }
  return actions;
}

}  // namespace

Result<std::string> EncodeCheckpoint(std::string_view actions) {
  const auto type = ActionType();
  ASSIGN_OR_RETURN(const auto rows, FromArrow(arrow::MakeBuilder(type)));
  document::Parser parser;
  for (const std::string_view line : Split(TrimWhitespace(actions), '\n')) {
    ASSIGN_OR_RETURN(const Value* action, parser.ParseObject(line));
    if (!(*action)["commitInfo"].exists()) RETURN_IF_ERROR(AppendJsonValue(*rows, *type, *action));
  }
  return CatchParquet([&] { return ToParquet(*rows); });
}

Result<std::string> DecodeCheckpoint(std::unique_ptr<ReadableFile> file) {
  ASSIGN_OR_RETURN(file, Unseal(std::move(file), Seal::kRequired));
  const auto input = ToArrow(std::move(file));
  return CatchParquet([&] { return FromArrow(FromParquet(input)); });
}

}  // namespace parallax::lake
