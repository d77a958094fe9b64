#pragma once

#include <optional>
#include <string>

#include <duckdb.hpp>
#include <duckdb/common/vector/dictionary_vector.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>

// For this module's source files only.
namespace parallax::engine {

// Runs a call with one argument that varies once per entry of that one's dictionary, and not once
// per row. DuckDB does so only for functions that cannot fail, which leaves out parsing dates.
// Here, if any entry fails, that dictionary's rows go one by one, so only a wanted row can fail the
// query.
class DictionaryMemo final : public duckdb::FunctionLocalState {
 public:
  static duckdb::unique_ptr<duckdb::FunctionLocalState> Make(
      duckdb::ExpressionState& /*state*/, const duckdb::BoundFunctionExpression& call,
      duckdb::FunctionData* /*data*/) {
    auto memo = duckdb::make_uniq<DictionaryMemo>();
    std::size_t varying = 0;
    for (std::size_t i = 0; i < call.GetChildren().size(); ++i) {
      if (call.GetChildren()[i]->IsFoldable()) continue;
      memo->argument_ = ++varying == 1 ? std::optional(i) : std::nullopt;
    }
    return memo;
  }

  // `execute(input, result)` is the function itself.
  void Run(duckdb::DataChunk& input, duckdb::Vector& result, const auto& execute) {
    if (!argument_ || !HasDictionary(input.data[*argument_])) return execute(input, result);
    const duckdb::Vector& varying = input.data[*argument_];
    if (const std::string& id = duckdb::DictionaryVector::DictionaryId(varying); id != id_) {
      id_ = id;
      rows_ = 0;
      results_.reset();
    }
    // A few rows of a large dictionary are not worth it.
    const duckdb::idx_t entries = duckdb::DictionaryVector::DictionarySize(varying).GetIndex();
    const bool was_due = rows_ > entries / 2;
    rows_ += input.size();
    if (!was_due && rows_ > entries / 2) RunOnEntries(input, entries, result.GetType(), execute);
    if (!results_) return execute(input, result);
    result.Dictionary(results_, duckdb::DictionaryVector::SelVector(varying), input.size());
  }

 private:
  static bool HasDictionary(const duckdb::Vector& vector) {
    return vector.GetVectorType() == duckdb::VectorType::DICTIONARY_VECTOR &&
           duckdb::DictionaryVector::DictionarySize(vector).IsValid() &&
           !duckdb::DictionaryVector::DictionaryId(vector).empty();
  }

  void RunOnEntries(duckdb::DataChunk& input, duckdb::idx_t entries,
                    const duckdb::LogicalType& type, const auto& execute) {
    duckdb::DataChunk arguments;
    arguments.InitializeEmpty(input.GetTypes());
    for (std::size_t i = 0; i < input.ColumnCount(); ++i) {
      if (i == argument_) {
        arguments.data[i].Reference(duckdb::DictionaryVector::Child(input.data[i]));
      } else {
        arguments.data[i].Reference(input.data[i].GetValue(0), duckdb::count_t(entries));
      }
    }
    arguments.SetCardinalityUnsafe(entries);
    results_ = duckdb::DictionaryVector::CreateReusableDictionary(type, entries);
    try {
      execute(arguments, results_->data);
    } catch (const duckdb::Exception&) {
      results_.reset();
    }
  }

  std::optional<std::size_t> argument_;
  std::string id_;          // Of the last dictionary.
  duckdb::idx_t rows_ = 0;  // That have come with it.
  duckdb::buffer_ptr<duckdb::DictionaryEntry> results_;
};

}  // namespace parallax::engine
