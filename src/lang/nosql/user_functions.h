#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace parallax::lang::nosql {

// Runs udf.NAME(...). It must bound its own time and memory.
class UserFunctions {
 public:
  virtual ~UserFunctions() = default;

  // The arguments and the result are JSON, or empty for undefined. A failure ends the query.
  [[nodiscard]] virtual Result<std::string> Call(std::string_view name,
                                                 std::span<const std::string> arguments) = 0;
};

}  // namespace parallax::lang::nosql
