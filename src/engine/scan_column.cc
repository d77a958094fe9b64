#include "engine/scan_column.h"

#include <utility>

#include <arrow/array.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>
#include <duckdb/common/vector/string_vector.hpp>
#include <duckdb/storage/table/column_segment.hpp>

#include "base/text.h"
#include "engine/vectors.h"
#include "plan/table.h"

namespace parallax::engine {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::sel_t;
using duckdb::string_t;
using duckdb::Vector;

// Keeps an array alive for as long as a vector points into it.
struct ArrayHolder final : duckdb::AuxiliaryDataHolder {
  explicit ArrayHolder(std::shared_ptr<arrow::Array> held) : array(std::move(held)) {}
  std::shared_ptr<arrow::Array> array;
};

// Sets out[i] from the slot of each wanted row. The loop for all rows can be vectorised.
template <typename T, typename Read>
void Gather(const Rows& rows, T* out, Read read) {
  const std::int64_t offset = rows.offset;
  const idx_t count = rows.count;
  if (const sel_t* selected = rows.selection.data()) {
    for (idx_t i = 0; i < count; ++i) out[i] = read(offset + selected[i]);
  } else {
    for (idx_t i = 0; i < count; ++i) out[i] = read(offset + static_cast<std::int64_t>(i));
  }
}

template <typename Stored, typename T>
void GatherNumbers(const arrow::Array& values, const Rows& rows, T* out) {
  const auto* numbers = values.data()->GetValues<Stored>(1);
  if (std::is_same_v<Stored, T> && !rows.selection.IsSet()) {
    std::memcpy(out, numbers + rows.offset, rows.count * sizeof(T));
  } else {
    Gather(rows, out, [numbers](std::int64_t slot) { return static_cast<T>(numbers[slot]); });
  }
}

void GatherStrings(const std::shared_ptr<arrow::Array>& values, const Rows& rows, Vector& out) {
  const auto& strings = static_cast<const arrow::BinaryArray&>(*values);
  const std::int32_t* offsets = strings.raw_value_offsets();
  const auto* text = reinterpret_cast<const char*>(strings.raw_data());
  Gather(rows, FlatVector::GetDataMutable<string_t>(out), [=](std::int64_t slot) {
    return string_t(text + offsets[slot], offsets[slot + 1] - offsets[slot]);
  });
  duckdb::StringVector::AddAuxiliaryData(out, duckdb::make_uniq<ArrayHolder>(values));
}

void GatherNulls(const arrow::Array& values, const Rows& rows, Vector& out) {
  if (values.null_count() == 0) return;
  duckdb::ValidityMask& validity = FlatVector::ValidityMutable(out);
  validity.EnsureWritable();
  auto* bits = reinterpret_cast<std::uint8_t*>(validity.GetData());
  const std::int64_t first = values.offset() + rows.offset;
  const auto count = static_cast<std::int64_t>(rows.count);
  if (!rows.selection.IsSet()) {
    arrow::internal::CopyBitmap(values.null_bitmap_data(), first, count, bits, 0);
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) {
    arrow::bit_util::SetBitTo(
        bits, i,
        arrow::bit_util::GetBit(values.null_bitmap_data(), first + rows.selection.data()[i]));
  }
}

// From a dictionary array, or one of unsigned integers.
template <typename T>
void GatherCodes(const arrow::Array& values, const Rows& rows, T* codes) {
  switch (values.type()->byte_width()) {
    case 1: return GatherNumbers<std::uint8_t>(values, rows, codes);
    case 2: return GatherNumbers<std::uint16_t>(values, rows, codes);
    default: return GatherNumbers<std::uint32_t>(values, rows, codes);
  }
}

duckdb::Value ToValue(const lake::Bounds::Limit& limit, const LogicalType& type) {
  if (const auto* integer = std::get_if<std::int64_t>(&limit)) {
    return type == LogicalType::BIGINT ? duckdb::Value::BIGINT(*integer)
                                       : duckdb::Value::DOUBLE(static_cast<double>(*integer));
  }
  return duckdb::Value::DOUBLE(std::get<double>(limit));
}

}  // namespace

