#pragma once

#include <optional>

#include "base/result.h"
#include "store/store.h"

// The versions on either side of a change. Whether its own is still the latest is for
// store::Snapshot::Shows to say.
namespace parallax::feed {

// The version that `change` replaced or removed. Nothing for a create, or if it has been trimmed:
// a replacement before the horizon can lack it, but a change that a pin holds cannot lose it.
[[nodiscard]] inline Result<std::optional<store::Document>> ReadPrevious(
    const store::Store& store, store::ContainerId container, const store::Change& change) {
  if (change.previous == 0) return std::nullopt;
  return store.ReadVersion(container, change.range, change.previous);
}

}  // namespace parallax::feed
