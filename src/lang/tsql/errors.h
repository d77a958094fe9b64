#pragma once

#include <string_view>

#include "base/result.h"
#include "lang/syntax/position.h"
#include "plan/query_error.h"

namespace parallax::lang::tsql {

using plan::QueryError;
using syntax::At;
using syntax::Locate;

// A QueryError for a name that stands for nothing.
template <typename... Args>
[[nodiscard]] std::unexpected<Error> NotFound(int number, std::format_string<const Args&...> format,
                                              const Args&... arguments) {
  auto failure = QueryError<Args...>(number, format, arguments...);
  failure.error().code = ErrorCode::kNotFound;
  return failure;
}

// For valid T-SQL that is not offered.
[[nodiscard]] inline std::unexpected<Error> NotSupported(std::string_view what) {
  return Fail(ErrorCode::kUnsupported, "{} is not supported", what);
}

}  // namespace parallax::lang::tsql
