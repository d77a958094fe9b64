#include "lake/dictionary_reader.h"

#include <algorithm>
#include <array>
#include <limits>

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include "lake/arrow_bridge.h"

namespace parallax::lake {
namespace {

using Array = std::shared_ptr<arrow::Array>;

// Reads codes a run at a time, into buffers that stay in the processor's cache.
template <typename Physical>
class CodeReader {
 public:
  using Entry = Physical::c_type;

  explicit CodeReader(parquet::ColumnReader& column)
      : column_(static_cast<parquet::TypedColumnReader<Physical>&>(column)) {
    Advance();
  }

  std::span<const Entry> entries() const {
    return {entries_, static_cast<std::size_t>(entry_count_)};
  }
  bool saw_null() const { return saw_null_; }

  template <typename Code>
  Result<std::shared_ptr<arrow::Buffer>> ReadAll(std::int64_t rows) {
    ASSIGN_OR_RETURN(std::shared_ptr<arrow::Buffer> buffer,
                     FromArrow(arrow::AllocateBuffer(rows * std::int64_t{sizeof(Code)})));
    for (auto* out = buffer->mutable_data_as<Code>(); rows > 0; Advance()) {
      const auto codes = std::span(codes_).first(code_count_);
      std::uint32_t highest = 0;
      for (const std::uint32_t code : codes) highest = std::max(highest, code);
      if (row_count_ == 0 || row_count_ > rows || (!codes.empty() && highest >= entries().size())) {
        return Fail(ErrorCode::kCorruption, "a column's dictionary codes are damaged");
      }
      code_count_ == row_count_ ? void(std::ranges::copy(codes, out)) : Spread(out);
      out += row_count_;
      rows -= row_count_;
    }
    return buffer;
  }

 private:
  static constexpr std::int64_t kRun = 4096;

  void Advance() {
    const Entry* entries = nullptr;
    std::int32_t entry_count = 0;
    row_count_ = column_.ReadBatchWithDictionary(kRun, levels_.data(), nullptr, codes_.data(),
                                                 &code_count_, &entries, &entry_count);
    if (entries != nullptr) std::tie(entries_, entry_count_) = std::pair(entries, entry_count);
  }

  // The file has no code for a null.
  template <typename Code>
  void Spread(Code* out) {
    const std::int16_t present = column_.descr()->max_definition_level();
    const std::int32_t* next = codes_.data();
    for (std::int64_t row = 0; row < row_count_; ++row) {
      const bool is_present = levels_[row] == present;
      out[row] = is_present ? *next : entry_count_;
      next += is_present ? 1 : 0;
    }
    saw_null_ = true;
  }

  parquet::TypedColumnReader<Physical>& column_;
  const Entry* entries_ = nullptr;
  std::int32_t entry_count_ = 0;
  std::array<std::int16_t, kRun> levels_{};
  std::array<std::int32_t, kRun> codes_{};
  std::int64_t row_count_ = 0;
  std::int64_t code_count_ = 0;
  bool saw_null_ = false;
};

template <typename Builder, typename Entry>
Result<Array> BuildDictionary(std::span<const Entry> entries, bool with_null) {
  Builder builder;
  RETURN_IF_ERROR(FromArrow(builder.Reserve(std::ssize(entries) + 1)));
  if constexpr (std::is_arithmetic_v<Entry>) {
    RETURN_IF_ERROR(FromArrow(builder.AppendValues(entries.data(), std::ssize(entries))));
  } else {
    std::int64_t bytes = 0;
    for (const Entry& entry : entries) bytes += entry.len;
    RETURN_IF_ERROR(FromArrow(builder.ReserveData(bytes)));
    for (const Entry& entry : entries) builder.UnsafeAppend(std::string_view(entry));
  }
  if (with_null) builder.UnsafeAppendNull();
  return FromArrow(builder.Finish());
}

template <typename Physical, typename Builder>
Result<Array> Read(parquet::ColumnReader& column, std::int64_t rows) {
  CodeReader<Physical> reader(column);
  const auto with_codes = [&]<typename CodeType>(CodeType /*tag*/) -> Result<Array> {
    ASSIGN_OR_RETURN(const auto codes, reader.template ReadAll<typename CodeType::c_type>(rows));
    ASSIGN_OR_RETURN(const Array dictionary,
                     BuildDictionary<Builder>(reader.entries(), reader.saw_null()));
    const auto indices = std::make_shared<arrow::NumericArray<CodeType>>(rows, codes);
    return std::make_shared<arrow::DictionaryArray>(
        arrow::dictionary(indices->type(), dictionary->type()), indices, dictionary);
  };
  if (reader.entries().size() <= std::numeric_limits<std::uint8_t>::max())
    return with_codes(arrow::UInt8Type());
  if (reader.entries().size() <= std::numeric_limits<std::uint16_t>::max())
    return with_codes(arrow::UInt16Type());
  return with_codes(arrow::UInt32Type());
}

}  // namespace

Result<Array> ReadAsDictionary(parquet::RowGroupReader& group, int leaf) {
  const auto column = group.ColumnWithExposeEncoding(leaf, parquet::ExposedEncoding::DICTIONARY);
  if (column->GetExposedEncoding() != parquet::ExposedEncoding::DICTIONARY) return nullptr;
  const std::int64_t rows = group.metadata()->num_rows();
  switch (column->type()) {
    case parquet::Type::INT64: return Read<parquet::Int64Type, arrow::Int64Builder>(*column, rows);
    case parquet::Type::DOUBLE:
      return Read<parquet::DoubleType, arrow::DoubleBuilder>(*column, rows);
    case parquet::Type::BYTE_ARRAY:
      return Read<parquet::ByteArrayType, arrow::StringBuilder>(*column, rows);
    default: return nullptr;
  }
}

}  // namespace parallax::lake
