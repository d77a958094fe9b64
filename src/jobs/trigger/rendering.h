#pragma once

#include <memory>
#include <string_view>

#include "base/result.h"
#include "jobs/pipeline.h"
#include "store/catalog.h"

namespace parallax::jobs::trigger {

// Replaces each event's body with its JSON in the change feed, and drops those that do not pass
// `filter`: a NoSQL condition on that JSON, or empty.
[[nodiscard]] Result<std::unique_ptr<Transform>> MakeRendering(const store::Container& container,
                                                               bool is_latest_only,
                                                               std::string_view filter);

}  // namespace parallax::jobs::trigger
