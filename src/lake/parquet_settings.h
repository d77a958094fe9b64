#pragma once

#include <cstddef>
#include <memory>

#include "lake/shredder.h"

namespace parquet {
class WriterProperties;
}

namespace parallax::lake {

// How to encode a segment, judging by its first rows. Every choice is one that Spark's vectorised
// reader has.
std::shared_ptr<parquet::WriterProperties> ParquetSettings(const Batch& first_rows,
                                                           std::size_t row_group_rows);

}  // namespace parallax::lake
