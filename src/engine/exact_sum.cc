#include "engine/exact_sum.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <utility>

#include <duckdb.hpp>
#include <duckdb/function/aggregate_function.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

namespace parallax::engine {
namespace {

// Each level of a sum takes what rounding left out of the one before. Over 2^33 terms a level is
// still 20 bits finer than that one, so these reach from the largest sum to the least double.
constexpr std::size_t kNearLevels = 3;  // Enough for most data.
constexpr std::size_t kFarLevels = 64;

// Knuth's two-sum: adds `term`, and gives what was lost.
double AddKeepingError(double& sum, double term) {
  const double before = std::exchange(sum, sum + term);
  const double taken = sum - before;
  return (before - (sum - taken)) + (term - taken);
}

// DuckDB fills it with zeros.
struct Levels {
  void Add(double term, duckdb::ArenaAllocator& arena) {
    term = AddKeepingError(near[1], AddKeepingError(near[0], term));
    if (term != 0) [[unlikely]]
      AddFine(term, arena);
  }

  void AddFine(double term, duckdb::ArenaAllocator& arena) {
    term = AddKeepingError(near[2], term);
    if (term != 0 && far == nullptr) far = arena.Make<std::array<double, kFarLevels>>();
    for (std::size_t level = 0; term != 0 && level < kFarLevels; ++level)
      term = AddKeepingError((*far)[level], term);
  }

  template <typename Visit>
  void ForEach(const Visit& visit) const {
    std::ranges::for_each(near, visit);
    if (far != nullptr) std::ranges::for_each(*far, visit);
  }

  std::array<double, kNearLevels> near;
  std::array<double, kFarLevels>* far;
};

struct ExactSumOperations {
  static bool IgnoreNull() { return true; }

  template <typename Input, typename State, typename Operations>
  static void Operation(Levels& sum, double term, duckdb::AggregateUnaryInput& input) {
    sum.Add(term, input.input.allocator);
  }

  template <typename Input, typename State, typename Operations>
  static void ConstantOperation(Levels& sum, double term, duckdb::AggregateUnaryInput& input,
                                duckdb::idx_t count) {
    for (duckdb::idx_t i = 0; i < count; ++i) sum.Add(term, input.input.allocator);
  }

  template <typename State, typename Operations>
  static void Combine(const Levels& source, Levels& target, duckdb::AggregateInputData& input) {
    source.ForEach([&](double term) { target.Add(term, input.allocator); });
  }

  template <typename Output, typename State>
  static void Finalize(const Levels& sum, duckdb::string_t& result,
                       duckdb::AggregateFinalizeData& output) {
    std::string terms;
    sum.ForEach([&](double term) {
      if (term != 0) terms.append(reinterpret_cast<const char*>(&term), sizeof term);
    });
    result = output.ReturnString(duckdb::string_t(terms.data(), terms.size()));
  }
};

}  // namespace

void RegisterExactSum(duckdb::DatabaseInstance& database) {
  auto function = duckdb::AggregateFunction::UnaryAggregate<Levels, double, duckdb::string_t,
                                                            ExactSumOperations>(
      duckdb::LogicalType::DOUBLE, duckdb::LogicalType::BLOB);
  function.SetName(duckdb::Identifier(std::string(kExactSumFunction)));
  duckdb::ExtensionLoader(database, "parallax").RegisterFunction(std::move(function));
}

}  // namespace parallax::engine
