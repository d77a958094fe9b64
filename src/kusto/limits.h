#pragma once

#include <cstddef>

#include "base/limits.h"

// docs/limits.md explains each.
namespace parallax::limits {

inline constexpr std::size_t kKustoColumns =
    kTableColumns / 2;  // A real may take two of the lake's.
inline constexpr std::size_t kKustoDataBytes = 64 * kMebibyte;
inline constexpr std::size_t kKustoAppendRows = 1'000'000;
inline constexpr std::size_t kKustoAppendBytes = 128 * kMebibyte;
inline constexpr std::size_t kKustoResultRows = 500'000;
inline constexpr std::size_t kKustoUntruncatedBytes = 512 * kMebibyte;

}  // namespace parallax::limits
