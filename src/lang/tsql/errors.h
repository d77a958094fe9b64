#pragma once

#include <string_view>

#include "base/result.h"
#include "lang/syntax/position.h"
#include "plan/query_error.h"

namespace parallax::lang::tsql {

using plan::QueryError;
using syntax::At;
using syntax::Locate;

// For valid T-SQL that is not offered.
[[nodiscard]] inline std::unexpected<Error> NotSupported(std::string_view what) {
  return Fail(ErrorCode::kUnsupported, "{} is not supported", what);
}

}  // namespace parallax::lang::tsql
