#pragma once

#include <optional>
#include <stop_token>

#include "base/result.h"
#include "index/indexes.h"
#include "store/store.h"
#include "verify/tally.h"

namespace parallax::verify {

// Works out the index entries of each document again, and compares them with those that the index
// has at the same sequence. Writes may go on meanwhile. It waits for an index that is being built,
// and has one that is wrong built again. Nothing if the container has no index.
[[nodiscard]] Result<std::optional<Findings>> CheckEntries(const store::Store& store,
                                                           index::Indexes& indexes,
                                                           const store::Container& container,
                                                           const std::stop_token& stop);

}  // namespace parallax::verify
