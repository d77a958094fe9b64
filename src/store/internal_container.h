#pragma once

#include "store/catalog.h"

namespace parallax::store {

// A container with no partition key belongs to a module of the server, which makes its keys. It is
// found only by its id: its database does not list it, and its name need not be unique. Document
// clients must never reach it.
inline bool IsInternal(const ContainerSettings& settings) {
  return settings.partitioning.paths().empty();
}

// True if rows may outlast their documents. Those of an internal container expire with them.
inline bool MayArchive(const ContainerSettings& settings) {
  if (settings.collection) return settings.collection->has_ttl_index;
  return settings.default_ttl_seconds && !IsInternal(settings);
}

}  // namespace parallax::store
