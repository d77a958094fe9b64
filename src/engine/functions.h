#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "plan/expression.h"
#include "plan/value.h"

namespace duckdb {
class DatabaseInstance;
}

namespace parallax::engine {

// Fails on a double that is not finite, and otherwise gives it back.
inline constexpr std::string_view kCheckFinite = "px_finite";
// Gives back a condition, which the optimizer then leaves alone.
inline constexpr std::string_view kOpaque = "px_opaque";
// Both give back a constant. If that fails, one does so once a row needs it, and the other at once.
inline constexpr std::string_view kWhenReached = "px_when_reached";
inline constexpr std::string_view kAtOnce = "px_at_once";
// Gives back text, or the empty string for null.
inline constexpr std::string_view kOrEmpty = "px_or_empty";
// Before the name of a kernel that can fail, names the variant that gives null instead.
inline constexpr std::string_view kNullOnErrorPrefix = "try_";

// The SQL name of the kernel that computes `call`, or nothing if DuckDB's own operators do.
std::string_view KernelName(const plan::Expression& call);

// Requires a function that has a kernel, and no null. Gives nothing if the kernel fails.
std::optional<plan::OwnedValue> CallKernel(plan::Function function,
                                           std::span<const plan::OwnedValue> arguments,
                                           bool null_on_error);

void RegisterKernels(duckdb::DatabaseInstance& database);

}  // namespace parallax::engine
