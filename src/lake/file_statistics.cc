#include "lake/file_statistics.h"

#include <algorithm>
#include <array>
#include <map>

#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::lake {
namespace {

using document::JsonWriter;
using document::Type;
using document::Value;

constexpr std::size_t kColumnsCovered = 32;
constexpr std::size_t kLimitBytes = 64;

template <typename Statistics, typename Limit>
void CopyLimits(const parquet::Statistics& statistics, Bounds& bounds) {
  bounds.min = Limit{static_cast<const Statistics&>(statistics).min()};
  bounds.max = Limit{static_cast<const Statistics&>(statistics).max()};
}

struct Summary {
  std::int64_t nulls = 0;
  Bounds::Limit min;
  Bounds::Limit max;
};
using Summaries = std::map<std::string, Summary>;  // By PathName.

// Cuts long text short, to limits that still hold.
void Shorten(Summary& summary) {
  const auto cut = [](Bounds::Limit& limit) -> std::string* {
    auto* text = std::get_if<std::string>(&limit);
    if (text == nullptr || text->size() <= kLimitBytes) return nullptr;
    std::size_t size = kLimitBytes;
    while (IsUtf8Continuation((*text)[size])) --size;
    text->resize(size);
    return text;
  };
  const Bounds::Limit greatest = summary.max;
  cut(summary.min);
  if (std::string* max = cut(summary.max)) max->append("\U0010FFFF");
  if (summary.max < greatest) summary.max = greatest;
}

std::optional<Summary> Summarize(const parquet::FileMetaData& file, int leaf) {
  Summary summary;
  bool has_limits = true;
  for (int group = 0; group < file.num_row_groups(); ++group) {
    const auto column = file.RowGroup(group)->ColumnChunk(leaf);
    const auto statistics = column->statistics();
    if (statistics == nullptr || !statistics->HasNullCount()) return std::nullopt;
    summary.nulls += statistics->null_count();
    const Bounds bounds = BoundsOfChunk(*column);
    if (!bounds.has_values) continue;
    has_limits &= bounds.min.index() != 0;
    summary.min = summary.min.index() == 0 ? bounds.min : std::min(summary.min, bounds.min);
    summary.max = std::max(summary.max, bounds.max);
  }
  if (!has_limits) return Summary{summary.nulls};
  Shorten(summary);
  return summary;
}

enum class Measure : std::uint8_t { kMin, kMax, kNulls };

// Writes nothing if it is unknown.
void WriteMeasure(JsonWriter& json, const Field& field, const Summary& summary, Measure measure) {
  const Bounds::Limit& limit = measure == Measure::kMin ? summary.min : summary.max;
  if (measure != Measure::kNulls && limit.index() == 0) return;
  json.Key(field.stored_name);
  if (measure == Measure::kNulls) {
    json.Integer(summary.nulls);
  } else if (const auto* integer = std::get_if<std::int64_t>(&limit)) {
    field.type == Type::kBoolean ? json.Boolean(*integer != 0) : json.Integer(*integer);
  } else if (const auto* number = std::get_if<double>(&limit)) {
    json.Double(*number);
  } else {
    json.String(std::get<std::string>(limit));
  }
}

void WriteMeasures(JsonWriter& json, const Field& object, const std::string& prefix,
                   const Summaries& summaries, Measure measure) {
  json.BeginObject();
  for (const Field& field : object.children) {
    if (!field.is_stored()) continue;
    const std::string path = prefix + field.stored_name;
    if (const auto own = summaries.find(path); own != summaries.end()) {
      WriteMeasure(json, field, own->second, measure);
    } else if (const auto inner = summaries.lower_bound(path + '.');
               inner != summaries.end() && inner->first.starts_with(path + '.')) {
      WriteMeasures(json.Key(field.stored_name), field, path + '.', summaries, measure);
    }
  }
  json.EndObject();
}

Bounds::Limit ReadLimit(const Value& value) {
  switch (value.type()) {
    case Type::kBoolean: return std::int64_t{value.boolean() ? 1 : 0};
    case Type::kInteger: return value.integer();
    case Type::kDouble: return value.number();
    case Type::kString: return std::string(value.string());
    default: return {};
  }
}

void ReadMeasures(const Value& nulls, const Value& min, const Value& max, std::int64_t rows,
                  const std::string& prefix, StringMap<Bounds>& columns) {
  for (const Value& count : nulls) {
    const std::string_view key = count.key();
    const std::string path = prefix + std::string(key);
    if (count.is(Type::kObject)) {
      ReadMeasures(count, min[key], max[key], rows, path + '.', columns);
    } else {
      columns[path] = {count.integer() > 0, count.integer() < rows, ReadLimit(min[key]),
                       ReadLimit(max[key])};
    }
  }
}

}  // namespace

Bounds BoundsOfChunk(const parquet::ColumnChunkMetaData& column) {
  const std::shared_ptr<parquet::Statistics> statistics = column.statistics();
  if (statistics == nullptr || !statistics->HasNullCount()) return {};
  Bounds bounds{.has_nulls = statistics->null_count() > 0,
                .has_values = statistics->null_count() < column.num_values()};
  if (!statistics->HasMinMax()) return bounds;
  if (column.type() == parquet::Type::BOOLEAN) {
    CopyLimits<parquet::BoolStatistics, std::int64_t>(*statistics, bounds);
  } else if (column.type() == parquet::Type::INT64) {
    CopyLimits<parquet::Int64Statistics, std::int64_t>(*statistics, bounds);
  } else if (column.type() == parquet::Type::DOUBLE) {
    CopyLimits<parquet::DoubleStatistics, double>(*statistics, bounds);
  } else if (column.type() == parquet::Type::BYTE_ARRAY) {
    bounds.min = statistics->EncodeMin();
    bounds.max = statistics->EncodeMax();
  }
  return bounds;
}

std::string WriteStatistics(const parquet::FileMetaData& file, const Field& schema,
                            std::span<const std::string> wanted) {
  Summaries summaries;
  for (int leaf = 0; leaf < file.num_columns(); ++leaf) {
    const parquet::ColumnDescriptor& column = *file.schema()->Column(leaf);
    const std::string path = column.path()->ToDotString();
    const bool is_covered = summaries.size() < kColumnsCovered && path != kRidColumn &&
                            path != kEtagColumn && column.max_repetition_level() == 0;
    if (!is_covered && !std::ranges::contains(wanted, path)) continue;
    if (auto summary = Summarize(file, leaf)) summaries[path] = *std::move(summary);
  }
  std::string text;
  JsonWriter json(text);
  json.BeginObject().Key("numRecords").Integer(file.num_rows());
  WriteMeasures(json.Key("minValues"), schema, "", summaries, Measure::kMin);
  WriteMeasures(json.Key("maxValues"), schema, "", summaries, Measure::kMax);
  WriteMeasures(json.Key("nullCount"), schema, "", summaries, Measure::kNulls);
  // They take in rows that may die, so no reader may answer MIN or MAX from them.
  json.Key("tightBounds").Boolean(false).EndObject();
  return text;
}

StringMap<Bounds> ReadStatistics(std::string_view json) {
  StringMap<Bounds> columns;
  document::Parser parser;
  if (const Result<const Value*> parsed = parser.ParseObject(json)) {
    const Value& all = **parsed;
    ReadMeasures(all["nullCount"], all["minValues"], all["maxValues"], all["numRecords"].integer(),
                 "", columns);
  }
  return columns;
}

}  // namespace parallax::lake
