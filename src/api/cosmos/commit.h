#pragma once

#include <functional>
#include <optional>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "net/http.h"
#include "store/transaction.h"

namespace parallax::api::cosmos {

// Makes the response once the transaction is on disk, and its documents have their true stamps.
// It runs on the commit thread, after the Call is gone.
using Respond =
    std::move_only_function<net::Response(const store::Container&, const store::Transaction&)>;

// May run more than once, always before Commit returns.
using Work = std::function<Result<Respond>(store::Transaction&)>;

// Runs `work` as one transaction, and replies with the session token of `range`, or of them all.
// Gives up with kContended if concurrent writes keep undoing it.
void Commit(const Call& call, std::optional<store::RangeId> range, const Work& work,
            net::Reply reply);

}  // namespace parallax::api::cosmos
