#pragma once

#include "api/cosmos/call.h"
#include "base/result.h"
#include "store/record.h"

// Which document keys a request confines itself to.
namespace parallax::api::cosmos {

using store::KeySpan;

// From the headers: a partition key or the start of a hierarchical one, a range, and a span of
// hashes. Those that are given all apply. Requires a container.
[[nodiscard]] Result<KeySpan> KeySpanOf(const Call& call);

}  // namespace parallax::api::cosmos
