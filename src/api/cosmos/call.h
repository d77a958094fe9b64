#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/result.h"
#include "document/value.h"
#include "net/http.h"
#include "store/store.h"

namespace parallax::api {
class AccountKey;
struct Key;
}  // namespace parallax::api

namespace parallax::index {
class Indexes;
}
namespace parallax::lang::nosql {
class ReadAhead;
}
namespace parallax::mongo {
class Collections;
}
namespace parallax::summary {
struct Columns;
}
namespace parallax::region {
class Node;
}

namespace parallax::api::cosmos {

// Can refuse new settings for a container. It may be slow.
using SettingsCheck =
    std::function<Status(const store::Container&, const store::ContainerSettings&)>;

// An authenticated request, with the resources along its path.
struct Call {
  const net::Request& request;
  store::Store& store;
  std::shared_ptr<const store::Catalog> catalog;
  const AccountKey* key = nullptr;
  index::Indexes* indexes = nullptr;
  parallax::mongo::Collections* collections = nullptr;
  lang::nosql::ReadAhead* read_ahead = nullptr;
  const summary::Columns* columns = nullptr;  // Null if queries must do without.
  const SettingsCheck* check_settings = nullptr;
  const region::Node* node = nullptr;
  const store::Database* database = nullptr;  // Points into `catalog`, as does `user`.
  const store::Child* user = nullptr;
  std::shared_ptr<const store::Container> container;
  std::string feed;             // The last kind of resource in the path, such as "docs".
  std::string id;               // The step after that, if any.
  const Key* signer = nullptr;  // Null for a resource token.
  std::string who;              // For the audit log, if the route is administrative.
  bool is_by_rid = false;
  std::string key_prefix;       // Of every document that the caller may reach.
  std::stop_token client_gone;  // Watched only for a query or the change feed.
  // If set, it is told when a concurrent write first makes the request's transaction start again.
  std::function<void()> on_conflict;

  bool HasTriggers() const;
  bool WantsBody() const;  // False if the reply to a write should leave the document out.

  // The value is valid until this thread next parses a body.
  [[nodiscard]] Result<const document::Value*> Body() const;
  [[nodiscard]] Result<const document::Value*> BodyObject() const;

  // From x-ms-documentdb-partitionkey, which must be there. Requires a container.
  [[nodiscard]] Result<store::PartitionKey> Partition() const;

  // From x-ms-documentdb-partitionkeyrangeid, if it is there.
  [[nodiscard]] Result<std::optional<store::RangeId>> Range() const;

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

  // For a read instead: 200, or 304 if the client has this version.
  [[nodiscard]] Result<int> StatusOfRead(store::Sequence version) const;
};

// A positive number, -1 for no limit, or nothing for the default.
[[nodiscard]] Result<std::size_t> ParsePageSize(std::string_view text);

// True if `condition`, an etag or *, names this version.
bool EtagMatches(std::string_view condition, store::Sequence version);

inline constexpr std::string_view kPartitionKeyHeader = "x-ms-documentdb-partitionkey";
inline constexpr std::string_view kRangeHeader = "x-ms-documentdb-partitionkeyrangeid";
inline constexpr std::string_view kPreTriggerHeader = "x-ms-documentdb-pre-trigger-include";
inline constexpr std::string_view kPostTriggerHeader = "x-ms-documentdb-post-trigger-include";

}  // namespace parallax::api::cosmos
