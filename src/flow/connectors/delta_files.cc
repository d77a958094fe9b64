#include "flow/connectors/delta_files.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <tuple>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/encoding.h"
#include "external/delta_table.h"
#include "external/parquet_table.h"

namespace parallax::flow {
namespace {

// Requires an array as a plan::FilePiece gives it.
plan::Value CellAt(const arrow::Array& values, std::int64_t row) {
  if (values.IsNull(row)) return {};
  switch (values.type_id()) {
    case arrow::Type::BOOL: return static_cast<const arrow::BooleanArray&>(values).Value(row);
    case arrow::Type::INT64: return static_cast<const arrow::Int64Array&>(values).Value(row);
    case arrow::Type::DOUBLE: return static_cast<const arrow::DoubleArray&>(values).Value(row);
    case arrow::Type::DECIMAL128:
      return LoadLittleEndian<plan::Wide>(
          static_cast<const arrow::Decimal128Array&>(values).GetView(row));
    default: return static_cast<const arrow::BinaryArray&>(values).GetView(row);
  }
}

}  // namespace

Result<DataFile> DataFile::Of(const external::Place& table, external::DeltaVersion::File logged) {
  DataFile file{std::move(logged)};
  ASSIGN_OR_RETURN(file.dead, external::ReadDeletedRows(table, file.logged.deletion_vector));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* add, parser.ParseObject(file.logged.action));
  const auto statistics = parser.ParseObject(std::string((*add)["stats"].string()));
  // A file of unknown length is taken for a long one, which is never merged.
  const bool is_known = statistics && (**statistics)["numRecords"].exists();
  file.rows =
      is_known ? (**statistics)["numRecords"].integer() : std::numeric_limits<std::uint32_t>::max();
  return file;
}

Status DataFile::Read(const external::Place& table, std::span<const dataflow::Column> columns,
                      const roaring::Roaring& skipped,
                      const std::function<Status(Row)>& visit) const {
  std::vector<plan::FileColumn> wanted;
  for (const auto& [name, type] : columns)
    wanted.push_back({.type = dataflow::PlanType(type), .path = {name}});
  const external::ListedFile listed =
      external::FileAt(table, external::JoinPath(table.path, logged.path), logged.bytes);
  ASSIGN_OR_RETURN(const auto reader, external::OpenParquet(listed, std::move(wanted), skipped));
  std::vector<plan::Value> values(columns.size());
  for (std::unique_ptr<plan::FilePiece> piece;;) {
    RETURN_IF_ERROR(table.CheckIsWanted());
    ASSIGN_OR_RETURN(const auto batch, piece ? piece->Next() : nullptr);
    if (batch == nullptr) {
      ASSIGN_OR_RETURN(piece, reader->NextPiece());
      if (piece == nullptr) return {};
      continue;
    }
    const arrow::ArrayVector& arrays = batch->columns();
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = CellAt(*arrays[i], row);
      RETURN_IF_ERROR(visit(values));
    }
  }
}

Status DataFile::BuildIndex(const external::Place& table,
                            std::span<const dataflow::Column> identity) {
  const auto all = std::ranges::to<std::vector>(std::views::iota(0UZ, identity.size()));
  std::vector<Entry> entries;
  RowHasher hasher;
  RETURN_IF_ERROR(Read(table, identity, {}, [&](Row row) -> Status {
    ASSIGN_OR_RETURN(const RowHasher::Hash hash, hasher.Of(row, identity, all));
    entries.push_back({hash.first, static_cast<std::uint32_t>(hash.second),
                       static_cast<std::uint32_t>(entries.size())});
    return {};
  }));
  std::ranges::sort(entries);
  entries.shrink_to_fit();
  rows = entries.size();
  index = std::move(entries);
  return {};
}

std::span<const DataFile::Entry> DataFile::Find(const RowHasher::Hash& hash) const {
  if (!index) return {};
  return std::ranges::equal_range(
      *index, std::pair(hash.first, static_cast<std::uint32_t>(hash.second)), {},
      [](const Entry& entry) { return std::pair(entry.high, entry.low); });
}

}  // namespace parallax::flow
