#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "store/store.h"

// A *term* is one run of a primary. A data folder that has been put back from a copy gives out the
// same sequences again, in the same epoch, so only terms can tell the two histories apart. The last
// few hundred are kept in a note, which regions get as they do any write.
namespace parallax::region {

// Requires that no region is fetching commits.
[[nodiscard]] Status BeginTerm(store::Store& store);

// The id of the last that the store has. Empty if the account has never had a region.
[[nodiscard]] Result<std::string> LastTerm(const store::Store& store);

// The store's last sequence in a term, and nothing if it has had no such term. Once it has
// forgotten some, an unknown term is taken for the last of those.
[[nodiscard]] Result<std::optional<store::Sequence>> EndOfTerm(const store::Store& store,
                                                               std::string_view id);

}  // namespace parallax::region
