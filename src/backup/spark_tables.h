#pragma once

#include <string_view>

#include "base/result.h"
#include "store/store.h"

namespace parallax::backup {

// Spark's tables name their places in full, so those in one warehouse must be pointed at another.
[[nodiscard]] Status MoveSparkTables(store::Store& store, std::string_view from,
                                     std::string_view to);

}  // namespace parallax::backup
