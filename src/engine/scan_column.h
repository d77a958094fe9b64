#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <duckdb.hpp>
#include <duckdb/common/vector/dictionary_vector.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/table_filter_state.hpp>

#include "base/result.h"
#include "engine/errors.h"
#include "lake/column.h"
#include "lake/computed_column.h"
#include "lake/part.h"

// Lake columns as DuckDB vectors. Like all code that DuckDB calls, this reports failure by
// throwing.
namespace parallax::engine {

// The rows still wanted, of at most one vector's worth of a block.
struct Rows {
  std::uint32_t offset = 0;  // In the block.
  duckdb::idx_t span = 0;
  duckdb::idx_t count = 0;
  duckdb::SelectionVector selection;  // From `offset`, rising. Unset means all of the span.
};

// A condition that DuckDB has pushed down to one column, with one thread's state for it.
struct ColumnFilter {
  duckdb::unique_ptr<duckdb::ExpressionFilter> condition;
  duckdb::unique_ptr<duckdb::TableFilterState> state;
  // The size of a condition that need not be tried, and otherwise 0. It is, if that is cheap.
  std::size_t optional_terms = 0;
};

// One column of one block. Not thread-safe.
class ScanColumn {
 public:
  ScanColumn(const lake::Part& part, const lake::Block& block, const lake::Column& column);

  // Narrows `rows` to those that pass. `scratch` is an empty vector of the column's type.
  void Filter(ColumnFilter& filter, Rows& rows, duckdb::Vector& scratch);

  // Fills `out`, which must be empty, with one value for each of `rows`.
  void Emit(const Rows& rows, duckdb::Vector& out);

 private:
  void LoadDictionary(const duckdb::LogicalType& type);
  void EmitComputed(const Rows& rows, duckdb::Vector& out);
  void FilterByDictionary(ColumnFilter& filter, Rows& rows);

  std::shared_ptr<arrow::Array> values_;  // Null if every row is, or computed_ is used.
  std::optional<lake::ComputedColumn> computed_;
  duckdb::buffer_ptr<duckdb::DictionaryEntry> dictionary_;  // If values_ has one.
  // Empty if all entries pass.
  std::map<const ColumnFilter*, std::vector<std::uint8_t>> passing_entries_;
};

// Fills the flat vector `out` with the values of `rows`, from an array that is not a dictionary.
void GatherValues(const std::shared_ptr<arrow::Array>& values, const Rows& rows,
                  duckdb::Vector& out);

void CheckLengths(duckdb::Vector& texts, duckdb::idx_t count, std::size_t most_characters,
                  std::string_view name);

// A query that needs no column, such as a count, asks for this one, of the type BIGINT.
duckdb::virtual_column_map_t RowOnlyColumn(duckdb::ClientContext& context,
                                           duckdb::optional_ptr<duckdb::FunctionData> data);

duckdb::LogicalType VectorType(lake::ColumnType type);

// What DuckDB may assume of a column's values in one block.
duckdb::BaseStatistics BlockStatistics(const lake::Part& part, const lake::Block& block,
                                       const lake::Column& column);

template <typename T>
T ValueOrThrow(Result<T> result) {
  if (!result) ThrowThroughDuckDb(result.error());
  return *std::move(result);
}

}  // namespace parallax::engine
