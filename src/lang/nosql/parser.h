#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "lang/nosql/ast.h"

namespace parallax::lang::nosql {

enum class Form : std::uint8_t {
  kQuery,
  kFilter,  // Starts at FROM, and gives true for each row.
};

// Parameters become constants. The tree points
// into `text`, which must be valid UTF-8.
[[nodiscard]] Result<Select> Parse(std::string_view text, const StringMap<Value>& parameters,
                                   Form form = Form::kQuery);

}  // namespace parallax::lang::nosql
