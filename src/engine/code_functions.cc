#include "engine/code_functions.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <string>

#include <duckdb.hpp>
#include <duckdb/function/aggregate_function.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include "engine/scan.h"
#include "engine/vectors.h"

namespace parallax::engine {
namespace {

using duckdb::LogicalType;

[[noreturn]] void ThrowOutOfRange() {
  throw duckdb::InternalException("a code is out of its range");
}

void CheckCode(std::int64_t code, std::int64_t size) {
  if (code < 0 || code >= size) ThrowOutOfRange();
}

// The scan keeps the texts for as long as the query lasts.
void TextOfCode(duckdb::DataChunk& input, duckdb::ExpressionState& state, duckdb::Vector& result) {
  if (input.size() == 0) return;
  const auto constant = [&](std::size_t i) {
    return input.GetValue(i, 0).GetValue<std::int64_t>();
  };
  const auto scan = FindScan(state.GetContext(), constant(1));
  const CodedColumn& column = *scan->coding.columns.at(constant(2));
  duckdb::UnifiedVectorFormat codes;
  input.data[0].ToUnifiedFormat(codes);
  auto* texts = duckdb::FlatVector::GetDataMutable<duckdb::string_t>(result);
  for (duckdb::idx_t row = 0; row < input.size(); ++row) {
    const std::int64_t code = IsNull(codes, row) ? 0 : Read<std::int64_t>(codes, row);
    CheckCode(code, column.size);
    texts[row] = column.texts[code];
    if (code == 0) duckdb::FlatVector::SetNull(result, row, true);
  }
  if (input.AllConstant()) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

// A bit for each code. DuckDB fills it with zeros.
struct CodeSet {
  static constexpr std::size_t kWordBits = 64;

  void Reserve(std::size_t word_count, duckdb::ArenaAllocator& arena) {
    if (data != nullptr) [[likely]]
      return;
    size = word_count;
    data = reinterpret_cast<std::uint64_t*>(arena.AllocateAligned(size * sizeof *data));
    std::ranges::fill(words(), 0);
  }

  std::span<std::uint64_t> words() const { return {data, size}; }

  std::uint64_t* data;
  std::size_t size;
};

struct CountCodesOperations {
  static bool IgnoreNull() { return true; }

  template <typename First, typename Second, typename State, typename Operations>
  static void Operation(CodeSet& set, std::int64_t code, std::int64_t size,
                        duckdb::AggregateBinaryInput& input) {
    CheckCode(code, size);
    set.Reserve(size / CodeSet::kWordBits + 1, input.input.allocator);
    set.data[code / CodeSet::kWordBits] |= std::uint64_t{1} << code % CodeSet::kWordBits;
  }

  template <typename State, typename Operations>
  static void Combine(const CodeSet& source, CodeSet& target, duckdb::AggregateInputData& input) {
    if (source.data == nullptr) return;
    target.Reserve(source.size, input.allocator);
    std::ranges::transform(source.words(), target.words(), target.data, std::bit_or());
  }

  template <typename Output, typename State>
  static void Finalize(const CodeSet& set, std::int64_t& count,
                       duckdb::AggregateFinalizeData& /*output*/) {
    count = set.data != nullptr && set.data[0] % 2 == 1 ? -1 : 0;
    for (const std::uint64_t word : set.words()) count += std::popcount(word);
  }
};

}  // namespace

void RegisterCodeFunctions(duckdb::DatabaseInstance& database) {
  duckdb::ExtensionLoader loader(database, "parallax");
  duckdb::ScalarFunction text_of(duckdb::Identifier(std::string(kTextOfCodeFunction)),
                                 {LogicalType::BIGINT, LogicalType::BIGINT, LogicalType::BIGINT},
                                 LogicalType::VARCHAR, TextOfCode);
  text_of.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  loader.RegisterFunction(std::move(text_of));
  auto count = duckdb::AggregateFunction::BinaryAggregate<CodeSet, std::int64_t, std::int64_t,
                                                          std::int64_t, CountCodesOperations>(
      LogicalType::BIGINT, LogicalType::BIGINT, LogicalType::BIGINT);
  count.SetName(duckdb::Identifier(std::string(kCountCodesFunction)));
  count.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);  // No rows give 0.
  loader.RegisterFunction(std::move(count));
}

}  // namespace parallax::engine