ScanColumn::ScanColumn(const lake::Part& part, const lake::Block& block,
                       const lake::Column& column) {
  if (column.type == lake::ColumnType::kNull) return;
  if (!column.is_stored()) {
    computed_ = ValueOrThrow(lake::ComputedColumn::Open(part, block, column));
  } else {
    values_ = ValueOrThrow(part.Read(block, column.fields));
    if (values_ != nullptr && values_->type_id() == arrow::Type::DICTIONARY)
      LoadDictionary(VectorType(column.type));
  }
}

void ScanColumn::LoadDictionary(const LogicalType& type) {
  const auto& entries = static_cast<const arrow::DictionaryArray&>(*values_).dictionary();
  const auto size = static_cast<idx_t>(entries->length());
  dictionary_ = duckdb::DictionaryVector::CreateReusableDictionary(type, size);
  GatherValues(entries, {.span = size, .count = size}, dictionary_->data);
}

void ScanColumn::Filter(ColumnFilter& filter, Rows& rows, Vector& scratch) {
  if (filter.optional_terms > 0 &&
      (!dictionary_ ||
       std::cmp_greater(filter.optional_terms * dictionary_->data.size(), values_->length())))
    return;
  // A condition that can fail must not be tried on a value that only unwanted rows have.
  if (dictionary_ && !filter.condition->expr->CanThrow()) {
    FilterByDictionary(filter, rows);
    return;
  }
  Emit(rows, scratch);
  duckdb::SelectionVector passed;
  const idx_t tried = rows.count;
  duckdb::ColumnSegment::FilterSelection(passed, scratch, *filter.state, tried, rows.count);
  if (rows.count == tried) return;
  duckdb::SelectionVector narrowed(rows.count + 1);
  for (idx_t i = 0; i < rows.count; ++i) {
    narrowed.set_index(i, rows.selection.get_index(passed.get_index(i)));
  }
  rows.selection.Initialize(narrowed);
}

void ScanColumn::FilterByDictionary(ColumnFilter& filter, Rows& rows) {
  const idx_t size = dictionary_->data.size();
  const auto [known, is_new] = passing_entries_.try_emplace(&filter);
  std::vector<std::uint8_t>& entry_passes = known->second;
  if (is_new) {
    duckdb::SelectionVector passed;
    idx_t count = size;
    duckdb::ColumnSegment::FilterSelection(passed, dictionary_->data, *filter.state, size, count);
    entry_passes.resize(count < size ? size : 0);
    for (idx_t i = 0; i < count && count < size; ++i) entry_passes[passed.get_index(i)] = 1;
  }
  if (entry_passes.empty()) return;
  duckdb::SelectionVector narrowed(rows.count);
  sel_t* kept = narrowed.data();
  GatherCodes(*values_, rows, kept);
  const std::uint8_t* passes = entry_passes.data();
  const sel_t* selected = rows.selection.data();
  idx_t count = 0;
  for (idx_t i = 0, tried = rows.count; i < tried; ++i) {
    const sel_t code = kept[i];
    kept[count] = selected != nullptr ? selected[i] : i;
    count += passes[code];
  }
  if (count == rows.count) return;
  rows.count = count;
  rows.selection.Initialize(narrowed);
}

void ScanColumn::Emit(const Rows& rows, Vector& out) {
  if (dictionary_) {
    duckdb::SelectionVector codes(rows.count);
    GatherCodes(*values_, rows, codes.data());
    out.Dictionary(dictionary_, codes, rows.count);
  } else if (values_ == nullptr && !computed_) {
    out.Reference(duckdb::Value(out.GetType()), duckdb::count_t(rows.count));
  } else {
    computed_ ? EmitComputed(rows, out) : GatherValues(values_, rows, out);
    FlatVector::SetSize(out, rows.count);
  }
}

void ScanColumn::EmitComputed(const Rows& rows, Vector& out) {
  for (idx_t i = 0; i < rows.count; ++i) {
    const lake::Cell cell = ValueOrThrow(
        computed_->At(static_cast<std::int64_t>(rows.offset + rows.selection.get_index(i))));
    if (const auto* text = std::get_if<std::string_view>(&cell)) {
      FlatVector::GetDataMutable<string_t>(out)[i] =
          duckdb::StringVector::AddStringOrBlob(out, text->data(), text->size());
    } else if (const auto* integer = std::get_if<std::int64_t>(&cell)) {
      FlatVector::GetDataMutable<std::int64_t>(out)[i] = *integer;
    } else if (const auto* number = std::get_if<double>(&cell)) {
      FlatVector::GetDataMutable<double>(out)[i] = *number;
    } else if (const auto* flag = std::get_if<bool>(&cell)) {
      FlatVector::GetDataMutable<bool>(out)[i] = *flag;
    } else {
      FlatVector::SetNull(out, i, true);
    }
  }
}

