#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "plan/plan.h"

namespace parallax::engine {

// Whether computing it again, from the same columns, is sure to give the same.
bool IsRepeatable(const plan::Expression& value);

// The half of WriteSql that spells expressions and measures. Column N of the plan is vN in the SQL.
class ExpressionWriter {
 public:
  virtual ~ExpressionWriter() = default;

 protected:
  // For subqueries.
  virtual void WriteSelect(std::span<const plan::ExpressionPtr> values,
                           const plan::Relation& relation) = 0;

  void WriteEach(const auto& items, std::string_view separator, auto write) {
    std::string_view before;
    for (const auto& item : items) {
      sql_ += std::exchange(before, separator);
      write(item);
    }
  }

  void WriteList(std::span<const plan::ExpressionPtr> values, std::string_view separator = ", ");
  void WriteName(plan::ColumnId column);
  void WriteNewName(plan::ColumnId column);
  void WriteAlias(plan::ColumnId column);
  void WriteValue(const plan::Expression& value);
  void WriteCondition(const plan::ExpressionPtr& condition);
  void WriteOrder(std::span<const plan::SortKey> keys);
  void WriteMeasure(const plan::Measure& measure, const plan::Window::Column* window = nullptr);

  std::string sql_;
  std::unordered_set<plan::ColumnId> used_;
  std::vector<plan::ColumnId> defined_;  // In the order of the text.
  std::size_t subqueries_ = 0;
  bool guards_subqueries_ = true;  // From the rows that do not take the branch that they are in.

 private:
  // Part of what must hold for a branch of CASE or COALESCE to be reached. One that is constant
  // as a whole has no guards, since the optimizer computes it before looking inside.
  struct Guard {
    plan::ExpressionPtr condition;
    bool is_true = false;  // Or else false or null.
  };

  // For a place from which an infinity would spread to a result that is checked.
  void WriteUnchecked(const plan::Expression& value);
  void WriteWhenReached(const plan::Expression& call);
  void WriteCall(const plan::Expression& call);
  void WriteOverElements(const plan::Expression& call);
  void WriteCase(const plan::Expression& call);
  void WriteCoalesce(const plan::Expression& call);
  void WriteNative(const plan::Expression& call);
  void WriteOver(const plan::Window::Column& window);

  // In subquery_writer.cc.
  void WriteSubquery(const plan::Expression& subquery);
  void WriteGuarded(const plan::Expression& subquery, std::span<const Guard> guards,
                    bool counts_rows);
  std::set<plan::ColumnId> WriteSubqueryAlone(const plan::Expression& subquery, bool counts_rows);

  std::vector<Guard> guards_;              // Of what is being written, within its SELECT.
  std::vector<plan::ColumnId> mentioned_;  // In the order of the text.
};

}  // namespace parallax::engine
