#pragma once

#include <stop_token>

#include <roaring/roaring64map.hh>

#include "base/result.h"
#include "store/store.h"

namespace parallax::jobs::mirror {

// The sequences of the versions after `after` that had been replaced or removed by `through`.
// Requires a pin at `after` or before.
[[nodiscard]] Result<roaring::Roaring64Map> FindEndedVersions(const store::Store& store,
                                                              store::ContainerId container,
                                                              store::Sequence after,
                                                              store::Sequence through,
                                                              const std::stop_token& stop);

}  // namespace parallax::jobs::mirror
