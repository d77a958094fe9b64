#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "document/value.h"
#include "net/http.h"
#include "store/store.h"

namespace parallax::api::cosmos {

// An authenticated request, with the resources along its path.
struct Call {
  const net::Request& request;
  store::Store& store;
  std::shared_ptr<const store::Catalog> catalog;
  const store::Database* database = nullptr;  // Points into `catalog`.
  std::shared_ptr<const store::Container> container;
  std::string id;  // The step after the container's feed, if any.
  bool is_by_rid = false;

  // True for "true" in any case.
  bool Flag(std::string_view header) const;

  // The value is valid until this thread next parses a body.
  [[nodiscard]] Result<const document::Value*> BodyObject() const;

  // From x-ms-documentdb-partitionkey, which must be there. Requires a container.
  [[nodiscard]] Result<store::PartitionKey> Partition() const;

  // From x-ms-max-item-count.
  [[nodiscard]] Result<std::size_t> PageSize() const;

  // The bytes that x-ms-continuation spells in hex. Empty on the first page.
  [[nodiscard]] Result<std::string> HexContinuation() const;
};

// What If-Match and If-None-Match ask of a resource that is about to be changed.
struct Conditions {
  std::string_view if_match;
  std::string_view if_none_match;

  static Conditions Of(const net::Request& request);

  [[nodiscard]] Status Check(store::Sequence version) const;
};

// True if `condition`, an etag or *, names this version.
bool EtagMatches(std::string_view condition, store::Sequence version);

inline constexpr std::string_view kPartitionKeyHeader = "x-ms-documentdb-partitionkey";

}  // namespace parallax::api::cosmos
