#pragma once

#include <string_view>

#include "base/result.h"
#include "lang/syntax/position.h"

namespace parallax::lang::kql {

template <typename... Args>
[[nodiscard]] std::unexpected<Error> Invalid(std::format_string<const Args&...> format,
                                             const Args&... arguments) {
  return Fail(ErrorCode::kInvalidArgument, format, arguments...);
}

[[nodiscard]] inline std::unexpected<Error> NotSupported(std::string_view what) {
  return Fail(ErrorCode::kUnsupported, "{} is not supported", what);
}

}  // namespace parallax::lang::kql
