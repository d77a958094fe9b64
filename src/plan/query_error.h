#pragma once

#include "base/result.h"

namespace parallax::plan {

// A fault in a query or in the values that it met, with SQL Server's number for that fault.
template <typename... Args>
[[nodiscard]] std::unexpected<Error> QueryError(int number,
                                                std::format_string<const Args&...> format,
                                                const Args&... arguments) {
  auto failure =
      FormatFailure(ErrorCode::kInvalidArgument, format.get(), std::make_format_args(arguments...));
  failure.error().number = number;
  return failure;
}

}  // namespace parallax::plan