void GatherValues(const std::shared_ptr<arrow::Array>& values, const Rows& rows, Vector& out) {
  if (arrow::is_binary_like(values->type_id())) {
    GatherStrings(values, rows, out);
  } else if (values->type_id() == arrow::Type::BOOL) {
    const auto& flags = static_cast<const arrow::BooleanArray&>(*values);
    Gather(rows, FlatVector::GetDataMutable<bool>(out),
           [&](std::int64_t slot) { return flags.Value(slot); });
  } else if (values->type_id() == arrow::Type::DOUBLE) {
    GatherNumbers<double>(*values, rows, FlatVector::GetDataMutable<double>(out));
  } else if (values->type_id() == arrow::Type::DECIMAL128) {
    GatherNumbers<duckdb::hugeint_t>(*values, rows,
                                     FlatVector::GetDataMutable<duckdb::hugeint_t>(out));
  } else if (arrow::is_unsigned_integer(values->type_id())) {
    GatherCodes(*values, rows, FlatVector::GetDataMutable<std::int64_t>(out));
  } else if (out.GetType() == LogicalType::DOUBLE) {
    GatherNumbers<std::int64_t>(*values, rows, FlatVector::GetDataMutable<double>(out));
  } else {
    GatherNumbers<std::int64_t>(*values, rows, FlatVector::GetDataMutable<std::int64_t>(out));
  }
  GatherNulls(*values, rows, out);
}

void CheckLengths(Vector& texts, idx_t count, std::size_t most_characters, std::string_view name) {
  duckdb::UnifiedVectorFormat format;
  texts.ToUnifiedFormat(format);
  for (idx_t i = 0; i < count; ++i) {
    if (IsNull(format, i)) continue;
    const auto text = Read<std::string_view>(format, i);
    if (text.size() <= most_characters || CountCharacters(text) <= most_characters) continue;
    ThrowThroughDuckDb(plan::TooLongForColumn(name, most_characters).error());
  }
}

duckdb::virtual_column_map_t RowOnlyColumn(duckdb::ClientContext& /*context*/,
                                           duckdb::optional_ptr<duckdb::FunctionData> /*data*/) {
  duckdb::virtual_column_map_t columns;
  columns.emplace(duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", LogicalType::BIGINT));
  return columns;
}

LogicalType VectorType(lake::ColumnType type) {
  switch (type) {
    case lake::ColumnType::kBoolean: return LogicalType::BOOLEAN;
    case lake::ColumnType::kNull:
    case lake::ColumnType::kInteger: return LogicalType::BIGINT;
    case lake::ColumnType::kDouble: return LogicalType::DOUBLE;
    default: return LogicalType::VARCHAR;
  }
}

duckdb::BaseStatistics BlockStatistics(const lake::Part& part, const lake::Block& block,
                                       const lake::Column& column) {
  const LogicalType type = VectorType(column.type);
  auto statistics = duckdb::BaseStatistics::CreateUnknown(type);
  if (!column.is_stored()) return statistics;

  const lake::Bounds bounds = ValueOrThrow(part.BoundsOf(block, column.fields));
  if (!bounds.has_values) {
    statistics = duckdb::BaseStatistics::CreateEmpty(type);
    statistics.SetHasNull();
    return statistics;
  }
  if (!bounds.has_nulls) statistics.Set(duckdb::StatsInfo::CANNOT_HAVE_NULL_VALUES);
  if (const auto* min = std::get_if<std::string>(&bounds.min)) {
    duckdb::StringStats::SetMin(statistics, string_t(*min), duckdb::StringStatsType::EXACT_STATS);
    duckdb::StringStats::SetMax(statistics, string_t(std::get<std::string>(bounds.max)),
                                duckdb::StringStatsType::EXACT_STATS);
  } else if (!std::holds_alternative<std::monostate>(bounds.min)) {
    duckdb::NumericStats::SetMin(statistics, ToValue(bounds.min, type));
    duckdb::NumericStats::SetMax(statistics, ToValue(bounds.max, type));
  }
  return statistics;
}

}  // namespace parallax::engine
