#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "lake/segment.h"

namespace parallax::lake {

// Gives some rows to a visitor, as VisitLiveRows does.
using RowSource = std::function<Status(const std::function<Status(const Batch&)>& visit)>;

struct SegmentFormat {
  std::shared_ptr<const Field> schema;
  std::size_t row_group_rows = 0;
  // Once decoded. A query decodes a row group's column whole, and a writer holds all of them.
  std::int64_t row_group_bytes = 0;
  std::vector<std::string> key_columns;  // Those that must have statistics, by PathName.
  // Those that become Placement::dated_columns if their values allow it.
  std::vector<std::vector<const Field*>> date_columns;
  bool uses_all_cores = false;
};

// Writes a new Parquet file, which is durable on return. Requires at least one row, and rising
// sequences. The file counts as discarded until a commit keeps it, so none is ever left behind.
[[nodiscard]] Result<std::shared_ptr<const Segment>> WriteSegment(TableFolder& folder,
                                                                  const RowSource& source,
                                                                  const SegmentFormat& format,
                                                                  Placement placement = {});

}  // namespace parallax::lake
