#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lang/dataflow/binder.h"

// The transformations.
namespace parallax::lang::dataflow {

// One step, with the streams that it reads.
struct StepCall {
  StepCall(Planner& planner, const Step& step, std::string_view stream)
      : planner(planner), step(step), node(*step.call), stream(stream) {}

  // The arguments that are neither options nor these clauses. partitionBy(...), which only tunes
  // Spark, is left out too.
  std::vector<const Node*> Rest(std::initializer_list<std::string_view> clauses = {}) const;
  [[nodiscard]] Status CheckOnly(std::initializer_list<std::string_view> clauses) const;
  [[nodiscard]] Result<const Node*> NeedClause(std::string_view name) const;
  // The `name as type` of a clause, which may be absent.
  [[nodiscard]] Result<std::span<const Node>> Declarations(std::string_view clause) const;

  // The value of an option. T is bool, std::int64_t or std::string.
  template <typename T>
  [[nodiscard]] Result<T> Option(std::string_view name, T fallback = {}) const;
  // The position of its value among `choices`, or else 0.
  [[nodiscard]] Result<std::size_t> Choice(std::string_view name,
                                           std::initializer_list<std::string_view> choices) const;
  [[nodiscard]] Result<std::vector<std::string>> Strings(std::string_view name) const;

  // The one argument that is no option or clause, as a condition over `over`.
  [[nodiscard]] Result<ExpressionPtr> Condition(
      Stream& over, std::initializer_list<std::string_view> clauses = {}) const;
  // From its asc(...) and desc(...), as columns of `over`.
  [[nodiscard]] Result<std::vector<plan::SortKey>> Order(Stream& over) const;

  Planner& planner;
  const Step& step;
  const Node& node;
  std::string_view stream;  // The step's name, or that of one of its branches.
  std::vector<Stream> inputs;
  plan::ColumnId first_of_last_input = 0;  // The columns of earlier inputs are below this.
};

inline constexpr std::size_t kSeveralInputs = 3;

struct Operation {
  std::string_view name;
  std::size_t inputs = 1;
  bool is_row_by_row = false;
  std::string_view options;  // With spaces between them, or "*" for any.
  Result<Stream> (*bind)(StepCall&) = nullptr;
};

// Null if there is none.
const Operation* FindOperation(std::string_view name);

// sources.cc
Result<Stream> BindSource(StepCall& call);

// row_steps.cc
Result<Stream> BindAlterRow(StepCall& call);
Result<Stream> BindCast(StepCall& call);
Result<Stream> BindDerive(StepCall& call);
Result<Stream> BindFilter(StepCall& call);
Result<Stream> BindFlatten(StepCall& call);
Result<Stream> BindParse(StepCall& call);
Result<Stream> BindSelect(StepCall& call);
Result<Stream> BindSink(StepCall& call);
Result<Stream> BindSplit(StepCall& call);
Result<Stream> BindUnpivot(StepCall& call);

// grouping_steps.cc
Result<Stream> BindAggregate(StepCall& call);
Result<Stream> BindKeyGenerate(StepCall& call);
Result<Stream> BindPivot(StepCall& call);
Result<Stream> BindRank(StepCall& call);
Result<Stream> BindSort(StepCall& call);
Result<Stream> BindWindow(StepCall& call);

// combining_steps.cc
Result<Stream> BindExists(StepCall& call);
Result<Stream> BindJoin(StepCall& call);
Result<Stream> BindLookup(StepCall& call);
Result<Stream> BindUnion(StepCall& call);

// Converts a value as a declaration says, with its format.
[[nodiscard]] Bound ConvertAsDeclared(const Value& value, const Node& declaration);

// The columns of a table, and last its overflow, if it has one. In stored_columns.cc.
[[nodiscard]] Result<Stream> ScanSnapshot(Planner& planner, const lake::Snapshot& snapshot,
                                          std::span<const Node> declared, bool types_arrays);

}  // namespace parallax::lang::dataflow
