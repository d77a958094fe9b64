#pragma once

#include "base/result.h"
#include "lake/lake.h"
#include "store/types.h"

namespace parallax::lake {

// The same table, with only the rows whose sequences are in (after, through]. A query of it reads
// no part that has none.
[[nodiscard]] Result<Snapshot> RowsBetween(Snapshot table, store::Sequence after,
                                           store::Sequence through);

}  // namespace parallax::lake
