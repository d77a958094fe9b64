#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "plan/plan.h"

namespace parallax::engine {

// A query's aggregate of one table, as two: one that sums up any part of the table in *partial*
// rows, and one that merges those. The query must outlive it.
class SplitAggregate {
 public:
  using Conditions = std::set<const plan::Expression*>;

  // Nothing unless the aggregate is on the way from the root to a container's table, with only
  // filters and projections below it, and has measures that can be merged.
  static std::optional<SplitAggregate> Find(const plan::Query& query);

  std::size_t table() const { return table_; }
  const std::vector<const plan::Project*>& projects() const { return projects_; }
  const plan::Expressions& conjuncts() const { return conjuncts_; }  // Of all the filters.
  std::vector<plan::FileColumn> partial_columns() const;

  // Gives the partial rows of its one table. Each of `settled`, a conjunct that HoldsUnlessNull in
  // that table, is left to drop only nulls. So its constant is not part of the query.
  plan::Query Partial(const Conditions& settled) const;

  // The original query with two more tables: one for the rest of the rows, and then `partials`.
  plan::Query Merged(std::shared_ptr<const plan::FileSet> partials) const;

 private:
  explicit SplitAggregate(const plan::Query& query) : query_(&query) {}

  bool TakeInput(const plan::Relation& input);
  bool TakeAggregate(const plan::Aggregate& aggregate);
  bool TakeMeasure(const plan::Measure& measure);
  plan::ExpressionPtr AddKey(plan::ExpressionPtr value);
  plan::ExpressionPtr AddPartial(plan::AggregateFunction function, const plan::Type& type,
                                 plan::Expressions arguments);
  plan::ExpressionPtr AddMerged(plan::Measure measure);
  plan::RelationPtr PartialOf(std::size_t table, const Conditions& settled) const;

  const plan::Query* query_;
  std::size_t table_ = 0;
  std::vector<const plan::Relation*> above_;  // From the root down.
  std::vector<const plan::Relation*> below_;  // Likewise, and without the scan.
  std::vector<const plan::Project*> projects_;
  plan::Expressions conjuncts_;

  plan::Aggregate partial_;  // These three have no input yet.
  plan::Aggregate merged_;
  plan::Project finished_;
  plan::Expressions columns_;  // References to what partial_ gives.
};

}  // namespace parallax::engine
