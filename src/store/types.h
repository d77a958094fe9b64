#pragma once

#include <cstdint>

namespace parallax::store {

// Numbers every change in the account, in commit order, from 1. A snapshot or a checkpoint is the
// sequence of the last change of some transaction.
using Sequence = std::uint64_t;

// Counts the transactions of one partition key range, from 1. This is what Cosmos clients see.
using Lsn = std::uint64_t;

// Never reused, even for a resource of the same name.
using DatabaseId = std::uint32_t;
using ContainerId = std::uint32_t;
using ParentId = std::uint32_t;  // Either of those, or a Child's. They come from one counter.

using RangeId = std::uint8_t;

}  // namespace parallax::store
