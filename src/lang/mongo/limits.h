#pragma once

#include <chrono>
#include <cstddef>

#include "base/limits.h"

// The limits of MongoDB's query language that users can meet. docs/limits.md lists them.
namespace parallax::lang::mongo {

inline constexpr std::size_t kMostStageBytes = 100 * limits::kMebibyte;  // Held in memory.
inline constexpr std::size_t kMostGroupBytes = 512 * limits::kMebibyte;  // As groups grow.
inline constexpr std::size_t kMostHeldBytes = 256 * limits::kMebibyte;   // By all unread results.
inline constexpr std::size_t kMostValueBytes = 100 * limits::kMebibyte;  // For one document.
inline constexpr std::size_t kMostLevels = 200;     // Of a computed value, and steps of a path.
inline constexpr std::size_t kMostTerms = 500'000;  // Of a filter, a projection or a pipeline.
inline constexpr std::size_t kTermsPerPattern = 25;
inline constexpr std::size_t kMostStages = 1000;  // With those around them: each takes stack.
inline constexpr std::size_t kMostNestedPipelines = 20;
inline constexpr std::size_t kMostPatternBytes = 16 * limits::kKibibyte;
inline constexpr std::size_t kMostPadding = 1'500'000;  // Nulls that an update adds to an array.
inline constexpr std::chrono::seconds kMostExpressionTime{10};  // For one document.

}  // namespace parallax::lang::mongo
