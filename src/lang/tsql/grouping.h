#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "lang/tsql/columns.h"
#include "plan/plan.h"

namespace parallax::lang::tsql {

// Builds one plan::Aggregate, for GROUP BY or DISTINCT. Repeated keys and measures are shared.
class Grouping {
 public:
  explicit Grouping(ColumnRegistry& columns) : columns_(columns) {}

  // Each gives its value for a group. A key that is a plain column keeps its id, so correlated
  // subqueries need no rewriting. Where unlike values compare as equal, the group shows one of
  // them, from a row that is `preferred` if that is given.
  plan::ExpressionPtr AddKey(const plan::ExpressionPtr& value,
                             const plan::ExpressionPtr& preferred = nullptr);
  plan::ExpressionPtr AddMeasure(plan::Measure measure);

  // Groups once by each set of keys, which count the calls to AddKey from 0. As in SQL Server, even
  // the empty set then has no group if there are no rows.
  void GroupBySets(const std::vector<std::vector<std::size_t>>& sets);

  // Both give null unless `value` is one of the keys. One gives the group's value, and the other
  // whether the group's set leaves it out, as 1 or 0.
  plan::ExpressionPtr FindKey(const plan::Expression& value) const;
  plan::ExpressionPtr IsLeftOut(const plan::Expression& value);

  std::size_t key_count() const { return keys_.size(); }
  std::size_t size() const { return keys_.size() + aggregate_.measures.size(); }

  plan::RelationPtr Finish(plan::RelationPtr input) &&;

 private:
  // In keys_, or its size if `value` is none of them.
  std::size_t PositionOf(const plan::Expression& value) const;

  ColumnRegistry& columns_;
  std::vector<plan::Definition> keys_;  // As they are shown. One for each of aggregate_.keys.
  std::vector<std::size_t> positions_;  // In keys_, for each call to AddKey.
  plan::Aggregate aggregate_;
};

// Builds the plan::Windows of one SELECT. Repeated columns are shared.
class Windowing {
 public:
  explicit Windowing(ColumnRegistry& columns) : columns_(columns) {}

  // Numbers the column, and gives its value. One that is `late` may refer to those that are not.
  plan::ExpressionPtr Add(plan::Window::Column column, bool is_late = false);

  // How many different ways of partitioning and ordering there are.
  std::size_t sorts() const { return sorts_; }
  std::size_t size() const { return layers_[0].size() + layers_[1].size(); }

  plan::RelationPtr Finish(plan::RelationPtr input) &&;

 private:
  ColumnRegistry& columns_;
  std::array<std::vector<plan::Window::Column>, 2> layers_;
  std::size_t sorts_ = 0;
};

}  // namespace parallax::lang::tsql
