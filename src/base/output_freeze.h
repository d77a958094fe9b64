#pragma once

#include <shared_mutex>

namespace parallax {

// A backup must find the files that jobs and statements write as they were at the very moment of
// its image of the store, as a crash would leave them. So whatever gives such a file its name, or
// takes that away, holds this shared for that one call, and a backup holds it alone.
inline std::shared_mutex& OutputFreeze() {
  static std::shared_mutex freeze;
  return freeze;
}

}  // namespace parallax
