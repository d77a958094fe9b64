#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/kql/functions/values.h"
#include "plan/plan.h"

namespace parallax::lang::kql {

// What the aggregates of one plan::Aggregate share.
struct Aggregation {
  std::function<plan::ColumnId()> new_column;
  std::vector<plan::SortKey> order;  // Of the input, if it has one. Lists keep it.
  std::vector<plan::Measure> measures;
};

// Also for those of Kusto's that BindAggregate refuses.
bool IsAggregate(std::string_view name);

// Adds to the measures, and gives expressions over their columns: one, or several for such as
// arg_max and percentiles. The caller writes out a `*` as the columns that it stands for.
[[nodiscard]] Result<std::vector<Term>> BindAggregate(std::string_view name,
                                                      std::span<const Term> arguments,
                                                      Aggregation& aggregation);

}  // namespace parallax::lang::kql
