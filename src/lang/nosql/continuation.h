#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"

namespace parallax::lang::nosql {

// Where the next page starts: after the first `ties` rows whose key is `key` or greater. It does
// not name its query, since clients rewrite the filter of an ORDER BY from one page to the next.
struct Continuation {
  bool is_sorted = false;   // Whether `key` is that of a row, rather than of a document.
  std::uint32_t shape = 0;  // Tells queries apart whose keys cannot be compared.
  std::string key;
  std::uint64_t ties = 0;
  std::uint64_t rows_before = 0;  // In the whole result, counting those that OFFSET drops.
  Timestamp now;                  // So that each page reads the same clock.

  [[nodiscard]] static Result<Continuation> Parse(std::string_view token, bool is_sorted,
                                                  std::uint32_t shape);
  std::string ToString() const;
};

}  // namespace parallax::lang::nosql
