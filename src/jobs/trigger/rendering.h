#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/result.h"
#include "jobs/pipeline.h"
#include "jobs/trigger/dead_letters.h"
#include "store/catalog.h"

namespace parallax::jobs::trigger {

// Replaces each event's body with its JSON in the change feed, and drops those that do not pass
// `filter`: a NoSQL condition on that JSON, or empty. A change that makes the filter fail goes to
// `dead_letters`, and with none it fails the batch that starts with it.
[[nodiscard]] Result<std::unique_ptr<Transform>> MakeRendering(
    const store::Container& container, bool is_latest_only, std::string_view filter,
    std::optional<DeadLetters> dead_letters);

}  // namespace parallax::jobs::trigger
