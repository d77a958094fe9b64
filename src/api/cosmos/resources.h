#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "api/cosmos/query_routes.h"
#include "api/cosmos/replies.h"
#include "base/encoding.h"
#include "base/limits.h"
#include "document/json_writer.h"

// What the routes of every resource but documents have in common.
namespace parallax::api::cosmos {

std::string SelfLink(const store::Database& database);

void WriteSystemProperties(document::JsonWriter& json, std::string_view rid,
                           std::string_view self_link, store::Sequence version, Timestamp modified);

net::Response ResourceResponse(int status, std::string body, store::Sequence version);

// Answers a query or a plain list of a map's values. `append(out, value)` writes one as JSON, and
// gives a Status. The continuation of a list is the name to go on from, in hex.
template <typename ResourcesByName, typename Append>
Answer ListOrQuery(const Call& call, const ResourcesByName& resources, FeedPage page,
                   const Append& append) {
  if (IsQuery(call.request)) {
    lang::nosql::DocumentList list;
    for (const auto& [name, resource] : resources) {
      std::string json;
      RETURN_IF_ERROR(append(json, resource));
      list.Add(name, std::move(json));
    }
    return QueryResources(call, list, std::move(page));
  }
  ASSIGN_OR_RETURN(const std::size_t page_size, call.PageSize());
  ASSIGN_OR_RETURN(const std::string from, call.HexContinuation());
  auto next = resources.lower_bound(from);
  for (; next != resources.end() && page.count() < page_size; ++next) {
    std::string json;
    RETURN_IF_ERROR(append(json, next->second));
    if (page.count() > 0 && page.bytes() + json.size() > limits::kPageBytes) break;
    page.Add().append(json);
  }
  return std::move(page).Finish(next == resources.end() ? "" : EncodeHex(next->first));
}

}  // namespace parallax::api::cosmos
