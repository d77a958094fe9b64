#pragma once

#include "api/cosmos/replies.h"
#include "api/cosmos/routes.h"
#include "lang/nosql/query.h"

namespace parallax::api::cosmos {

inline constexpr std::string_view kPlanHeader = "x-ms-cosmos-is-query-plan-request";

// True for a POST that runs a query or asks for its plan, rather than creating something.
bool IsQuery(const net::Request& request);

// Runs the query, or gives its plan.
Answer QueryDocuments(const Call& call);

// Runs the request's query over any list of resources, into `page`.
Answer QueryResources(const Call& call, lang::nosql::DocumentList& resources, FeedPage page);

}  // namespace parallax::api::cosmos
