#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/result.h"
#include "lake/segment.h"
#include "lake/table_version.h"

namespace parallax::lake {

// Writes the live rows of `parts` to a new Parquet file, whose contents are durable on return.
// Gives null if there are none. A failure leaves no file behind.
[[nodiscard]] Result<std::shared_ptr<const Segment>> WriteSegment(
    const std::shared_ptr<TableFolder>& folder, std::span<const LivePart> parts,
    const std::shared_ptr<const Field>& schema, std::size_t row_group_rows);

}  // namespace parallax::lake
