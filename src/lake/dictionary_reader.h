#pragma once

#include <memory>

#include <arrow/type_fwd.h>

#include "base/result.h"

namespace parquet {
class RowGroupReader;
}

namespace parallax::lake {

// Reads a column that is in no list and that the file has wholly dictionary-encoded, without
// decoding it. The codes are unsigned, as narrow as they can be, and never null: a null is the
// dictionary's last entry. Gives null for any other column. Throws what Parquet throws.
//
// That is several times less memory to fill and to scan than the values themselves, and a filter
// can be tried once per entry.
[[nodiscard]] Result<std::shared_ptr<arrow::Array>> ReadAsDictionary(parquet::RowGroupReader& group,
                                                                     int leaf);

}  // namespace parallax::lake
