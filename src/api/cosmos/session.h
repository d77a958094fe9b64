#pragma once

#include <functional>
#include <optional>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "net/http.h"
#include "region/consistency.h"

// Consistency levels and session tokens. On the primary, every read sees every acknowledged write,
// so a token can be ahead only if it is of another account. For regions, see region_gate.h, and for
// views, view_gate.h.
namespace parallax::api::cosmos {

// Nothing unless the request names one.
std::optional<region::Level> LevelAskedFor(const Call& call);

// Refuses a consistency level stronger than the account's. Requires a container.
[[nodiscard]] Status CheckConsistencyLevel(const Call& call);

// Whether a read has asked for less than session consistency, and has no token.
bool AcceptsStale(const Call& call);

// Whether a read has a token, and a level that heeds it.
bool HasSession(const Call& call);

// Gives a test of whether a region has all that the token stands for. Requires a container.
std::function<bool()> SessionTest(const Call& call);

// Refuses a read whose token is ahead of a range that it reads. Requires a container.
[[nodiscard]] Status CheckSessionToken(const Call& call);

// The token for all that is committed in one range or, if none is given, in all of them.
void AddCurrentSession(net::Response& response, const store::Store& store,
                       const store::Container& container, std::optional<store::RangeId> range);

// The same, for the ranges that a list or a query may have read.
void AddCurrentSession(net::Response& response, const Call& call);

}  // namespace parallax::api::cosmos
