#pragma once

#include <cstddef>
#include <vector>

#include "store/replication.h"
#include "store/store.h"

namespace parallax::store {

// False for a sequence that only another history can have given out, such as the one that a restore
// has undone. An output kept outside the store may have such a sequence as its checkpoint.
inline bool IsInHistory(Store& store, Sequence sequence) {
  const std::vector<Epoch> epochs = store.replication().epochs();
  for (std::size_t i = 1; i < epochs.size(); ++i) {
    if (sequence > epochs[i - 1].last && sequence < epochs[i].first) return false;
  }
  return sequence <= store.committed();
}

}  // namespace parallax::store
