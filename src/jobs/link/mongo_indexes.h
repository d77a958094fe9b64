#pragma once

#include <span>
#include <string>
#include <vector>

#include "jobs/link/services.h"

// The indexes of a linked collection. A link takes changes in an order in which keys may repeat for
// a moment, so a unique index is an ordinary one until the cut-over.
namespace parallax::jobs::link {

// Makes those of the source's indexes that the collection lacks. Gives a sentence for each that
// cannot be made.
[[nodiscard]] Result<std::vector<std::string>> CopyIndexes(const Services& services,
                                                           const store::Container& local,
                                                           std::span<const std::string> indexes);

// Makes unique each index that is at the source. After a failure, it can be called again.
[[nodiscard]] Status EnforceUniqueIndexes(const Services& services, const store::Container& local);

}  // namespace parallax::jobs::link
