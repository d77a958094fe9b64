#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/tsql/columns.h"
#include "plan/plan.h"

namespace parallax::lang::tsql {

// Ignores case.
bool IsAggregateFunction(std::string_view name);

// Builds one plan::Aggregate, for GROUP BY or DISTINCT. Repeated keys and measures are shared.
class Grouping {
 public:
  explicit Grouping(ColumnRegistry& columns) : columns_(columns) {}

  // Each gives its value for a group. A key that is a plain column keeps its id, so correlated
  // subqueries need no rewriting.
  plan::ExpressionPtr AddKey(const plan::ExpressionPtr& value);
  // Requires IsAggregateFunction(name). `argument` is null for '*'.
  [[nodiscard]] Result<plan::ExpressionPtr> AddAggregate(std::string_view name, bool is_distinct,
                                                         const plan::ExpressionPtr& argument);

  // The group's value, if `value` is one of the keys; otherwise null.
  plan::ExpressionPtr FindKey(const plan::Expression& value) const;
  std::size_t size() const { return keys_.size() + aggregate_.measures.size(); }

  plan::RelationPtr Finish(plan::RelationPtr input) &&;

 private:
  struct Key {
    plan::ExpressionPtr value;
    plan::ColumnId column = 0;
  };

  plan::ExpressionPtr AddMeasure(const plan::Type& type, plan::AggregateFunction function,
                                 plan::Expressions arguments, bool is_distinct = false);
  Result<plan::ExpressionPtr> AddSum(const plan::ExpressionPtr& value, bool is_distinct);
  Result<plan::ExpressionPtr> AddAverage(const plan::ExpressionPtr& value, bool is_distinct);

  ColumnRegistry& columns_;
  std::vector<Key> keys_;
  plan::Aggregate aggregate_;
};

}  // namespace parallax::lang::tsql
