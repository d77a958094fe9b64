#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "lake/lake.h"
#include "lang/nosql/summary.h"
#include "plan/plan.h"

namespace parallax::summary {

// A request for summaries, as a plan.
class SummaryQuery {
 public:
  // Nothing unless each path has only ever had nulls and values of one scalar type, which its
  // column holds as a NoSQL query would compare them.
  static std::optional<SummaryQuery> For(const lang::nosql::SummaryRequest& request,
                                         lake::Snapshot snapshot);

  const plan::Query& plan() const { return query_; }

  // Overwrites `summary` with what a row of the plan stands for, which may be no documents.
  void Read(std::span<const plan::Value> row, lang::nosql::Summary& summary) const;

 private:
  struct Property {
    plan::ExpressionPtr value;    // Null for both null and undefined.
    plan::ExpressionPtr is_null;  // Tells those apart. Absent if no document has a null there.
    bool is_everywhere = false;
  };

  // These hold positions in a row.
  using Position = std::optional<std::size_t>;
  struct Key {
    std::size_t value = 0;
    Position is_null;
    Position is_negative;  // The engine would take -0 for 0.
  };
  struct Tally {
    Position nulls;
    std::size_t values = 0;
    Position sample;
    Position terms;
  };

  explicit SummaryQuery(lake::Snapshot snapshot);

  const Property* Find(const lang::nosql::Path& path);
  plan::ExpressionPtr AddColumn(lake::Column source, const plan::Type& type);
  plan::ExpressionPtr TestOf(const lang::nosql::Comparison& comparison);
  bool AddKey(const lang::nosql::Path& path, bool is_spelt);
  bool AddTally(const lang::nosql::SummaryRequest::Measure& measure);
  std::size_t GroupBy(plan::ExpressionPtr value);
  std::size_t Measure(plan::AggregateFunction function, const plan::Type& type,
                      plan::Expressions arguments);
  std::size_t Output(const plan::Type& type, plan::ColumnId column);

  plan::Query query_;
  plan::Aggregate aggregate_;
  plan::ColumnId next_column_ = 0;
  std::map<lang::nosql::Path, Property> properties_;
  plan::ExpressionPtr residual_;
  std::size_t documents_ = 0;
  std::vector<Key> keys_;
  std::vector<Tally> tallies_;
};

}  // namespace parallax::summary
