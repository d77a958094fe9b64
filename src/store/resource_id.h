#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "store/catalog.h"
#include "store/types.h"

namespace parallax::store {

// The text of a rid with any layout.
std::string EncodeRid(std::string_view bytes);

// A Cosmos `_rid`. The Java and .NET clients take it apart, so its layout is theirs.
// A zero component is absent.
struct ResourceId {
  DatabaseId database = 0;
  ContainerId container = 0;
  std::uint64_t item = 0;  // A document's Stamp::created, or what OfRange gives.

  static ResourceId Of(const Database& database) { return {database.id}; }
  static ResourceId Of(const Container& container, Sequence document_created = 0) {
    return {container.database_id, container.id, document_created};
  }
  static ResourceId OfRange(const Container& container, RangeId range);

  // Nothing unless `text` is exactly what ToString would give.
  static std::optional<ResourceId> Parse(std::string_view text);
  std::string ToString() const;
};

// A container's `_self`, which ends in a slash.
std::string SelfLink(const Container& container);

// The `_etag` of the version with this sequence, with its quotes.
std::string Etag(Sequence version);

}  // namespace parallax::store
