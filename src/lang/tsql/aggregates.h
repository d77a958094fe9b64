#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "plan/plan.h"

// The functions that take many rows: aggregates, and those that need a window.
namespace parallax::lang::tsql {

struct AggregateCall;

struct KnownAggregate {
  enum class Over : std::uint8_t {
    kNever,
    kOptional,
    kPartition,  // It needs OVER, with no ORDER BY.
    kOrder,      // It needs OVER with ORDER BY, and no frame.
    kFrame,      // It needs OVER with ORDER BY.
  };
  enum class WithinGroup : std::uint8_t { kNever, kOptional, kOneValue };

  std::string_view name;
  plan::AggregateFunction function = plan::AggregateFunction::kCount;
  Result<plan::ExpressionPtr> (*lower)(const AggregateCall&) = nullptr;
  Over over = Over::kOptional;
  std::size_t least_arguments = 1;
  std::size_t most_arguments = 1;
  WithinGroup within_group = WithinGroup::kNever;
};

// Null if there is none. Ignores case.
const KnownAggregate* FindAggregate(std::string_view name);

struct AggregateCall {
  const KnownAggregate& known;
  plan::Expressions arguments;  // None for '*'.
  bool is_distinct = false;
  std::vector<plan::SortKey> within_group;  // The values, not yet their keys.
  // Numbers a measure, has it taken over the group or the window, and gives its value.
  std::function<plan::ExpressionPtr(plan::Measure)> add;
};

// The same order, by the keys that the engine must compare.
std::vector<plan::SortKey> SortKeys(std::vector<plan::SortKey> values);

}  // namespace parallax::lang::tsql
