#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "lang/kql/environment.h"
#include "lang/kql/functions/aggregates.h"
#include "lang/kql/table.h"

namespace parallax::lang::kql {

// One `summarize` in the making.
struct Grouping {
  std::vector<plan::Definition> keys;
  Aggregation aggregation;
  std::vector<std::string> key_columns;  // Those that are keys as they stand, which `*` leaves out.
};

// Rows that are computed once.
struct SharedTable {
  plan::ColumnId id = 0;
  Table table;
};

// Builds the plan of one request, a step at a time. Each step keeps a Table's order, and keeps to
// its subtables. It knows nothing of the syntax.
class Planner {
 public:
  plan::ExpressionPtr NewColumn(const plan::Type& type) {
    return plan::Reference(type, next_column_++);
  }
  std::vector<plan::Table>& tables() { return tables_; }

  // Serialized tables of constants. `cells` has one row after another.
  static Table OneRow();
  Table Constants(std::span<const Column> columns, const plan::Expressions& cells);
  Table Numbers(std::int64_t count);  // Has no columns. Its order counts from 0.

  // These give a column that holds the value, so that it is worked out once.
  plan::ExpressionPtr Define(Table& table, const plan::ExpressionPtr& value);
  void DefineAll(Table& table, Values& values);

  static void Where(Table& table, plan::ExpressionPtr condition);
  plan::ExpressionPtr AddWindow(Table& table, plan::Window::Column window);
  // Serializes the table, and gives a number that rises from each row to the next.
  plan::ExpressionPtr Number(Table& table);
  // Keys that are columns, and give the order of these with each NaN beside the nulls.
  std::vector<plan::SortKey> DefineOrder(Table& table, std::span<const plan::SortKey> keys);
  void Sort(Table& table, std::vector<plan::SortKey> keys);
  void Take(Table& table, std::int64_t count);
  // Keeps the first rows, in this order, of those that have the same keys.
  void TakeOfEach(Table& table, plan::Expressions keys, std::vector<plan::SortKey> order,
                  std::int64_t count);

  // Makes a row for each element of a JSON array, and gives that element and its index.
  std::pair<plan::ExpressionPtr, plan::ExpressionPtr> Expand(Table& table, plan::Expansion kind,
                                                             plan::ExpressionPtr array);
  // Gives the text, the plan::JsonKind and the key of each member of a JSON object.
  plan::Expressions ExpandMembers(Table& table, plan::ExpressionPtr object);

  // Keys and measures are added to what StartGrouping gives. Then Group gives a table whose columns
  // are expressions over those. Groups come in the order of their first rows.
  Grouping StartGrouping(Table& input);
  plan::ExpressionPtr AddKey(Grouping& grouping, plan::ExpressionPtr value);
  plan::ExpressionPtr AddMeasure(Grouping& grouping, const plan::Type& type,
                                 plan::AggregateFunction function, plan::Expressions arguments);
  Table Group(const Table& input, Grouping grouping, Values columns);

  // Joins rows whose keys are equal, or both null. The result has the columns of both sides, and
  // the subtables of the left. With no keys, every row joins.
  static Table Join(plan::JoinKind kind, Table left, Table right,
                    const plan::Expressions& left_keys, const plan::Expressions& right_keys);

  // Each branch has values for `columns`, in their order.
  Table Union(std::span<Table> branches, std::span<const Column> columns);

  SharedTable Share(Table table);
  Table Read(const SharedTable& shared);
  // The rows of `start`, then those that `step` makes of them, and so on until it makes none.
  template <typename Step>
  Table Repeat(const Table& start, Step step) {
    const SharedTable shared{next_column_++, {.columns = start.columns}};
    AddShared(shared.id, start, step(Read(shared)));
    return Read(shared);
  }

  // Refuses a table whose plan is past the limits on size and nesting.
  [[nodiscard]] Status CheckSize(const Table& table) const;
  plan::Query MakeQuery(const Table& table) const;

 private:
  bool IsScanned(const plan::ExpressionPtr& column) const;
  void AddShared(plan::ColumnId id, const Table& start, const Table& step);
  Subplan GroupEverySubtable(const Table& input, plan::Aggregate aggregate);

  plan::ColumnId next_column_ = 0;
  std::vector<plan::Table> tables_;
  std::vector<plan::Shared> shared_;
  std::size_t shared_terms_ = 0;
};

}  // namespace parallax::lang::kql
