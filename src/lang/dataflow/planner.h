#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/dataflow/compiler.h"
#include "lang/dataflow/values.h"
#include "plan/plan.h"

namespace parallax::lang::dataflow {

// The rows that a step gives. Every expression here is a column of `relation`.
struct Stream {
  plan::RelationPtr relation;
  Fields columns;

  // The plan's operators keep no order, so it is carried here until a step needs it. Even unsorted
  // rows have one where they can, so that first() and the like give the same answer in every run.
  std::vector<plan::SortKey> order;
  bool is_sorted = false;

  // Any of these may be missing.
  ExpressionPtr marker;
  ExpressionPtr has_error;
  std::array<ExpressionPtr, 2> matches;  // Not null where that side of the last join had a row.
  Fields carried;

  // Replaces the column of the same name where it stands, or else adds one.
  void Put(Field column);
  ExpressionPtr MarkerOrInsert() const { return marker ? marker : plan::Option(Marker::kInsert); }
};

void Reverse(std::vector<plan::SortKey>& order);

using Row = std::vector<plan::OwnedValue>;

// Builds the plan of one Compile. A stream is planned anew for each step that reads it.
class Planner {
 public:
  explicit Planner(const Invocation& invocation) : invocation_(invocation) {}

  const Invocation& invocation() const { return invocation_; }
  std::vector<plan::Table>& tables() { return tables_; }

  Value NewColumn(const Type& type);
  // Columns made from now on are at or above this.
  plan::ColumnId next_column() const { return next_column_; }
  Loop NewLoop(const Value& array);

  [[nodiscard]] Result<Stream> BindStream(std::string_view name);
  [[nodiscard]] Result<const Source*> OpenSource(const Step& step);
  // A literal.
  [[nodiscard]] Bound FindParameter(std::string_view name);

  // These give a column that holds the value, so that it is worked out once.
  Value Define(Stream& stream, Value value);
  void DefineAll(Stream& stream, Fields& fields);

  static void Where(Stream& stream, const ExpressionPtr& condition);
  static void Take(Stream& stream, std::int64_t rows);
  // Numbers the rows from 1, in each partition.
  Value Number(Stream& stream, std::vector<plan::SortKey> order, Expressions partition = {},
               plan::AggregateFunction function = plan::AggregateFunction::kRowNumber);
  // Never empty: rows that have no order are numbered as they come.
  const std::vector<plan::SortKey>& OrderOf(Stream& stream);
  // Makes a row for each element of an array, and gives that element.
  Value Unroll(Stream& stream, const Value& array, bool keeps_empty);

  plan::Query MakeQuery(const Stream& stream, const Values& outputs) const;
  // The first rows of a stream, now.
  [[nodiscard]] Result<std::vector<Row>> Fetch(Stream stream, const Values& outputs,
                                               std::int64_t most_rows);
  // Widens `shape` to cover every value of a column of JSON, now.
  [[nodiscard]] Status ObserveColumn(const Stream& stream, const Value& column, Type& shape);
  // Turns values that are the same in all rows into literals, and refuses others.
  [[nodiscard]] Status Evaluate(std::span<Value> values);

  // Whatever may recurse or multiply passes through these, which fail past the limits.
  [[nodiscard]] Status CountTerms(std::size_t terms);
  [[nodiscard]] Status CountJoin();
  [[nodiscard]] Status CountValue(const Value& value);
  template <typename Work>
  [[nodiscard]] std::invoke_result_t<Work> Nested(Work work) {
    RETURN_IF_ERROR(CountTerms(1));
    ++depth_;
    auto result = work();
    --depth_;
    return result;
  }

 private:
  Result<Stream> BindStep(const Step& step, std::string_view name);

  const Invocation& invocation_;
  plan::ColumnId next_column_ = kFirstColumn;
  std::vector<plan::Table> tables_;
  std::map<const Step*, Source> sources_;
  std::map<const Parameter*, Value> parameters_;
  std::size_t terms_ = 0;
  std::size_t depth_ = 0;
  std::size_t joins_ = 0;
  std::size_t unrolls_ = 0;
};

}  // namespace parallax::lang::dataflow
