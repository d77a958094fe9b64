#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "plan/plan.h"

namespace parallax::engine {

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
  void WriteAlias(plan::ColumnId column);
  void WriteValue(const plan::Expression& value);
  void WriteCondition(const plan::ExpressionPtr& condition);
  void WriteOrder(std::span<const plan::SortKey> keys);
  void WriteMeasure(const plan::Measure& measure, const plan::Window::Column* window = nullptr);

  std::string sql_;
  std::unordered_set<plan::ColumnId> used_;

 private:
  // For a place from which an infinity would spread to a result that is checked.
  void WriteUnchecked(const plan::Expression& value);
  void WriteCall(const plan::Expression& call);
  void WriteCase(std::span<const plan::ExpressionPtr> arguments);
  void WriteNative(const plan::Expression& call);
  void WriteOver(const plan::Window::Column& window);
};

}  // namespace parallax::engine
