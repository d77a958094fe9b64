#pragma once

#include <optional>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "net/http.h"

// Consistency levels and session tokens. Every read sees every acknowledged write, so a token can
// be ahead only if it was issued by another server, or before a restore. For views, see
// view_gate.h.
namespace parallax::api::cosmos {

// Refuses a consistency level stronger than the account's. Requires a container.
[[nodiscard]] Status CheckConsistencyLevel(const Call& call);

// Whether a read has asked for less than session consistency, and has no token.
bool AcceptsStale(const Call& call);

// Refuses a read whose token is ahead of a range that it reads. Requires a container.
[[nodiscard]] Status CheckSessionToken(const Call& call);

// The token for all that is committed in one range or, if none is given, in all of them.
void AddCurrentSession(net::Response& response, const store::Store& store,
                       const store::Container& container, std::optional<store::RangeId> range);

// The same, for the ranges that a list or a query may have read.
void AddCurrentSession(net::Response& response, const Call& call);

}  // namespace parallax::api::cosmos
