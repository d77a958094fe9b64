#pragma once

#include <stop_token>

#include "base/result.h"
#include "lake/lake.h"
#include "store/store.h"
#include "verify/tally.h"

namespace parallax::verify {

// Turns each row of a container's analytical store back into a document, reading the files and not
// the cache, and compares it with the document as it was at the same sequence. Writes may go on
// meanwhile. It waits for a table that is being built. Requires an analytical store.
[[nodiscard]] Result<Findings> CheckColumns(store::Store& store, lake::Lake& lake,
                                            const store::Container& container,
                                            const std::stop_token& stop);

}  // namespace parallax::verify
