#pragma once

#include <cstddef>
#include <stop_token>
#include <vector>

#include "engine/code_books.h"
#include "engine/pruning.h"
#include "plan/plan.h"

namespace parallax::engine {

struct DenseQuery {
  plan::Query query;
  // The longest array of groups that its rows would repay. Each entry is set up even if it is
  // unused.
  std::size_t most_groups = 0;
};

// A query with the same result, in which aggregates of one table group text by its codes, and count
// distinct values in sets of bits. `tables` gains what its extra tables read. The sets of an
// aggregate take at most `set_bytes` on each thread.
DenseQuery MakeDense(const plan::Query& query, std::vector<PrunedTable>& tables, CodeBooks& books,
                     std::size_t set_bytes, const std::stop_token& stop);

}  // namespace parallax::engine
