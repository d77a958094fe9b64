#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/text.h"
#include "lake/part.h"

namespace parquet {
class ColumnChunkMetaData;
class FileMetaData;
}  // namespace parquet

// What is known of a file's values without opening it: the `stats` of its Delta action.
namespace parallax::lake {

Bounds BoundsOfChunk(const parquet::ColumnChunkMetaData& column);

// Covers the `wanted` columns, by PathName, and the first few dozen others outside arrays.
std::string WriteStatistics(const parquet::FileMetaData& file, const Field& schema,
                            std::span<const std::string> wanted);

// By PathName. A boolean's limits are 0 or 1, and a double's may be integers.
StringMap<Bounds> ReadStatistics(std::string_view json);

}  // namespace parallax::lake
