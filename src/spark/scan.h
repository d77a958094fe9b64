#pragma once

#include <string>

#include "base/result.h"
#include "document/value.h"
#include "lake/lake.h"

// Both requests have `columns`, as ChooseFields takes them, and `filters`, as Filter does.
namespace parallax::spark {

// Shares out the rows that may pass the filters, with `taskBytes` and `parallelism` as a guide.
// Gives {storedColumns, rows, tasks}, where a task is a list of *pieces*: {part, firstSequence,
// from, to}, the rows of some whole blocks of a part. One that Spark's Parquet reader can take also
// has {file, bytes, isWhole, dead?}, with the rows to leave out as a portable Roaring bitmap.
[[nodiscard]] Result<std::string> PlanScan(const lake::Snapshot& snapshot,
                                           const document::Value& request);

// The first of the live rows of `piece`, as an Arrow stream of one batch, which may be empty. The
// schema's metadata has `next`, which is the piece's `from` for the call after.
[[nodiscard]] Result<std::string> ReadRows(const lake::Snapshot& snapshot,
                                           const document::Value& request);

}  // namespace parallax::spark
