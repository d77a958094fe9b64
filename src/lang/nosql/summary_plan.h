#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "lang/nosql/ast.h"
#include "lang/nosql/summary.h"

namespace parallax::lang::nosql {

// How a bound query runs on summaries. It points into the query.
struct SummaryPlan {
  // Nothing unless that gives the rows that documents would, whatever their order.
  static std::optional<SummaryPlan> Of(const Select& select);

  // A document with just the summary's keys.
  Value DocumentFor(const Summary& summary) const;

  SummaryRequest request;
  std::vector<const Expression*> conditions;  // Those of WHERE that the request's filter lacks.
  // For each aggregate, its measure. One that has none reads only keys.
  std::vector<std::optional<std::size_t>> measures;
};

}  // namespace parallax::lang::nosql
