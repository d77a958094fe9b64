#pragma once

#include <optional>

#include "base/clock.h"
#include "base/result.h"
#include "store/store.h"

// Finding a time in a container's log.
namespace parallax::feed {

// The sequence of the first change that is kept and is no older than `time`. Nothing if there is
// none so far.
[[nodiscard]] Result<std::optional<store::Sequence>> FirstChangeSince(const store::Store& store,
                                                                      store::ContainerId container,
                                                                      Timestamp time);

// False if a change that is no older than `time` may have been trimmed.
[[nodiscard]] Result<bool> IsWholeSince(const store::Store& store, store::ContainerId container,
                                        Timestamp time);

}  // namespace parallax::feed
