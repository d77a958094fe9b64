#pragma once

#include <cstddef>
#include <vector>

#include "engine/code_books.h"
#include "engine/pruning.h"
#include "plan/plan.h"

namespace parallax::engine {

// What all of a query's aggregates may take between them.
struct DenseBudget {
  std::size_t set_bytes = 0;  // On each thread.
  CodeBooks::Usage books;
};

struct DenseQuery {
  plan::Query query;
  // The longest array of groups that its rows would repay. Each entry is set up even if it is
  // unused.
  std::size_t most_groups = 0;
};

// A query with the same result, in which aggregates of one table group text by its codes, and count
// distinct values in sets of bits. `tables` gains what its extra tables read.
DenseQuery MakeDense(const plan::Query& query, std::vector<PrunedTable>& tables, CodeBooks& books,
                     DenseBudget budget);

}  // namespace parallax::engine
