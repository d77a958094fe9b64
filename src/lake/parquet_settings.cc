#include "lake/parquet_settings.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <arrow/array.h>
#include <parquet/properties.h>

#include "lake/schema.h"

namespace parallax::lake {
namespace {

using Builder = parquet::WriterProperties::Builder;
using Encoding = parquet::Encoding;

// With fewer values than this, a column keeps the dictionary, which queries like best.
constexpr std::int64_t kLeastSample = 4096;
constexpr std::int64_t kSampleRows = 8192;

template <typename ArrayType>
auto Sample(const arrow::Array& array) {
  const auto& values = static_cast<const ArrayType&>(array);
  std::vector<decltype(values.GetView(0))> sample;
  for (std::int64_t row = 0; row < values.length(); ++row) {
    if (values.IsValid(row)) sample.push_back(values.GetView(row));
  }
  return sample;
}

template <typename T>
double DistinctShare(std::vector<T> sample) {
  std::ranges::sort(sample);
  const auto repeats = static_cast<double>(std::ranges::unique(sample).size());
  return 1 - repeats / static_cast<double>(sample.size());
}

// For counters and clocks, a dictionary is the values themselves and then a code for each.
std::optional<Encoding::type> ForIntegers(const std::vector<std::int64_t>& sample) {
  const auto is_far = [](std::int64_t a, std::int64_t b) {
    return std::abs(static_cast<double>(a) - static_cast<double>(b)) > 0x1p31;
  };
  const bool has_short_steps = std::ranges::adjacent_find(sample, is_far) == sample.end();
  if (has_short_steps && DistinctShare(sample) > 0.9) return Encoding::DELTA_BINARY_PACKED;
  return std::nullopt;
}

std::optional<Encoding::type> ForStrings(const std::vector<std::string_view>& sample) {
  if (DistinctShare(sample) < 0.99) return std::nullopt;
  std::size_t shared_bytes = 0;
  for (std::size_t i = 1; i < sample.size(); ++i) {
    shared_bytes += std::ranges::mismatch(sample[i], sample[i - 1]).in1 - sample[i].begin();
  }
  // Sharing a prefix with the value before is slower to read, so it has to save something.
  return shared_bytes >= 4 * sample.size() ? Encoding::DELTA_BYTE_ARRAY
                                           : Encoding::DELTA_LENGTH_BYTE_ARRAY;
}

void Use(Builder& builder, std::string_view column, Encoding::type encoding) {
  builder.disable_dictionary(std::string(column))->encoding(std::string(column), encoding);
}

void ChooseEncodings(const arrow::StructArray& object, const std::string& prefix,
                     Builder& builder) {
  for (int i = 0; i < object.num_fields(); ++i) {
    const arrow::Array& values = *object.field(i);
    if (values.length() - values.null_count() < kLeastSample) continue;
    const std::string path = prefix + object.type()->field(i)->name();
    if (path == kRidColumn || path == kEtagColumn || path == kSequenceColumn) continue;
    std::optional<Encoding::type> encoding;
    if (values.type_id() == arrow::Type::STRUCT) {
      ChooseEncodings(static_cast<const arrow::StructArray&>(values), path + '.', builder);
    } else if (values.type_id() == arrow::Type::INT64) {
      encoding = ForIntegers(Sample<arrow::Int64Array>(values));
    } else if (values.type_id() == arrow::Type::STRING) {
      encoding = ForStrings(Sample<arrow::StringArray>(values));
    }
    if (encoding) Use(builder, path, *encoding);
  }
}

}  // namespace

std::shared_ptr<parquet::WriterProperties> ParquetSettings(const Batch& first_rows,
                                                           std::size_t row_group_rows) {
  Builder builder;
  builder.compression(parquet::Compression::ZSTD)
      ->compression_level(1)
      ->max_rows_per_page(static_cast<std::int64_t>(row_group_rows))  // Columns are read whole.
      ->write_batch_size(kSampleRows)
      ->enable_page_checksum()
      ->disable_write_page_index()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None)
      ->max_row_group_length(static_cast<std::int64_t>(row_group_rows));
  // These seldom repeat, but each value, or its length, is much like the one before.
  Use(builder, kSequenceColumn, Encoding::DELTA_BINARY_PACKED);
  Use(builder, kTimestampColumn, Encoding::DELTA_BINARY_PACKED);
  Use(builder, kRidColumn, Encoding::DELTA_BYTE_ARRAY);
  Use(builder, kEtagColumn, Encoding::DELTA_BYTE_ARRAY);
  // Nobody asks for a range of these.
  builder.disable_statistics(std::string(kRidColumn))->disable_statistics(std::string(kEtagColumn));
  Use(builder, "id", Encoding::DELTA_LENGTH_BYTE_ARRAY);
  const auto sample = first_rows->Slice(0, kSampleRows);
  ChooseEncodings(static_cast<const arrow::StructArray&>(*sample), "", builder);
  return builder.build();
}

}  // namespace parallax::lake
